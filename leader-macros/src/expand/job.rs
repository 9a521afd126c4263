//! Splits a job in three: the handler that the scheduler calls under a lease of its own, the guarded function for
//! direct calls, and the companion that `jobs![..]` finds.

use proc_macro2::{Ident, TokenStream};
use quote::{format_ident, quote, quote_spanned};
use syn::{FnArg, Visibility, parse_quote};

use super::arguments::{plain_variable, positional};
use super::guard::guard;
use super::{at, lints};
use crate::parse::{Flavor, Function, is_lease, output};
use crate::validate::Plan;

/// Attributes that describe a function to its callers. All others may act on the body, so they go with the handler.
const FOR_CALLERS: &[&str] = &["doc", "deprecated", "must_use"];

pub(super) fn expand(plan: &Plan, mut function: Function) -> TokenStream {
    let Plan { krate, name, settings, .. } = plan;
    let shared = lints::share(&mut function.attrs);
    let handler = handler(function.clone());
    let handler_ident = &handler.sig.ident;

    let constructor = if output(&function.sig).0 == Flavor::Blocking { quote!(blocking) } else { quote!(new) };
    let arity = arity(&function);
    let job = quote!(#krate::scheduler::Job::#constructor #arity(#name, #handler_ident) #(#settings)*);
    let ident = &function.sig.ident;
    // The mention makes the compiler call the function unused only if it is neither called nor listed in `jobs![..]`.
    let companion = companion(plan, &function, &quote!(#[allow(deprecated)] let _ = #ident; #job));

    function.attrs.retain(|attr| lints::is_any(attr, FOR_CALLERS));
    function.attrs.extend(shared);
    let guarded = guard(plan, forward(function, handler_ident));
    quote!(#guarded #handler #companion)
}

/// Tells the compiler which impl of the handler trait is meant, so that it names the parameter or `await` at fault.
fn arity(function: &Function) -> Option<TokenStream> {
    let is_known = !function.params().flat_map(|param| &param.attrs).any(|attr| attr.path().is_ident("cfg"));
    let holes = function.params().map(|_| quote!(_,));
    is_known.then(|| quote!(::<(#(#holes)*)>))
}

/// Declares a type of the function's name. Any path or import that reaches the function then reaches it too.
pub(super) fn companion(plan: &Plan, function: &Function, job: &TokenStream) -> TokenStream {
    let (krate, vis, function) = (&plan.krate, &function.vis, &function.sig.ident);
    let mut ident = function.clone();
    ident.set_span(at(function));
    quote! {
        #[doc(hidden)]
        #[allow(non_camel_case_types)]
        #vis enum #ident {}

        impl #krate::macro_support::DeclaredJob for #ident {
            fn job() -> #krate::scheduler::Job {
                #job
            }
        }
    }
}

fn handler(mut function: Function) -> Function {
    function.sig.ident = format_ident!("__leader_job_{}", function.sig.ident, span = at(&function.sig.ident));
    function.vis = Visibility::Inherited;
    function.attrs.retain(|attr| !lints::is_any(attr, FOR_CALLERS));
    // The scheduler dictates the signature: arguments by value, and `async` or a `Result` whether needed or not.
    function.attrs.push(parse_quote! {
        #[allow(clippy::needless_pass_by_value, clippy::unnecessary_wraps, clippy::unused_async)]
    });
    for input in &mut function.sig.inputs {
        if let FnArg::Typed(param) = input {
            param.attrs.retain(|attr| !is_lease(attr));
        }
    }
    function
}

/// Replaces the body with a call to the handler.
fn forward(mut function: Function, handler: &Ident) -> Function {
    let mut arguments = TokenStream::new();
    for (index, input) in function.sig.inputs.iter_mut().enumerate() {
        let FnArg::Typed(param) = input else { continue };
        let mut ident = plain_variable(&param.pat).cloned().unwrap_or_else(|| positional(index));
        // As generated code, so that no lint objects to the use of a `_name`.
        ident.set_span(at(&ident));
        *param.pat = parse_quote!(#ident);
        let cfgs = param.attrs.iter().filter(|attr| attr.path().is_ident("cfg"));
        arguments.extend(quote!(#(#cfgs)* #ident,));
    }
    let wait = function.sig.asyncness.map(|_| quote!(.await));
    function.set_statements(quote_spanned!(at(handler)=> #handler(#arguments) #wait));
    function
}
