//! Functions as people write them.

use std::fmt::Display;
use std::pin::Pin;
use std::rc::Rc;
use std::sync::Arc;

use leader::{ElectorFactory, ErrorKind, leader};
use tokio::task::yield_now;

use crate::{hold, is_guarded, with_factory};

#[tokio::test]
async fn the_body_runs_only_while_the_name_is_free() {
    #[leader("count")]
    async fn count(runs: &mut u32) -> bool {
        *runs += 1;
        is_guarded()
    }

    let mut runs = 0;
    assert_eq!(count(&mut runs).await.unwrap_err().kind(), ErrorKind::NotConfigured);
    with_factory(async |factory| {
        assert_eq!(count(&mut runs).await.unwrap(), Some(true));
        let _rival = hold(factory.elector("count")).await;
        assert_eq!(count(&mut runs).await.unwrap(), None);
    })
    .await;
    assert_eq!(runs, 1);
}

#[test]
fn a_blocking_function_needs_no_runtime() {
    #[leader("parse")]
    fn parse(text: &str) -> Result<u32, std::num::ParseIntError> {
        assert!(is_guarded());
        text.parse()
    }

    assert_eq!(ElectorFactory::in_memory().sync_scope(|| parse("7")).unwrap(), Some(7));
}

#[tokio::test]
async fn methods_take_self_in_every_way() {
    struct Counter(u32);

    impl Counter {
        #[leader("new")]
        fn new() -> Self {
            Self(0)
        }

        #[leader("get")]
        async fn get(&self) -> &u32 {
            &self.0
        }

        #[leader("get-mut")]
        fn get_mut(&mut self) -> &mut u32 {
            &mut self.0
        }

        #[leader("bump")]
        async fn bump(mut self) -> Self {
            self.0 += 1;
            self
        }

        #[leader("shared")]
        async fn shared(self: Arc<Self>) -> u32 {
            self.0
        }
    }

    with_factory(async |_| {
        let mut counter = Counter::new().unwrap().unwrap();
        *counter.get_mut().unwrap().unwrap() = 4;
        let counter = counter.bump().await.unwrap().unwrap();
        assert_eq!(counter.get().await.unwrap(), Some(&5));
        assert_eq!(Arc::new(counter).shared().await.unwrap(), Some(5));
    })
    .await;
}

#[tokio::test]
async fn generics_and_lifetimes_carry_over() {
    #[leader("pick")]
    async fn pick<'a, T, const N: usize>(items: &'a [T; N], wanted: impl Fn(&T) -> bool, _: &str) -> Option<&'a T>
    where
        T: Display,
    {
        items.iter().find(|item| wanted(item))
    }

    assert_eq!(with_factory(async |_| pick(&[1, 2], |n| *n > 1, "").await).await.unwrap(), Some(Some(&2)));
}

#[tokio::test]
async fn the_future_is_send_if_the_body_is_and_need_not_be() {
    #[leader("send", key = format_args!("{id}"))]
    async fn send(id: u8, cell: std::cell::Cell<u8>) -> anyhow::Result<u8> {
        yield_now().await;
        Ok(cell.get())
    }

    #[leader("local")]
    async fn local(value: Rc<u8>) -> Rc<u8> {
        yield_now().await;
        value
    }

    let factory = ElectorFactory::in_memory();
    let spawned = tokio::spawn(async move { factory.scope(send(1, 2.into())).await });
    assert_eq!(spawned.await.unwrap().unwrap(), Some(2));
    assert_eq!(with_factory(async |_| local(Rc::new(3)).await).await.unwrap(), Some(Rc::new(3)));
}

#[tokio::test]
async fn a_returned_future_is_guarded_until_it_is_done() {
    type BoxFuture<'a, T> = Pin<Box<dyn Future<Output = T> + Send + 'a>>;

    async fn later() -> bool {
        yield_now().await;
        is_guarded()
    }

    #[leader("future")]
    fn opaque(text: &str) -> impl Future<Output = anyhow::Result<bool>> + Send {
        let early = is_guarded();
        async move { Ok(text.parse::<bool>()? && early && later().await) }
    }

    #[leader("future")]
    fn pinned() -> Pin<Box<dyn Future<Output = bool>>> {
        Box::pin(later())
    }

    #[leader("future")]
    fn aliased(flag: &bool) -> BoxFuture<'_, bool> {
        Box::pin(async move { *flag && later().await })
    }

    with_factory(async |_| {
        assert_eq!(opaque("true").await.unwrap(), Some(true));
        assert_eq!(pinned().await.unwrap(), Some(true));
        assert_eq!(aliased(&true).await.unwrap(), Some(true));
    })
    .await;
}

#[tokio::test]
async fn a_guarded_function_may_call_itself() {
    #[leader("factorial")]
    async fn factorial(n: u32) -> anyhow::Result<u32> {
        Ok(if n == 0 { 1 } else { n * Box::pin(factorial(n - 1)).await?.unwrap_or(0) })
    }

    assert_eq!(with_factory(async |_| factorial(4).await).await.unwrap(), Some(24));
}

#[test]
fn macro_rules_may_write_the_function() {
    macro_rules! guarded {
        ($name:expr, $lease:literal, $output:ty, $body:block) => {
            #[leader($name, lease = $lease, key = number)]
            fn generated(number: u8) -> $output $body
        };
    }
    guarded!("generated", "1m", Result<u8, String>, { "1".parse().map_err(|_| String::new()) });

    assert_eq!(ElectorFactory::in_memory().sync_scope(|| generated(0)).unwrap(), Some(1));
}
