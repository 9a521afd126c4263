//! Names and keys.

use crate::invalid::{Invalid, Quoted, invalid};

/// A namespace, a name and a key of this size fit together in one index entry on every database.
const MAX_BYTES: usize = 200;

/// Checks an identifier. `what` is how the message calls it: `"name"`, `"namespace"`, `"node id"`.
///
/// # Errors
///
/// Unless `text` is 1 to 200 bytes long, with no control characters and no whitespace at either end.
pub fn check_name(what: &str, text: &str) -> Result<(), Invalid> {
    let quoted = Quoted(text);
    if text.is_empty() {
        return Err(invalid!("the {what} is empty; give it 1 to {MAX_BYTES} bytes"));
    }
    check_length(what, text)?;
    if let Some(control) = text.chars().find(|c| c.is_control()) {
        return Err(invalid!("the {what} {quoted} contains the control character {control:?}; remove it"));
    }
    if text.starts_with(char::is_whitespace) || text.ends_with(char::is_whitespace) {
        return Err(invalid!("the {what} {quoted} starts or ends with whitespace; trim it"));
    }
    Ok(())
}

/// Checks a key. Keys come from data, so any text will do.
///
/// # Errors
///
/// If `key` is over 200 bytes long.
pub fn check_key(key: &str) -> Result<(), Invalid> {
    check_length("key", key)
}

fn check_length(what: &str, text: &str) -> Result<(), Invalid> {
    match text.len() {
        ..=MAX_BYTES => Ok(()),
        bytes => Err(invalid!("the {what} {} is {bytes} bytes long; shorten it to {MAX_BYTES}", Quoted(text))),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_may_hold_any_printable_text() {
        for name in ["a", "daily report", "请求/é:🙂", "'; --", &"x".repeat(200)] {
            check_name("name", name).unwrap();
        }
    }

    #[test]
    fn a_bad_name_is_refused_with_its_cause() {
        for (name, cause) in [
            ("", "the node id is empty"),
            (&"é".repeat(101), "202 bytes long"),
            ("a\0b", r"control character '\0'"),
            ("a\u{85}b", "control character"),
            (" a", "whitespace"),
            ("a\u{a0}", "whitespace"),
        ] {
            let message = check_name("node id", name).unwrap_err().to_string();
            assert!(message.contains(cause), "{message}");
        }
    }

    #[test]
    fn any_text_is_taken_whole_or_refused_in_one_short_line() {
        let (plain, spaces, controls) = (["a", "é", "请", "🙂", "/", "'"], [" ", "\u{3000}"], ["\0", "\n", "\u{9f}"]);
        let (mut rng, mut accepted) = (fastrand::Rng::with_seed(3), 0);
        for _ in 0..5000 {
            let piece = |rng: &mut fastrand::Rng| match rng.u32(..100) {
                0 => rng.choice(controls).unwrap(),
                1..15 => rng.choice(spaces).unwrap(),
                _ => rng.choice(plain).unwrap(),
            };
            let pieces: Vec<_> = (0..rng.usize(..130)).map(|_| piece(&mut rng)).collect();
            let text = pieces.concat();
            let has_plain_ends =
                [pieces.first(), pieces.last()].iter().all(|end| end.is_some_and(|end| plain.contains(end)));
            let is_name = has_plain_ends && text.len() <= 200 && !pieces.iter().any(|piece| controls.contains(piece));

            let (name, key) = (check_name("name", &text), check_key(&text));
            assert_eq!((name.is_ok(), key.is_ok()), (is_name, text.len() <= 200), "{text:?}");
            for message in [name, key].into_iter().filter_map(Result::err).map(|invalid| invalid.to_string()) {
                assert!(message.len() < 250 && !message.contains(char::is_control), "{message}");
            }
            accepted += u32::from(is_name);
        }
        assert!((1000..4000).contains(&accepted), "{accepted}");
    }

    #[test]
    fn a_key_is_limited_only_in_length() {
        for key in ["", " \0\n", &"x".repeat(200)] {
            check_key(key).unwrap();
        }
        assert!(check_key(&"x".repeat(201)).unwrap_err().to_string().contains("201 bytes"));
    }
}
