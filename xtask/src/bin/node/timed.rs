//! Runs a handler that does nothing, and tells when enough of its executions are recorded.
//!
//! It prints `starting TIME`, and in the end `recorded TIME` and `lateness` with each attempt's, in microseconds.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Mutex, PoisonError};
use std::time::Duration;

use leader::ElectorFactory;
use leader::event::{AttemptOutcome, Event, Listener};
use leader::scheduler::{Execution, Job, Scheduler};

use crate::clock::now;

/// What a node that expects thousands of jobs at once would set.
const CONCURRENCY: u32 = 2_000;

static LATENESS: Mutex<Vec<i64>> = Mutex::new(Vec::new());
static RECORDED: AtomicUsize = AtomicUsize::new(0);

pub(crate) async fn start(url: &str, handler: &str, count: usize) -> anyhow::Result<ElectorFactory> {
    let factory = ElectorFactory::builder().listener(Counter).connect(url).await?;
    println!("starting {}", now());
    let scheduler = Scheduler::builder(&factory).jobs([Job::new(handler, note_lateness)]);
    let scheduler = scheduler.concurrency(CONCURRENCY).start().await?;
    tokio::spawn(async move {
        report(count).await;
        scheduler.shutdown().await;
    });
    Ok(factory)
}

async fn note_lateness(execution: Execution) {
    let lateness = now() - execution.scheduled_at().as_microsecond();
    LATENESS.lock().unwrap_or_else(PoisonError::into_inner).push(lateness);
}

async fn report(count: usize) {
    while RECORDED.load(Ordering::Relaxed) < count {
        tokio::time::sleep(Duration::from_millis(2)).await;
    }
    println!("recorded {}", now());
    let lateness = std::mem::take(&mut *LATENESS.lock().unwrap_or_else(PoisonError::into_inner));
    println!("lateness {}", lateness.iter().map(i64::to_string).collect::<Vec<_>>().join(" "));
}

struct Counter;

impl Listener for Counter {
    fn on_event(&self, event: &Event) {
        if let Event::AttemptEnded { outcome: AttemptOutcome::Done, .. } = event {
            RECORDED.fetch_add(1, Ordering::Relaxed);
        }
    }

    fn is_inline(&self) -> bool {
        true
    }
}
