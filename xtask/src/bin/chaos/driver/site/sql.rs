//! An SQL database, which also has the application's tables.

use std::thread::sleep;
use std::time::Duration;

use anyhow::{Context, Result, bail};
use tokio::runtime::Runtime;
use url::Url;
use xtask::kit::{Database, eventually};
use xtask::servers::{Galera, GaleraMember, Server};
use xtask::{Backend, Target};

use super::contract::Site;
use crate::driver::network::Network;
use crate::driver::plan::{ClusterFault, DatabaseFault, Fault, Kind};
use crate::replica::Setup;
use crate::workload::now;

const TABLES: &str = "
    CREATE TABLE writes ({key} name VARCHAR(20) NOT NULL, slot INT NOT NULL, token BIGINT NOT NULL, n INT NOT NULL);
    CREATE INDEX writes_by_token ON writes (name, slot, token);
    CREATE TABLE bookings ({key} name VARCHAR(20) NOT NULL, tick BIGINT NOT NULL, since BIGINT NOT NULL);
    CREATE TABLE pages ({key} round BIGINT NOT NULL, page INT NOT NULL)";

/// Each row becomes a line of the journal.
const DUMPS: [&str; 7] = [
    "SELECT concat_ws(' ', 'write', name, slot, token, n) FROM writes",
    "SELECT concat_ws(' ', 'booking', name, tick, since) FROM bookings",
    "SELECT concat_ws(' ', 'page', round, page) FROM pages",
    "SELECT concat_ws(' ', 'job', name, starts_at, next_at) FROM leader_jobs WHERE name <> 'bystander'",
    "SELECT concat_ws(' ', 'execution', name, scheduled_at, coalesce(last_tick, scheduled_at), state, interruptions) \
     FROM leader_executions WHERE name IN ('queueing', 'skipping')",
    "SELECT concat_ws(' ', 'tasks', name, state, count(*), min(interruptions)) FROM leader_executions \
     WHERE name IN ('burst', 'line', 'hung', 'crash') GROUP BY name, state",
    "SELECT concat_ws(' ', 'import', e.key, e.scheduled_at, e.serial, e.state, e.interruptions, coalesce(c.content, '[0,0]')) \
     FROM leader_executions e LEFT JOIN leader_checkpoints c USING (namespace, scheduled_at, serial) WHERE e.name = 'import'",
];

pub(super) struct Sql {
    /// The one database, as each server serves it.
    databases: Vec<Database>,
    /// The replicas' login. On MySQL it is not a superuser's, whom `read_only` would not stop.
    login: Url,
    host: Host,
    /// Spans of time in which the database certainly took no writes.
    outages: Vec<(i64, i64)>,
    runtime: Runtime,
}

enum Host {
    File,
    Server(Server),
    Galera(Box<Galera>),
}

impl Sql {
    pub(super) fn start(target: Target) -> Result<Self> {
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
        let host = match target {
            Target::Postgres => Host::Server(Server::start(Backend::Postgres)?),
            Target::Mysql => Host::Server(Server::start(Backend::MySql)?),
            Target::Galera => Host::Galera(Box::new(Galera::start()?)),
            _ => Host::File,
        };
        let (databases, login) = runtime.block_on(async {
            let databases = match &host {
                Host::File => vec![Database::create(Backend::Sqlite).await.context("SQLite needs no server")?],
                Host::Server(server) => vec![Database::create_on(server).await],
                Host::Galera(cluster) => Database::create_on_galera(cluster).await.into(),
            };
            let login = prepare(&databases[0], target).await?;
            anyhow::Ok((databases, login))
        })?;
        Ok(Self { databases, login, host, outages: Vec::new(), runtime })
    }

    fn database(&self, member: usize) -> &Database {
        &self.databases[member % self.databases.len()]
    }

    fn logging_in(&self, url: &str) -> Result<String> {
        let mut url: Url = url.parse()?;
        let changed = url.set_username(self.login.username()).and(url.set_password(self.login.password()));
        changed.ok().context("a proxy's URL has a host")?;
        Ok(url.into())
    }

    /// Gives a span of time in which the database certainly took no writes, if there was one.
    fn strike(&mut self, kind: DatabaseFault, fault: &Fault) -> Result<Option<(i64, i64)>> {
        let outage = || {
            let from = now();
            sleep(fault.length);
            Some((from, now()))
        };
        Ok(match (kind, &mut self.host) {
            (DatabaseFault::KillConnections, _) => {
                self.runtime.block_on(self.database(fault.node).kill_connections());
                None
            }
            (DatabaseFault::Crash, Host::Server(server)) => {
                server.crash()?;
                let outage = outage();
                server.restart()?;
                outage
            }
            // The nearest that SQLite has: another program holds the write lock.
            (_, Host::File) => self.runtime.block_on(async {
                let mut session = self.databases[0].session().await;
                session.execute("BEGIN IMMEDIATE").await;
                let outage = outage();
                session.execute("ROLLBACK").await;
                outage
            }),
            _ => {
                self.runtime.block_on(set_read_only(self.database(fault.node), true));
                let outage = outage();
                self.runtime.block_on(set_read_only(self.database(fault.node), false));
                outage.filter(|_| self.databases.len() == 1)
            }
        })
    }
}

