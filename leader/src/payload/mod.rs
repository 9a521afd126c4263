//! Payloads as JSON. What is written reads back the same, and no error repeats any of it, as it may hold secrets.

#[cfg(feature = "scheduler")]
mod checked;
mod read;
#[cfg(feature = "scheduler")]
mod write;

#[cfg(feature = "http")]
pub(crate) use self::read::blank_out;
#[cfg(feature = "webhook")]
pub(crate) use self::read::explain;
#[cfg(feature = "webhook")]
pub(crate) use self::read::read;
#[cfg(feature = "scheduler")]
pub(crate) use self::read::read_as;
#[cfg(feature = "scheduler")]
pub(crate) use self::write::write;
