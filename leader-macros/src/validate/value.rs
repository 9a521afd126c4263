//! Checks literals, by the rules that `leader` applies at run time. Other expressions are left to the compiler.

use std::time::Duration;

use leader_syntax::{Backoff, Invalid, closest};
use proc_macro2::TokenStream;
use quote::{ToTokens, quote};
use syn::{Error, Expr, ExprRange, Lit, Pat, UnOp};

use super::plan::{Returns, Setting};
use crate::parse::{Entry, Function, OptionName, Options};

pub(super) fn check_name(name: &Expr, function: &Function) -> syn::Result<()> {
    match literal(name) {
        Some(Lit::Str(text)) => match placeholder(&text.value(), function) {
            Some(value) => Err(Error::new_spanned(
                name,
                format!("a name is not a format string; for one lease per value, add `key = {value}`"),
            )),
            None => blame(name, leader_syntax::check_name("name", &text.value())),
        },
        Some(_) => Err(Error::new_spanned(name, r#"the name is a string, as in `#[leader("invoice-close")]`"#)),
        None => Ok(()),
    }
}

/// Finds `{tenant}` or `{tenant.id}`, where `tenant` is a parameter. Taken as text, it would give all tenants one lease.
fn placeholder<'a>(name: &'a str, function: &Function) -> Option<&'a str> {
    let is_param = |word| function.params().any(|param| matches!(&*param.pat, Pat::Ident(pat) if pat.ident == word));
    let mut braced = name.split('{').skip(1).filter_map(|rest| Some(rest.split_once('}')?.0));
    braced.find(|value| value.split('.').next().is_some_and(is_param))
}

pub(super) fn returns(value: &Expr) -> syn::Result<Returns> {
    choice(value, [("result", Returns::Result), ("value", Returns::Value)])
}

