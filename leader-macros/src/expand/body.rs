//! Makes a closure of the body.

use proc_macro2::TokenStream;
use quote::{quote, quote_spanned};
use syn::visit_mut::{self, VisitMut};
use syn::{ReturnType, Type, parse_quote};

use super::arguments::Handover;
use super::spans::{at, support_at};
use crate::parse::{Flavor, Function};
use crate::validate::{Plan, Returns};

/// Turns the body into a closure from the lease to its value, or to its future.
pub(super) fn closure(
    plan: &Plan,
    function: &Function,
    flavor: Flavor,
    output: &Type,
    handover: &Handover,
) -> TokenStream {
    let (Handover { capture, bindings }, block) = (handover, &function.body);
    let (support, span, output) = (support_at(plan, output), at(output), inferable(output));
    let (declared, value) = match (flavor, &function.sig.output) {
        (Flavor::ImplFuture | Flavor::BoxedFuture, ReturnType::Type(_, future)) => {
            (inferable(future), quote!(#support::yielding::<#output, _>(__leader_value)))
        }
        // This changes nothing, but a type that only sounds like a `Result` then gives one error rather than three.
        _ if plan.returns == Returns::Result => {
            (output, quote_spanned!(span=> #support::Fallible::into_result(__leader_value)))
        }
        _ => (output, quote!(__leader_value)),
    };
    // The dead `return` tells `?` and the body's own `return`s what to convert to. The `let` ends the temporaries of
    // the body's last expression before the arguments that they may borrow.
    let statements = quote! {
        if let ::core::option::Option::Some(__leader_value) = ::core::option::Option::None::<#declared> {
            return #value;
        }
        #bindings
        #[allow(clippy::diverging_sub_expression)]
        let __leader_value: #declared = #block;
        #[allow(unreachable_code)]
        #value
    };
    if flavor == Flavor::Async {
        // Even a block without `move` must own the lease, as it outlives the closure's call.
        quote!(#capture |__leader_lease| async #capture { let __leader_lease = __leader_lease; #statements })
    } else {
        quote!(#capture |__leader_lease| { #statements })
    }
}

/// Replaces each `impl Trait` with `_`, so that the type may be written inside a body.
fn inferable(ty: &Type) -> Type {
    struct Erase;

    impl VisitMut for Erase {
        fn visit_type_mut(&mut self, ty: &mut Type) {
            match ty {
                Type::ImplTrait(_) => *ty = parse_quote!(_),
                _ => visit_mut::visit_type_mut(self, ty),
            }
        }
    }

    let mut ty = ty.clone();
    Erase.visit_type_mut(&mut ty);
    ty
}