impl Site for Sql {
    fn connect(&self, node: usize) -> Result<(Setup, Option<Network>)> {
        let setup = |leases_url, ledger_url| Setup { node: node.to_string(), leases_url, ledger_url: Some(ledger_url) };
        if matches!(self.host, Host::File) {
            return Ok((setup(self.databases[0].url(), self.databases[0].url()), None));
        }
        // In a cluster each node has its own member, and the first commits through another than grants its leases.
        let [leases, ledger] = [node, node.max(1)].map(|member| self.runtime.block_on(self.database(member).proxy()));
        let setup = setup(self.logging_in(&leases.url())?, self.logging_in(&ledger.url())?);
        Ok((setup, Some(Network::Sql { leases, ledger })))
    }

    fn sql_url(&self) -> Option<String> {
        Some(self.databases[0].url())
    }

    fn suffer(&mut self, fault: &Fault) -> Result<()> {
        match (fault.kind, &mut self.host) {
            (Kind::Database(kind), _) => self.strike(kind, fault).map(|outage| self.outages.extend(outage)),
            // Twice as long, since the others give up on a member only after five seconds.
            (Kind::Cluster(kind), Host::Galera(cluster)) => {
                strike_member(&mut cluster.members[fault.node], kind, fault.length * 2)
            }
            _ => bail!("{} is no fault of this database", fault.name),
        }
    }

    fn recover(&mut self) -> Result<()> {
        let Host::Galera(cluster) = &self.host else { return Ok(()) };
        cluster.members.iter().try_for_each(GaleraMember::wait_until_healthy)
    }

    fn dump(&self) -> Result<Vec<String>> {
        let version = match self.databases[0].backend() {
            Backend::Postgres => "SELECT 'PostgreSQL ' || current_setting('server_version')",
            Backend::MySql => "SELECT concat(IF(version() LIKE '%MariaDB%', 'MariaDB ', 'MySQL '), version())",
            Backend::Sqlite => "SELECT 'SQLite ' || sqlite_version()",
        };
        self.runtime.block_on(async {
            let mut session = self.databases[0].session().await;
            let mut name = session.texts(version).await.concat();
            if matches!(self.host, Host::Galera(_)) {
                name += " on Galera";
                session.execute("SET wsrep_sync_wait = 1").await;
            }
            let mut lines = vec![format!("database {name}")];
            lines.extend(self.outages.iter().map(|(from, until)| format!("outage {from} {until}")));
            for query in DUMPS {
                lines.extend(session.texts(query).await);
            }
            Ok(lines)
        })
    }
}

/// Makes the application's tables, and gives the replicas' login.
async fn prepare(database: &Database, target: Target) -> Result<Url> {
    let key = if target == Target::Galera { "id SERIAL PRIMARY KEY," } else { "" };
    if target == Target::Sqlite {
        // As the library does with a new file. Otherwise a reader stops every writer.
        database.execute("PRAGMA journal_mode = WAL").await;
    }
    database.execute(&TABLES.replace("{key}", key)).await;
    let mut login = database.url();
    if database.backend() == Backend::MySql {
        let user = database.create_user(&format!("{:x}", fastrand::u128(..))).await;
        database.execute(&format!("GRANT ALL ON {}.* TO {}", database.name(), user.name)).await;
        login = user.url;
    }
    let login: Url = login.parse()?;
    if database.backend() == Backend::Postgres {
        let verifier = super::scram::verifier(login.password().unwrap_or_default())?;
        database.execute(&format!("ALTER USER CURRENT_USER PASSWORD '{verifier}'")).await;
    }
    Ok(login)
}

async fn set_read_only(database: &Database, is_on: bool) {
    let setting = if is_on { "on" } else { "off" };
    if database.backend() == Backend::MySql {
        return database.execute(&format!("SET GLOBAL read_only = {setting}")).await;
    }
    let mut session = database.session().await;
    session.execute(&format!("ALTER SYSTEM SET default_transaction_read_only = {setting}")).await;
    session.execute("SELECT pg_reload_conf()").await;
    // Once a new session has the setting, the server has told all the old ones.
    let has_changed = async || database.texts("SHOW default_transaction_read_only").await == [setting];
    eventually("the server to reload its settings", has_changed).await;
}

fn strike_member(member: &mut GaleraMember, kind: ClusterFault, length: Duration) -> Result<()> {
    let last = |()| sleep(length);
    match kind {
        ClusterFault::KillMember => member.kill().map(last).and_then(|()| member.restart()),
        ClusterFault::FreezeMember => member.freeze().map(last).and_then(|()| member.thaw()),
        ClusterFault::CutOffMember => member.cut_off().map(last).and_then(|()| member.reconnect()),
        _ => bail!("Galera has no leader and no sentinels"),
    }
}
