//! Makes `#[tracing::instrument]` mean the same above and below the attribute.

use proc_macro2::TokenStream;
use quote::quote;
use syn::parse::{ParseStream, Parser};
use syn::{Attribute, Path};

/// If `#[instrument]` is still to be expanded, moves our attribute below it.
///
/// It then sees the signature as written, so `skip(lease)` and `err` work, and a job's span covers scheduled runs too.
pub(crate) fn go_first(krate: &Path, arguments: &TokenStream, item: &TokenStream) -> Option<TokenStream> {
    let split = |input: ParseStream<'_>| Ok((input.call(Attribute::parse_outer)?, input.parse::<TokenStream>()?));
    let (attrs, rest) = split.parse2(item.clone()).ok()?;
    let is_instrument = |attr: &Attribute| attr.path().segments.last().is_some_and(|last| last.ident == "instrument");
    let (above, below) = attrs.split_at(attrs.iter().rposition(is_instrument)? + 1);
    Some(quote!(#(#above)* #[#krate::leader(#arguments)] #(#below)* #rest))
}
