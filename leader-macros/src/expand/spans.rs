//! Where errors in generated code point.

use proc_macro2::{Span, TokenStream};
use quote::{ToTokens, quote_spanned};
use syn::spanned::Spanned;

use crate::validate::Plan;

/// The path of `leader::macro_support`, placed so that an error in what follows it points at `tokens`.
pub(super) fn support_at(plan: &Plan, tokens: &impl Spanned) -> TokenStream {
    let krate = plan.krate.to_token_stream().into_iter().map(|mut token| {
        token.set_span(token.span().located_at(tokens.span()));
        token
    });
    quote_spanned!(at(tokens)=> #(#krate)*::macro_support)
}

/// A span for generated code whose errors should point at `tokens`, but which lints should know isn't the user's.
pub(super) fn at(tokens: &impl Spanned) -> Span {
    Span::call_site().located_at(tokens.span())
}
