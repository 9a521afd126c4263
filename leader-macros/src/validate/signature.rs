//! What any guarded function's signature must be like.

use syn::{Meta, Type};

use crate::errors::Errors;
use crate::parse::{Function, is_lease, peel};

pub(super) fn check(function: &Function, errors: &mut Errors) {
    if let Some(constness) = function.sig.constness {
        errors.report(constness, "an election can't be held at compile time; remove `const`");
    }
    if let Some(marker) = function.sig.receiver().and_then(|receiver| receiver.attrs.iter().find(|a| is_lease(a))) {
        errors.report(marker, "`self` can't receive the lease; add a parameter `#[lease] lease: Lease`");
    }
    let marked = function.params().filter_map(|param| Some((param, param.attrs.iter().find(|attr| is_lease(attr))?)));
    for (index, (param, marker)) in marked.enumerate() {
        if index > 0 {
            errors.report(marker, "only one parameter can receive the lease; clone it in the body");
        } else if !matches!(marker.meta, Meta::Path(_)) {
            errors.report(marker, "`#[lease]` takes no arguments; options go in `#[leader(..)]`");
        } else if matches!(peel(&param.ty), Type::Reference(_)) {
            errors.report(&param.ty, "the lease is passed by value; write `Lease`");
        }
    }
}
