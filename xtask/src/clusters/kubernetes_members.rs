use std::sync::Arc;

use super::api_server::ApiServer;
use super::etcd_members::EtcdMembers;
use super::members::Members;
use super::process::Process;
use super::relay::{Network, Relay};
use crate::random;

/// Three API servers behind one port. As kubeadm lays them out, each uses only the etcd member beside it.
#[derive(Debug)]
pub(super) struct KubernetesMembers {
    servers: Vec<ApiServer>,
    etcd: EtcdMembers,
    url: String,
    member_urls: Vec<String>,
    _balancer: Relay,
}

impl KubernetesMembers {
    pub(super) fn start() -> anyhow::Result<Self> {
        let etcd = EtcdMembers::start()?;
        let mut servers = vec![ApiServer::start_first(&etcd.servers[0])?];
        for etcd in &etcd.servers[1..] {
            servers.push(servers[0].start_another(etcd)?);
        }
        servers.iter_mut().try_for_each(ApiServer::wait_until_ready)?;

        let targets = servers.iter().map(|server| server.port).enumerate().collect();
        let balancer = Relay::start(random::listener()?, targets, &Arc::default())?;
        let url = servers[0].user_url(&format!("https://127.0.0.1:{}", balancer.port))?;
        let member_urls = servers.iter().map(|server| server.user_url(&server.address())).collect::<Result<_, _>>()?;
        Ok(Self { servers, etcd, url, member_urls, _balancer: balancer })
    }
}

impl Members for KubernetesMembers {
    fn count(&self) -> usize {
        self.servers.len()
    }

    fn url(&self) -> String {
        self.url.clone()
    }

    fn member_url(&self, member: usize) -> String {
        self.member_urls[member].clone()
    }

    fn processes(&mut self, member: usize) -> Vec<&mut Process> {
        vec![&mut self.etcd.servers[member].process, &mut self.servers[member].process]
    }

    fn network(&self) -> &Network {
        self.etcd.network()
    }

    fn leader(&self) -> anyhow::Result<usize> {
        self.etcd.leader()
    }

    fn depose(&self, leader: usize) -> anyhow::Result<()> {
        self.etcd.depose(leader)
    }

    fn check_health(&self) -> anyhow::Result<()> {
        self.etcd.check_health()?;
        self.servers.iter().try_for_each(ApiServer::check_health)
    }
}
