//! `skipped` and `failed`, which keep the declared return type.

use leader::{ErrorKind, leader};

use crate::{hold, with_factory};

#[tokio::test]
async fn a_trait_method_keeps_its_result() {
    trait Task {
        async fn run(&self, text: &str) -> anyhow::Result<u8>;
    }

    impl Task for u8 {
        #[leader("task", skipped = Ok(0))]
        async fn run(&self, text: &str) -> anyhow::Result<u8> {
            Ok(self + text.parse::<u8>()?)
        }
    }

    let unconfigured = 1.run("2").await.unwrap_err();
    assert_eq!(unconfigured.downcast_ref::<leader::Error>().unwrap().kind(), ErrorKind::NotConfigured);
    with_factory(async |factory| {
        assert_eq!(1.run("2").await.unwrap(), 3);
        assert!(1.run("x").await.unwrap_err().is::<std::num::ParseIntError>());
        let _rival = hold(factory.elector("task")).await;
        assert_eq!(1.run("2").await.unwrap(), 0);
    })
    .await;
}

#[tokio::test]
async fn failed_gets_election_errors_and_not_those_of_the_body() {
    #[leader("status", skipped = Ok(409), failed = |error| Err(format!("{:?}", error.kind())))]
    async fn fallible() -> Result<u16, String> {
        Err("body".into())
    }

    #[leader("status", skipped = 409, failed = |_| 503)]
    fn plain() -> u16 {
        200
    }

    assert_eq!((fallible().await, plain()), (Err("NotConfigured".into()), 503));
    with_factory(async |factory| {
        assert_eq!((fallible().await, plain()), (Err("body".into()), 200));
        let _rival = hold(factory.elector("status")).await;
        assert_eq!((fallible().await, plain()), (Ok(409), 409));
    })
    .await;
}

#[tokio::test]
async fn a_stand_in_may_use_the_arguments_and_is_evaluated_only_if_needed() {
    struct Cache {
        value: String,
        misses: u8,
    }

    impl Cache {
        #[leader("refresh", skipped = self.miss(label), failed = |error| error.to_string())]
        async fn refresh(&mut self, label: String, fresh: String) -> String {
            self.value = fresh;
            format!("{label}: {}", self.value)
        }

        fn miss(&mut self, label: String) -> String {
            self.misses += 1;
            label + ": stale"
        }
    }

    let mut cache = Cache { value: String::new(), misses: 0 };
    with_factory(async |factory| {
        assert_eq!(cache.refresh("a".into(), "new".into()).await, "a: new");
        let _rival = hold(factory.elector("refresh")).await;
        assert_eq!(cache.refresh("b".into(), "newer".into()).await, "b: stale");
    })
    .await;
    assert_eq!((cache.value.as_str(), cache.misses), ("new", 1));
}
