//! A private field can take `Send` or `Sync` from a type or a future unnoticed, and so break callers' programs.
//!
//! This pins only what the manual shows or hands out. All else may change.

use std::fmt::Debug;
use std::time::Duration;

use leader::admin::{Action, Admin, Filter, Terms};
use leader::scheduler::{
    Checkpoint, Client, Endpoint, Execution, ExecutionQuery, Failure, Job, JobDetails, JobQuery, Next, Schedule,
    Scheduler, Task,
};
use leader::{
    BlockingElector, Builder, Campaign, Changes, Config, Elector, ElectorFactory, Error, Guard, Holder, Interrupt,
    Lease, LeaseId, Options, Outcome, RunError, RunHandle, Shards, event, history, store, strategy, testing, webhook,
};
use leader_actix::console::Console;
use leader_actix::{ErrorHandler, Exclusive, FactoryScope, LeaderOnly, Prometheus};
use leader_metrics::{MeteredStore, MetricsListener};

macro_rules! implement {
    ([$($bounds:tt)+]: $($type:ty),+) => {
        const _: () = {
            const fn check<T: $($bounds)+ + Debug + Unpin + 'static>() {}
            $(check::<$type>();)+
        };
    };
}

implement!([Send + Sync + Clone]: ElectorFactory, Elector, BlockingElector, Lease, Campaign, Shards, Interrupt);
implement!([Send + Sync + Clone]: Config, Options, Holder, LeaseId, Outcome<u8, Error>, event::Event, history::Record);
implement!([Send + Sync + Clone]: store::MemoryStore, store::sql::Schema, history::MemorySink, testing::Replica);
implement!([Send + Sync + Clone]: Scheduler, Client, Execution, Job, Schedule, Task, Endpoint, webhook::Verifier);
implement!([Send + Sync + Clone]: Checkpoint<u8>, ExecutionQuery, JobDetails, JobQuery, testing::Enqueued);
implement!([Send + Sync + Clone]: Action, Admin, Filter, Terms, Console, ErrorHandler, Exclusive, FactoryScope, LeaderOnly, Prometheus);
implement!([Send + Sync]: Guard, Changes, RunHandle<u8, Error>, event::Events, strategy::Candidacy, testing::Cluster);
implement!([Send + Sync]: leader::scheduler::Builder, Next, testing::Outbox, MeteredStore, MetricsListener);
implement!([Send + Sync + Clone + std::error::Error]: Error, RunError<Error>, leader_actix::Error, webhook::Rejection);
implement!([Send + Sync + Clone + std::error::Error]: Failure);
implement!([Send]: Builder);

/// It is never called: compiling is the test.
const _: fn(&ElectorFactory, &sqlx::PgPool, &Execution, &Admin) = |factory, db, execution, admin| {
    fn spawnable(_: impl Future + Send) {}

    spawnable(async {
        ElectorFactory::connect("").await?.shutdown().await;
        ElectorFactory::builder().postgres(db).await?.history(history::Query::new()).await?;

        let (elector, body) = (factory.elector(""), |_| async { anyhow::Ok(()) });
        factory.scope(elector.run_if_leader(body)).await?;
        elector.gate(Duration::ZERO, || async { Ok(true) }, body).await?;
        elector.stand(strategy::Candidacy::new(strategy::Random)).await?.holders().await?;
        elector.campaign()?.run(body).await?;
        elector.campaign()?.supervise(body).await;
        elector.shards(1).await?.run(body).await?;
        if let Some(guard) = elector.try_acquire().await? {
            guard.lease().extend(Duration::ZERO).await?;
            guard.lease().commit(db.begin().await?).await?;
            guard.release().await?;
        }

        let (scheduler, mut tx) = (Scheduler::builder(factory).start().await?, db.begin().await?);
        scheduler.client().executions(ExecutionQuery::new()).await?;
        scheduler.client().within(&mut tx).enqueue(Task::new("")).await?;
        execution.complete(tx).await?;

        let (client, mut tx, schedule) = (scheduler.client(), db.begin().await?, Schedule::every(Duration::ZERO)?);
        client.enqueue(Task::new("")).await?;
        client.enqueue_all([Task::new("")]).await?;
        client.job("", "").await?;
        client.jobs(JobQuery::new("")).await?;
        client.reschedule("", "", &schedule).await?;
        client.within(&mut tx).enqueue_all([Task::new("")]).await?;
        client.within(&mut tx).reschedule("", "", &schedule).await?;
        execution.checkpoint(&0).await?;
        execution.checkpoint_in(tx, &0).await?;
        scheduler.shutdown().await;

        admin.jobs(&Filter::new()).await?;
        admin.apply("", Action::requeue(execution.id())).await?;
        anyhow::Ok(())
    });
};
