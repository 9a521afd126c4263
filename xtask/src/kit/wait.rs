use std::time::{Duration, Instant};

/// Long enough that only a real failure reaches it, however busy the machine is.
pub(super) const PATIENCE: Duration = Duration::from_secs(30);
pub(super) const POLL: Duration = Duration::from_millis(10);

/// Polls `check` every 10 ms until it holds. Panics after 30 s, naming `what`, even if a check hangs.
pub async fn eventually(what: &str, mut check: impl AsyncFnMut() -> bool) {
    let polling = async {
        while !check().await {
            tokio::time::sleep(POLL).await;
        }
    };
    assert!(tokio::time::timeout(PATIENCE, polling).await.is_ok(), "waited {PATIENCE:?} in vain for: {what}");
}

/// Polls `attempt` on this thread until it gives a value.
pub(super) fn blocking<T>(what: &str, mut attempt: impl FnMut() -> Option<T>) -> T {
    let deadline = Instant::now() + PATIENCE;
    loop {
        if let Some(value) = attempt() {
            return value;
        }
        assert!(Instant::now() < deadline, "waited {PATIENCE:?} in vain for: {what}");
        std::thread::sleep(POLL);
    }
}
