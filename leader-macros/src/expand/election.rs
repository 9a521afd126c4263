//! Runs the body's closure through an elector, and shapes the outcome.

use proc_macro2::TokenStream;
use quote::{quote, quote_spanned};
use syn::Type;

use super::elector::elector;
use super::spans::{at, support_at};
use crate::parse::Flavor;
use crate::validate::{Plan, Returns, StandIns};

/// Writes the statements that run `body` if elected, and give the function's result.
pub(super) fn election(plan: &Plan, flavor: Flavor, output: &Type, body: &TokenStream) -> TokenStream {
    let elector = elector(plan);
    let (blocking, wait) = match flavor {
        Flavor::Blocking => (Some(quote!(.blocking())), None),
        _ => (None, Some(quote!(.await))),
    };
    let run = if plan.returns == Returns::Result {
        let describe = describe(plan);
        quote!(run_described(#body, #describe))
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

/// Writes a closure from a reference to the body's error to its text.
pub(super) fn describe(plan: &Plan) -> TokenStream {
    let krate = &plan.krate;
    quote!(|__leader_error| {
        use #krate::macro_support::describe::*;
        (&&&&&Failure(__leader_error)).describe()
    })
}

/// Has the compiler refuse a presumed value that is really a `Result`, or work that is yet to be done.
fn confirm_value(plan: &Plan, flavor: Flavor, output: &Type) -> Option<TokenStream> {
    if plan.returns != Returns::PresumedValue {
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
        let support = support_at(plan, failed);
        quote_spanned!(at(failed)=> #support::recover(#failed, __leader_error))
    } else {
        let support = support_at(plan, output);
        let converted = quote_spanned!(at(output)=> #support::FromElection::convert(__leader_error));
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
