//! What we write in `locked_by`.

use jiff::Timestamp;

/// It is unique to an acquisition, and carries what the row would otherwise lose when we lock it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Mark {
    /// Zero once it has unlocked. Then the row keeps out only the JVM.
    pub(super) holder: i64,
    /// When the JVM last locked the row.
    pub(super) jvm_at: Timestamp,
    /// Until when the row stays locked, however soon the run ends.
    pub(super) kept_until: Timestamp,
}

impl Mark {
    pub(super) const UNUSED: Self =
        Self { holder: 0, jvm_at: Timestamp::UNIX_EPOCH, kept_until: Timestamp::UNIX_EPOCH };

    /// `None` if a JVM wrote it.
    pub(super) fn parse(locked_by: &str) -> Option<Self> {
        let mut numbers = locked_by.strip_prefix("leader:")?.split(':').map(str::parse);
        let mut next = || numbers.next()?.ok();
        let (holder, jvm_at, kept_until) = (next()?, next()?, next()?);
        let time = |micros| Timestamp::from_microsecond(micros).ok();
        Some(Self { holder, jvm_at: time(jvm_at)?, kept_until: time(kept_until)? })
    }

    /// It fits 255 characters of any character set. The node is there for people.
    pub(super) fn text(self, node_id: &str) -> String {
        let node: String = node_id.chars().filter(char::is_ascii_graphic).take(180).collect();
        format!("leader:{}:{}:{}:{node}", self.holder, self.jvm_at.as_microsecond(), self.kept_until.as_microsecond())
    }
}
