//! Together with other attribute macros.

use async_trait::async_trait;
use leader::{Lease, leader};
use tokio::task::yield_now;
use tracing::instrument;

use crate::{hold, is_guarded, with_factory};

#[async_trait]
trait Task {
    async fn run(&mut self, step: u8, _: String) -> anyhow::Result<bool>;

    #[leader("provided")]
    async fn provided(&self) -> bool {
        yield_now().await;
        is_guarded()
    }
}

struct Counter {
    id: &'static str,
    count: u8,
}

#[async_trait]
impl Task for Counter {
    #[leader("task", key = self.id, skipped = Ok(false))]
    #[instrument(skip_all)]
    async fn run(&mut self, mut step: u8, #[lease] lease: Lease, _: String) -> anyhow::Result<bool> {
        yield_now().await;
        step *= 2;
        self.count += step;
        Ok(lease.is_held() && is_guarded())
    }
}

#[tokio::test]
async fn under_async_trait_the_lease_covers_the_whole_future() {
    let mut counter = Counter { id: "a", count: 0 };
    with_factory(async |factory| {
        let task: &mut (dyn Task + Sync) = &mut counter;
        assert_eq!(task.provided().await.unwrap(), Some(true));
        assert!(task.run(1, String::new()).await.unwrap());
        let _rival = hold(factory.elector("task").key("a")).await;
        assert!(!task.run(1, String::new()).await.unwrap());
    })
    .await;
    assert_eq!(counter.count, 2);
}

#[tokio::test]
async fn instrument_sees_the_function_as_written_in_either_order() {
    struct Secret;

    fn span() -> String {
        let metadata = tracing::Span::current().metadata().unwrap();
        format!("{} {}", metadata.name(), metadata.fields())
    }

    #[leader("span")]
    #[instrument(skip(lease), err)]
    async fn below(_: Secret, (a, b): (u8, u8), #[lease] lease: Lease) -> anyhow::Result<String> {
        anyhow::ensure!(lease.is_held());
        Ok(span())
    }

    #[tracing::instrument(skip(lease), err)]
    #[leader("span")]
    fn above(_: Secret, (a, b): (u8, u8), #[lease] lease: Lease) -> anyhow::Result<String> {
        anyhow::ensure!(lease.is_held());
        Ok(span())
    }

    let _subscriber = tracing::subscriber::set_default(tracing_subscriber::registry());
    with_factory(async |_| {
        assert_eq!(below(Secret, (1, 2)).await.unwrap().unwrap(), "below {a, b}");
        assert_eq!(above(Secret, (1, 2)).unwrap().unwrap(), "above {a, b}");
    })
    .await;
}
