use std::env;

use super::etcd::Etcd;
use super::process::Process;
use super::{http, wait};
use crate::{programs, random};

const NAMESPACE: &str = "leader";
const USER: &str = "app";

/// Leaves on only what Leases, namespaces and RBAC need, and what the server won't start without.
const ARGUMENTS: &[&str] = &[
    "--bind-address=127.0.0.1",
    "--advertise-address=127.0.0.1",
    "--authorization-mode=RBAC",
    "--service-account-issuer=leader-test",
    "--service-cluster-ip-range=10.0.0.0/24",
    "--endpoint-reconciler-type=none",
    "--runtime-config=api/all=false,v1=true,coordination.k8s.io/v1=true,rbac.authorization.k8s.io/v1=true,\
     apiregistration.k8s.io/v1=true,apiextensions.k8s.io/v1=true,networking.k8s.io/v1=true,discovery.k8s.io/v1=true",
    "--admission-control=NamespaceLifecycle",
    "--feature-gates=APIServerIdentity=false",
    "--enable-priority-and-fairness=false",
    "--etcd-count-metric-poll-period=0",
    "--etcd-db-metric-poll-interval=0",
    "--profiling=false",
];

/// One run of `kube-apiserver`.
#[derive(Debug)]
pub(super) struct ApiServer {
    pub(super) port: u16,
    secrets: Secrets,
    pub(super) process: Process,
}

/// What the servers of one cluster have in common.
#[derive(Clone, Debug)]
struct Secrets {
    /// The directory where the first server makes its certificate.
    certificates: String,
    admin: String,
    user: String,
    stranger: String,
}

impl ApiServer {
    /// Starts a cluster's first server, and gives the user a namespace.
    pub(super) fn start_first(etcd: &Etcd) -> anyhow::Result<Self> {
        let process = Process::new(programs::KUBE_APISERVER, &env::temp_dir())?;
        let certificates = process.path("certificates").display().to_string();
        let secrets = Secrets { certificates, admin: random::word(), user: random::word(), stranger: random::word() };
        let mut server = Self::launch(process, secrets, etcd)?;
        server.wait_until_ready()?;
        server.grant_leases()?;
        Ok(server)
    }

    /// Starts a further server of this one's cluster, and does not wait for it.
    pub(super) fn start_another(&self, etcd: &Etcd) -> anyhow::Result<Self> {
        Self::launch(Process::new(programs::KUBE_APISERVER, &env::temp_dir())?, self.secrets.clone(), etcd)
    }

    fn launch(mut process: Process, secrets: Secrets, etcd: &Etcd) -> anyhow::Result<Self> {
        let Secrets { certificates, admin, user, stranger } = &secrets;
        let tokens = format!("{admin},admin,1,system:masters\n{user},{USER},2\n{stranger},stranger,3\n");
        let port = random::port()?;
        process.arguments = vec![
            format!("--etcd-servers=http://127.0.0.1:{}", etcd.port),
            format!("--secure-port={port}"),
            format!("--token-auth-file={}", process.put_file("tokens.csv", &tokens)?),
            format!("--cert-dir={certificates}"),
            // It demands a key for service accounts, and has made this one by the time that it reads it.
            format!("--service-account-key-file={certificates}/apiserver.key"),
            format!("--service-account-signing-key-file={certificates}/apiserver.key"),
        ];
        process.arguments.extend(ARGUMENTS.iter().map(ToString::to_string));
        process.restart()?;
        Ok(Self { port, secrets, process })
    }

    fn grant_leases(&self) -> anyhow::Result<()> {
        let rbac = format!("/apis/rbac.authorization.k8s.io/v1/namespaces/{NAMESPACE}");
        let role = r#"{"metadata":{"name":"leases"},"rules":[{"apiGroups":["coordination.k8s.io"],
            "resources":["leases"],"verbs":["get","list","watch","create","update","delete"]}]}"#;
        let binding = format!(
            r#"{{"metadata":{{"name":"leases"}},"roleRef":{{"kind":"Role","name":"leases"}},
            "subjects":[{{"kind":"User","name":"{USER}"}}]}}"#
        );
        self.call("POST", "/api/v1/namespaces", &format!(r#"{{"metadata":{{"name":"{NAMESPACE}"}}}}"#))?;
        self.call("POST", &format!("{rbac}/roles"), role)?;
        self.call("POST", &format!("{rbac}/rolebindings"), &binding)?;
        wait::until("the user's rights", || self.check_health())
    }

    pub(super) fn wait_until_ready(&mut self) -> anyhow::Result<()> {
        self.process.wait_until(|| self.secrets.call(&self.secrets.admin, self.port, "GET", "/readyz", "").map(drop))
    }

    /// Passes if the user can list Leases.
    pub(super) fn check_health(&self) -> anyhow::Result<()> {
        let leases = format!("/apis/coordination.k8s.io/v1/namespaces/{NAMESPACE}/leases?limit=1");
        self.secrets.call(&self.secrets.user, self.port, "GET", &leases, "").map(drop)
    }

    pub(super) fn call(&self, method: &str, path: &str, json: &str) -> anyhow::Result<String> {
        self.secrets.call(&self.secrets.admin, self.port, method, path, json)
    }

    pub(super) fn address(&self) -> String {
        format!("https://127.0.0.1:{}", self.port)
    }

    pub(super) fn user_url(&self, address: &str) -> anyhow::Result<String> {
        self.url(address, &self.secrets.user)
    }

    pub(super) fn stranger_url(&self) -> anyhow::Result<String> {
        self.url(&self.address(), &self.secrets.stranger)
    }

    fn url(&self, address: &str, token: &str) -> anyhow::Result<String> {
        let (address, authority) = (address.trim_end_matches('/'), self.secrets.authority());
        let kubeconfig = format!(
            "apiVersion: v1\nkind: Config\ncurrent-context: test\n\
             clusters: [{{name: test, cluster: {{server: '{address}', certificate-authority: '{authority}'}}}}]\n\
             users: [{{name: test, user: {{token: '{token}'}}}}]\n\
             contexts: [{{name: test, context: {{cluster: test, user: test, namespace: {NAMESPACE}}}}}]\n"
        );
        let path = self.process.put_file(&format!("{}.kubeconfig", random::word()), &kubeconfig)?;
        Ok(format!("kubernetes://{NAMESPACE}?kubeconfig={path}"))
    }
}

impl Secrets {
    fn authority(&self) -> String {
        format!("{}/apiserver.crt", self.certificates)
    }

    fn call(&self, token: &str, port: u16, method: &str, path: &str, json: &str) -> anyhow::Result<String> {
        let mut request = http::request(method, &format!("https://127.0.0.1:{port}{path}"), json)?;
        programs::output(request.args(["--cacert", &self.authority(), "--oauth2-bearer", token]))
    }
}
