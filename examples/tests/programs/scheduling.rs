//! The scheduler's examples.

use xtask::Backend;
use xtask::kit::Process;

use crate::program;

fn assert_survives_the_kill(lines: &[String]) {
    let position = |text| lines.iter().position(|line| line.contains(text)).unwrap_or_else(|| panic!("{lines:#?}"));
    assert!(position("killed") < position("took over") && position("took over") < position("booked exactly once"));
}

fn demo_on(backend: Backend) {
    let mut command = program::command("demo");
    xtask::kit::run_test(backend, async move |db| assert_survives_the_kill(&program::output(command.arg(db.url()))));
}

#[test]
fn demo_needs_no_set_up() {
    assert_survives_the_kill(&program::output(&mut program::command("demo")));
}

#[test]
fn demo_works_on_postgres() {
    demo_on(Backend::Postgres);
}

#[test]
fn demo_works_on_mysql() {
    demo_on(Backend::MySql);
}

#[test]
fn batch_scheduler_bills_each_tenant_once_and_retries_the_failure() {
    let expected = ["billed acme 120 on attempt 1", "billed globex 80 on attempt 2", "billed initech 45 on attempt 1"];
    assert_eq!(program::output(&mut program::command("batch_scheduler")), expected);
}

#[tokio::test]
async fn ticks_prints_in_an_empty_folder_and_ends_at_ctrl_c() {
    let folder = tempfile::tempdir().unwrap();
    let process = Process::spawn(program::command("ticks").current_dir(&folder));
    let first = process.wait_for_line(|line| line.text.starts_with("tick ")).await;
    // By a second tick, `main` is surely listening for the signal.
    process.wait_for_line(|line| line.text.starts_with("tick ") && line.text != first.text).await;
    process.interrupt();
    assert!(process.wait().success());
}
