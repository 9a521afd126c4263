//! Reads a return type. A macro sees only its spelling, so `leader::macro_support` has the compiler check each guess.

use syn::punctuated::Punctuated;
use syn::{GenericArgument, Path, PathArguments, ReturnType, Signature, Token, Type, TypeParamBound, parse_quote};

/// How a function delivers its output.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Flavor {
    Blocking,
    Async,
    /// A plain `fn` that returns `impl Future`.
    ImplFuture,
    /// A plain `fn` that returns a pinned box, as all do under `#[async_trait]`.
    BoxedFuture,
}

/// Finds the output: the type that a caller gets in the end, after any `.await`.
pub(crate) fn output(sig: &Signature) -> (Flavor, Type) {
    let mut declared = match &sig.output {
        ReturnType::Type(_, declared) => peel(declared).clone(),
        ReturnType::Default => parse_quote!(()),
    };
    if sig.asyncness.is_some() {
        return (Flavor::Async, declared);
    }
    let flavor = if matches!(declared, Type::ImplTrait(_)) { Flavor::ImplFuture } else { Flavor::BoxedFuture };
    match future_output(&mut declared) {
        Some(output) => (flavor, peel(output).clone()),
        None => (Flavor::Blocking, declared),
    }
}

/// Replaces the type that [`output`] finds.
pub(crate) fn set_output(sig: &mut Signature, output: Type) {
    if let (None, ReturnType::Type(_, declared)) = (sig.asyncness, &mut sig.output)
        && let Some(place) = future_output(declared)
    {
        *place = output;
    } else {
        sig.output = parse_quote!(-> #output);
    }
}

/// Looks through parentheses, and the invisible ones around a `macro_rules!` argument.
pub(crate) fn peel(ty: &Type) -> &Type {
    match ty {
        Type::Group(group) => peel(&group.elem),
        Type::Paren(paren) => peel(&paren.elem),
        _ => ty,
    }
}

pub(crate) fn is_unit(ty: &Type) -> bool {
    matches!(ty, Type::Tuple(tuple) if tuple.elems.is_empty())
}

pub(crate) fn is_named_result(ty: &Type) -> bool {
    let Type::Path(ty) = ty else { return false };
    ty.path.segments.last().is_some_and(|last| last.ident.to_string().ends_with("Result"))
}

fn future_output(ty: &mut Type) -> Option<&mut Type> {
    match ty {
        Type::Group(group) => future_output(&mut group.elem),
        Type::Paren(paren) => future_output(&mut paren.elem),
        Type::ImplTrait(ty) => output_in_bounds(&mut ty.bounds),
        Type::Path(ty) => {
            if ty.path.segments.last()?.ident != "Pin" {
                return last_argument(&mut ty.path, &["BoxFuture", "LocalBoxFuture"]);
            }
            let Type::Path(pointer) = last_argument(&mut ty.path, &["Pin"])? else { return None };
            match last_argument(&mut pointer.path, &["Box"])? {
                Type::TraitObject(ty) => output_in_bounds(&mut ty.bounds),
                boxed => future_output(boxed),
            }
        }
        _ => None,
    }
}

fn output_in_bounds(bounds: &mut Punctuated<TypeParamBound, Token![+]>) -> Option<&mut Type> {
    bounds.iter_mut().find_map(|bound| match bound {
        TypeParamBound::Trait(bound) => last_argument(&mut bound.path, &["Future"]),
        _ => None,
    })
}

/// Finds the `T` of `Name<.., T>` or `Name<Output = T>`, if `Name` is one of `names`.
fn last_argument<'a>(path: &'a mut Path, names: &[&str]) -> Option<&'a mut Type> {
    let segment = path.segments.last_mut().filter(|last| names.iter().any(|name| last.ident == name))?;
    let PathArguments::AngleBracketed(arguments) = &mut segment.arguments else { return None };
    match arguments.args.last_mut()? {
        GenericArgument::Type(ty) => Some(ty),
        GenericArgument::AssocType(output) => Some(&mut output.ty),
        _ => None,
    }
}
