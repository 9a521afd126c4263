use std::env;

use super::http;
use super::process::Process;
use super::tls::Tls;
use crate::{programs, random};

const USER: &str = "leader";
/// The keys from `/leader/` up to `/leader0`, in Base64.
const RANGE: &str = r#""key":"L2xlYWRlci8=","range_end":"L2xlYWRlcjA=""#;

/// How to start an [`Etcd`].
#[derive(Clone, Copy, Default)]
#[expect(missing_debug_implementations, reason = "it may hold a private key")]
pub struct EtcdOptions<'a> {
    /// Makes its URL one for TLS.
    pub tls: Option<Tls<'a>>,
    /// Puts in its URL a login, which it requires, and which may use only the keys under `/leader/`.
    pub login: bool,
    /// Further arguments.
    pub arguments: &'a [&'a str],
}

/// One etcd server.
#[derive(Debug)]
pub struct Etcd {
    pub(super) port: u16,
    tls_port: Option<u16>,
    passwords: Option<Passwords>,
    pub(super) process: Process,
}

#[derive(Debug)]
struct Passwords {
    root: String,
    user: String,
}

impl Etcd {
    /// Starts an empty cluster of one member.
    pub fn start(options: EtcdOptions<'_>) -> anyhow::Result<Self> {
        let peer_port = random::port()?;
        let mut server = Self::new(0, peer_port, &[peer_port], options)?;
        server.restart()?;
        if options.login {
            server.require_login()?;
        }
        Ok(server)
    }

    /// Sets up a member that listens for its peers on `peer_port`. They know each other by the ports in `peers`.
    pub(super) fn new(member: usize, peer_port: u16, peers: &[u16], options: EtcdOptions<'_>) -> anyhow::Result<Self> {
        let mut process = Process::new(programs::ETCD, &env::temp_dir())?;
        let port = random::port()?;
        let cluster: Vec<_> =
            peers.iter().enumerate().map(|(n, port)| format!("m{n}=http://127.0.0.1:{port}")).collect();
        let mut arguments = vec![
            format!("--name=m{member}"),
            format!("--listen-peer-urls=http://127.0.0.1:{peer_port}"),
            format!("--initial-advertise-peer-urls=http://127.0.0.1:{}", peers[member]),
            format!("--initial-cluster={}", cluster.join(",")),
        ];
        let (mut urls, mut tls_port) = (format!("http://127.0.0.1:{port}"), None);
        if let Some(tls) = options.tls {
            let files = tls.write(&process)?;
            urls = format!("{urls},https://127.0.0.1:{}", tls_port.insert(random::port()?));
            arguments.extend([format!("--cert-file={}", files.certificate), format!("--key-file={}", files.key)]);
            if let Some(path) = files.client_authority {
                arguments.extend([format!("--trusted-ca-file={path}"), "--client-cert-auth".into()]);
            }
        }
        arguments.extend([format!("--listen-client-urls={urls}"), format!("--advertise-client-urls={urls}")]);
        let fixed = ["--data-dir=data", "--pre-vote", "--bcrypt-cost=4"];
        arguments.extend(fixed.iter().chain(options.arguments).map(ToString::to_string));
        process.arguments = arguments;
        Ok(Self { port, tls_port, passwords: None, process })
    }

    fn require_login(&mut self) -> anyhow::Result<()> {
        let passwords = Passwords { root: random::word(), user: random::word() };
        for (name, password) in [("root", &passwords.root), (USER, &passwords.user)] {
            self.call("/v3/auth/user/add", &format!(r#"{{"name":"{name}","password":"{password}"}}"#))?;
            self.call("/v3/auth/role/add", &format!(r#"{{"name":"{name}"}}"#))?;
            self.call("/v3/auth/user/grant", &format!(r#"{{"user":"{name}","role":"{name}"}}"#))?;
        }
        self.call("/v3/auth/role/grant", &format!(r#"{{"name":"{USER}","perm":{{"permType":"READWRITE",{RANGE}}}}}"#))?;
        self.call("/v3/auth/enable", "{}")?;
        self.passwords = Some(passwords);
        Ok(())
    }

    /// Its URL, with the login if it has one.
    pub fn url(&self) -> String {
        let scheme = if self.tls_port.is_some() { "etcds" } else { "etcd" };
        let login = self.passwords.as_ref().map(|passwords| format!("{USER}:{}@", passwords.user));
        format!("{scheme}://{}127.0.0.1:{}", login.unwrap_or_default(), self.tls_port.unwrap_or(self.port))
    }

    /// Posts JSON to a path of its gateway, such as `/v3/kv/range`, with all rights.
    pub fn call(&self, path: &str, json: &str) -> anyhow::Result<String> {
        let post = |path, json| http::request("POST", &format!("http://127.0.0.1:{}{path}", self.port), json);
        let mut request = post(path, json)?;
        if let Some(Passwords { root, .. }) = &self.passwords {
            let login = format!(r#"{{"name":"root","password":"{root}"}}"#);
            let token = http::field(&programs::output(&mut post("/v3/auth/authenticate", &login)?)?, "token")?;
            request.args(["--header", &format!("Authorization: {token}")]);
        }
        programs::output(&mut request)
    }

    /// Its process, to kill or freeze.
    pub fn process(&mut self) -> &mut Process {
        &mut self.process
    }

    /// Kills it if it is running, starts it on the same port and data, and waits until it serves.
    pub fn restart(&mut self) -> anyhow::Result<()> {
        self.process.restart()?;
        self.process.wait_until(|| check_health(self.port))
    }
}

/// Passes if the member on this port can read through a quorum.
pub(super) fn check_health(port: u16) -> anyhow::Result<()> {
    programs::output(&mut http::request("GET", &format!("http://127.0.0.1:{port}/health"), "")?).map(drop)
}
