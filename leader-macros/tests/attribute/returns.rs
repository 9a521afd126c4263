//! Return types, and what counts as a failure.

use std::error::Error;
use std::fmt::{self, Debug, Display, Write};

use leader::event::Event;
use leader::{ElectorFactory, ErrorKind, RunError, leader};

use crate::with_factory;

#[tokio::test]
async fn question_marks_and_early_returns_convert_to_the_declared_type() {
    #[leader("parse")]
    async fn parse(text: &str) -> Result<Box<dyn Display>, Box<dyn Error>> {
        if text.is_empty() {
            return Ok(Box::new("nothing"));
        }
        Ok(Box::new(text.parse::<u8>()?))
    }

    with_factory(async |_| {
        assert_eq!(parse("").await.unwrap().unwrap().to_string(), "nothing");
        assert_eq!(parse("07").await.unwrap().unwrap().to_string(), "7");
        assert!(matches!(parse("x").await, Err(RunError::ActionFailed(_))));
    })
    .await;
}

#[tokio::test]
async fn impl_trait_may_appear_anywhere() {
    #[leader("opaque")]
    async fn whole() -> impl Debug {
        1
    }

    #[leader("opaque")]
    async fn nested(text: &str) -> anyhow::Result<impl Iterator<Item = u8>> {
        Ok(0..text.parse()?)
    }

    #[leader("opaque")]
    fn inside() -> Vec<impl Debug> {
        vec!['a']
    }

    with_factory(async |_| {
        assert_eq!(format!("{:?} {:?}", whole().await, inside()), "Ok(Some(1)) Ok(Some(['a']))");
        assert_eq!(nested("3").await.unwrap().unwrap().count(), 3);
    })
    .await;
}

#[test]
fn an_alias_needs_no_parameters() {
    #[leader("write")]
    fn greet(out: &mut String) -> fmt::Result {
        write!(out, "hello")
    }

    let mut out = String::new();
    assert_eq!(ElectorFactory::in_memory().sync_scope(|| greet(&mut out)).unwrap(), Some(()));
    assert_eq!(out, "hello");
}

#[tokio::test]
async fn returns_corrects_a_misleading_name() {
    type Fallible<T> = Result<T, String>;

    #[derive(Debug, PartialEq)]
    struct QueryResult;

    #[leader("alias", returns = "result")]
    async fn fails() -> Fallible<()> {
        Err("no".into())
    }

    #[leader("alias", returns = "value")]
    async fn reports() -> Fallible<()> {
        Err("no".into())
    }

    #[leader("alias", returns = "value")]
    async fn query() -> QueryResult {
        QueryResult
    }

    with_factory(async |_| {
        assert!(matches!(fails().await, Err(RunError::ActionFailed(error)) if error == "no"));
        assert_eq!(reports().await.unwrap(), Some(Err("no".into())));
        assert_eq!(query().await.unwrap(), Some(QueryResult));
    })
    .await;
}

#[tokio::test]
async fn any_error_type_will_do_and_is_described_as_well_as_it_allows() {
    struct Mute;

    #[leader("describe")]
    async fn displayed() -> anyhow::Result<()> {
        Err(anyhow::anyhow!("disk full").context("saving"))
    }

    #[leader("describe")]
    fn debugged() -> impl Future<Output = Result<(), Option<u8>>> {
        std::future::ready(Err(Some(1)))
    }

    #[leader("describe")]
    async fn unit() -> Result<(), ()> {
        Err(())
    }

    #[leader("describe")]
    fn generic<E>(error: E) -> Result<(), E> {
        Err(error)
    }

    with_factory(async |factory| {
        let mut events = factory.subscribe();
        assert!(matches!(displayed().await, Err(RunError::ActionFailed(_))));
        assert!(matches!(debugged().await, Err(RunError::ActionFailed(Some(1)))));
        assert!(matches!(unit().await, Err(RunError::ActionFailed(()))));
        assert!(matches!(generic(Mute), Err(RunError::ActionFailed(Mute))));

        let texts: Vec<_> = std::iter::from_fn(|| events.try_recv())
            .filter_map(|event| if let Event::Finished { error, .. } = event { error } else { None })
            .collect();
        assert_eq!(
            texts,
            ["saving: disk full", "Some(1)", "()", std::any::type_name::<Mute>()].map(std::sync::Arc::<str>::from)
        );
    })
    .await;
}

#[tokio::test(start_paused = true)]
async fn a_body_may_never_return() {
    #[leader("forever", timeout = "1s")]
    async fn forever() -> ! {
        loop {
            tokio::time::sleep(std::time::Duration::from_millis(300)).await;
        }
    }

    assert_eq!(with_factory(async |_| forever().await).await.unwrap_err().kind(), ErrorKind::TimedOut);
}
