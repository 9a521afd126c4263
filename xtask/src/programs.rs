//! The outside programs that the tests need, and where to find them.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

use anyhow::{Context, ensure};

/// An outside program that some tests need.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Program {
    /// The executable's file name.
    pub name: &'static str,
    /// The Debian and Ubuntu package that provides it, or else conda-forge's, after `conda-forge::`.
    pub package: &'static str,
    /// The tests that can't run without it.
    pub suite: &'static str,
}

/// The PostgreSQL server.
pub const POSTGRES: Program = Program { name: "postgres", package: "postgresql", suite: "PostgreSQL" };
/// The MariaDB server, known by its set-up script, which some distributions package apart from `mariadbd`.
pub const MARIADB: Program = Program { name: "mariadb-install-db", package: "mariadb-server", suite: "MySQL/MariaDB" };
/// Galera's replication library, which MariaDB loads.
pub const GALERA: Program = Program { name: "libgalera_smm.so", package: "galera-4", suite: "Galera" };
/// Copies the data to a member that joins a Galera cluster.
pub const RSYNC: Program = Program { name: "rsync", package: "rsync", suite: "Galera" };
/// Runs a process with a wrong wall clock.
pub const FAKETIME: Program = Program { name: "faketime", package: "faketime", suite: "clock skew" };
/// A connection pooler for PostgreSQL.
pub const PGBOUNCER: Program = Program { name: "pgbouncer", package: "pgbouncer", suite: "PgBouncer" };
/// The Prometheus server.
pub const PROMETHEUS: Program = Program { name: "prometheus", package: "prometheus", suite: "Prometheus" };
/// Checks metrics and alert rules. It comes with the server.
pub const PROMTOOL: Program = Program { name: "promtool", package: "prometheus", suite: "promtool" };
/// Drives Chromium, which its package brings along.
pub const CHROMEDRIVER: Program = Program { name: "chromedriver", package: "chromium-driver", suite: "Chromium" };
/// The Redis server, which is also its sentinel.
pub const REDIS: Program = Program { name: "redis-server", package: "redis-server", suite: "Redis" };
/// The Valkey server, which is also its sentinel.
pub const VALKEY: Program = Program { name: "valkey-server", package: "conda-forge::valkey-server", suite: "Valkey" };
/// The etcd server, in which Kubernetes also keeps its data.
pub const ETCD: Program = Program { name: "etcd", package: "etcd-server", suite: "etcd and Kubernetes" };
/// The Kubernetes API server.
pub const KUBE_APISERVER: Program =
    Program { name: "kube-apiserver", package: "conda-forge::kubernetes-server", suite: "Kubernetes" };
/// Sets up etcd and Kubernetes.
pub const CURL: Program = Program { name: "curl", package: "curl", suite: "etcd and Kubernetes" };

/// Everything that `cargo xtask test` looks for and installs.
pub const ALL: &[Program] = &[
    POSTGRES,
    MARIADB,
    GALERA,
    RSYNC,
    PGBOUNCER,
    FAKETIME,
    PROMETHEUS,
    PROMTOOL,
    CHROMEDRIVER,
    REDIS,
    VALKEY,
    ETCD,
    KUBE_APISERVER,
    CURL,
];

impl Program {
    /// The executable's path, if it is installed.
    pub fn find(self) -> Option<PathBuf> {
        // Only for conda-forge's own: its packages bring others along, and a `redis-server` that is Valkey.
        let from_conda =
            || Some(conda_prefix().join("bin").join(self.name)).filter(|path| self.is_from_conda() && path.is_file());
        find(self.name).or_else(from_conda)
    }

    /// Whether its package is conda-forge's.
    pub fn is_from_conda(self) -> bool {
        self.package.starts_with("conda-forge::")
    }

    pub(crate) fn require(self) -> anyhow::Result<PathBuf> {
        self.find().with_context(|| format!("`{}` is missing: install the package `{}`", self.name, self.package))
    }
}

/// The target directory that this was built in. A relative one counts from the workspace, as tests run elsewhere.
pub fn target_directory() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).with_file_name(option_env!("CARGO_TARGET_DIR").unwrap_or("target"))
}

/// Where conda-forge's programs are installed.
pub fn conda_prefix() -> PathBuf {
    target_directory().join("conda")
}

/// Looks for an executable on `PATH`, then where distributions keep servers, which is often not on it.
pub fn find(name: &str) -> Option<PathBuf> {
    let path = env::var_os("PATH").unwrap_or_default();
    env::split_paths(&path)
        .chain(["/usr/sbin", "/usr/libexec", "/usr/lib/galera"].map(PathBuf::from))
        .chain(newest_debian_postgres())
        .map(|directory| directory.join(name))
        .find(|candidate| candidate.is_file())
}

fn newest_debian_postgres() -> Option<PathBuf> {
    let root = Path::new("/usr/lib/postgresql");
    let bin = |version: u32| root.join(version.to_string()).join("bin");
    let versions = fs::read_dir(root).ok()?.filter_map(|entry| entry.ok()?.file_name().to_str()?.parse().ok());
    // A version's directory also exists when only its client is installed.
    versions.filter(|&version| bin(version).join(POSTGRES.name).is_file()).max().map(bin)
}

/// Runs a command to its end and returns its trimmed standard output.
///
/// # Errors
///
/// If it can't be started or fails. The error holds everything that it printed.
pub fn output(command: &mut Command) -> anyhow::Result<String> {
    let program = command.get_program().display().to_string();
    let output = command.output().with_context(|| format!("could not run {program}"))?;
    let (stdout, stderr) = (String::from_utf8_lossy(&output.stdout), String::from_utf8_lossy(&output.stderr));
    ensure!(output.status.success(), "{program} failed ({}):\n{stdout}{stderr}", output.status);
    Ok(stdout.trim().to_owned())
}

/// The cargo that runs us.
pub fn cargo() -> Command {
    let mut command = Command::new(env::var_os("CARGO").unwrap_or_else(|| "cargo".into()));
    // `cargo run` set these to describe xtask. Build scripts that watch them would rebuild after a plain `cargo`.
    for (name, _) in env::vars_os() {
        if name.to_str().is_some_and(|name| name.starts_with("CARGO_PKG_") || name.starts_with("CARGO_MANIFEST_")) {
            command.env_remove(name);
        }
    }
    command
}
