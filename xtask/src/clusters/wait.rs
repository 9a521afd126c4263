use std::thread;
use std::time::{Duration, Instant};

const PATIENCE: Duration = Duration::from_secs(90);
/// Long, since an attempt may run a program.
const POLL: Duration = Duration::from_millis(100);

/// Repeats `attempt` until it succeeds. When patience ends, so does this, with the last error.
pub(super) fn until<T>(what: &str, mut attempt: impl FnMut() -> anyhow::Result<T>) -> anyhow::Result<T> {
    let deadline = Instant::now() + PATIENCE;
    loop {
        match attempt() {
            Ok(value) => return Ok(value),
            Err(_) if Instant::now() < deadline => thread::sleep(POLL),
            Err(error) => return Err(error.context(format!("waited {PATIENCE:?} in vain for {what}"))),
        }
    }
}
