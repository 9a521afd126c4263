//! Rewrites a function so that every call is an election.

use quote::quote;
use syn::{Type, parse_quote, parse_quote_spanned};

use super::arguments::hand_over;
use super::body::closure;
use super::election::election;
use super::spans::{at, support_at};
use crate::parse::{Flavor, Function, output, set_output};
use crate::validate::{Plan, Returns};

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
    let statements = match flavor {
        Flavor::Blocking | Flavor::Async => election,
        Flavor::ImplFuture => {
            function.attrs.push(parse_quote!(#[allow(clippy::manual_async_fn)]));
            quote!(async move { #election })
        }
        Flavor::BoxedFuture => quote!(::std::boxed::Box::pin(async move { #election })),
    };
    function.set_statements(statements);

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
        let support = support_at(plan, output);
        parse_quote_spanned!(at(output)=> #support::Guarded<#output>)
    } else {
        parse_quote!(::core::result::Result<::core::option::Option<#output>, #krate::Error>)
    }
}
