use std::os::unix::process::ExitStatusExt;
use std::process::Command;
use std::time::{Duration, Instant, SystemTime};

use rustix::process::{Pid, Signal, test_kill_process};
use xtask::kit::{Process, command_with_skewed_clock};

fn shell(script: &str) -> Process {
    Process::spawn(Command::new("sh").args(["-c", script]))
}

#[tokio::test]
async fn a_frozen_process_is_silent_until_thawed() {
    let process = shell("while echo tick; do sleep 0.01; done");
    process.wait_for_line(|line| line.text == "tick").await;
    process.freeze();
    // Lines that were already in the pipe may still arrive.
    tokio::time::sleep(Duration::from_millis(500)).await;
    let before = process.lines();
    tokio::time::sleep(Duration::from_millis(200)).await;
    assert_eq!(process.lines(), before);

    let thawed = Instant::now();
    process.thaw();
    process.wait_for_line(|line| line.at > thawed).await;
    process.terminate();
    assert_eq!(process.wait().signal(), Some(Signal::TERM.as_raw()));
}

#[tokio::test]
async fn dropping_ends_the_process() {
    let process = shell("echo $$; exec sleep 60");
    let id = Pid::from_raw(process.wait_for_line(|_| true).await.text.parse().unwrap()).unwrap();
    assert!(test_kill_process(id).is_ok());
    drop(process);
    assert!(test_kill_process(id).is_err());
}

#[tokio::test]
#[should_panic(expected = "the output ended without the wanted line:\nother")]
async fn a_line_that_can_no_longer_come_fails_at_once() {
    shell("echo other").wait_for_line(|line| line.text == "wanted").await;
}

#[tokio::test]
async fn a_skewed_clock_is_off_by_the_given_time() {
    let Some(mut date) = command_with_skewed_clock("date", -3600) else { return };
    let theirs: u64 = Process::spawn(date.arg("+%s")).wait_for_line(|_| true).await.text.parse().unwrap();
    let behind = SystemTime::UNIX_EPOCH.elapsed().unwrap().as_secs() - theirs;
    assert!((3600..3640).contains(&behind), "{behind} s behind");
}
