//! Finding what people look for.

use leader::Timestamp;
use leader::admin::internal::{parse_from, parse_to};
use leader::admin::{Action, Filter};
use leader::scheduler::{Schedule, Task};
use xtask::kit::Database;

use crate::gaps::day;
use crate::support::{SECOND, apply, declare, idle, kill_all};

xtask::on_every_database!(
    executions_are_found_by_part_of_a_text_and_by_time,
    jobs_are_found_by_being_behind,
    the_audit_log_is_found_by_action_target_and_time,
);

async fn executions_are_found_by_part_of_a_text_and_by_time(db: Database) {
    let (admin, client) = declare(&db, [idle("Sync")]).await;
    for (number, key) in (0..).zip(["Tenant-042", "tenant-043", "É%", "\\'"]) {
        client.enqueue(Task::new("Sync").key(key).at(day(number))).await.unwrap();
    }
    let waiting = admin.outbox(&Filter::new().since(day(1)).until(day(2))).await.unwrap().items;
    assert_eq!(waiting.iter().map(|record| record.next_attempt_at).collect::<Vec<_>>(), [1, 2].map(day).map(Some));
    kill_all(&db).await;
    for (filter, expected) in [
        (Filter::new().name(" sync ").search("042 "), &["Tenant-042"][..]),
        (Filter::new().search("TENANT"), &["tenant-043", "Tenant-042"]),
        (Filter::new().search("%"), &["É%"]),
        (Filter::new().search("É"), &["É%"]),
        (Filter::new().error("error OF \\'"), &["\\'"]),
        (Filter::new().name("Sync").state("dead").since(day(1)).until(day(2)), &["É%", "tenant-043"]),
    ] {
        let found = admin.executions(&filter).await.unwrap().items;
        assert_eq!(found.iter().map(|record| &record.key).collect::<Vec<_>>(), expected, "{filter:?}");
    }
    let last = admin.executions(&Filter::new().since(day(3)).limit(1)).await.unwrap();
    assert_eq!((last.items.len(), last.next), (1, None));
}

async fn jobs_are_found_by_being_behind(db: Database) {
    let (admin, client) = declare(&db, [idle("x"), idle("y")]).await;
    for (name, key, due) in [("x", "a", 2), ("x", "b", 99), ("x", "c", 1), ("y", "a", 99), ("y", "d", 0)] {
        client.schedule(Task::new(name).key(key).payload(&due), &Schedule::at(day(due))).await.unwrap();
    }
    let keys = async |filter| {
        let page = admin.jobs(&filter).await.unwrap();
        (page.items.into_iter().map(|job| job.name + &job.key).collect::<Vec<_>>(), page.next)
    };
    let (first, next) = keys(Filter::new().state("behind").limit(1)).await;
    let (rest, _) = keys(Filter::new().state("failing").after(next.unwrap())).await;
    assert_eq!([first, rest].concat(), ["xa", "xc", "yd"]);
    assert!(keys(Filter::new().state("behind").name("x").key("b")).await.0.is_empty());
    assert_eq!(admin.behind("x").await.unwrap().iter().map(|job| &job.key).collect::<Vec<_>>(), ["c", "a"]);
    let job = admin.job("x", "a").await.unwrap();
    assert_eq!((job.payload.as_deref(), job.behind.map(|behind| behind.since)), (Some("2"), Some(day(2))));
}

async fn the_audit_log_is_found_by_action_target_and_time(db: Database) {
    let (admin, _) = declare(&db, [idle("x")]).await;
    let run = apply(&admin, Action::run_now("x", "Acme")).await;
    let pause = apply(&admin, Action::pause_all("x")).await;
    for (filter, expected) in [
        (Filter::new().name(" Tester").action("Run now"), vec![run.clone()]),
        (Filter::new().search("acme"), vec![run.clone()]),
        (Filter::new().until(pause.at).since(run.at), vec![pause.clone(), run]),
        (Filter::new().since(pause.at + SECOND), vec![]),
    ] {
        assert_eq!(admin.audit(&filter).await.unwrap().items, expected, "{filter:?}");
    }
}

#[test]
fn times_are_read_in_a_zone_unless_they_have_an_offset() {
    let zone = jiff::tz::TimeZone::fixed(jiff::tz::offset(9));
    let time = |text: &str| text.parse::<Timestamp>().unwrap();
    assert_eq!(parse_from(" 2026-12-01 ", &zone).unwrap(), time("2026-11-30T15:00Z"));
    assert_eq!(parse_to("2026-12-01", &zone).unwrap(), time("2026-12-01T14:59:59.999999Z"));
    assert_eq!(parse_to("2026-12-01 10:00", &zone).unwrap(), time("2026-12-01T01:00Z"));
    assert_eq!(parse_to("2026-12-01 10:00:00+01:00", &zone).unwrap(), time("2026-12-01T09:00Z"));
    assert!(parse_from("2h", &zone).unwrap() <= Timestamp::now() - 7_200 * SECOND);
    assert!(parse_from("yesterday", &zone).is_err());
}
