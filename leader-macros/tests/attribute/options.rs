//! Each option reaches the elector.

use std::sync::Arc;
use std::time::Duration;

use leader::{ElectorFactory, ErrorKind, leader};
use tokio::time::{Instant, sleep};

use crate::{hold, with_factory};

const SECOND: Duration = Duration::from_secs(1);

#[tokio::test(start_paused = true)]
async fn without_renewal_the_body_ends_with_the_lease() {
    #[leader("lease", lease = "1m 40s", auto_extend = renew)]
    async fn work(seconds: u32, renew: bool) {
        sleep(seconds * SECOND).await;
    }

    with_factory(async |_| {
        assert_eq!(work(150, true).await.unwrap(), Some(()));
        assert_eq!(work(60, false).await.unwrap(), Some(()));
        assert_eq!(work(150, false).await.unwrap_err().kind(), ErrorKind::LeaseLost);
    })
    .await;
}

#[tokio::test(start_paused = true)]
async fn wait_outlasts_a_minimum_lease() {
    #[leader("turn", min_lease = "PT10S", wait = patience)]
    async fn turn(patience: Duration) {}

    with_factory(async |_| {
        let start = Instant::now();
        assert_eq!(turn(Duration::ZERO).await.unwrap(), Some(()));
        assert_eq!(turn(5 * SECOND).await.unwrap(), None);
        assert_eq!(turn(60 * SECOND).await.unwrap(), Some(()));
        assert_eq!(start.elapsed().as_secs(), 10);
    })
    .await;
}

#[tokio::test(start_paused = true)]
async fn a_timeout_keeps_its_fraction_of_a_second() {
    #[leader("slow", timeout = "1.5s")]
    async fn slow(millis: u64) {
        sleep(Duration::from_millis(millis)).await;
    }

    with_factory(async |_| {
        assert_eq!(slow(1400).await.unwrap(), Some(()));
        assert_eq!(slow(1600).await.unwrap_err().kind(), ErrorKind::TimedOut);
    })
    .await;
}

#[tokio::test]
async fn a_group_admits_its_number_of_leaders() {
    const NAME: &str = "render";

    #[leader(NAME, max_leaders = 2)]
    async fn render() {}

    with_factory(async |factory| {
        let _first = hold(factory.elector(NAME).max_leaders(2)).await;
        assert_eq!(render().await.unwrap(), Some(()));
        let _second = hold(factory.elector(NAME).max_leaders(2)).await;
        assert_eq!(render().await.unwrap(), None);
    })
    .await;
}

#[tokio::test]
async fn a_key_is_borrowed_from_an_argument_that_the_body_consumes() {
    struct Tenant {
        id: String,
    }

    #[leader("import", key = tenant.id)]
    async fn import(tenant: Tenant) -> String {
        tenant.id
    }

    with_factory(async |factory| {
        let _rival = hold(factory.elector("import").key("a")).await;
        assert_eq!(import(Tenant { id: "a".into() }).await.unwrap(), None);
        assert_eq!(import(Tenant { id: "b".into() }).await.unwrap(), Some("b".into()));
    })
    .await;
}

#[tokio::test]
async fn a_factory_is_found_behind_any_pointer_and_beats_the_ambient_one() {
    struct Service(Arc<ElectorFactory>);

    impl Service {
        #[leader("own", factory = self.0)]
        async fn field(&mut self) {}
    }

    #[leader("own", factory = factory)]
    async fn borrowed(factory: &ElectorFactory) {}

    #[leader("own", factory = factory)]
    async fn owned(factory: ElectorFactory) -> ElectorFactory {
        factory
    }

    let own = ElectorFactory::in_memory();
    assert_eq!(borrowed(&own).await.unwrap(), Some(()));
    let _rival = hold(own.elector("own")).await;
    with_factory(async |_| {
        assert_eq!(Service(Arc::new(own.clone())).field().await.unwrap(), None);
        assert_eq!(borrowed(&own).await.unwrap(), None);
        assert!(owned(own.clone()).await.unwrap().is_none());
    })
    .await;
}

#[tokio::test]
async fn an_expression_is_checked_when_the_function_is_called() {
    #[leader(name, lease = lease)]
    async fn run(name: String, lease: Duration) {}

    with_factory(async |_| {
        assert_eq!(run("fine".into(), SECOND).await.unwrap(), Some(()));
        assert_eq!(run(String::new(), SECOND).await.unwrap_err().kind(), ErrorKind::InvalidInput);
        assert_eq!(run("fine".into(), Duration::ZERO).await.unwrap_err().kind(), ErrorKind::InvalidInput);
    })
    .await;
}
