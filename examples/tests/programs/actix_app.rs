//! The web service, used as its header says.

#![expect(clippy::unwrap_used, reason = "helpers of tests may panic too")]

use std::process::Stdio;
use std::time::Duration;

use ureq::Agent;
use xtask::kit::{Database, Process, eventually};

use crate::program;

async fn start(db: &Database) -> (Process, String) {
    let process = Process::spawn(program::command("actix_app").args(["0", &db.url()]).stderr(Stdio::null()));
    let line = process.wait_for_line(|line| line.text.starts_with("listening on ")).await;
    (process, line.text.replace("listening on ", ""))
}

async fn two_replicas_share_the_work(db: Database) {
    let config = Agent::config_builder().proxy(None).http_status_as_error(false);
    let client: Agent = config.timeout_global(Some(Duration::from_secs(30))).build().into();
    let get = |url: String| client.get(url).call().unwrap().body_mut().read_to_string().unwrap();
    let post = |url: String| client.post(url).send_empty().unwrap().status();
    let term = |address: &str| get(format!("{address}/leader/term")).trim().parse::<u64>().ok();

    let (first, a) = start(&db).await;
    eventually("a leader", async || term(&a).is_some()).await;
    first.wait_for_line(|line| line.text.starts_with("swept up to")).await;
    assert_eq!(post(format!("{a}/digest/acme")), 202);
    first.wait_for_line(|line| line.text == "sent the digest of acme").await;

    let (second, b) = start(&db).await;
    let first_term = term(&a);
    assert_eq!(term(&b), first_term);
    assert_eq!(get(format!("{b}/health/ready")), "ok");
    assert!(get(format!("{b}/ops/jobs")).contains("Sign in to leader"));

    let import = leader::ElectorFactory::connect(&db.url()).await.unwrap().elector("import");
    let _held = import.key("acme").try_acquire().await.unwrap().unwrap();
    assert_eq!(post(format!("{b}/import/acme")), 409);
    assert_eq!(post(format!("{b}/import/other")), 200);
    let metrics = get(format!("{b}/metrics"));
    assert!(metrics.contains(r#"leader_acquisitions_total{name="import",outcome="skipped"} 1"#), "{metrics}");

    first.interrupt();
    assert!(first.wait().success());
    eventually("a new term", async || term(&b) > first_term).await;
    second.terminate();
    assert!(second.wait().success());
}

#[test]
fn two_replicas_of_actix_app_share_its_routes_and_jobs() {
    drop(program::command("actix_app"));
    xtask::kit::run_test(xtask::Backend::Sqlite, two_replicas_share_the_work);
}
