use anyhow::ensure;

use super::engine::Engine;
use super::etcd_members::EtcdMembers;
use super::kubernetes_members::KubernetesMembers;
use super::members::Members;
use super::process::Process;
use super::redis_members::RedisMembers;
use super::wait;

/// A real cluster, to break. Its members are numbered from zero.
///
/// - **Redis, Valkey:** a member is a server. Three sentinels watch them, and give up on one after a second.
/// - **etcd:** a member is a server.
/// - **Kubernetes:** a member is an API server with its etcd server, and leads if that does. The cluster's one address
///   gives each connection to the next API server that takes it, even one that is frozen or cut off.
#[derive(Debug)]
pub struct Cluster(Box<dyn Members>);

impl Cluster {
    /// Starts three members, and waits until they are healthy.
    pub fn start(engine: Engine) -> anyhow::Result<Self> {
        match engine {
            Engine::Redis | Engine::Valkey => Self::start_redis(engine, 2, &[]),
            Engine::Etcd => Self::once_healthy(EtcdMembers::start()?),
            Engine::Kubernetes => Self::once_healthy(KubernetesMembers::start()?),
        }
    }

    /// Starts a Redis or Valkey primary and its replicas, all with these [settings](super::Redis).
    pub fn start_redis(engine: Engine, replicas: usize, settings: &[&str]) -> anyhow::Result<Self> {
        Self::once_healthy(RedisMembers::start(engine, replicas, settings)?)
    }

    fn once_healthy(members: impl Members + 'static) -> anyhow::Result<Self> {
        let cluster = Self(Box::new(members));
        cluster.wait_until_healthy().map(|()| cluster)
    }

    /// How many members it has.
    pub fn size(&self) -> usize {
        self.0.count()
    }

    /// The URL for clients of the whole cluster.
    pub fn url(&self) -> String {
        self.0.url()
    }

    /// The URL for clients of one member.
    pub fn member_url(&self, member: usize) -> String {
        self.0.member_url(member)
    }

    /// Kills a member.
    pub fn kill(&mut self, member: usize) -> anyhow::Result<()> {
        self.0.processes(member).into_iter().try_for_each(Process::kill)
    }

    /// Starts a member again on its ports and data, killing it first if need be. Does not wait until it serves.
    pub fn restart(&mut self, member: usize) -> anyhow::Result<()> {
        self.0.processes(member).into_iter().try_for_each(Process::restart)
    }

    /// Stops a member where it stands.
    pub fn freeze(&mut self, member: usize) -> anyhow::Result<()> {
        self.0.processes(member).into_iter().try_for_each(Process::freeze)
    }

    /// Ends [`freeze`](Self::freeze).
    pub fn thaw(&mut self, member: usize) -> anyhow::Result<()> {
        self.0.processes(member).into_iter().try_for_each(Process::thaw)
    }

    /// Silently holds up what passes between a member and the other members and sentinels. Clients still reach it.
    ///
    /// An etcd member can still pass the renewal of an etcd lease to the leader, until it notices that it has none.
    pub fn cut_off(&self, member: usize) {
        self.0.network().cut_off().insert(member);
    }

    /// Ends [`cut_off`](Self::cut_off). What was held up then arrives.
    pub fn reconnect(&self, member: usize) {
        self.0.network().cut_off().remove(&member);
    }

    /// The sentinels, to kill or freeze. Only Redis and Valkey have any.
    pub fn sentinels(&mut self) -> &mut [Process] {
        self.0.sentinels()
    }

    /// The member that a majority takes for the leader, once there is one. It may just have failed.
    pub fn leader(&self) -> anyhow::Result<usize> {
        wait::until("a leader", || self.0.leader())
    }

    /// Waits until a member other than `old` leads, and gives it.
    pub fn wait_for_leader_other_than(&self, old: usize) -> anyhow::Result<usize> {
        wait::until("a new leader", || {
            let leader = self.0.leader()?;
            ensure!(leader != old, "member {old} still leads");
            Ok(leader)
        })
    }

    /// Has a healthy cluster change its leader, as an operator would, and gives the new one.
    pub fn change_leader(&self) -> anyhow::Result<usize> {
        let old = self.leader()?;
        wait::until("the leader to give way", || if self.0.leader()? == old { self.0.depose(old) } else { Ok(()) })?;
        self.wait_for_leader_other_than(old)
    }

    /// Waits until every member serves and follows one leader.
    pub fn wait_until_healthy(&self) -> anyhow::Result<()> {
        wait::until("a healthy cluster", || self.0.check_health())
    }
}
