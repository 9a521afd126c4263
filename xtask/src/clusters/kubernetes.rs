use super::api_server::ApiServer;
use super::etcd::{Etcd, EtcdOptions};
use super::process::Process;

/// One Kubernetes API server over an etcd of its own.
#[derive(Debug)]
pub struct Kubernetes {
    server: ApiServer,
    url: String,
    _etcd: Etcd,
}

impl Kubernetes {
    /// Starts an empty server, but for the namespace and user of its [`url`](Self::url).
    pub fn start() -> anyhow::Result<Self> {
        Self::start_over(Etcd::start(EtcdOptions::default())?)
    }

    pub(super) fn start_over(etcd: Etcd) -> anyhow::Result<Self> {
        let server = ApiServer::start_first(&etcd)?;
        Ok(Self { url: server.user_url(&server.address())?, server, _etcd: etcd })
    }

    /// The URL of a user who may work with the Leases of the namespace `leader`, and do nothing else.
    pub fn url(&self) -> String {
        self.url.clone()
    }

    /// The URL of a user who may do nothing.
    pub fn url_without_rights(&self) -> anyhow::Result<String> {
        self.server.stranger_url()
    }

    /// Where it listens, as an `https://` URL.
    pub fn address(&self) -> String {
        self.server.address()
    }

    /// As [`url`](Self::url), but through a proxy on loopback, given as an `https://` URL.
    pub fn url_through(&self, proxy: &str) -> anyhow::Result<String> {
        self.server.user_url(proxy)
    }

    /// Calls its API with all rights. An empty body is left out, and that of a `PATCH` is a merge patch.
    pub fn call(&self, method: &str, path: &str, json: &str) -> anyhow::Result<String> {
        self.server.call(method, path, json)
    }

    /// The API server's process, to kill or freeze.
    pub fn process(&mut self) -> &mut Process {
        &mut self.server.process
    }

    /// Kills the API server if it is running, starts it on the same port, and waits until it serves.
    pub fn restart(&mut self) -> anyhow::Result<()> {
        self.server.process.restart()?;
        self.server.wait_until_ready()
    }
}
