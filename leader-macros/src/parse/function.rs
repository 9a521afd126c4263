//! Reads the function under the attribute.

use proc_macro2::{Delimiter, Group, Span, TokenStream};
use quote::ToTokens;
use syn::parse::{Parse, ParseStream};
use syn::{Attribute, Error, FnArg, PatType, Signature, Token, Visibility, braced, token};

use crate::errors::Errors;

/// A function with a body.
#[derive(Clone)]
pub(crate) struct Function {
    pub(crate) attrs: Vec<Attribute>,
    pub(crate) vis: Visibility,
    pub(crate) sig: Signature,
    pub(crate) brace: token::Brace,
    pub(crate) inner_attrs: Vec<Attribute>,
    /// Never parsed, so that editors still complete a half-typed body, and new syntax needs no new release.
    pub(crate) statements: TokenStream,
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

    /// The body in its own braces, whose span gives it the user's edition.
    pub(crate) fn block(&self) -> Group {
        let mut block = Group::new(Delimiter::Brace, self.statements.clone());
        block.set_span(self.brace.span.join());
        block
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
        let body;
        let brace = braced!(body in input);
        Ok(Self { attrs, vis, sig, brace, inner_attrs: body.call(Attribute::parse_inner)?, statements: body.parse()? })
    }
}

impl ToTokens for Function {
    fn to_tokens(&self, tokens: &mut TokenStream) {
        tokens.extend(self.attrs.iter().map(ToTokens::to_token_stream));
        self.vis.to_tokens(tokens);
        self.sig.to_tokens(tokens);
        self.brace.surround(tokens, |tokens| {
            tokens.extend(self.inner_attrs.iter().map(ToTokens::to_token_stream));
            self.statements.to_tokens(tokens);
        });
    }
}
