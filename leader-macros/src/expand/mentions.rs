//! Finds which of a function's arguments an option may use.

use std::collections::HashSet;

use proc_macro2::{Ident, TokenStream, TokenTree};

/// The words in some expressions. It errs towards too many, as it can't tell a variable from a field.
#[derive(Default)]
pub(super) struct Mentions(HashSet<String>);

impl Mentions {
    pub(super) fn of(tokens: TokenStream) -> Self {
        let mut mentions = Self::default();
        mentions.scan(tokens);
        mentions
    }

    pub(super) fn contains(&self, ident: &Ident) -> bool {
        self.0.contains(&ident.to_string())
    }

    fn scan(&mut self, tokens: TokenStream) {
        for token in tokens {
            match token {
                TokenTree::Ident(ident) => self.0.extend([ident.to_string()]),
                TokenTree::Group(group) => self.scan(group.stream()),
                // `format!("{tenant}")` uses a variable too.
                TokenTree::Literal(literal) => {
                    let text = literal.to_string();
                    let placeholders = text.split('{').skip(1).filter_map(|rest| rest.split(['}', ':']).next());
                    self.0.extend(placeholders.map(String::from));
                }
                TokenTree::Punct(_) => {}
            }
        }
    }
}
