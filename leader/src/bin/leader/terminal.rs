//! Text that is safe to show on a terminal.

use std::fmt::Write as _;
use std::io::{self, Write};

/// Whether a terminal would act on it, hide it, or let it reorder the text around it.
fn is_unsafe(c: char) -> bool {
    c.is_control()
        || matches!(c, '\u{61c}' | '\u{200b}' | '\u{200e}' | '\u{200f}' | '\u{2028}'..='\u{202e}' | '\u{2060}'..='\u{2069}' | '\u{feff}')
}

/// Makes one line of any text.
pub(crate) fn escape(text: &str) -> String {
    text.chars().fold(String::new(), |mut line, c| {
        if is_unsafe(c) {
            line.extend(c.escape_default());
        } else {
            line.push(c);
        }
        line
    })
}

/// JSON need escape only ASCII's controls, but it is read on terminals too.
pub(crate) fn escape_json(json: &str) -> String {
    json.chars().fold(String::new(), |mut text, c| {
        if c != '\n' && is_unsafe(c) {
            let _infallible = write!(text, "\\u{:04x}", u32::from(c));
        } else {
            text.push(c);
        }
        text
    })
}

/// Writes a line to standard error. Unlike `eprintln!`, it doesn't panic if that is closed.
pub(crate) fn note(line: &str) {
    drop(writeln!(io::stderr(), "{line}"));
}
