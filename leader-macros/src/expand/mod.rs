//! The third pass: writes the code.
//!
//! Generated locals start with `__leader_`. Hygiene would not be enough: it doesn't hide items, and a route attribute
//! turns a function called `outcome` into a unit struct, which `let outcome` would match against.

mod arguments;
mod body;
mod companion;
mod election;
mod elector;
mod guard;
mod job;
mod lints;
mod mentions;
mod spans;

use proc_macro2::TokenStream;
use quote::{ToTokens, quote};

#[cfg(feature = "scheduler")]
pub(crate) use self::companion::method_companion;
use crate::parse::Function;
use crate::validate::{Kind, Plan};

pub(crate) fn expand(plan: &Plan, function: Function) -> TokenStream {
    match plan.kind {
        Kind::Function => guard::guard(plan, function).into_token_stream(),
        Kind::Job => job::expand(plan, function),
        Kind::Faulty { is_job } => {
            let companion = is_job.then(|| companion::companion(plan, &function, &quote!(::core::unreachable!())));
            let guarded = guard::guard(plan, function);
            // The options that were dropped may have used an argument.
            quote!(#[allow(unused_variables)] #guarded #companion)
        }
    }
}
