use std::sync::Arc;

use anyhow::{Context, ensure};

use super::engine::Engine;
use super::members::{Members, majority};
use super::process::Process;
use super::redis::{self, Redis};
use super::relay::{Network, Relay};
use super::{resp, wait};
use crate::random;

const SERVICE: &str = "leader";
const SENTINELS: usize = 3;

/// A primary, its replicas and three sentinels. Everyone knows a server by its relay's port.
#[derive(Debug)]
pub(super) struct RedisMembers {
    servers: Vec<Redis>,
    relays: Vec<Relay>,
    network: Arc<Network>,
    password: String,
    sentinels: Vec<Process>,
    sentinel_ports: Vec<u16>,
    sentinel_password: String,
}

impl RedisMembers {
    pub(super) fn start(engine: Engine, replicas: usize, settings: &[&str]) -> anyhow::Result<Self> {
        // Each server, and then the sentinels, log in under a name that serves as a signature.
        let users: Vec<_> = (0..replicas + 2).map(|_| random::word()).collect();
        let mut members = Self {
            servers: Vec::new(),
            relays: Vec::new(),
            network: Network::new(users.clone()),
            password: random::word(),
            sentinels: Vec::new(),
            sentinel_ports: Vec::new(),
            sentinel_password: random::word(),
        };
        for _ in 0..=replicas {
            members.add_server(engine, &users, settings)?;
        }
        // A sentinel that finds no replica at first looks again only after ten seconds.
        wait::until("the replicas", || members.check_replication(0))?;
        for _ in 0..SENTINELS {
            members.add_sentinel(engine, &users[replicas + 1])?;
        }
        Ok(members)
    }

    fn add_server(&mut self, engine: Engine, users: &[String], settings: &[&str]) -> anyhow::Result<()> {
        let member = self.servers.len();
        let server = Redis::new(&redis::memory(), engine, self.password.clone())?;
        let relay = Relay::start(random::listener()?, vec![(member, server.port)], &self.network)?;
        let mut own = vec![format!("masteruser {}\nreplica-announce-port {}", users[member], relay.port)];
        own.push("auto-aof-rewrite-min-size 8mb".to_owned());
        own.extend(users.iter().map(|user| format!("user {user} on >{} ~* &* +@all", self.password)));
        own.extend(self.relays.first().map(|primary| format!("replicaof 127.0.0.1 {}", primary.port)));
        self.servers.push(server.launch(&[&[own.join("\n").as_str()], settings].concat())?);
        self.relays.push(relay);
        Ok(())
    }

    fn add_sentinel(&mut self, engine: Engine, user: &str) -> anyhow::Result<()> {
        let Self { password, sentinel_password, .. } = &*self;
        let (port, primary) = (random::port()?, self.relays[0].port);
        let text = format!(
            "bind 127.0.0.1\nport {port}\nrequirepass {sentinel_password}\n\
             sentinel monitor {SERVICE} 127.0.0.1 {primary} 2\n\
             sentinel auth-user {SERVICE} {user}\nsentinel auth-pass {SERVICE} {password}\n\
             sentinel down-after-milliseconds {SERVICE} 1000\nsentinel failover-timeout {SERVICE} 5000\n"
        );
        let mut process = Process::new(engine.programs()[0], &redis::memory())?;
        process.arguments = vec![process.put_file("sentinel.conf", &text)?, "--sentinel".into()];
        process.restart()?;
        process.wait_until(|| resp::call(port, sentinel_password, &["PING"]).map(drop))?;
        self.sentinels.push(process);
        self.sentinel_ports.push(port);
        Ok(())
    }

    fn ask(&self, sentinel: usize, question: &str) -> anyhow::Result<String> {
        resp::call(self.sentinel_ports[sentinel], &self.sentinel_password, &["SENTINEL", question, SERVICE])
    }

    fn primary_for(&self, sentinel: usize) -> anyhow::Result<usize> {
        let address = self.ask(sentinel, "GET-MASTER-ADDR-BY-NAME")?;
        self.relays.iter().position(|relay| address.ends_with(&relay.port.to_string())).context("an unknown primary")
    }

    fn check_replication(&self, primary: usize) -> anyhow::Result<()> {
        for (member, server) in self.servers.iter().enumerate().filter(|&(member, _)| member != primary) {
            server.expect_replication("master_link_status:up")?;
            self.servers[primary].expect_replication(&format!("port={},state=online", self.relays[member].port))?;
        }
        self.servers[primary].expect_replication("role:master")
    }
}

impl Members for RedisMembers {
    fn count(&self) -> usize {
        self.servers.len()
    }

    fn url(&self) -> String {
        let Self { password, sentinel_password, .. } = self;
        let hosts: Vec<_> = self.sentinel_ports.iter().map(|port| format!("127.0.0.1:{port}")).collect();
        format!("redis+sentinel://:{password}@{}/{SERVICE}?sentinel_password={sentinel_password}", hosts.join(","))
    }

    fn member_url(&self, member: usize) -> String {
        format!("redis://:{}@127.0.0.1:{}", self.password, self.relays[member].port)
    }

    fn processes(&mut self, member: usize) -> Vec<&mut Process> {
        vec![&mut self.servers[member].process]
    }

    fn network(&self) -> &Network {
        &self.network
    }

    fn leader(&self) -> anyhow::Result<usize> {
        majority((0..SENTINELS).map(|sentinel| self.primary_for(sentinel)))
    }

    fn depose(&self, _leader: usize) -> anyhow::Result<()> {
        self.ask(0, "FAILOVER").map(drop)
    }

    fn check_health(&self) -> anyhow::Result<()> {
        let primary = self.leader()?;
        for sentinel in 0..SENTINELS {
            ensure!(self.primary_for(sentinel)? == primary, "the sentinels disagree");
            let replicas = self.count() - 1;
            let wanted = [("MASTER", "master", 1), ("REPLICAS", "slave", replicas), ("SENTINELS", "sentinel", 2)];
            for (question, role, count) in wanted {
                // Any trouble shows as a further flag. Valkey keeps one, a peer's vote on the last primary, for good.
                let view = self.ask(sentinel, question)?.replace(",master_down", "");
                ensure!(view.matches(&format!("\nflags\n{role}\n")).count() == count, "a sentinel sees {view:?}");
            }
        }
        self.check_replication(primary)
    }

    fn sentinels(&mut self) -> &mut [Process] {
        &mut self.sentinels
    }
}
