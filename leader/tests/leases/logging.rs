//! What a replica logs at `info`. Each is a process, so that its subscriber hears the keeper's thread and sqlx too.

use xtask::kit::Database;

use crate::replica::{Replica, Role};
use crate::support::{LONG, connect, job, win};

xtask::on_every_database!(each_run_has_a_span_with_its_name_and_token, a_follower_logs_nothing);

async fn log(db: &Database) -> Vec<String> {
    let replica = Replica::start(&db.url(), Role::Log);
    replica.says("done").await;
    let is_logged = |line: &String| ["INFO", "WARN", "ERROR"].iter().any(|level| line.contains(level));
    replica.process.lines().into_iter().map(|line| line.text).filter(is_logged).collect()
}

async fn each_run_has_a_span_with_its_name_and_token(db: Database) {
    connect(&db).await;
    let log = log(&db).await;
    assert_eq!(log.len(), 9, "{log:#?}");
    for run in log.chunks(3) {
        let token = run[0].split(' ').find(|field| field.starts_with("token=")).unwrap();
        assert!(run[0].contains("elected"), "{run:#?}");
        assert!(run[1].contains(&format!("lease{{name=\"job\" {token}}}")) && run[1].ends_with("working"), "{run:#?}");
        assert!(run[2].contains("run finished") && run[2].contains(token), "{run:#?}");
    }
}

async fn a_follower_logs_nothing(db: Database) {
    let _guard = win(&job(&db.url(), LONG).await).await;
    assert_eq!(log(&db).await, [""; 0]);
}
