//! Wraps a function's body in an election.

use proc_macro2::TokenStream;
use quote::{quote, quote_spanned};
use syn::visit_mut::{self, VisitMut};
use syn::{ReturnType, Type, parse_quote, parse_quote_spanned};

use super::arguments::{Handover, hand_over};
use super::at;
use super::elector::elector;
use crate::parse::{Flavor, Function, output, set_output};
use crate::validate::{Plan, Returns, StandIns};

pub(super) fn guard(plan: &Plan, mut function: Function) -> Function {
    // `const` is a mistake, but one that has been reported.
    function.sig.constness = None;
    let handover = hand_over(plan, &mut function.sig);

    let (flavor, mut output) = output(&function.sig);
    if matches!(output, Type::Never(_)) {
        // `Option<!>` can't be written in stable Rust.
        output = parse_quote!(::core::convert::Infallible);
    }
    let body = closure(plan, &function, flavor, &output, &handover);
    let election = election(plan, flavor, &output, &body);
    function.statements = match flavor {
        Flavor::Blocking | Flavor::Async => election,
        Flavor::ImplFuture => quote!(async move { #election }),
        Flavor::BoxedFuture => quote!(::std::boxed::Box::pin(async move { #election })),
    };

    if plan.stand_ins.is_none() {
        set_output(&mut function.sig, guarded_type(plan, &output));
        if plan.returns != Returns::Result {
            // The author wrote no `Result`, so these would be about ours.
            function.attrs.push(parse_quote!(#[allow(clippy::missing_errors_doc, clippy::double_must_use)]));
        }
    }
    function
}

fn guarded_type(plan: &Plan, output: &Type) -> Type {
    let krate = &plan.krate;
    if plan.returns == Returns::Result {
        parse_quote_spanned!(at(output)=> #krate::macro_support::Guarded<#output>)
    } else {
        parse_quote!(::core::result::Result<::core::option::Option<#output>, #krate::Error>)
    }
}

/// Turns the body into a closure from the lease to its value, or to its future.
fn closure(plan: &Plan, function: &Function, flavor: Flavor, output: &Type, handover: &Handover) -> TokenStream {
    let (Handover { capture, bindings }, krate, block) = (handover, &plan.krate, function.block());
    let output = inferable(output);
    let (declared, value) = match (flavor, &function.sig.output) {
        (Flavor::ImplFuture | Flavor::BoxedFuture, ReturnType::Type(_, future)) => {
            (inferable(future), quote!(#krate::macro_support::yielding::<#output, _>(__leader_value)))
        }
        _ => (output, quote!(__leader_value)),
    };
    // The dead `return` tells `?` and the body's own `return`s what to convert to. The `let` ends the temporaries of the
    // body's last expression before the arguments that they may borrow.
    let statements = quote! {
        if let ::core::option::Option::Some(__leader_value) = ::core::option::Option::None::<#declared> {
            return __leader_value;
        }
        #bindings
        let __leader_value: #declared = #block;
        #[allow(unreachable_code)]
        #value
    };
    if flavor == Flavor::Async {
        quote!(#capture |__leader_lease| async #capture { let __leader_lease = __leader_lease; #statements })
    } else {
        quote!(#capture |__leader_lease| { #statements })
    }
}

/// Writes the statements that run `body` if elected, and give the function's result.
fn election(plan: &Plan, flavor: Flavor, output: &Type, body: &TokenStream) -> TokenStream {
    let krate = &plan.krate;
    let elector = elector(plan);
    let (blocking, wait) = match flavor {
        Flavor::Blocking => (Some(quote!(.blocking())), None),
        _ => (None, Some(quote!(.await))),
    };
    let run = if plan.returns == Returns::Result {
        quote!(run_described(#body, |__leader_error| {
            use #krate::macro_support::describe::*;
            (&&&Failure(__leader_error)).describe()
        }))
    } else {
        quote!(run_infallible(#body))
    };
    let confirmation = confirm_value(plan, flavor, output);
    let result = plan.stand_ins.as_ref().map_or(quote!(__leader_outcome), |given| stand_in(plan, given, output));
    quote! {
        let __leader_elector = #elector;
        let __leader_outcome = match __leader_elector {
            ::core::result::Result::Ok(__leader_elector) => __leader_elector #blocking.#run #wait,
            ::core::result::Result::Err(__leader_error) => {
                ::core::result::Result::Err(::core::convert::From::from(__leader_error))
            }
        };
        #confirmation
        #result
    }
}

/// Has the compiler refuse a presumed value that is really a `Result`, or work that is yet to be done.
fn confirm_value(plan: &Plan, flavor: Flavor, output: &Type) -> Option<TokenStream> {
    if plan.returns != Returns::PresumedValue || matches!(output, Type::ImplTrait(_)) {
        return None;
    }
    let krate = &plan.krate;
    let kind = quote_spanned!(at(output)=> (&Returned::by(&__leader_outcome)).kind());
    let not_future = (flavor == Flavor::Blocking).then(|| quote_spanned!(at(output)=> refuse_future(#kind);));
    Some(quote_spanned! {at(output)=> {
        use #krate::macro_support::confirm::*;
        refuse_result(#kind);
        #not_future
    }})
}

/// Converts the outcome back to the declared type.
fn stand_in(plan: &Plan, StandIns { skipped, failed }: &StandIns, output: &Type) -> TokenStream {
    let krate = &plan.krate;
    let outcome = match plan.returns {
        Returns::Result => quote!(#krate::macro_support::nest(__leader_outcome)),
        Returns::Value | Returns::PresumedValue => quote!(__leader_outcome),
    };
    let failed = if let Some(failed) = failed {
        quote_spanned!(at(failed)=> #krate::macro_support::recover(#failed, __leader_error))
    } else {
        let converted = quote_spanned!(at(output)=> #krate::macro_support::FromElection::convert(__leader_error));
        quote!(::core::result::Result::Err(#converted))
    };
    quote! {
        match #outcome {
            ::core::result::Result::Ok(::core::option::Option::Some(__leader_value)) => __leader_value,
            ::core::result::Result::Ok(::core::option::Option::None) => #skipped,
            ::core::result::Result::Err(__leader_error) => #failed,
        }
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
