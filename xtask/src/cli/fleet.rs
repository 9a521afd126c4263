use std::path::PathBuf;
use std::{panic, thread};

use anyhow::ensure;
use xtask::Backend;
use xtask::clusters::{Engine, Shared};
use xtask::programs::{self, MARIADB, POSTGRES, Program};
use xtask::servers::{MYSQL_HOME_VARIABLE, Server};

use super::install;

/// Which server stands behind [`Backend::MySql`].
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Flavour {
    MariaDb,
    MySql,
}

/// The servers that the tests share.
pub(super) struct Fleet {
    postgres: Option<Server>,
    mysql: Option<Server>,
    others: Vec<(Engine, Option<Shared>)>,
    mysql_home: Option<PathBuf>,
    missing: Vec<Program>,
}

impl Fleet {
    /// Installs what it can, and starts every server that is then there.
    pub(super) fn start(flavour: Flavour) -> anyhow::Result<Self> {
        let wanted = programs::ALL.iter().copied().filter(|&program| program != MARIADB || flavour == Flavour::MariaDb);
        let missing = install::programs(wanted.collect())?;
        for Program { name, package, suite } in &missing {
            eprintln!("xtask: `{name}` is missing, and the {suite} tests need it: install the package `{package}`");
        }
        ensure!(missing.is_empty() || !xtask::in_ci(), "CI is set, so every suite must run");
        let mysql_home = (flavour == Flavour::MySql).then(install::mysql).transpose()?;

        let start = |engine: Engine| {
            let installed = engine.programs().iter().all(|program| !missing.contains(program));
            anyhow::Ok((engine, installed.then(|| Shared::start(engine)).transpose()?))
        };
        let (postgres, mysql, others) = thread::scope(|scope| {
            let others = Engine::ALL.map(|engine| scope.spawn(move || start(engine)));
            let postgres = scope.spawn(|| (!missing.contains(&POSTGRES)).then(|| Server::start(Backend::Postgres)));
            let mysql = match &mysql_home {
                Some(home) => Some(Server::start_mysql(home)),
                None => (!missing.contains(&MARIADB)).then(Server::start_mariadb),
            };
            (join(postgres), mysql, others.map(join))
        });
        let others = others.into_iter().collect::<Result<_, _>>()?;
        Ok(Self { postgres: postgres.transpose()?, mysql: mysql.transpose()?, others, mysql_home, missing })
    }

    /// The tests' environment. What is absent is set to nothing, so that no inherited value points them elsewhere.
    pub(super) fn variables(&self) -> impl Iterator<Item = (&'static str, String)> {
        let url = |backend: Backend, server: Option<&Server>| {
            Some((backend.url_variable()?, server.map(Server::url).unwrap_or_default()))
        };
        let home = self.mysql_home.as_ref().map(|home| home.display().to_string()).unwrap_or_default();
        [url(Backend::Postgres, self.postgres.as_ref()), url(Backend::MySql, self.mysql.as_ref())]
            .into_iter()
            .flatten()
            .chain(
                self.others.iter().map(|(engine, server)| {
                    (engine.url_variable(), server.as_ref().map(Shared::url).unwrap_or_default())
                }),
            )
            .chain([(MYSQL_HOME_VARIABLE, home)])
    }

    /// The programs that are not installed, and could not be.
    pub(super) fn missing(&self) -> &[Program] {
        &self.missing
    }
}

fn join<T>(thread: thread::ScopedJoinHandle<'_, T>) -> T {
    thread.join().unwrap_or_else(|payload| panic::resume_unwind(payload))
}
