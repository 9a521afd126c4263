use std::io;
use std::sync::Arc;

use anyhow::Context;

use super::etcd::{self, Etcd, EtcdOptions};
use super::http;
use super::members::{Members, majority};
use super::process::Process;
use super::relay::{Network, Relay};
use crate::random;

const MEMBERS: usize = 3;

/// Three etcd servers, which reach each other through relays.
#[derive(Debug)]
pub(super) struct EtcdMembers {
    pub(super) servers: Vec<Etcd>,
    ids: Vec<String>,
    network: Arc<Network>,
    _relays: Vec<Relay>,
}

impl EtcdMembers {
    pub(super) fn start() -> anyhow::Result<Self> {
        let sockets = (0..MEMBERS).map(|_| random::listener()).collect::<io::Result<Vec<_>>>()?;
        let peers = sockets.iter().map(|socket| Ok(socket.local_addr()?.port())).collect::<io::Result<Vec<_>>>()?;
        // Raft's requests have their sender's URL in a header. Any other request on these ports is some member's too.
        let signatures = peers.iter().map(|port| format!(": http://127.0.0.1:{port}\r\n"));
        let network = Network::new(signatures.chain([" HTTP/1.1\r\n".to_owned()]));

        let (mut servers, mut relays) = (Vec::new(), Vec::new());
        for (member, socket) in sockets.into_iter().enumerate() {
            let peer_port = random::port()?;
            relays.push(Relay::start(socket, vec![(member, peer_port)], &network)?);
            // What it has written still outlasts a kill, and no disk can stall it.
            let options = EtcdOptions { arguments: &["--unsafe-no-fsync"], ..EtcdOptions::default() };
            let mut server = Etcd::new(member, peer_port, &peers, options)?;
            server.process.restart()?;
            servers.push(server);
        }
        for server in &mut servers {
            server.process.wait_until(|| etcd::check_health(server.port))?;
        }
        let ids = servers.iter().map(|server| status(server, "member_id")).collect::<Result<_, _>>()?;
        Ok(Self { servers, ids, network, _relays: relays })
    }
}

impl Members for EtcdMembers {
    fn count(&self) -> usize {
        MEMBERS
    }

    fn url(&self) -> String {
        let hosts: Vec<_> = self.servers.iter().map(|server| format!("127.0.0.1:{}", server.port)).collect();
        format!("etcd://{}", hosts.join(","))
    }

    fn member_url(&self, member: usize) -> String {
        self.servers[member].url()
    }

    fn processes(&mut self, member: usize) -> Vec<&mut Process> {
        vec![&mut self.servers[member].process]
    }

    fn network(&self) -> &Network {
        &self.network
    }

    fn leader(&self) -> anyhow::Result<usize> {
        let leader = majority(self.servers.iter().map(|server| status(server, "leader")))?;
        self.ids.iter().position(|id| *id == leader).context("an unknown leader")
    }

    fn depose(&self, leader: usize) -> anyhow::Result<()> {
        let heir = format!(r#"{{"targetID":"{}"}}"#, self.ids[(leader + 1) % MEMBERS]);
        self.servers[leader].call("/v3/maintenance/transfer-leadership", &heir).map(drop)
    }

    fn check_health(&self) -> anyhow::Result<()> {
        self.servers.iter().try_for_each(|server| etcd::check_health(server.port))
    }
}

fn status(server: &Etcd, field: &str) -> anyhow::Result<String> {
    http::field(&server.call("/v3/maintenance/status", "{}")?, field)
}
