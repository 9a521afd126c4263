//! The third pass: writes the code.
//!
//! Generated locals start with `__leader_`. Hygiene would not be enough: it doesn't hide items, and a route attribute
//! turns a function called `outcome` into a unit struct, which `let outcome` would match against.

mod arguments;
mod elector;
mod guard;
mod job;
mod lints;
mod mentions;

use proc_macro2::{Span, TokenStream};
use quote::{ToTokens, quote};
use syn::spanned::Spanned;

use crate::parse::Function;
use crate::validate::{Kind, Plan};

pub(crate) fn expand(plan: &Plan, function: Function) -> TokenStream {
    match plan.kind {
        Kind::Function => guard::guard(plan, function).into_token_stream(),
        Kind::Job => job::expand(plan, function),
        Kind::FaultyJob => {
            let companion = job::companion(plan, &function, &quote!(::core::unreachable!()));
            let guarded = guard::guard(plan, function);
            quote!(#guarded #companion)
        }
    }
}

/// A span for generated code whose errors should point at `tokens`, but which lints should know isn't the user's.
fn at(tokens: &impl Spanned) -> Span {
    Span::call_site().located_at(tokens.span())
}
