//! The faults of a run, drawn from its seed.

use std::time::Duration;

use fastrand::Rng;
use xtask::Target;

use crate::workload::{LEASE, ON_TIME};

pub(super) const NODES: usize = 3;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Kind {
    Process(ProcessFault),
    Network(NetworkFault),
    Database(DatabaseFault),
    Cluster(ClusterFault),
    Load(Load),
    RollingRestart,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Load {
    Burst,
    LongLine,
    /// More attempts hang than the fleet has slots.
    Hang,
    Crash,
    /// Another program locks a job's row and its executions.
    LockedRows,
    /// Another program keeps a snapshot through a burst.
    OldSnapshot,
    /// A burst over a link that is narrow.
    SlowLink,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum ProcessFault {
    Kill,
    Freeze,
    /// A restart with the wall clock wrong, which it stays until the next.
    Skew,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum NetworkFault {
    Reset,
    Delay,
    /// Holds back a commit, a checkpoint and a firing, until the lease may have passed on and the cursor moved.
    HoldRequest,
    Swallow,
    LoseReply,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum DatabaseFault {
    KillConnections,
    Crash,
    ReadOnly,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum ClusterFault {
    KillMember,
    FreezeMember,
    /// Parts a member from the others, but not from the replicas.
    CutOffMember,
    ChangeLeader,
    KillSentinel,
    FreezeSentinel,
}

/// Each kind, with its name and its share of the faults.
const KINDS: [(Kind, &str, usize); 25] = [
    (Kind::Process(ProcessFault::Kill), "kill", 7),
    (Kind::Process(ProcessFault::Freeze), "freeze", 10),
    (Kind::Process(ProcessFault::Skew), "skew", 2),
    (Kind::Network(NetworkFault::Reset), "reset", 4),
    (Kind::Network(NetworkFault::Delay), "delay", 4),
    (Kind::Network(NetworkFault::HoldRequest), "hold-request", 6),
    (Kind::Network(NetworkFault::Swallow), "swallow", 6),
    (Kind::Network(NetworkFault::LoseReply), "lose-reply", 4),
    (Kind::Database(DatabaseFault::KillConnections), "kill-connections", 2),
    (Kind::Database(DatabaseFault::Crash), "database-crash", 1),
    (Kind::Database(DatabaseFault::ReadOnly), "read-only", 1),
    (Kind::Cluster(ClusterFault::KillMember), "member-kill", 4),
    (Kind::Cluster(ClusterFault::FreezeMember), "member-freeze", 4),
    (Kind::Cluster(ClusterFault::CutOffMember), "member-cut-off", 4),
    (Kind::Cluster(ClusterFault::ChangeLeader), "leader-change", 2),
    (Kind::Cluster(ClusterFault::KillSentinel), "sentinel-kill", 1),
    (Kind::Cluster(ClusterFault::FreezeSentinel), "sentinel-freeze", 1),
    (Kind::Load(Load::Burst), "burst", 1),
    (Kind::Load(Load::LongLine), "long-line", 1),
    (Kind::Load(Load::Hang), "hung-handlers", 1),
    (Kind::Load(Load::Crash), "crashing-handler", 1),
    (Kind::Load(Load::LockedRows), "locked-rows", 1),
    (Kind::Load(Load::OldSnapshot), "old-snapshot", 1),
    (Kind::Load(Load::SlowLink), "slow-link", 1),
    (Kind::RollingRestart, "rolling-restart", 1),
];

/// The writes whose replies get lost, by the names that their scripts start with.
const REQUESTS: [&str; 7] = [
    "leader:acquire",
    "leader:renew",
    "leader:fire",
    "leader:take",
    "leader:finish",
    "leader:enqueue",
    "leader:checkpoint",
];

#[derive(Clone, Copy, Debug)]
pub(super) struct Fault {
    pub(super) kind: Kind,
    pub(super) name: &'static str,
    /// The replica, or the member: counted from the leader, if the cluster has one.
    pub(super) node: usize,
    pub(super) length: Duration,
    pub(super) skew_seconds: i64,
    pub(super) request: &'static str,
    /// The time until the next fault, which is mostly less than this one's length.
    pub(super) pause: Duration,
}

impl Kind {
    fn applies_to(self, target: Target) -> bool {
        match self {
            Self::Process(ProcessFault::Kill | ProcessFault::Freeze) | Self::RollingRestart => true,
            // SQLite has no network and no server, and its clock is the replica's own.
            Self::Process(ProcessFault::Skew) | Self::Network(_) => target != Target::Sqlite,
            Self::Database(DatabaseFault::KillConnections) => target.engine().is_none() && target != Target::Sqlite,
            Self::Database(DatabaseFault::Crash) => matches!(target, Target::Postgres | Target::Mysql),
            Self::Cluster(ClusterFault::ChangeLeader) => target.engine().is_some(),
            Self::Cluster(ClusterFault::KillSentinel | ClusterFault::FreezeSentinel) => {
                matches!(target, Target::Redis | Target::Valkey)
            }
            Self::Cluster(_) => target.is_cluster(),
            // Any write transaction stops all of SQLite.
            Self::Load(Load::LockedRows | Load::SlowLink) if target == Target::Sqlite => false,
            Self::Load(_) | Self::Database(DatabaseFault::ReadOnly) => target.engine().is_none(),
        }
    }

    pub(super) fn strikes_the_store(self) -> bool {
        matches!(self, Self::Database(_) | Self::Cluster(_))
    }
}

impl Fault {
    /// Faults in one lane take turns, so that the end of one doesn't heal another. Those in different lanes overlap.
    pub(super) fn lane(&self) -> (u8, usize) {
        match self.kind {
            Kind::Process(_) => (0, self.node),
            Kind::Network(_) | Kind::Load(Load::SlowLink) => (1, self.node),
            Kind::Database(_) | Kind::Cluster(_) => (2, 0),
            Kind::RollingRestart => (3, 0),
            Kind::Load(load) => (4, load as usize),
        }
    }
}

/// Each kind of load, to be applied with no fault. They overlap, and last for twice as long as the bystander may be late.
pub(super) fn loads(target: Target) -> Vec<Fault> {
    let kinds = KINDS.into_iter().filter(|(kind, ..)| matches!(kind, Kind::Load(_)) && kind.applies_to(target));
    let fault = |(kind, name, _)| Fault {
        kind,
        name,
        node: 0,
        length: ON_TIME * 2,
        skew_seconds: 0,
        request: "",
        pause: LEASE,
    };
    kinds.map(fault).collect()
}

/// Starts with one fault of each kind, so that a short run has them all.
pub(super) fn draw(target: Target, count: usize, seed: u64) -> Vec<Fault> {
    let mut random = Rng::with_seed(seed);
    let mut kinds: Vec<_> = KINDS.into_iter().filter(|(kind, ..)| kind.applies_to(target)).collect();
    random.shuffle(&mut kinds);
    let weighted: Vec<_> = kinds.iter().flat_map(|&entry| std::iter::repeat_n(entry, entry.2)).collect();
    let mut node = 0;
    let fault = |index| {
        let (kind, name, _) = kinds.get(index).copied().unwrap_or_else(|| weighted[random.usize(..weighted.len())]);
        node = (node + random.usize(1..NODES)) % NODES;
        let skew_seconds = random.i64(5..3_600) * if random.bool() { 1 } else { -1 };
        let (length, pause) = (LEASE * random.u32(10..180) / 100, LEASE * random.u32(10..90) / 100);
        let request = REQUESTS[random.usize(..REQUESTS.len())];
        let fault = Fault { kind, name, node, length, skew_seconds, request, pause };
        match kind {
            // The first of each kind is sure to cost the cluster its leader.
            Kind::Cluster(_) if index < kinds.len() => Fault { node: 0, length: LEASE * 5 / 2, ..fault },
            Kind::Cluster(_) => Fault { length: length * 3 / 2, ..fault },
            Kind::Load(_) => Fault { length: length * 3, ..fault },
            // Spreads the others over the time that the cluster's take.
            _ if target.is_cluster() => Fault { pause: pause * 5 / 2, ..fault },
            _ => fault,
        }
    };
    (0..count).map(fault).collect()
}
