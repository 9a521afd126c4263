//! P8: database time decides. SQLite is left out, since its clock is the replica's own.

use std::time::Duration;

use xtask::Backend;
use xtask::kit::{Database, command_with_skewed_clock, eventually};

use crate::replica::{Replica, Role};
use crate::support::{LEASE, LONG, holder, job, now, url_with};

xtask::on_every_server!(replicas_in_other_zones_and_with_wrong_clocks_agree_on_one_holder);

/// sqlx keeps PostgreSQL sessions in UTC, so there only the process has the zone.
fn skewed(db: &Database, zone: &str, offset: &str, seconds: i64) -> Option<Replica> {
    let mut command = command_with_skewed_clock(Replica::program(), seconds)?;
    command.env("TZ", zone);
    let url = if db.backend() == Backend::MySql { url_with(db, &format!("timezone={offset}")) } else { db.url() };
    Some(Replica::prepare(command, &url, Role::Work))
}

async fn replicas_in_other_zones_and_with_wrong_clocks_agree_on_one_holder(db: Database) {
    let observer = job(&db.url(), LONG).await;
    let Some(behind) = skewed(&db, "America/Los_Angeles", "-08:00", -180) else { return };
    let Some(ahead) = skewed(&db, "Asia/Seoul", "%2B09:00", 180) else { return };
    behind.go();
    let first = behind.token().await;
    ahead.go();
    ahead.says("connected").await;

    let both_running = now(&observer).await;
    eventually("a lease has passed", async || now(&observer).await > both_running + LEASE).await;
    assert!(*behind.steps().last().unwrap() < both_running - Duration::from_secs(60), "the clock is not skewed");
    assert_eq!(ahead.steps(), []);

    behind.process.kill();
    behind.process.wait();
    let old = holder(&observer).await;
    assert_eq!(old.token(), first);
    assert!(old.expires_at() <= now(&observer).await + LEASE);
    assert!(ahead.token().await > first);
    let new = holder(&observer).await;
    assert!(old.expires_at() <= new.acquired_at() && new.expires_at() <= now(&observer).await + LEASE);
}
