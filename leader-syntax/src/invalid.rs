//! The one error of this crate.

use std::fmt;

/// A value that breaks a rule. The message names the cause, and what to write instead.
#[derive(Debug, Clone)]
pub struct Invalid(Box<str>);

impl Invalid {
    /// Takes the message unformatted, so that the checks' success paths stay small.
    #[cold]
    pub(crate) fn new(message: fmt::Arguments<'_>) -> Self {
        Self(message.to_string().into())
    }
}

impl fmt::Display for Invalid {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

impl std::error::Error for Invalid {}

/// Builds an [`Invalid`] from a format string.
macro_rules! invalid {
    ($($message:tt)+) => {
        $crate::Invalid::new(format_args!($($message)+))
    };
}
pub(crate) use invalid;

/// Shows the user's text escaped and cut short, so that it can neither forge nor flood a log line.
pub(crate) struct Quoted<'a>(pub(crate) &'a str);

impl fmt::Display for Quoted<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        const MAX_BYTES: usize = 48;

        let (shown, hidden) = self.0.split_at(self.0.floor_char_boundary(MAX_BYTES));
        write!(f, "{shown:?}{}", if hidden.is_empty() { "" } else { "..." })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn quoting_escapes_line_breaks() {
        assert_eq!(Quoted("a\nb").to_string(), r#""a\nb""#);
    }

    #[test]
    fn long_text_is_cut_between_characters() {
        let text = format!("a{}", "é".repeat(500));
        assert_eq!(Quoted(&text).to_string(), format!("\"a{}\"...", "é".repeat(23)));
    }
}
