//! The ways from a replica to the store.

use std::thread::sleep;
use std::time::Duration;

use xtask::kit::Proxy;

use super::plan::{Fault, NetworkFault};
use crate::workload::LEASE;

#[expect(clippy::large_enum_variant, reason = "a run has three")]
pub(super) enum Network {
    /// Those of the library's connections, and of the application's own.
    Sql { leases: Proxy, ledger: Proxy },
    /// One for each address in the URL. `needle` finds the requests that make or confirm a write.
    Records { proxies: Vec<Proxy>, needle: &'static str },
}

impl Network {
    pub(super) fn suffer(&self, kind: NetworkFault, fault: &Fault) {
        match kind {
            NetworkFault::Reset => return self.each(Proxy::reset_open_connections),
            NetworkFault::LoseReply => return self.lose_reply(fault),
            NetworkFault::HoldRequest => return self.hold_request(fault),
            NetworkFault::Delay => self.each(|proxy| proxy.delay(fault.length / 4)),
            NetworkFault::Swallow => self.each(Proxy::swallow),
        }
        sleep(fault.length);
        self.each(Proxy::pass);
    }

    /// Narrows the way for a while.
    pub(super) fn slow_down(&self, length: Duration) {
        self.each(|proxy| proxy.throttle(100_000));
        sleep(length);
        self.each(Proxy::pass);
    }

    fn lose_reply(&self, fault: &Fault) {
        match self {
            Self::Sql { leases, ledger } => {
                leases.lose_reply_to(fault.request);
                ledger.lose_reply_to("COMMIT");
            }
            Self::Records { needle, .. } => self.each(|proxy| proxy.lose_reply_to(needle)),
        }
    }

    fn hold_request(&self, fault: &Fault) {
        match self {
            Self::Sql { leases, ledger } => {
                for request in ["leader:fire", "leader:checkpoint"] {
                    leases.hold_request(request, LEASE * 2 + fault.length);
                }
                ledger.hold_request("COMMIT", LEASE + fault.length);
            }
            Self::Records { needle, .. } => self.each(|proxy| proxy.hold_request(needle, LEASE * 2 + fault.length)),
        }
    }

    fn each(&self, change: impl Fn(&Proxy)) {
        match self {
            Self::Sql { leases, ledger } => [leases, ledger].into_iter().for_each(change),
            Self::Records { proxies, .. } => proxies.iter().for_each(change),
        }
    }
}
