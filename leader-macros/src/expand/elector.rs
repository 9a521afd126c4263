//! Builds the elector, while the arguments that its options use are still at hand.

use proc_macro2::{Ident, TokenStream};
use quote::{ToTokens, quote, quote_spanned};

use super::spans::at;
use crate::parse::OptionName;
use crate::validate::{Plan, Setting};

/// Writes an expression of type `Result<Elector, Error>`.
pub(super) fn elector(plan: &Plan) -> TokenStream {
    let Plan { krate, name, .. } = plan;
    // Replicas that still have the earlier name know only its lease. Scheduled runs take both.
    let earlier = plan.settings.iter().find(|setting| setting.name == OptionName::RenamedFrom);
    let name = earlier.map_or_else(|| borrow(name), |earlier| borrow(&earlier.argument));
    let settings = plan.settings.iter().filter(|setting| !setting.name.is_only_for_jobs());
    let calls = quote!(#(#settings)*);
    let Some(factory) = &plan.factory else {
        // Not `map`: in a closure, an option could not use `.await`.
        return quote! {
            match #krate::ElectorFactory::current() {
                ::core::result::Result::Ok(__leader_factory) => {
                    ::core::result::Result::Ok(__leader_factory.elector(#name) #calls)
                }
                ::core::result::Result::Err(__leader_error) => ::core::result::Result::Err(__leader_error),
            }
        };
    };
    // Coercion finds the factory behind any number of references and smart pointers.
    let factory = borrow(factory);
    quote!(::core::result::Result::<_, #krate::Error>::Ok(#krate::ElectorFactory::elector(#factory, #name) #calls))
}

impl ToTokens for Setting {
    fn to_tokens(&self, tokens: &mut TokenStream) {
        let method = Ident::new(self.method, at(&self.argument));
        let argument = if self.name == OptionName::Key { borrow(&self.argument) } else { self.argument.clone() };
        tokens.extend(quote!(.#method(#argument)));
    }
}

/// Borrows a value that the body may want too.
fn borrow(value: &impl ToTokens) -> TokenStream {
    quote_spanned!(at(value)=> &(#value))
}
