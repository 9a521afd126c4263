use std::sync::Arc;
use std::time::Duration;

/// The conditions that all of a proxy's connections share, and those connections.
#[derive(Debug)]
pub(super) struct Network<Link> {
    pub(super) swallowing: bool,
    pub(super) delay: Duration,
    pub(super) time_per_byte: Duration,
    pub(super) round_trips: u64,
    pub(super) statements: usize,
    faults: Vec<(String, Fault)>,
    /// Owned here, so that a hung link's sockets stay open after its threads have ended.
    links: Vec<Arc<Link>>,
}

/// What happens, once, to a request that holds a needle.
#[derive(Clone, Copy, Debug)]
pub(super) enum Fault {
    LoseRequest,
    LoseReply,
    CutOff,
    Hang,
    Hold(Duration),
}

impl<Link> Network<Link> {
    pub(super) fn new() -> Self {
        let (swallowing, delay, time_per_byte, round_trips, statements, faults, links) = Default::default();
        Self { swallowing, delay, time_per_byte, round_trips, statements, faults, links }
    }

    pub(super) fn arm(&mut self, needle: &str, fault: Fault) {
        assert!(!needle.is_empty(), "an empty needle matches nothing");
        self.faults.push((needle.to_owned(), fault));
    }

    /// Removes and returns the oldest fault whose needle is in `request`.
    pub(super) fn take_fault(&mut self, request: &[u8]) -> Option<Fault> {
        let holds = |needle: &str| request.windows(needle.len()).any(|window| window == needle.as_bytes());
        let index = self.faults.iter().position(|(needle, _)| holds(needle))?;
        Some(self.faults.remove(index).1)
    }

    /// How long one read's bytes take to cross.
    pub(super) fn transit(&self, bytes: &[u8]) -> Duration {
        self.delay + self.time_per_byte * u32::try_from(bytes.len()).expect("a read is small")
    }

    pub(super) fn faults_pending(&self) -> usize {
        self.faults.len()
    }

    pub(super) fn add(&mut self, link: Arc<Link>, is_closed: impl Fn(&Link) -> bool) {
        self.links.retain(|link| !is_closed(link));
        self.links.push(link);
    }

    pub(super) fn links(&self) -> impl Iterator<Item = &Link> {
        self.links.iter().map(Arc::as_ref)
    }
}
