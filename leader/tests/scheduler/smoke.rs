use std::time::Duration;

use leader::ElectorFactory;
use leader::scheduler::*;
use xtask::kit::{Database, eventually};

xtask::on_every_database!(everything_once);

async fn everything_once(db: Database) {
    tracing_subscriber::fmt().with_max_level(tracing::Level::WARN).try_init().ok();
    let factory = ElectorFactory::connect(&db.url()).await.unwrap();
    let (url, backend) = (db.url(), db.backend());
    let book = move |execution: Execution| {
        let url = url.clone();
        async move {
            match backend {
                xtask::Backend::Postgres => {
                    execution.complete(sqlx::PgPool::connect(&url).await?.begin().await?).await?
                }
                xtask::Backend::MySql => {
                    execution.complete(sqlx::MySqlPool::connect(&url).await?.begin().await?).await?
                }
                xtask::Backend::Sqlite => {
                    execution.complete(sqlx::SqlitePool::connect(&url).await?.begin().await?).await?
                }
            }
            anyhow::bail!("after") as anyhow::Result<()>
        }
    };
    let jobs = [
        Job::new("book", book).every(Duration::from_millis(200)),
        Job::new("slow", || tokio::time::sleep(Duration::from_millis(500))).every(Duration::from_millis(100)),
        Job::new("fail", async |Payload(n): Payload<u32>| Err::<(), _>(format!("no {n}")))
            .retries(1)
            .backoff(Duration::ZERO, Duration::ZERO),
    ];
    let scheduler = Scheduler::builder(&factory)
        .jobs(jobs)
        .shard_lease(Duration::from_secs(2))
        .retention(Duration::from_secs(1))
        .start()
        .await
        .unwrap();
    let client = scheduler.client();
    client.enqueue(Task::new("fail").payload(&3)).await.unwrap();
    client
        .schedule(Task::new("fail").key("k").payload(&4), &Schedule::every(Duration::from_millis(100)).unwrap())
        .await
        .unwrap();
    let count =
        async |name: &str, state| client.executions(ExecutionQuery::new().name(name).state(state)).await.unwrap().len();
    eventually("done", async || count("book", ExecutionState::Done).await >= 3).await;
    eventually("skipped", async || count("slow", ExecutionState::Skipped).await >= 3).await;
    eventually("dead", async || count("fail", ExecutionState::Dead).await >= 3).await;
    assert!(client.pause("fail", "k").await.unwrap());
    println!(
        "{:?}\n{:?}\n{:?}",
        client.sample().await.unwrap(),
        client.jobs("fail", None, 10).await.unwrap(),
        client.nodes().await.unwrap()
    );
    assert!(client.remove("fail", "k").await.unwrap());
    tokio::time::sleep(Duration::from_millis(1500)).await;
    println!("{:?}", client.executions(ExecutionQuery::new().name("fail").limit(1)).await.unwrap());
    scheduler.shutdown().await;
    factory.shutdown().await;
}
