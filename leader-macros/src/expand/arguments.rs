//! Hands a function's arguments over to its body, which has become a closure.
//!
//! The closure binds each argument again, in order. So each is dropped when and in the order that it would have been
//! without the attribute, and before the lease is released, whether the body uses it or not.

use proc_macro2::{Ident, TokenStream};
use quote::{ToTokens, format_ident, quote, quote_spanned};
use syn::visit_mut::{self, VisitMut};
use syn::{FnArg, Pat, PatIdent, PatType, Receiver, ReceiverKind, Signature, Token, Type, parse_quote};

use super::lints;
use super::mentions::Mentions;
use super::spans::at;
use crate::parse::{is_lease, peel};
use crate::validate::{Plan, StandIns};

/// How the closure gets at the arguments.
pub(super) struct Handover {
    /// `move`, unless `skipped` or `failed` needs an argument back afterwards.
    pub(super) capture: Option<Token![move]>,
    /// The closure's first statements.
    pub(super) bindings: TokenStream,
}

/// Takes out of `sig` what now belongs to the closure: `#[lease]` parameters, patterns and `mut`.
pub(super) fn hand_over(plan: &Plan, sig: &mut Signature) -> Handover {
    let Plan { name, factory, settings, stand_ins, .. } = plan;
    let settings = settings.iter().map(|setting| &setting.argument);
    let before = Mentions::of(quote!(#name #factory #(#settings)*));
    let after = match stand_ins {
        Some(StandIns { skipped, failed }) => Mentions::of(quote!(#skipped #failed)),
        None => Mentions::default(),
    };

    let mut handover = Handover { capture: Some(parse_quote!(move)), bindings: TokenStream::new() };
    for (index, mut input) in std::mem::take(&mut sig.inputs).into_iter().enumerate() {
        match &mut input {
            FnArg::Receiver(receiver) => handover.receiver(receiver, &after),
            FnArg::Typed(param) if param.attrs.iter().any(is_lease) => {
                handover.lease(param);
                continue;
            }
            FnArg::Typed(param) => handover.argument(index, param, &before, &after),
        }
        sig.inputs.push(input);
    }
    handover
}

/// Returns the variable of a pattern that is nothing else.
pub(super) fn plain_variable(pat: &Pat) -> Option<&Ident> {
    match pat {
        Pat::Ident(PatIdent { by_ref: None, subpat: None, ident, .. }) => Some(ident),
        _ => None,
    }
}

pub(super) fn positional(index: usize) -> Ident {
    format_ident!("__leader_arg{index}")
}

impl Handover {
    /// `self` can't be bound again. As a capture it is dropped last, as a first parameter would be.
    fn receiver(&mut self, receiver: &mut Receiver, after: &Mentions) {
        receiver.attrs.retain(|attr| !is_lease(attr));
        let token = receiver.self_token;
        if after.contains(&token.into()) {
            self.capture = None;
        } else if !matches!(receiver.kind, ReceiverKind::Reference(..)) {
            // Otherwise the closure would take only the fields that the body uses.
            self.bindings.extend(quote!(let _ = &#token;));
        }
    }

    fn lease(&mut self, param: &mut PatType) {
        let attrs = lints::share(&mut param.attrs);
        let PatType { pat, ty, .. } = param;
        // A reference is a mistake, but one that has been reported.
        let borrow = matches!(peel(ty), Type::Reference(_)).then(|| quote!(&));
        let lease = quote_spanned!(at(ty)=> __leader_lease.clone());
        self.bindings.extend(quote!(#(#attrs)* let #pat: #ty = #borrow #lease;));
    }

    fn argument(&mut self, index: usize, param: &mut PatType, before: &Mentions, after: &Mentions) {
        let attrs = lints::share(&mut param.attrs);
        let mut immutable = (*param.pat).clone();
        let variables = Variables::take_from(&mut immutable);
        let any_in = |mentions: &Mentions| variables.iter().any(|(_, ident)| mentions.contains(ident));

        if any_in(after) {
            self.capture = None;
        } else if any_in(before) || plain_variable(&param.pat).is_some() {
            // The pattern stays in the signature, where the options can see its variables.
            *param.pat = immutable;
            for (mutability, ident) in &variables {
                let allow = ident
                    .to_string()
                    .starts_with('_')
                    .then(|| quote!(#[allow(clippy::used_underscore_binding, clippy::no_effect_underscore_binding)]));
                self.bindings.extend(quote!(#(#attrs)* #allow let #mutability #ident = #ident;));
                if before.contains(ident) {
                    // Don't let it be called unused if only an option uses it.
                    self.bindings.extend(quote!(#(#attrs)* let _ = &#ident;));
                }
            }
        } else {
            // The whole value moves first, so that the parts that the pattern ignores move too.
            let whole = positional(index);
            let pat = std::mem::replace(&mut *param.pat, Pat::Verbatim(whole.to_token_stream()));
            self.bindings.extend(quote!(#(#attrs)* let mut #whole = #whole; #(#attrs)* let #pat = #whole;));
        }
    }
}

/// The variables that a pattern binds, each with its `mut`.
struct Variables(Vec<(Option<Token![mut]>, Ident)>);

impl Variables {
    /// Leaves the pattern's variables immutable.
    fn take_from(pat: &mut Pat) -> Vec<(Option<Token![mut]>, Ident)> {
        let mut variables = Self(Vec::new());
        variables.visit_pat_mut(pat);
        variables.0
    }
}

impl VisitMut for Variables {
    fn visit_pat_ident_mut(&mut self, pat: &mut PatIdent) {
        // The `mut` of `ref mut` is part of the variable's type.
        let mutability = pat.mutability.take_if(|_| pat.by_ref.is_none());
        self.0.push((mutability, pat.ident.clone()));
        visit_mut::visit_pat_ident_mut(self, pat);
    }
}
