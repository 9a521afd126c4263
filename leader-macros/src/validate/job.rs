//! What a job's options and function must be like.

use syn::{ReceiverKind, Safety, Type};

use super::plan::Returns;
use crate::errors::Errors;
use crate::parse::{Entry, Function, OptionName, Options, is_lease, is_unit, peel};

/// The most parameters for which the scheduler implements its handler trait.
const MAX_PARAMS: usize = 12;

pub(super) fn check_options(options: &Options, is_job: bool, errors: &mut Errors) {
    if !cfg!(feature = "scheduler") {
        if let Some(Entry { name, ident, .. }) = options.entries.iter().find(|entry| entry.name.is_only_for_jobs()) {
            errors
                .report(ident, format!("`{name}` needs the `scheduler` feature of `leader`; enable it in Cargo.toml"));
        }
        return;
    }
    let mut declared_by = None;
    for Entry { name, ident, .. } in &options.entries {
        if name.declares_job() {
            if let Some(earlier) = declared_by.replace(name) {
                errors.report(
                    ident,
                    format!("`{name}` conflicts with `{earlier}`; keep one of `cron`, `every`, `delay`, `job`"),
                );
            }
        } else if *name == OptionName::Tz && options.get(OptionName::Cron).is_none() {
            errors.report(ident, "`tz` is the zone of a cron expression; add `cron`, or remove `tz`");
        } else if name.is_only_for_jobs() && !is_job {
            errors.report(
                ident,
                format!("`{name}` is for jobs; add `cron`, `every`, `delay` or `job`, or remove `{name}`"),
            );
        } else if let Some(reason) = why_not_for_jobs(*name).filter(|_| is_job) {
            let remedy = match name {
                OptionName::Key => "declare it with `job`, and call `Client::schedule` with a `Task` for each key",
                OptionName::MaxLeaders => "to limit its attempts across replicas, use `max_running`",
                _ => "remove it",
            };
            errors.report(ident, format!("a job can't have `{name}`, as {reason}; {remedy}"));
        }
    }
}

fn why_not_for_jobs(name: OptionName) -> Option<&'static str> {
    Some(match name {
        OptionName::Key => "keys are given at run time",
        OptionName::Factory => "it uses the scheduler's",
        OptionName::Wait => "`overlap` decides what happens to a tick while it is busy",
        OptionName::MinLease => "each tick runs once anyway",
        OptionName::MaxLeaders => "each tick runs on one replica",
        OptionName::AutoExtend => "its lease is always renewed",
        OptionName::Skipped | OptionName::Failed => "the scheduler records what became of each tick",
        _ => return None,
    })
}

pub(super) fn check_function(function: &Function, output: &Type, returns: Returns, errors: &mut Errors) {
    const GENERIC: &str = "a job can't be generic, as the scheduler calls it; name the types";

    let sig = &function.sig;
    if let Some(receiver) = sig.receiver() {
        let remedy = match receiver.kind {
            ReceiverKind::Reference(_, None, None) => None,
            ReceiverKind::Reference(_, _, Some(_)) => Some("take `&self`, and keep what changes in a `Mutex`"),
            _ => Some("take `&self`"),
        };
        if let Some(remedy) = remedy {
            errors.report(receiver, format!("a job's attempts share one value in an `Arc`; {remedy}"));
        }
    }
    if let Safety::Unsafe(keyword) = sig.safety {
        errors.report(keyword, "a job can't be `unsafe`, as the scheduler calls it; use an `unsafe` block");
    }
    if !sig.generics.params.is_empty() {
        errors.report(&sig.generics, GENERIC);
    } else if let Some(param) = function.params().find(|param| matches!(peel(&param.ty), Type::ImplTrait(_))) {
        errors.report(&param.ty, GENERIC);
    } else if let Some(param) = function.params().find(|param| matches!(peel(&param.ty), Type::Reference(_))) {
        // A borrowed lease has a message of its own.
        if !param.attrs.iter().any(is_lease) {
            errors.report(&param.ty, "a job has no caller to borrow from; take an extractor, such as `State<T>`");
        }
    }
    if let Some(excess) = function.params().nth(MAX_PARAMS) {
        errors.report(excess, format!("a job takes at most {MAX_PARAMS} parameters; gather some in one `State<T>`"));
    }
    if returns != Returns::Result && !is_unit(output) {
        errors.report(output, r#"a job returns `()` or a `Result`; if this is a `Result`, add `returns = "result"`"#);
    }
}