/// Turns an option into a builder call, if it is one that a builder takes.
pub(super) fn setting(entry: &Entry, options: &Options) -> syn::Result<Option<Setting>> {
    let name = entry.name;
    let krate = &options.krate;
    let call = |argument| Setting { name, method: name.as_str(), argument };
    let Some(value) = &entry.value else {
        return Ok((name == OptionName::RunAtStart).then(|| call(TokenStream::new())));
    };
    let argument = match name {
        OptionName::Lease => duration(name, value, leader_syntax::check_lease)?,
        OptionName::Wait => duration(name, value, leader_syntax::check_wait)?,
        OptionName::MinLease => duration(name, value, leader_syntax::check_min_lease)?,
        OptionName::Timeout => duration(name, value, leader_syntax::check_timeout)?,
        OptionName::Every => duration(name, value, leader_syntax::check_every)?,
        OptionName::Delay => duration(name, value, leader_syntax::check_delay)?,
        OptionName::DoneWithin => duration(name, value, leader_syntax::check_done_within)?,
        OptionName::Backoff => return backoff(value).map(Some),
        OptionName::MaxLeaders => count(name, value, leader_syntax::check_max_leaders)?,
        OptionName::Retries => count(name, value, leader_syntax::check_retries)?,
        OptionName::Concurrency => count(name, value, leader_syntax::check_concurrency)?,
        OptionName::MaxRunning => count(name, value, leader_syntax::check_max_running)?,
        OptionName::Priority => signed(name, value)?,
        OptionName::AutoExtend => match literal(value) {
            Some(Lit::Bool(_)) | None => value.to_token_stream(),
            Some(_) => return Err(expected(name, value, "`true` or `false`")),
        },
        OptionName::Key => match literal(value) {
            Some(Lit::Str(_)) => text(name, value, leader_syntax::check_key)?,
            _ => value.to_token_stream(),
        },
        OptionName::RenamedFrom => {
            if string(value).is_some_and(|earlier| Some(earlier) == options.name.as_ref().and_then(string)) {
                return Err(Error::new_spanned(
                    value,
                    "this is the job's present name; give the one that it had before",
                ));
            }
            text(name, value, |earlier| leader_syntax::check_name("earlier name", earlier))?
        }
        OptionName::Cron | OptionName::Tz => schedule(name, value, options)?,
        OptionName::Misfire => {
            let variant =
                choice(value, [("once", quote!(Once)), ("skip", quote!(Skip)), ("catch_up", quote!(CatchUp))])?;
            quote!(#krate::scheduler::Misfire::#variant)
        }
        OptionName::Overlap => {
            let variant = choice(value, [("skip", quote!(Skip)), ("queue", quote!(Queue))])?;
            quote!(#krate::scheduler::Overlap::#variant)
        }
        OptionName::Factory
        | OptionName::Skipped
        | OptionName::Failed
        | OptionName::Returns
        | OptionName::Crate
        | OptionName::RunAtStart
        | OptionName::Job => return Ok(None),
    };
    Ok(Some(call(argument)))
}

/// Takes text, a range of two durations, or one.
fn backoff(value: &Expr) -> syn::Result<Setting> {
    let name = OptionName::Backoff;
    let pause = |value| duration(name, value, leader_syntax::check_backoff);
    let fixed = |argument| Setting { name, method: "fixed_backoff", argument };
    let doubling = |first, longest| Setting { name, method: "backoff", argument: quote!(#first, #longest) };
    if let Some(text) = string(value) {
        return Ok(match blame(value, Backoff::parse(&text))? {
            Backoff::Fixed(pause) => fixed(constant(pause)),
            Backoff::Doubling(first, longest) => doubling(constant(first), constant(longest)),
        });
    }
    match value {
        Expr::Group(group) => backoff(&group.expr),
        Expr::Range(ExprRange { start: Some(first), end: Some(longest), .. }) => {
            if let Some((first, longest)) = string(first).zip(string(longest)) {
                blame(value, Backoff::parse(&format!("{first}..{longest}")))?;
            }
            Ok(doubling(pause(first)?, pause(longest)?))
        }
        Expr::Range(_) => Err(expected(name, value, "both ends of a range")),
        _ => pause(value).map(fixed),
    }
}

fn constant(duration: Duration) -> TokenStream {
    let seconds = duration.as_secs();
    let nanos = duration.subsec_nanos();
    quote!(::core::time::Duration::new(#seconds, #nanos))
}

fn duration(name: OptionName, value: &Expr, check: fn(Duration) -> Result<(), Invalid>) -> syn::Result<TokenStream> {
    match literal(value) {
        Some(Lit::Str(text)) => {
            let duration = blame(value, leader_syntax::parse_duration(&text.value()))?;
            blame(value, check(duration))?;
            Ok(constant(duration))
        }
        Some(_) => Err(expected(name, value, "a `Duration`, or a string with a unit")),
        None => Ok(value.to_token_stream()),
    }
}

fn count(name: OptionName, value: &Expr, check: fn(u32) -> Result<(), Invalid>) -> syn::Result<TokenStream> {
    let unsuitable = || expected(name, value, "a small whole number");
    match literal(value) {
        Some(Lit::Int(number)) if !is_negative(value) => {
            blame(value, check(number.base10_parse().map_err(|_| unsuitable())?))?;
        }
        Some(_) => return Err(unsuitable()),
        None => {}
    }
    Ok(value.to_token_stream())
}

fn signed(name: OptionName, value: &Expr) -> syn::Result<TokenStream> {
    let sign = if is_negative(value) { -1 } else { 1 };
    let fits = |number: i64| i32::try_from(number.saturating_mul(sign)).is_ok();
    match literal(value) {
        Some(Lit::Int(number)) if number.base10_parse().is_ok_and(fits) => Ok(value.to_token_stream()),
        Some(_) => Err(expected(name, value, "a whole number that fits in an `i32`")),
        None => Ok(value.to_token_stream()),
    }
}

fn text(name: OptionName, value: &Expr, check: impl Fn(&str) -> Result<(), Invalid>) -> syn::Result<TokenStream> {
    match literal(value) {
        Some(Lit::Str(text)) => blame(value, check(&text.value()))?,
        Some(_) => return Err(expected(name, value, "a string")),
        None => {}
    }
    Ok(value.to_token_stream())
}

#[cfg(feature = "scheduler")]
fn schedule(name: OptionName, value: &Expr, options: &Options) -> syn::Result<TokenStream> {
    if name == OptionName::Tz {
        return text(name, value, |zone| leader_syntax::parse_zone(zone).map(drop));
    }
    // A bad zone is reported on its own token.
    let zone = options.value(OptionName::Tz).and_then(string).filter(|zone| leader_syntax::parse_zone(zone).is_ok());
    text(name, value, |expr| leader_syntax::Cron::parse(expr, zone.as_deref().unwrap_or("UTC")).map(drop))
}

#[cfg(not(feature = "scheduler"))]
fn schedule(name: OptionName, value: &Expr, _: &Options) -> syn::Result<TokenStream> {
    text(name, value, |_| Ok(()))
}

fn choice<T, const N: usize>(value: &Expr, choices: [(&str, T); N]) -> syn::Result<T> {
    let words = choices.each_ref().map(|(word, _)| *word);
    let given = string(value);
    if let Some((_, meaning)) = choices.into_iter().find(|(word, _)| Some(*word) == given.as_deref()) {
        return Ok(meaning);
    }
    let given = given.unwrap_or_else(|| value.to_token_stream().to_string());
    let hint = closest(&given, words.map(|word| (word, word))).map(|word| format!("; did you mean {word:?}?"));
    let words = words.map(|word| format!("{word:?}")).join(", ");
    Err(Error::new_spanned(value, format!("expected one of {words}{}", hint.unwrap_or_default())))
}

/// Finds the literal that `value` consists of, apart from a sign or the invisible parentheses of `macro_rules!`.
fn literal(value: &Expr) -> Option<&Lit> {
    match value {
        Expr::Lit(literal) => Some(&literal.lit),
        Expr::Group(group) => literal(&group.expr),
        Expr::Unary(unary) if matches!(unary.op, UnOp::Neg(_)) => literal(&unary.expr),
        _ => None,
    }
}

/// Whether the [`literal`] has a minus sign.
fn is_negative(value: &Expr) -> bool {
    match value {
        Expr::Group(group) => is_negative(&group.expr),
        Expr::Unary(unary) => !is_negative(&unary.expr),
        _ => false,
    }
}

fn string(value: &Expr) -> Option<String> {
    match literal(value)? {
        Lit::Str(text) => Some(text.value()),
        _ => None,
    }
}

fn blame<T>(value: &Expr, result: Result<T, Invalid>) -> syn::Result<T> {
    result.map_err(|invalid| Error::new_spanned(value, invalid))
}

fn expected(name: OptionName, value: &Expr, what: &str) -> Error {
    Error::new_spanned(value, format!("`{name}` takes {what}, as in `{}`", name.example()))
}
