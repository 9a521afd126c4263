//! Writes what stands beside a job's function: the item that `jobs![..]` finds, and the maker of its tasks.

use proc_macro2::{Ident, TokenStream};
use quote::{format_ident, quote};
use syn::ext::IdentExt;
use syn::{GenericArgument, PatType, PathArguments, Type};

use super::lints;
use super::spans::at;
use crate::parse::{Function, peel};
use crate::validate::Plan;

/// `job` is the statements that make the `Job`. For a method, they have a `self` of type `Arc<Self>`.
pub(super) fn companion(plan: &Plan, function: &Function, job: &TokenStream) -> TokenStream {
    let krate = &plan.krate;
    let vis = &function.vis;
    let mut ident = function.sig.ident.clone();
    ident.set_span(at(&ident));

    if let Some(receiver) = function.sig.receiver() {
        let this = receiver.self_token;
        let companion = method_companion(&ident);
        let task = task(plan, function, &format_ident!("{ident}_task", span = ident.span()));
        return quote! {
            #[doc(hidden)]
            #vis fn #companion(#this: ::std::sync::Arc<Self>) -> #krate::scheduler::Job
            where
                Self: ::core::marker::Send + ::core::marker::Sync + 'static,
            {
                #job
            }

            #task
        };
    }
    // A type of the function's name: any path or import that reaches the function then reaches it too.
    let task = task(plan, function, &Ident::new("task", ident.span()));
    quote! {
        #[doc(hidden)]
        #[allow(non_camel_case_types)]
        #vis enum #ident {}

        impl #ident {
            #task
        }

        impl #krate::macro_support::DeclaredJob for #ident {
            fn job() -> #krate::scheduler::Job {
                #job
            }
        }
    }
}

/// The name of the method that makes the `Job` of `method`.
pub(crate) fn method_companion(method: &Ident) -> Ident {
    format_ident!("__leader_job_{method}", span = method.span())
}

fn task(plan: &Plan, function: &Function, ident: &Ident) -> TokenStream {
    let Plan { krate, name, .. } = plan;
    let vis = &function.vis;
    let doc = format!("A task for the job `{}`.", function.sig.ident.unraw());
    let task = quote!(#krate::scheduler::Task);
    let Some((param, payload)) = function.params().find_map(|param| Some((param, payload(param)?))) else {
        return quote!(#[doc = #doc] #vis fn #ident() -> #task { #task::new(#name) });
    };
    // Generics are a mistake, but one that has been reported.
    let generics = &function.sig.generics;
    let cfgs = lints::cfgs(&param.attrs);
    // With a lifetime in it, the bound is checked only on a call. So a payload that is only read needs no `Serialize`.
    quote! {
        #[doc = #doc]
        #(#cfgs)*
        #vis fn #ident #generics(payload: &#payload) -> #task
        where
            for<'payload> &'payload #payload: #krate::macro_support::Serialize,
        {
            #task::new(#name).payload(&payload)
        }
    }
}

/// Finds the `T` of `Payload<T>`.
fn payload(param: &PatType) -> Option<&Type> {
    let Type::Path(ty) = peel(&param.ty) else { return None };
    let segment = ty.path.segments.last().filter(|last| last.ident == "Payload")?;
    let PathArguments::AngleBracketed(arguments) = &segment.arguments else { return None };
    match arguments.args.first()? {
        GenericArgument::Type(payload) => Some(payload),
        _ => None,
    }
}
