//! What each kind of server provides.

use std::fmt::Debug;
use std::process::Command;

use rustix::process::Signal;

pub(super) const SUPERUSER: &str = "leader";

/// What differs between servers, once their data directory is initialised.
pub(super) trait Engine: Debug + Send + Sync {
    /// Runs the server in the foreground, logging to standard error.
    fn command(&self, port: u16) -> Command;
    fn url(&self, port: u16) -> String;
    /// What the server logs once clients can log in.
    fn ready_message(&self) -> &'static str;
    fn stop_signal(&self) -> Signal;
    fn crash_signal(&self) -> Signal;
}
