use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;
use std::{io, thread};

use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM};

/// Turns Ctrl-C and its kin into a flag, so that destructors get to clean up.
pub(super) struct Interrupt(Arc<AtomicBool>);

impl Interrupt {
    pub(super) fn catch() -> io::Result<Self> {
        let flag = Arc::default();
        for signal in [SIGHUP, SIGINT, SIGTERM] {
            signal_hook::flag::register(signal, Arc::clone(&flag))?;
        }
        Ok(Self(flag))
    }

    /// Waits until `done` says so, or a signal arrives.
    pub(super) fn wait_or(&self, mut done: impl FnMut() -> io::Result<bool>) -> io::Result<()> {
        while !self.0.load(Ordering::Relaxed) && !done()? {
            thread::sleep(Duration::from_millis(50));
        }
        Ok(())
    }
}
