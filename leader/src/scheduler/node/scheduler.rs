//! Starting a node's loops, and shutting them down.

use std::fmt;
use std::sync::Arc;

use futures_util::future::join;
use tokio::sync::watch;

use super::executor::Executor;
use super::firer::Firer;
use super::shared::Node;
use super::upkeep::Upkeep;
use crate::cluster::{Shards, Terms};
use crate::election::Lease;
use crate::error::Error;
use crate::event::Event;
use crate::lease::Options;
use crate::runtime::unless;
use crate::scheduler::api::Client;
use crate::scheduler::model::{Role, SHARDS};
#[cfg(feature = "http")]
use crate::scheduler::remote::Pinger;

struct StopOnDrop(Arc<Node>);

impl Drop for StopOnDrop {
    fn drop(&mut self) {
        self.0.stopping.cancel();
    }
}

/// One node of the scheduler: see the [module](crate::scheduler). Clones share it.
///
/// It also shuts down, in the background, when the last clone is dropped or the factory shuts down.
#[derive(Clone)]
#[must_use = "the scheduler stops when it is dropped"]
pub struct Scheduler {
    node: Arc<StopOnDrop>,
    shards: Shards,
    has_stopped: watch::Receiver<()>,
}

impl Scheduler {
    pub(super) async fn start(node: Arc<Node>, roles: &[Role], jobs: Vec<Arc<str>>) -> Result<Self, Error> {
        let keeper = node.keeper();
        let upkeep = Upkeep(Arc::clone(&node));
        let executes = !node.handlers.is_empty();
        // A node that is drained must learn so before it offers its handlers.
        keeper.retrying("scheduler", || upkeep.check_in(&[])).await?;
        if executes {
            keeper.retrying("scheduler", || upkeep.heartbeat()).await?;
        }
        let tier = [Role::Scheduler, Role::Standby].iter().zip(0..).find(|(role, _)| roles.contains(role));
        let shards = join_shards(&node, roles, tier.map(|(_, tier)| tier)).await?;
        keeper.bus.emit(&Event::SchedulerStarted { namespace: Arc::clone(&node.client.factory.0.namespace), jobs });

        if tier.is_some() {
            shards.pulse();
            node.host.spawn(Firer::new(&node, shards.clone()).run());
            spawn_until_stopped(&node, upkeep.clone().prune(shards.clone()));
            spawn_until_stopped(&node, upkeep.clone().realign(shards.clone()));
        }
        if executes {
            node.host.spawn(Executor::new(&node).run());
            spawn_until_stopped(&node, upkeep.clone().mend());
            spawn_until_stopped(&node, upkeep.clone().restore());
        }
        if let Some(interval) = keeper.bus.sample_interval {
            spawn_until_stopped(&node, upkeep.clone().sample(interval));
        }
        spawn_until_stopped(&node, upkeep.beat());
        let (stopped, has_stopped) = watch::channel(());
        // Beside the keeper, so that blocking handlers are told even if the application's runtime has gone.
        keeper.runtime.spawn(stop_when_told(Arc::clone(&node), shards.clone(), stopped));
        Ok(Self { node: Arc::new(StopOnDrop(node)), shards, has_stopped })
    }

    /// The owner of shard 0 pings for all.
    #[cfg(feature = "http")]
    pub(super) fn ping(&self, pinger: Pinger) {
        let node = &self.node.0;
        let shards = self.shards.clone();
        let is_on_duty = move || shards.owned().first().is_some_and(|shard| shard.slot() == 0);
        spawn_until_stopped(node, pinger.run(node.client.clone(), node.poll_interval(), is_on_duty));
    }

    /// The client that creates, changes and reads jobs.
    pub fn client(&self) -> &Client {
        &self.node.0.client
    }

    /// The shards that this node owns at this instant.
    pub fn shards(&self) -> Vec<u32> {
        self.shards.owned().iter().map(Lease::slot).collect()
    }

    /// Stops taking work, hands over the shards, [tells](Lease::stopping) running handlers, and waits for them.
    ///
    /// Their leases are renewed meanwhile. At the [deadline](crate::scheduler::Builder::drain_timeout), async handlers
    /// are cancelled and their executions requeued with no attempt spent. A blocking one keeps its lease until it
    /// returns, and its result counts. A handler that calls this waits for the others, and its own result is recorded once it has returned.
    pub async fn shutdown(&self) {
        let node = &self.node.0;
        node.stopping.cancel();
        // Nothing is ever sent: the channel closes when the node has stopped.
        let mut has_stopped = self.has_stopped.clone();
        if node.work.is_inside() {
            Lease::spare_callers(node.keeper());
            unless(has_stopped.changed(), node.work.drained()).await;
        } else {
            drop(has_stopped.changed().await);
        }
    }
}

impl fmt::Debug for Scheduler {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Scheduler")
            .field("client", self.client())
            .field("shards", &self.shards())
            .finish_non_exhaustive()
    }
}

async fn join_shards(node: &Node, roles: &[Role], tier: Option<u8>) -> Result<Shards, Error> {
    let factory = &node.client.factory;
    let names: Vec<_> = Role::ALL.iter().filter(|role| roles.contains(role)).map(|role| role.as_str()).collect();
    let metadata = [("node".to_owned(), factory.node_id().to_owned()), ("roles".to_owned(), names.join(" "))].into();
    let settings = Options::new().lease(node.tuning.shard_lease).settle()?;
    factory.elector(SHARDS).join(Terms { settings, share: Arc::clone(&node.share), tier, metadata }).await
}

fn spawn_until_stopped(node: &Arc<Node>, task: impl Future<Output = ()> + Send + 'static) {
    let shared = Arc::clone(node);
    node.host.spawn(async move {
        unless(shared.stopping.cancelled(), task).await;
    });
}

async fn stop_when_told(node: Arc<Node>, shards: Shards, _stopped: watch::Sender<()>) {
    let keeper = node.keeper();
    let runtime = &keeper.runtime;
    unless(keeper.draining.cancelled(), node.stopping.cancelled()).await;
    node.stopping.cancel();
    node.slots.leases().iter().for_each(|lease| lease.hold.ask_to_stop());
    let drain = async {
        if runtime.timeout(node.tuning.drain_timeout, node.work.drained()).await.is_none() {
            node.cut_off.cancel();
            node.slots.leases().iter().for_each(|lease| lease.hold.cut_off());
            runtime.timeout(keeper.statement_timeout, node.work.drained()).await;
        }
    };
    join(runtime.timeout(keeper.statement_timeout, shards.resign()), drain).await;
    if !node.successes.lock().is_empty() {
        drop(Upkeep(Arc::clone(&node)).heartbeat().await);
    }
    keeper.bus.emit(&Event::SchedulerStopped {});
    *node.running.lock() = None;
}
