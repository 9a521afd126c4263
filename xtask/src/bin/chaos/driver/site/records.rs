//! A cluster of Redis, Valkey, etcd or Kubernetes.

use std::fs;
use std::thread::sleep;

use anyhow::{Context, Result, bail};
use xtask::clusters::{Cluster, Engine};
use xtask::kit::Proxy;

use super::contract::Site;
use super::observer::Observer;
use crate::driver::network::Network;
use crate::driver::plan::{ClusterFault, Fault, Kind};
use crate::replica::Setup;
use crate::workload::now;

const LOOPBACK: &str = "127.0.0.1:";

pub(super) struct Records {
    engine: Engine,
    url: String,
    observer: Observer,
    cluster: Cluster,
    /// When the latest fault began, and who led then.
    struck: (i64, usize),
    /// From each fault that cost the cluster its leader, until it was healthy again.
    failovers: Vec<(i64, i64)>,
}

impl Records {
    pub(super) fn start(engine: Engine) -> Result<Self> {
        let cluster = Cluster::start(engine)?;
        let url = cluster.url() + if has_sentinels(engine) { "&max_silence=2s" } else { "" };
        Ok(Self { engine, observer: Observer::start(&url)?, url, cluster, struck: (0, 0), failovers: Vec::new() })
    }
}

impl Site for Records {
    fn connect(&self, node: usize) -> Result<(Setup, Option<Network>)> {
        let (leases_url, proxies) = match self.url.split_once("kubeconfig=") {
            Some((_, file)) => {
                let (config, proxies) = through_proxies(&fs::read_to_string(file)?);
                // Beside the first, where no other user can read its token.
                fs::write(format!("{file}.{node}"), config)?;
                (format!("{}.{node}", self.url), proxies)
            }
            None => through_proxies(&self.url),
        };
        let needle = match self.engine {
            // Only the sentinels are in the URL. They are asked after each write, which fails without them.
            Engine::Redis | Engine::Valkey => "get-master-addr-by-name",
            Engine::Etcd => "request_put",
            // TLS shows only that it carries something.
            Engine::Kubernetes => "\x17\x03\x03",
        };
        Ok((Setup { node: node.to_string(), leases_url, ledger_url: None }, Some(Network::Records { proxies, needle })))
    }

    fn suffer(&mut self, fault: &Fault) -> Result<()> {
        let Kind::Cluster(kind) = fault.kind else { bail!("{} is no fault of a cluster", fault.name) };
        let cluster = &mut self.cluster;
        self.struck = (now(), cluster.leader()?);
        let (member, last) = ((self.struck.1 + fault.node) % cluster.size(), |()| sleep(fault.length));
        match kind {
            ClusterFault::KillMember => cluster.kill(member).map(last).and_then(|()| cluster.restart(member)),
            ClusterFault::FreezeMember => cluster.freeze(member).map(last).and_then(|()| cluster.thaw(member)),
            ClusterFault::CutOffMember => {
                cluster.cut_off(member);
                sleep(fault.length);
                cluster.reconnect(member);
                Ok(())
            }
            ClusterFault::ChangeLeader => cluster.change_leader().map(drop),
            ClusterFault::KillSentinel | ClusterFault::FreezeSentinel => {
                // Always the same one: after a freeze it stays passive for 30 s, and a failover needs two.
                let sentinel = cluster.sentinels().last_mut().context("the cluster has no sentinels")?;
                if kind == ClusterFault::KillSentinel {
                    sentinel.kill().map(last).and_then(|()| sentinel.restart())
                } else {
                    sentinel.freeze().map(last).and_then(|()| sentinel.thaw())
                }
            }
        }
    }

    fn recover(&mut self) -> Result<()> {
        self.cluster.wait_until_healthy()?;
        let (from, leader) = self.struck;
        if self.cluster.leader()? != leader {
            self.failovers.push((from, now()));
        }
        Ok(())
    }

    fn dump(&self) -> Result<Vec<String>> {
        let nature = if has_sentinels(self.engine) { "forgetful" } else { "coarse" };
        let mut lines = vec![format!("database {}", self.engine), format!("records {nature}")];
        lines.extend(self.failovers.iter().map(|(from, until)| format!("failover {from} {until}")));
        lines.extend(self.observer.dump()?);
        Ok(lines)
    }
}

fn has_sentinels(engine: Engine) -> bool {
    matches!(engine, Engine::Redis | Engine::Valkey)
}

/// Starts a proxy to each loopback address in `text`, and puts the proxy's own in its place.
fn through_proxies(text: &str) -> (String, Vec<Proxy>) {
    let mut pieces = text.split(LOOPBACK);
    let (mut text, mut proxies) = (pieces.next().unwrap_or_default().to_owned(), Vec::new());
    for piece in pieces {
        let (port, rest) = piece.split_at(piece.bytes().take_while(u8::is_ascii_digit).count());
        let proxy = Proxy::in_front_of(&format!("tcp://{LOOPBACK}{port}"));
        text.extend([proxy.url().trim_start_matches("tcp://"), rest]);
        proxies.push(proxy);
    }
    (text, proxies)
}
