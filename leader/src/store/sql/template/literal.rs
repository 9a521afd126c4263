//! Values as SQL literals.
//!
//! On a server, a script of several statements can't have bind parameters, so this is how users' text enters one.
//! Each form means the same whatever `standard_conforming_strings`, `sql_mode` or the connection's character set is.

use std::borrow::Cow;
use std::fmt::Write;
use std::ops::Range;
use std::sync::Arc;
use std::time::Duration;

use jiff::Timestamp;

use super::dialect::Dialect;
use crate::lease::HolderId;

/// The two types that our tables have.
#[derive(Clone, Copy)]
pub(crate) enum Value<'a> {
    Integer(Option<i64>),
    Text(Option<&'a str>),
}

/// A value that is bound to a prepared statement.
#[derive(Clone, Debug)]
#[cfg_attr(not(any(feature = "postgres", feature = "mysql", feature = "sqlite")), allow(dead_code))]
pub(crate) enum Parameter {
    Integer(Option<i64>),
    Text(Option<String>),
}

impl From<Value<'_>> for Parameter {
    fn from(value: Value<'_>) -> Self {
        match value {
            Value::Integer(number) => Self::Integer(number),
            Value::Text(text) => Self::Text(text.map(|text| encode(text).into_owned())),
        }
    }
}

/// What can be stored.
pub(crate) trait Literal: Sync {
    fn value(&self) -> Value<'_>;

    /// Whether it is text that must stay out of the statements on a connection that logs them.
    fn is_private(&self) -> bool {
        false
    }
}

/// A payload, headers or a checkpoint.
#[cfg(feature = "scheduler")]
pub(crate) struct Private<'a>(pub(crate) Option<&'a str>);

#[cfg(feature = "scheduler")]
impl Literal for Private<'_> {
    fn value(&self) -> Value<'_> {
        Value::Text(self.0)
    }

    fn is_private(&self) -> bool {
        self.0.is_some()
    }
}

impl Value<'_> {
    pub(super) fn write(self, dialect: Dialect, out: &mut String) {
        match self {
            Self::Integer(None) | Self::Text(None) => out.push_str("NULL"),
            Self::Integer(Some(number)) => {
                // The space keeps a minus sign from joining another to start a comment.
                let _infallible = if number < 0 { write!(out, " {number}") } else { write!(out, "{number}") };
            }
            Self::Text(Some(text)) => write_text(&encode(text), dialect, out),
        }
    }
}

fn write_text(text: &str, dialect: Dialect, out: &mut String) {
    match dialect {
        Dialect::Postgres => out.extend(["E'", &text.replace('\\', "\\x5c").replace('\'', "\\x27"), "'"]),
        Dialect::Sqlite => out.extend(["'", &text.replace('\'', "''"), "'"]),
        Dialect::MySql => out.extend(["X'", &hex::encode(text), "'"]),
    }
}

/// Values of one type, as a PostgreSQL array. The server reads one far faster than as many literals.
#[derive(Default)]
pub(super) struct Array {
    elements: String,
    is_text: bool,
    has_null: bool,
    pub(super) is_private: bool,
}

/// Stands for NULL in an array, where that word depends on the setting `array_nulls`. No text is [encoded](encode) so.
const ABSENT: &str = "\u{1}";

impl Array {
    pub(super) fn push(&mut self, value: Value<'_>) {
        let out = &mut self.elements;
        out.push_str(if out.is_empty() { "" } else { "," });
        self.is_text = matches!(value, Value::Text(_));
        match value {
            Value::Integer(None) | Value::Text(None) => {
                self.has_null = true;
                out.push_str(ABSENT);
            }
            Value::Integer(Some(_)) => value.write(Dialect::Postgres, out),
            Value::Text(Some(text)) if text.contains(['\\', '"']) => {
                out.extend(["\"", &encode(text).replace('\\', "\\\\").replace('"', "\\\""), "\""]);
            }
            Value::Text(Some(text)) => out.extend(["\"", &encode(text), "\""]),
        }
    }

