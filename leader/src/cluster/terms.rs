//! What a member's handles and the task that does the splitting share.

use std::collections::BTreeMap;
use std::sync::Arc;

use parking_lot::Mutex;
use tokio_util::sync::CancellationToken;

use crate::lease::Settings;
use crate::runtime::Moment;

/// How a node takes part.
#[derive(Debug)]
pub(crate) struct Terms {
    pub(crate) settings: Settings,
    pub(crate) share: Arc<Mutex<Share>>,
    /// Only the members of the lowest live tier get shards, and one with no tier never does.
    pub(crate) tier: Option<u8>,
    pub(crate) metadata: BTreeMap<String, String>,
}

/// The terms that may change while a node runs.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Share {
    /// How many shards there are.
    pub(crate) out_of: u32,
    /// Whether the node is to take none for now.
    pub(crate) abstains: bool,
}

/// What the handles tell the task that does the splitting.
#[derive(Default)]
pub(super) struct Control {
    pub(super) resigned: CancellationToken,
    /// Once this is set, the node gives up its shards whenever it is older than a lease.
    pub(super) pulse: Mutex<Option<Moment>>,
}
