//! Reads the function under the attribute.

use proc_macro2::{Delimiter, Group, Span, TokenStream, TokenTree};
use quote::{ToTokens, quote};
use syn::parse::{Parse, ParseStream, Parser};
use syn::{AttrStyle, Attribute, Error, FnArg, PatType, Signature, Token, Visibility};

use crate::errors::Errors;

/// A function with a body.
#[derive(Clone)]
pub(crate) struct Function {
    pub(crate) attrs: Vec<Attribute>,
    pub(crate) vis: Visibility,
    pub(crate) sig: Signature,
    /// Never parsed, so that editors still complete a half-typed body, and new syntax needs no new release.
    pub(crate) body: Group,
}

impl Function {
    pub(crate) fn parse(item: TokenStream, errors: &mut Errors) -> Option<Self> {
        errors.ok(syn::parse2(item))
    }

    /// The parameters other than `self`.
    pub(crate) fn params(&self) -> impl Iterator<Item = &PatType> {
        self.sig.inputs.iter().filter_map(|input| match input {
            FnArg::Typed(param) => Some(param),
            FnArg::Receiver(_) => None,
        })
    }

    /// Keeps the span of the braces, which gives the block the user's edition, and lets lints see the user's function.
    pub(crate) fn set_statements(&mut self, statements: TokenStream) {
        let span = self.body.span();
        self.body = Group::new(Delimiter::Brace, statements);
        self.body.set_span(span);
    }

    /// Turns `#![..]` at the top of the body into `#[..]` on the function, as the body is about to move.
    fn hoist_inner_attrs(&mut self) -> syn::Result<()> {
        let split = |input: ParseStream<'_>| Ok((input.call(Attribute::parse_inner)?, input.parse()?));
        let (inner, statements) = split.parse2(self.body.stream())?;
        // Braces that are left alone keep a span each, so a syntax error before the last is reported only once.
        if !inner.is_empty() {
            self.attrs.extend(inner.into_iter().map(|attr| Attribute { style: AttrStyle::Outer, ..attr }));
            self.set_statements(statements);
        }
        Ok(())
    }
}

/// Whether this is the `#[lease]` that marks a parameter.
pub(crate) fn is_lease(attr: &Attribute) -> bool {
    attr.path().is_ident("lease")
}

impl Parse for Function {
    fn parse(input: ParseStream<'_>) -> syn::Result<Self> {
        let attrs = input.call(Attribute::parse_outer)?;
        let vis = input.parse()?;
        let sig: Signature = input.parse().map_err(|_| {
            Error::new(Span::call_site(), "`#[leader]` goes on a function or a method; move it to the one to guard")
        })?;
        if input.peek(Token![;]) {
            return Err(Error::new(
                sig.ident.span(),
                "there is no body to guard; put `#[leader]` on the implementation",
            ));
        }
        let mut function = Self { attrs, vis, sig, body: braces(input.parse()?)? };
        function.hoist_inner_attrs()?;
        Ok(function)
    }
}

/// Looks through the invisible parentheses around the `$body:block` of a `macro_rules!`.
fn braces(body: TokenTree) -> syn::Result<Group> {
    match body {
        TokenTree::Group(group) if group.delimiter() == Delimiter::Brace => Ok(group),
        TokenTree::Group(group) if group.delimiter() == Delimiter::None => braces(syn::parse2(group.stream())?),
        other => Err(Error::new(other.span(), "expected the function's body")),
    }
}

impl ToTokens for Function {
    fn to_tokens(&self, tokens: &mut TokenStream) {
        let Self { attrs, vis, sig, body } = self;
        tokens.extend(quote!(#(#attrs)* #vis #sig #body));
    }
}
