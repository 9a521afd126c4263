//! The options of a URL. sqlx drops those that it doesn't know, and logs or quotes their values, so we read them first.

use std::fs::File;

use sqlx_core::url::form_urlencoded;

use crate::error::Error;

pub(super) const MALFORMED: &str =
    "check its host and options, and that special characters in a password are percent-encoded";

/// What becomes of an option.
#[derive(Clone, Copy)]
#[cfg_attr(not(all(feature = "postgres", feature = "mysql")), allow(dead_code))]
pub(super) enum Rule {
    /// The driver takes any text.
    Text,
    /// The driver takes the path of a file.
    Path,
    /// The driver takes one of these words.
    Word(&'static [&'static str]),
    /// It is for us, and the driver never sees it. Any value but these turns it on.
    Switch(&'static [&'static str]),
    /// It is for other drivers, and changes neither where we connect, nor as whom, nor how safely.
    Ignored,
    /// The same for these values. Any other is refused, with this advice.
    RefusedUnless(&'static [&'static str], &'static str),
    /// It is for other drivers, and each group of values asks for some protection. It is refused, with this advice,
    /// unless the other options give that.
    Asks(&'static [(&'static [&'static str], Protection)], &'static str),
}

/// What a connection is sure to have.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
#[cfg_attr(not(all(feature = "postgres", feature = "mysql")), allow(dead_code))]
pub(super) enum Protection {
    None,
    Encrypted,
    Verified,
}

/// The rule for each group of names, the first of which is the one to recommend.
pub(super) type Vocabulary = &'static [(&'static [&'static str], Rule)];

struct Given {
    name: &'static str,
    value: String,
    rule: Rule,
}

/// The options that the driver is to obey.
#[derive(Default)]
pub(super) struct Options {
    given: Vec<Given>,
    /// The names of those that are on.
    #[cfg_attr(not(feature = "postgres"), allow(dead_code))]
    pub(super) switches: Vec<&'static str>,
    /// What other drivers' options ask for, each with the reason to give if it is lacking.
    #[cfg_attr(not(any(feature = "postgres", feature = "mysql")), allow(dead_code))]
    asked: Vec<(Protection, String)>,
}

impl Options {
    /// Also gives the URL without the options that are ignored.
    pub(super) fn read(url: &str, vocabulary: Vocabulary) -> Result<(Self, String), Error> {
        // A server's URL would end there, and lose the options that follow.
        if url.contains('#') && !url.starts_with("sqlite:") {
            return Err(invalid(MALFORMED));
        }
        let Some((base, query)) = url.split_once('?') else { return Ok((Self::default(), url.to_owned())) };
        // What looks like a name may then be the rest of a password.
        let may_name = !query.contains('@') && !query.to_ascii_lowercase().contains("password=");
        let mut options = Self::default();
        let mut kept = form_urlencoded::Serializer::new(String::new());
        for (name, value) in form_urlencoded::parse(query.as_bytes()) {
            let Some((names, rule)) = find(vocabulary, &name) else {
                return Err(unknown(Some(&*name).filter(|_| may_name && !value.is_empty())));
            };
            if let Rule::Asks(groups, advice) = rule
                && let Some((_, protection)) = groups.iter().find(|(words, _)| is_among(&value, words))
            {
                options.asked.push((*protection, disobeyed(&name, advice)));
            } else if let Rule::Switch(off) = rule {
                options.switches.extend((!is_among(&value, off)).then_some(names[0]));
            } else if is_obeyed(&name, &value, names, rule)? {
                kept.append_pair(&name, &value);
                options.given.push(Given { name: names[0], value: value.into_owned(), rule });
            }
        }
        Ok((options, format!("{base}?{}", kept.finish())))
    }

    /// Fails if some option asks for more than `protection`.
    #[cfg(any(feature = "postgres", feature = "mysql"))]
    pub(super) fn check(&self, protection: Protection) -> Result<(), Error> {
        self.asked.iter().find(|(asked, _)| *asked > protection).map_or(Ok(()), |(_, reason)| Err(invalid(reason)))
    }

    /// The value that counts, by the first of its option's names.
    pub(super) fn get(&self, name: &str) -> Option<&str> {
        self.given.iter().rfind(|given| given.name == name).map(|given| &*given.value)
    }

    /// The name of an option whose file can't be opened.
    pub(super) fn unreadable(&self) -> Option<&'static str> {
        let is_unreadable = |given: &&Given| matches!(given.rule, Rule::Path) && File::open(&given.value).is_err();
        self.given.iter().find(is_unreadable).map(|given| given.name)
    }

    /// Takes the values out of a message. One such as `-c a=b` is quoted in pieces, of which the name may stay.
    pub(super) fn blank_out(&self, message: &str) -> String {
        let values = self.given.iter().filter(|given| !matches!(given.rule, Rule::Word(_))).map(|given| &*given.value);
        let pieces = values.clone().flat_map(str::split_whitespace);
        let pieces = pieces.map(|piece| piece.split_once('=').map_or(piece, |(_, value)| value));
        let secrets = values.chain(pieces).filter(|secret| secret.len() > 2);
        secrets.fold(message.to_owned(), |message, secret| message.replace(secret, "***"))
    }
}

/// Looks a name up without regard to its case or punctuation.
fn find(vocabulary: Vocabulary, name: &str) -> Option<(&'static [&'static str], Rule)> {
    let letters = |name: &str| name.replace(['-', '_', '.'], "").to_ascii_lowercase();
    let name = letters(stem(name));
    vocabulary.iter().copied().find(|(names, _)| names.iter().any(|known| letters(known) == name))
}

/// sqlx also takes `options[NAME]`.
fn stem(name: &str) -> &str {
    if name.starts_with("options[") && name.ends_with(']') { "options" } else { name }
}

fn is_obeyed(name: &str, value: &str, names: &[&str], rule: Rule) -> Result<bool, Error> {
    let reason = match rule {
        Rule::Ignored | Rule::Switch(_) => return Ok(false),
        Rule::RefusedUnless(harmless, _) if is_among(value, harmless) => return Ok(false),
        Rule::RefusedUnless(_, advice) | Rule::Asks(_, advice) => disobeyed(name, advice),
        _ if !names.contains(&stem(name)) => format!("write `{}` in place of `{name}`", names[0]),
        Rule::Word(words) if !is_among(value, words) => format!("`{name}` must be one of {}", words.join(", ")),
        Rule::Text | Rule::Path | Rule::Word(_) => return Ok(true),
    };
    Err(invalid(&reason))
}

fn is_among(value: &str, words: &[&str]) -> bool {
    words.iter().any(|word| word.eq_ignore_ascii_case(value))
}

fn disobeyed(name: &str, advice: &str) -> String {
    format!("the option `{name}` can't be obeyed; leave it out, and {advice}")
}

fn unknown(name: Option<&str>) -> Error {
    let is_word =
        |name: &&str| name.len() <= 64 && name.chars().all(|c| c.is_ascii_alphanumeric() || "-_.".contains(c));
    match name.filter(is_word) {
        Some(name) => invalid(&format!("the option `{name}` is unknown; leave it out")),
        None => invalid("it has an unknown option, or a password with special characters that aren't percent-encoded"),
    }
}

pub(super) fn invalid(reason: &str) -> Error {
    Error::invalid(format!("the database URL is not valid: {reason}"))
}
