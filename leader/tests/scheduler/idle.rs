//! What a node sends while it has nothing to do.

use std::time::{Duration, Instant};

use leader::scheduler::Scheduler;
use xtask::kit::{Database, Proxy, eventually};

use crate::support::{Runs, SHORT, connect};

xtask::on_postgres!(an_idle_node_sends_few_statements_in_a_round);

/// Waits for that many heartbeats, and tells how many statements were sent meanwhile.
async fn statements_in(proxy: &Proxy, rounds: usize) -> usize {
    let before = proxy.statements();
    (0..rounds).for_each(|_| proxy.hold_request("leader:heartbeat", Duration::ZERO));
    eventually("the heartbeats have been sent", async || proxy.faults_pending() == 0).await;
    proxy.statements() - before
}

/// With so short a lease, a round has two statements for its heartbeat, and one each to register and to read candidates,
/// jobs and executions. Renewals and the two sweeps come less often, and add about three.
async fn an_idle_node_sends_few_statements_in_a_round(db: Database) {
    let proxy = db.proxy().await;
    let builder = Scheduler::builder(&connect(&proxy.url()).await).shards(1).shard_lease(SHORT);
    let node = builder.jobs([Runs::default().job("mail")]).start().await.unwrap();
    eventually("the node has its shard", async || !node.shards().is_empty()).await;
    // Start-up, a login or a lost lease adds to some stretches, where a regression would add to all.
    eventually("eight rounds have few statements", async || {
        let started = Instant::now();
        let statements = statements_in(&proxy, 8).await;
        // By the clock, since on a busy machine heartbeats fall behind while the polls keep their pace.
        let rounds = started.elapsed().as_millis().div_ceil((SHORT / 4).as_millis());
        println!("{statements} statements in {rounds} rounds");
        statements as u128 <= rounds * 10
    })
    .await;
}