    pub(super) fn text(&self) -> String {
        ["{", &self.elements, "}"].concat()
    }

    /// Tells where the literal of its [text](Self::text) went.
    pub(super) fn write(&self, out: &mut String) -> Range<usize> {
        out.push_str(if self.has_null { "array_replace(" } else { "" });
        let start = out.len();
        write_text(&self.text(), Dialect::Postgres, out);
        let literal = start..out.len();
        if self.has_null {
            out.extend(["::text[], '", ABSENT, "', NULL)"]);
        }
        out.push_str(if self.is_text { "::text[]" } else { "::int8[]" });
        literal
    }
}

/// The text of a PostgreSQL array with a value of each item, none of which may be NULL. It is sent like any other text.
pub(crate) fn array<'a, T, L: Literal>(items: &'a [T], value: impl Fn(&'a T) -> L) -> String {
    let mut array = Array::default();
    for item in items {
        array.push(value(item).value());
    }
    decode(array.text())
}

/// SQL text can't hold NUL, which a key may. So NUL is stored as U+0001 and `0`, and U+0001 as U+0001 and `1`.
pub(super) fn encode(text: &str) -> Cow<'_, str> {
    if text.bytes().any(|byte| byte <= 1) {
        text.replace('\u{1}', "\u{1}1").replace('\0', "\u{1}0").into()
    } else {
        text.into()
    }
}

pub(crate) fn decode(text: String) -> String {
    if text.contains('\u{1}') { text.replace("\u{1}0", "\0").replace("\u{1}1", "\u{1}") } else { text }
}

macro_rules! literals {
    ($($type:ty: |$this:ident| $value:expr,)*) => {$(
        impl Literal for $type {
            fn value(&self) -> Value<'_> {
                let $this = self;
                $value
            }
        }
    )*};
}

fn integer(number: impl TryInto<i64>) -> Value<'static> {
    Value::Integer(Some(number.try_into().unwrap_or(i64::MAX)))
}

literals! {
    bool: |flag| integer(*flag),
    i32: |number| integer(*number),
    i64: |number| integer(*number),
    u32: |number| integer(*number),
    u64: |number| integer(*number),
    usize: |number| integer(*number),
    Duration: |duration| integer(duration.as_micros()),
    HolderId: |holder| integer(holder.get()),
    Timestamp: |time| integer(time.as_microsecond()),
    Option<i64>: |number| Value::Integer(*number),
    Option<Duration>: |duration| duration.map_or(Value::Integer(None), |duration| integer(duration.as_micros())),
    Option<u64>: |number| number.map_or(Value::Integer(None), integer),
    Option<Timestamp>: |time| Value::Integer(time.map(Timestamp::as_microsecond)),
    str: |text| Value::Text(Some(text)),
    String: |text| Value::Text(Some(text)),
    Arc<str>: |text| Value::Text(Some(text)),
    Option<&str>: |text| Value::Text(*text),
}

impl<T: Literal + ?Sized> Literal for &T {
    fn value(&self) -> Value<'_> {
        (**self).value()
    }

    fn is_private(&self) -> bool {
        (**self).is_private()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn text_stays_one_element_of_an_array() {
        let (mut array, mut out) = (Array::default(), String::new());
        for text in [Some(r#"a",'\"#), Some("NULL"), Some("")] {
            array.push(text.value());
        }
        array.write(&mut out);
        assert_eq!(out, r#"E'{"a\x5c",\x27\x5c\x5c","NULL",""}'::text[]"#);
    }

    #[test]
    fn any_text_is_read_back_as_it_was_written() {
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..2_000 {
            let text: String = (0..6).filter_map(|_| random.choice(['\0', '\u{1}', '0', '1', 'é'])).collect();
            assert!(!encode(&text).contains('\0'));
            assert_eq!(decode(encode(&text).into_owned()), text);
        }
    }
}
