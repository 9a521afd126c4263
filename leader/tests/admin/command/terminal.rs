//! What reaches the terminal, and what never does.

use leader::scheduler::{Job, Task};
use xtask::kit::Database;

use super::{Leader, assert_says};
use crate::support::{admin, node, until};

xtask::on_every_database!(stored_text_cannot_steer_the_terminal);
xtask::on_every_server!(a_password_in_the_url_is_never_printed);
xtask::on_sqlite!(a_closed_pipe_is_no_failure);

async fn stored_text_cannot_steer_the_terminal(db: Database) {
    const TEXT: &str = "\u{1b}[2J\u{9b}\r\n\u{202e}\u{7f}";
    let job = Job::new("x", async || Err::<(), _>(TEXT));
    let (leader, scheduler) = (Leader(db.url()), node(&db, "a", [job]).await.start().await.unwrap());
    let id = scheduler.client().enqueue(Task::new("x").key(TEXT).payload(&TEXT)).await.unwrap();
    scheduler.client().enqueue(Task::new("x").key("日本語")).await.unwrap();
    until(&admin(&db).await, 2, "dead").await;

    for line in ["executions", "executions --json", &format!("execution {id}"), "history"] {
        let text = leader.succeeds(line);
        assert!(!text.contains(|c: char| c != '\n' && TEXT.contains(c) && !c.is_ascii_graphic()), "{text:?}");
    }
    assert_eq!(leader.column("executions", "key"), ["日本語", TEXT]);

    // Each of the three characters is two columns wide.
    let table = leader.succeeds("executions").replace("日本語", "......");
    let columns: Vec<_> = table.lines().map(|line| line.find("STATE").or(line.find("dead")).unwrap()).collect();
    assert_eq!(columns, [columns[0]; 3], "{table}");
}

async fn a_password_in_the_url_is_never_printed(db: Database) {
    let url = db.create_user("hunter2").await.url;
    let (refused, invalid) = (url.replace("hunter2", "hunter2x"), url.replace("hunter2", "hunter2/#"));
    for url in [url, refused, invalid] {
        let leader = Leader(url.clone());
        let misplaced = [format!("status {url}"), format!("--uri={url} status"), format!("cancel {url}")];
        let lines = ["--help", "jobs --help", "status", "status --json", "doctor", "schema", "migrate"];
        for line in lines.into_iter().chain(misplaced.iter().map(String::as_str)) {
            let ran = leader.run(line);
            assert!(!format!("{ran:?}").contains("hunter2"), "it was printed");
            assert_eq!(ran.code == Some(2), line.contains("://"));
        }
    }
}

async fn a_closed_pipe_is_no_failure(db: Database) {
    let (leader, _admin) = (Leader(db.url()), admin(&db).await);
    for (line, code) in [("--help", 0), ("jobs", 0), ("schema --dialect mysql", 0), ("pause x", 1), ("paws", 2)] {
        let (reader, writer) = std::io::pipe().unwrap();
        drop(reader);
        let status = leader.command(line).stdout(writer.try_clone().unwrap()).stderr(writer).status().unwrap();
        assert_eq!(status.code(), Some(code), "{line}");
    }
}

#[test]
fn without_a_url_it_says_how_to_give_one() {
    assert_says(&Leader(String::new()).fails("status"), &["LEADER_URL", "--url"]);
}
