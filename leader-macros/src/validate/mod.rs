//! The second pass: checks the options against the rules, each other and the function, and makes a [`Plan`].

mod job;
mod plan;
mod signature;
mod value;

use syn::{Expr, Type, parse_quote};

pub(crate) use self::plan::{Kind, Plan, Returns, Setting, StandIns};
use crate::errors::Errors;
use crate::parse::{Flavor, Function, OptionName, Options, is_named_result, output};

pub(crate) fn plan(options: Options, function: &Function, errors: &mut Errors) -> Plan {
    let (flavor, output) = output(&function.sig);
    let returns = match options.value(OptionName::Returns).and_then(|value| errors.ok(value::returns(value))) {
        Some(stated) => stated,
        None if is_named_result(&output) => Returns::Result,
        None => Returns::PresumedValue,
    };
    let is_job = options.entries.iter().any(|entry| entry.name.declares_job());

    // A malformed option may be the very one that a later check would find missing.
    if errors.is_empty() {
        job::check_options(&options, is_job, errors);
        if is_job {
            job::check_function(function, &output, returns, errors);
        } else {
            check_stand_ins(&options, &output, returns, errors);
        }
    }
    signature::check(function, errors);
    if let (Flavor::Blocking, Some(timeout)) = (flavor, options.get(OptionName::Timeout)) {
        errors.report(&timeout.ident, "a blocking function can't be cancelled; make it `async`, or remove `timeout`");
    }
    if let Some(name) = &options.name {
        errors.ok(value::check_name(name, function));
    }
    let settings = options.entries.iter().filter_map(|entry| errors.ok(value::setting(entry, &options))?).collect();

    let value = |name| options.value(name).cloned();
    let factory = value(OptionName::Factory);
    let stand_ins = value(OptionName::Skipped).map(|skipped| StandIns { skipped, failed: value(OptionName::Failed) });
    let kind = if is_job { Kind::Job } else { Kind::Function };
    match options.name {
        Some(name) if errors.is_empty() => {
            Plan { krate: options.krate, name, factory, settings, returns, stand_ins, kind }
        }
        _ => salvage(options, function, returns, is_job),
    }
}

fn check_stand_ins(options: &Options, output: &Type, returns: Returns, errors: &mut Errors) {
    match (options.get(OptionName::Skipped), options.get(OptionName::Failed)) {
        (None, Some(failed)) => {
            errors.report(&failed.ident, "`failed` needs `skipped = <expr>`; without it, errors are returned as `Err`");
        }
        (Some(skipped), _) if matches!(output, Type::Never(_)) => {
            errors.report(&skipped.ident, "a function that returns `!` has no value to give; remove `skipped`");
        }
        (Some(skipped), None) if returns != Returns::Result => errors.report(
            &skipped.ident,
            "`skipped` keeps the return type, which has no room for an election error; add `failed = |error| ..`, \
             or `returns = \"result\"` if the type is a `Result`",
        ),
        _ => {}
    }
}

/// Plans a function that will never run, but has the signature that its callers expect.
fn salvage(options: Options, function: &Function, returns: Returns, is_job: bool) -> Plan {
    let never: Expr = parse_quote!(::core::unreachable!());
    let keeps_type = options.get(OptionName::Skipped).or(options.get(OptionName::Failed)).is_some()
        && !matches!(output(&function.sig).1, Type::Never(_));
    let is_job = is_job && cfg!(feature = "scheduler");
    Plan {
        krate: options.krate,
        name: parse_quote!(""),
        factory: None,
        settings: Vec::new(),
        returns: if returns == Returns::Result { returns } else { Returns::Value },
        stand_ins: keeps_type.then(|| StandIns { failed: Some(parse_quote!(|_| #never)), skipped: never }),
        kind: Kind::Faulty { is_job },
    }
}
