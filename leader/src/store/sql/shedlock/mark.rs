//! What we write in `locked_by`.

use jiff::Timestamp;

/// It is unique to an acquisition, and carries what the row would otherwise lose when we lock it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Mark {
    /// Zero once it has unlocked. Then the row keeps out only the JVM.
    pub(super) holder: i64,
    /// When the holder's lease ends, unless it is renewed. Only the JVM is kept out for longer.
    pub(super) ends_at: Timestamp,
    /// When the JVM last locked the row.
    pub(super) jvm_at: Timestamp,
    /// Until when the row stays locked, however soon the run ends.
    pub(super) kept_until: Timestamp,
}

impl Mark {
    pub(super) const UNUSED: Self = Self {
        holder: 0,
        ends_at: Timestamp::UNIX_EPOCH,
        jvm_at: Timestamp::UNIX_EPOCH,
        kept_until: Timestamp::UNIX_EPOCH,
    };

    /// `None` if a JVM wrote it.
    pub(super) fn parse(locked_by: &str) -> Option<Self> {
        let mut numbers = locked_by.strip_prefix("leader:")?.split(':').map(str::parse);
        let mut next = || numbers.next()?.ok();
        let (holder, ends_at, jvm_at, kept_until) = (next()?, next()?, next()?, next()?);
        let time = |micros| Timestamp::from_microsecond(micros).ok();
        Some(Self { holder, ends_at: time(ends_at)?, jvm_at: time(jvm_at)?, kept_until: time(kept_until)? })
    }

    /// It fits 255 characters of any character set. The node is there for people.
    pub(super) fn text(self, node_id: &str) -> String {
        let node: String = node_id.chars().filter(char::is_ascii_graphic).take(160).collect();
        let [ends_at, jvm_at, kept_until] = [self.ends_at, self.jvm_at, self.kept_until].map(Timestamp::as_microsecond);
        format!("leader:{}:{ends_at}:{jvm_at}:{kept_until}:{node}", self.holder)
    }
}
