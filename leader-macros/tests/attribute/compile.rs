//! What the compiler says, to mistakes and to crates with strict lints.

use std::fs;
use std::path::Path;
use std::process::Command;

/// To accept changed messages, run with `TRYBUILD=overwrite` and read the diff.
#[test]
fn each_mistake_gets_one_error_on_the_culprit() {
    let cases = trybuild::TestCases::new();
    cases.compile_fail("tests/ui/*.rs");
    if cfg!(feature = "scheduler") {
        cases.compile_fail("tests/ui/scheduler/*.rs");
    }
}

#[test]
fn a_strict_crate_compiles_cleanly_on_either_edition() {
    for edition in ["2021", "2024"] {
        clippy("strict", edition, "leader", true).unwrap_or_else(|report| panic!("edition {edition}:\n{report}"));
    }
}

#[test]
#[cfg_attr(not(feature = "scheduler"), ignore = "needs the `scheduler` feature")]
fn jobs_are_found_by_any_path_and_compile_cleanly() {
    clippy("jobs", "2021", "leader", true).unwrap_or_else(|report| panic!("{report}"));
}

#[test]
fn the_dependency_may_be_renamed() {
    clippy("renamed", "2024", "election", true).unwrap_or_else(|report| panic!("{report}"));
}

#[test]
fn a_job_without_the_scheduler_names_the_feature() {
    let report = clippy("no_scheduler", "2024", "leader", false).unwrap_err();
    assert!(report.contains("`cron` needs the `scheduler` feature"), "{report}");
    assert!(report.contains("due to 1 previous error"), "{report}");
}

/// Lints a file of `tests/downstream` as a crate whose only dependency is `leader`, under the name `alias`.
fn clippy(fixture: &str, edition: &str, alias: &str, defaults: bool) -> Result<(), String> {
    let here = Path::new(env!("CARGO_MANIFEST_DIR"));
    let scratch = Path::new(env!("CARGO_TARGET_TMPDIR")).join("downstream");
    let package = scratch.join(format!("{fixture}-{edition}"));
    let (source, leader) = (here.join(format!("tests/downstream/{fixture}.rs")), here.join("../leader"));
    let manifest = format!(
        "package = {{ name = '{fixture}-{edition}', edition = '{edition}' }}
         lib = {{ path = '{}' }}
         profile.dev.debug = false
         [dependencies.{alias}]
         package = 'leader'
         path = '{}'
         default-features = {defaults}
         features = ['macros']
         [workspace]",
        source.display(),
        leader.display(),
    );
    fs::create_dir_all(&package).expect("the target directory is writable");
    fs::write(package.join("Cargo.toml"), manifest).expect("the target directory is writable");
    // The workspace's versions are the ones that are sure to have been downloaded.
    fs::copy(here.join("../Cargo.lock"), package.join("Cargo.lock")).expect("the workspace has a lock file");

    let mut cargo = Command::new(env!("CARGO"));
    cargo.current_dir(package).args(["clippy", "--offline", "--quiet", "--color=never", "--target-dir"]);
    let output = cargo.arg(scratch.join("target")).output().expect("cargo runs");
    if output.status.success() { Ok(()) } else { Err(String::from_utf8_lossy(&output.stderr).into_owned()) }
}
