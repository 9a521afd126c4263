//! Splits a job in three: the handler that the scheduler calls under a lease of its own, the guarded function for
//! direct calls, and the companion that `jobs![..]` finds.

use proc_macro2::TokenStream;
use quote::{format_ident, quote, quote_spanned};
use syn::{FnArg, Visibility, parse_quote};

use super::arguments::{plain_variable, positional};
use super::companion::companion;
use super::election::describe;
use super::guard::guard;
use super::lints;
use super::spans::{at, support_at};
use crate::parse::{Flavor, Function, is_lease, output};
use crate::validate::{Plan, Returns};

/// Attributes that describe a function to its callers. All others may act on the body, so they go with the handler.
const FOR_CALLERS: &[&str] = &["doc", "deprecated", "must_use"];

pub(super) fn expand(plan: &Plan, mut function: Function) -> TokenStream {
    let Plan { krate, name, settings, .. } = plan;
    let shared = lints::share(&mut function.attrs);
    let handler = handler(function.clone());
    let scope = function.sig.receiver().map(|_| quote!(Self::));
    let handler_ident = &handler.sig.ident;
    let handler_path = quote!(#scope #handler_ident);

    let constructor = if output(&function.sig).0 == Flavor::Blocking { quote!(blocking) } else { quote!(new) };
    let arity = arity(&function);
    let attempt = attempt(plan, &function, &handler_path);
    let job = quote!(#krate::scheduler::Job::#constructor #arity(#name, #attempt) #(#settings)*);
    let ident = &function.sig.ident;
    // The mention makes the compiler call the function unused only if it is neither called nor listed in `jobs![..]`.
    let companion = companion(plan, &function, &quote!(#[allow(deprecated)] let _ = #scope #ident; #job));

    function.attrs.retain(|attr| lints::is_any(attr, FOR_CALLERS));
    function.attrs.extend(shared);
    let guarded = guard(plan, forward(function, &handler_path));
    quote!(#guarded #handler #companion)
}

/// Tells the compiler which impl of the handler trait is meant, so that it names the parameter or `await` at fault.
fn arity(function: &Function) -> Option<TokenStream> {
    let is_known = function.params().all(|param| lints::cfgs(&param.attrs).next().is_none());
    let types = function.params().map(|param| &param.ty);
    is_known.then(|| quote!(::<(#(#types,)*)>))
}

/// Writes the closure that the scheduler calls. It describes an error here, where its type is still known.
fn attempt(plan: &Plan, function: &Function, handler: &TokenStream) -> TokenStream {
    let mut params = TokenStream::new();
    let mut arguments = TokenStream::new();
    for (index, param) in function.params().enumerate() {
        let cfgs: Vec<_> = lints::cfgs(&param.attrs).collect();
        let ident = positional(index);
        let ty = &param.ty;
        params.extend(quote!(#(#cfgs)* #ident: #ty,));
        arguments.extend(quote!(#(#cfgs)* #ident,));
    }
    let this = function.sig.receiver().map(|receiver| receiver.self_token);
    let keep = this.map(|this| quote!(let __leader_this = ::std::sync::Arc::clone(&#this);));
    let share = this.map(|_| quote!(let __leader_this = ::std::sync::Arc::clone(&__leader_this);));
    let lend = this.map(|_| quote!(&__leader_this,));

    let (flavor, output) = output(&function.sig);
    let wait = (flavor != Flavor::Blocking).then(|| quote!(.await));
    let mut call = quote!(#handler(#lend #arguments) #wait);
    if plan.returns == Returns::Result {
        let support = support_at(plan, &output);
        let describe = describe(plan);
        call = quote!(#support::described(#call, #describe));
    }
    let span = at(&function.sig.ident);
    if flavor != Flavor::Blocking {
        call = quote_spanned!(span=> #share async move { #call });
    }
    quote_spanned!(span=> { #keep move |#params| { #call } })
}

fn handler(mut function: Function) -> Function {
    function.sig.ident = format_ident!("__leader_handler_{}", function.sig.ident, span = at(&function.sig.ident));
    function.vis = Visibility::Inherited;
    function.attrs.retain(|attr| !lints::is_any(attr, FOR_CALLERS));
    // The scheduler dictates the signature: arguments by value, and `async` or a `Result` whether needed or not.
    function.attrs.push(parse_quote! {
        #[allow(clippy::needless_pass_by_value, clippy::unnecessary_wraps, clippy::unused_async, clippy::unused_self)]
    });
    for input in &mut function.sig.inputs {
        if let FnArg::Typed(param) = input {
            param.attrs.retain(|attr| !is_lease(attr));
        }
    }
    function
}

/// Replaces the body with a call to the handler.
fn forward(mut function: Function, handler: &TokenStream) -> Function {
    let this = function.sig.receiver().map(|receiver| receiver.self_token);
    let mut arguments: TokenStream = this.iter().map(|this| quote!(#this,)).collect();
    for (index, input) in function.sig.inputs.iter_mut().enumerate() {
        let FnArg::Typed(param) = input else { continue };
        let mut ident = plain_variable(&param.pat).cloned().unwrap_or_else(|| positional(index));
        // As generated code, so that no lint objects to the use of a `_name`.
        ident.set_span(at(&ident));
        *param.pat = parse_quote!(#ident);
        let cfgs = lints::cfgs(&param.attrs);
        arguments.extend(quote!(#(#cfgs)* #ident,));
    }
    let wait = function.sig.asyncness.map(|_| quote!(.await));
    function.set_statements(quote_spanned!(at(&function.sig.ident)=> #handler(#arguments) #wait));
    function
}
