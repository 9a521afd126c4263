//! The identity of an execution.

use std::fmt;
use std::str::FromStr;

use hex::FromHex;
use jiff::Timestamp;

use super::schedule::whole_micros;
use crate::error::Error;
use crate::lease::HolderId;

/// The identity of an execution, which is the same in all its attempts. It prints as 32 hexadecimal digits.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct ExecutionId {
    pub(crate) scheduled_at: Timestamp,
    /// The job's own random number for a tick, and a new one for what was enqueued.
    pub(crate) serial: i64,
}

impl ExecutionId {
    pub(crate) fn fresh(scheduled_at: Timestamp) -> Self {
        Self { scheduled_at: whole_micros(scheduled_at), serial: HolderId::fresh().get() }
    }
}

impl fmt::Display for ExecutionId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:016x}{:016x}", self.scheduled_at.as_microsecond(), self.serial)
    }
}

impl fmt::Debug for ExecutionId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "ExecutionId({self})")
    }
}

impl FromStr for ExecutionId {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        let half = |digits: &str| <[u8; 8]>::from_hex(digits).ok().map(i64::from_be_bytes);
        let parse = |text: &'_ str| {
            let (time, serial) = text.split_at_checked(16)?;
            Some(Self { scheduled_at: Timestamp::from_microsecond(half(time)?).ok()?, serial: half(serial)? })
        };
        parse(text.trim()).ok_or_else(|| Error::invalid("an execution id is 32 hexadecimal digits"))
    }
}

impl serde::Serialize for ExecutionId {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

impl<'de> serde::Deserialize<'de> for ExecutionId {
    fn deserialize<D: serde::Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        String::deserialize(deserializer)?.parse().map_err(serde::de::Error::custom)
    }
}
