//! What the writer stores, and the reader expects.

use leader::Timestamp;

pub(super) const KEY: &str = r"Zoë's \ 店 🦀";
pub(super) const PAYLOAD: &str = "a \"quoted\"\nline; ünïcode";
pub(super) const PASSWORD: &str = "correct horse battery";
pub(super) const PAST: &str = "2020-02-03T04:05:06Z";
pub(super) const FUTURE: &str = "2200-01-01T00:00:00Z";

pub(super) fn time(text: &str) -> Timestamp {
    text.parse().unwrap()
}
