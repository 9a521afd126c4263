mod admin;
mod fill;

use std::sync::Mutex;

use tempfile::TempDir;
use url::Url;

pub use self::admin::User;
pub use self::fill::numbers;
use super::{Proxy, Session, skip};
use crate::servers::{Galera, GaleraMember, Server};
use crate::{Backend, random};

/// A fresh, empty database for one test, removed when dropped.
///
/// It keeps no connection open: each call makes its own, so none is counted, killed or left in a transaction.
#[derive(Debug)]
pub struct Database {
    backend: Backend,
    name: String,
    url: String,
    home: Home,
    users: Mutex<Vec<String>>,
}

#[derive(Debug)]
enum Home {
    SharedServer {
        url: String,
    },
    /// Needs no cleaning, as the server's data goes when the server does.
    PrivateServer,
    Directory {
        _removed_on_drop: TempDir,
    },
}

impl Database {
    /// Makes a database on the server that [`Backend::url_variable`] names. SQLite's file is not created yet.
    ///
    /// Gives `None`, with a notice, if the variable is unset. In CI it panics.
    pub async fn create(backend: Backend) -> Option<Self> {
        let Some(variable) = backend.url_variable() else { return Some(Self::sqlite()) };
        let Some(url) = crate::variable(variable) else {
            skip::suite(&backend.to_string(), &format!("{variable} is not set"));
            return None;
        };
        Some(Self::create_at(backend, &url, Home::SharedServer { url: url.clone() }).await)
    }

    /// Makes a database on a server that the test owns.
    pub async fn create_on(server: &Server) -> Self {
        Self::create_at(server.backend(), &server.url(), Home::PrivateServer).await
    }

    /// Makes one database on a cluster, and gives it as each member serves it.
    pub async fn create_on_galera(cluster: &Galera) -> [Self; 3] {
        let name = format!("test_{}", random::word());
        let urls = cluster.members.each_ref().map(GaleraMember::url);
        // Asking each member waits until each has it.
        for url in &urls {
            let mut session = Session::connect(Backend::MySql, url).await.expect("the member should accept a login");
            session.execute(&format!("CREATE DATABASE IF NOT EXISTS {name}")).await;
            session.close().await;
        }
        urls.map(|url| Self::at(Backend::MySql, &url, name.clone(), Home::PrivateServer))
    }

    async fn create_at(backend: Backend, server_url: &str, home: Home) -> Self {
        let name = format!("test_{}", random::word());
        let mut session = Session::connect(backend, server_url).await.expect("the server should accept a login");
        session.execute(&format!("CREATE DATABASE {name}")).await;
        session.close().await;
        Self::at(backend, server_url, name, home)
    }

    fn at(backend: Backend, server_url: &str, name: String, home: Home) -> Self {
        let mut url = Url::parse(server_url).expect("the driver has accepted this URL");
        url.set_path(&name);
        Self { backend, name, url: url.into(), home, users: Mutex::default() }
    }

    fn sqlite() -> Self {
        let name = format!("test_{}", random::word());
        let directory = TempDir::with_prefix("leader-sqlite-").expect("the temporary directory should be writable");
        let url = format!("sqlite://{}/{name}.db?mode=rwc", directory.path().display());
        let home = Home::Directory { _removed_on_drop: directory };
        Self { backend: Backend::Sqlite, name, url, home, users: Mutex::default() }
    }

    /// The kind of database that this is.
    pub fn backend(&self) -> Backend {
        self.backend
    }

    /// Its unique name, which needs no quotes in SQL.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// A superuser's URL for it.
    pub fn url(&self) -> String {
        self.url.clone()
    }

    /// Opens a connection to keep, for transactions and locks.
    pub async fn session(&self) -> Session {
        Session::connect(self.backend, &self.url).await.expect("the database should accept a login")
    }

    /// [`Session::execute`] on a connection of its own.
    pub async fn execute(&self, sql: &str) {
        let mut session = self.session().await;
        session.execute(sql).await;
        session.close().await;
    }

    /// [`Session::ints`] on a connection of its own.
    pub async fn ints(&self, sql: &str) -> Vec<i64> {
        let mut session = self.session().await;
        let ints = session.ints(sql).await;
        session.close().await;
        ints
    }

    /// [`Session::texts`] on a connection of its own.
    pub async fn texts(&self, sql: &str) -> Vec<String> {
        let mut session = self.session().await;
        let texts = session.texts(sql).await;
        session.close().await;
        texts
    }

    /// Starts a proxy to this database. Not for SQLite.
    #[expect(clippy::unused_async, reason = "tests await every other step of their set-up too")]
    pub async fn proxy(&self) -> Proxy {
        Proxy::start(self.server_url("proxy"))
    }

    fn server_url(&self, wanted: &str) -> Url {
        assert_ne!(self.backend, Backend::Sqlite, "SQLite has no {wanted}");
        Url::parse(&self.url).expect("it was made from a URL")
    }
}
