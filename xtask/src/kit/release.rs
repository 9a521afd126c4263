//! The program `node`, built against this tree and against the last release.

use std::io::{self, PipeWriter};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;
use std::{env, fmt, fs};

use anyhow::{Context, ensure};

use super::Process;
use crate::programs::{cargo, output};

const LAST_RELEASE: &str = "378ef38e69fea4c12f71dc351419d226f8799ae1";
const WORKSPACE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/..");
/// A node may have a million rows to migrate or run before it says anything.
const PATIENCE: Duration = Duration::from_secs(600);

/// A version of the library.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Release {
    /// The last one that was published.
    Last,
    /// The one in this tree.
    This,
}

impl fmt::Display for Release {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Last => "the last release",
            Self::This => "this release",
        })
    }
}

/// Both builds of the program.
#[derive(Debug)]
pub struct Releases {
    this: PathBuf,
    last: PathBuf,
}

impl Releases {
    /// Builds them beside the running program, in its profile.
    ///
    /// `features` are xtask's, in this tree and in the last release. Those that the running program was built with
    /// spare the dependencies another build.
    ///
    /// # Errors
    ///
    /// If the repository lacks the last release's commit, or a build fails.
    pub fn build([these, those]: [&str; 2]) -> anyhow::Result<Self> {
        let (mut cargo, this) = build(WORKSPACE.as_ref(), these, "node")?;
        ensure!(cargo.status()?.success(), "could not build the node");
        Ok(Self { this, last: build_against_last_release("node", those, None)? })
    }

    /// Starts a node on the database at `url`. The program's own docs give its arguments.
    pub fn start(&self, release: Release, url: &str, arguments: &[&str]) -> Node {
        let mut command = Command::new(if release == Release::Last { &self.last } else { &self.this });
        let (stdin, input) = io::pipe().expect("a pipe should open");
        // Not as an argument, which other users could read.
        command.env("DATABASE_URL", url);
        Node { process: Process::spawn(command.args(arguments).stdin(stdin)), input }
    }
}

/// A running node. Dropping it kills the process.
#[derive(Debug)]
pub struct Node {
    process: Process,
    input: PipeWriter,
}

impl Node {
    /// Waits for the first line that starts with `word`, and gives the rest of it.
    pub async fn says(&self, word: &str) -> String {
        let line = self.process.wait_longer_for_line(PATIENCE, |line| line.text.starts_with(word)).await;
        line.text[word.len()..].trim().to_owned()
    }

    /// Shuts it down gracefully, and gives all that it printed.
    pub fn stop(self) -> Vec<String> {
        drop(self.input);
        let status = self.process.wait();
        assert!(status.success(), "a node ended with {status}");
        self.process.lines().into_iter().map(|line| line.text).collect()
    }
}

/// Builds one of xtask's programs in the last release's tree, with that tree's `features`, and gives its path. With a
/// `main` of its own, it can leave out the modules that need this release.
///
/// # Errors
///
/// If the repository lacks the last release's commit, or the build fails.
pub fn build_against_last_release(program: &str, features: &str, main: Option<&str>) -> anyhow::Result<PathBuf> {
    // Cargo puts both trees' programs in one directory.
    let name = format!("last-release-{program}");
    let tree = extract(&directories()?.1.join("last-release"))?;
    copy(&Path::new(WORKSPACE).join("xtask/src/bin").join(program), &tree.join("xtask/src/bin").join(&name), main)?;
    let (mut cargo, path) = build(&tree, features, &name)?;
    // Cargo would take the two workspaces' crates for the same, but it keeps those of a wrapper apart.
    let built = cargo.arg("--locked").env("RUSTC_WORKSPACE_WRAPPER", "env").status()?;
    ensure!(built.success(), "could not build `{program}` against the last release");
    Ok(path)
}

/// The running program's, and the target directory above that.
fn directories() -> anyhow::Result<(PathBuf, PathBuf)> {
    let program = env::current_exe()?;
    let directory = program.parent().context("the program is in no directory")?;
    Ok((directory.to_owned(), directory.parent().context("the program is in no target directory")?.to_owned()))
}

/// The command that builds a program beside the running one, and the path that it will have.
fn build(workspace: &Path, features: &str, name: &str) -> anyhow::Result<(Command, PathBuf)> {
    let (directory, target) = directories()?;
    let mut cargo = cargo();
    cargo.current_dir(workspace).args(["build", "--package=xtask", "--features", features, "--bin", name]);
    cargo.args(directory.ends_with("release").then_some("--release")).arg("--target-dir").arg(target);
    Ok((cargo, directory.join(name)))
}

/// Gives the last release's tree, which is kept under `home` for the next time.
fn extract(home: &Path) -> anyhow::Result<PathBuf> {
    let tree = home.join(&LAST_RELEASE[..7]);
    if tree.exists() {
        return Ok(tree);
    }
    fs::create_dir_all(home)?;
    let scratch = tempfile::tempdir_in(home)?;
    let archive = scratch.path().join("tree.tar");
    let mut git = Command::new("git");
    output(git.current_dir(WORKSPACE).args(["archive", "--prefix=tree/", LAST_RELEASE, "--output"]).arg(&archive))
        .context("the last release is built from this repository's history; try `git fetch --unshallow`")?;
    output(Command::new("tar").current_dir(&scratch).arg("-xf").arg(&archive))?;
    fs::rename(scratch.path().join("tree"), &tree)?;
    Ok(tree)
}

fn copy(from: &Path, to: &Path, main: Option<&str>) -> io::Result<()> {
    fs::create_dir_all(to)?;
    for entry in fs::read_dir(from)? {
        let entry = entry?;
        let path = to.join(entry.file_name());
        if entry.file_type()?.is_dir() {
            copy(&entry.path(), &path, None)?;
            continue;
        }
        let own = main.filter(|_| entry.file_name() == "main.rs");
        let source = own.map_or_else(|| fs::read(entry.path()), |main| Ok(main.into()))?;
        // Writing it again would have cargo build it again.
        if !fs::read(&path).is_ok_and(|copied| copied == source) {
            fs::write(path, source)?;
        }
    }
    Ok(())
}
