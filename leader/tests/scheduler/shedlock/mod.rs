//! Sharing names with a JVM service, through its ShedLock table.

mod elections;
mod jvm;
mod tables;
mod ticks;
