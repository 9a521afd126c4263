//! Listings, whatever their filters.

use leader::ElectorFactory;
use leader::admin::{Admin, Filter, Page};
use leader::history::Query;
use leader::scheduler::{Client, ExecutionQuery, ExecutionState, JobQuery};
use serde_json::{Value, json};
use xtask::kit::Database;

use super::meter::reads;
use super::stock::{DAY, LARGE, SLACK, SMALL, Stock};
use crate::support::replica;

xtask::on_every_database!(a_page_costs_the_same_whatever_is_stored, going_on_finds_every_match_once_and_in_order);

/// A listing, its filter, and how many records its first page must have. With none, it must say where to go on.
type Case = (&'static str, Filter, usize);

fn cases(stock: &Stock<'_>, size: i64) -> Vec<Case> {
    let all = Filter::new;
    let big = || all().name("big");
    let small = || all().name("small");
    let after = |filter: Filter, position: Value| filter.after(hex::encode(position.to_string()));
    let late_key = format!("k{}", 100_000 + size - 200);
    vec![
        ("executions", all(), 50),
        ("executions", after(all(), json!([stock.backlog_at(), 200])), 50),
        ("executions", after(big(), json!([stock.backlog_at(), 200])), 50),
        ("executions", small(), 5),
        ("executions", big().key("acme"), 0),
        ("executions", all().key("acme"), 0),
        ("executions", all().node("nobody"), 0),
        ("executions", all().state("done"), 0),
        ("executions", all().state("dead"), 50),
        ("executions", after(all().state("dead"), json!([stock.now - 20 * DAY + 200, 0])), 50),
        ("executions", after(big().state("dead"), json!([stock.now - 20 * DAY + 200, 0])), 50),
        ("executions", small().state("dead"), 1),
        ("executions", big().state("dead"), 50),
        ("executions", all().state("retry"), 1),
        ("executions", all().state("cancelled"), 1),
        ("executions", small().state("pending"), 1),
        ("outbox", all(), 50),
        ("outbox", after(all(), json!([stock.backlog_at(), size - 200])), 50),
        ("outbox", all().state("claimed").limit(1_000), 2),
        ("outbox", big().state("claimed"), 1),
        ("outbox", big(), 50),
        ("outbox", small(), 3),
        ("outbox", big().key(&late_key), 1),
        ("runs", all(), 3),
        ("runs", small(), 4),
        ("jobs", all(), 50),
        ("jobs", after(big(), json!(["big", late_key])), 50),
        ("jobs", small(), 1),
        ("jobs", big().key("z"), 1),
        ("jobs", all().key("z"), 0),
        ("jobs", all().state("paused"), 1),
        ("jobs", all().state("orphaned"), 0),
        ("leases", all(), 0),
        ("leases", after(big(), json!(["big", late_key, 0])), 1),
        ("leases", big().key("z"), 1),
        ("history", all(), 50),
        ("history", small(), 1),
        ("history", all().key("acme"), 0),
        ("history", big().state("failed"), 0),
        ("audit", all(), 50),
        ("audit", small(), 0),
    ]
}

async fn page(admin: &Admin, listing: &str, filter: &Filter) -> (Vec<Value>, Option<String>) {
    fn plain<T: serde::Serialize>(page: Result<Page<T>, leader::Error>) -> (Vec<Value>, Option<String>) {
        let page = page.unwrap();
        (page.items.iter().map(|item| json!(item)).collect(), page.next)
    }
    match listing {
        "executions" => plain(admin.executions(filter).await),
        "outbox" => plain(admin.outbox(filter).await),
        "runs" => plain(admin.runs(filter).await),
        "jobs" => plain(admin.jobs(filter).await),
        "leases" => plain(admin.leases(filter).await),
        "history" => plain(admin.history(filter).await),
        _ => plain(admin.audit(filter).await),
    }
}

async fn costs(db: &Database, stock: &Stock<'_>, size: i64) -> Vec<(String, i64)> {
    let mut costs = Vec::new();
    for (listing, filter, expected) in cases(stock, size) {
        let label = format!("{listing} {filter:?}");
        let cost = reads(db, ElectorFactory::builder(), async |factory| {
            let (items, next) = page(&Admin::new(factory).unwrap(), listing, &filter).await;
            assert_eq!(items.len(), expected, "{label}");
            assert!(expected > 0 || next.is_some(), "{label}");
        });
        let cost = cost.await;
        costs.push((label, cost));
    }
    let others = reads(db, ElectorFactory::builder().history(), async |factory| {
        let client = Client::new(factory).unwrap();
        let mut after = client.jobs(JobQuery::new("big").limit(1)).await.unwrap().remove(0);
        after.key = format!("k{}", 100_000 + size - 200);
        assert_eq!(client.jobs(JobQuery::new("big").after(&after).limit(10)).await.unwrap().len(), 10);
        let dead = ExecutionQuery::new().name("small").state(ExecutionState::Dead);
        assert_eq!(client.executions(dead).await.unwrap().len(), 1);
        assert_eq!(factory.history(Query::new().name("small")).await.unwrap().len(), 1);
        assert_eq!(Admin::new(factory).unwrap().shards().await.unwrap().len(), 4);
    });
    costs.push(("the client, history and shards".to_owned(), others.await));
    costs
}

async fn a_page_costs_the_same_whatever_is_stored(db: Database) {
    let stock = Stock::new(&db).await;
    let small = costs(&db, &stock, SMALL).await;
    stock.grow().await;
    let stale = costs(&db, &stock, LARGE).await;
    stock.analyze().await;
    let fresh = costs(&db, &stock, LARGE).await;
    let grown: Vec<_> = (small.iter().zip(stale).zip(fresh))
        .filter(|(((_, small), (_, stale)), (_, fresh))| stale.max(fresh) - small > SLACK)
        .map(|(((label, small), (_, stale)), (_, fresh))| {
            format!("{label}: {small}, then {stale}, and {fresh} once analyzed")
        })
        .collect();
    assert!(grown.is_empty(), "{grown:#?}");
}

async fn going_on_finds_every_match_once_and_in_order(db: Database) {
    let stock = Stock::new(&db).await;
    // Matches on both sides of every window's edge.
    db.execute("UPDATE leader_executions SET node = 'b' WHERE serial % 500 IN (0, 1, 2, 3, 499)").await;
    let factory = replica(&db, "operator").await;
    let admin = Admin::new(&factory).unwrap();
    let all = Filter::new;
    let latest_first = "ORDER BY scheduled_at DESC, serial DESC";
    let oldest_first = "AND finished_at IS NULL ORDER BY scheduled_at, serial";
    for (listing, filter, rows) in [
        ("executions", all().node("b").limit(1_000), format!("executions WHERE node = 'b' {latest_first}")),
        ("executions", all().name("small").state("cancelled"), "executions WHERE state = 'cancelled'".to_owned()),
        ("outbox", all().node("b").limit(70), format!("executions WHERE node = 'b' {oldest_first}")),
        ("outbox", all().name("small").limit(1), format!("executions WHERE name = 'small' {oldest_first}")),
        (
            "outbox",
            all().name("big").key("line").limit(1_000),
            format!("executions WHERE `key` = 'line' {oldest_first}"),
        ),
        ("outbox", all().state("dead"), "executions WHERE FALSE".to_owned()),
        ("runs", all().name("big").key("acme"), "executions WHERE `key` = 'acme'".to_owned()),
        ("jobs", all().key("z"), "jobs WHERE `key` = 'z'".to_owned()),
        ("jobs", all().name("big").limit(1_000), "jobs WHERE name = 'big' ORDER BY `key`".to_owned()),
        ("leases", all().name("big"), "leases WHERE `key` = 'z'".to_owned()),
    ] {
        let mut filter = filter;
        let mut keys = Vec::new();
        loop {
            let (items, next) = page(&admin, listing, &filter).await;
            keys.extend(items.iter().map(|item| item["key"].as_str().unwrap().to_owned()));
            let Some(next) = next else { break };
            filter = filter.after(next);
        }
        assert_eq!(
            keys,
            db.texts(&stock.quoted(&format!("SELECT `key` FROM leader_{rows}"))).await,
            "{listing} {filter:?}"
        );
    }

    // These have no `next` to give, so they go on by themselves.
    let found = Client::new(&factory).unwrap().executions(ExecutionQuery::new().key("acme")).await.unwrap();
    assert_eq!(found.len(), 1);
    assert_eq!(factory.history(Query::new().key("acme")).await.unwrap().len(), 1);
}
