//! Middleware and the bodies of responses.

use std::convert::Infallible;
use std::io;
use std::rc::Rc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use actix_web::body::{BodySize, BoxBody, MessageBody, SizedStream};
use actix_web::http::Method;
use actix_web::test::TestRequest;
use actix_web::web::{self, Bytes};
use actix_web::{App, HttpResponse};
use futures_util::{FutureExt, StreamExt, stream};
use leader::event::{Event, Listener};
use leader::testing::Cluster;
use leader::{Elector, ElectorFactory};
use leader_actix::{Exclusive, LeaderOnly};
use xtask::kit::eventually;

use crate::extractors::elected;
use crate::support::{Client, LONG, Steps, assert_problem, chunks, is_free, next_chunk};

async fn exclusive(elector: &Elector, respond: impl Fn() -> HttpResponse + Clone + 'static) -> Client {
    let route = web::resource("/").wrap(Exclusive::new(elector.clone())).to(move || std::future::ready(respond()));
    Client::of(App::new().service(route)).await
}

/// One chunk, and then no end.
fn endless(steps: &Rc<Steps>) -> impl Fn() -> HttpResponse + Clone + use<> {
    let steps = Rc::clone(steps);
    move || {
        let steps = Rc::clone(&steps);
        HttpResponse::Ok().streaming(chunks(&["first"]).chain(stream::poll_fn(move |_| steps.take())))
    }
}

/// Knows at every instant whether the store has taken the lease back.
#[derive(Clone, Default)]
struct Released(Arc<AtomicBool>);

impl Listener for Released {
    fn on_event(&self, event: &Event) {
        if matches!(event, Event::Elected { .. } | Event::Released { .. }) {
            self.0.store(matches!(event, Event::Released { .. }), Ordering::SeqCst);
        }
    }

    fn is_inline(&self) -> bool {
        true
    }
}

fn watched() -> (Elector, impl Fn() -> bool) {
    let released = Released::default();
    let factory = ElectorFactory::builder().listener(released.clone()).in_memory().unwrap();
    (factory.elector("export").lease(LONG), move || released.0.load(Ordering::SeqCst))
}

#[actix_web::test]
async fn the_lease_lasts_through_a_stream_and_is_released_before_its_end() {
    let (export, is_released) = watched();
    let client = exclusive(&export, || HttpResponse::Ok().streaming(chunks(&["a", "b"]))).await;
    let mut body = client.get("/").await.into_body();
    for chunk in ["a", "b"] {
        assert_eq!(next_chunk(&mut body).await, Some(Ok(chunk.into())));
        assert_problem(client.get("/").await, 409, "held").await;
    }
    assert_eq!(next_chunk(&mut body).await, None);
    assert!(is_released());
}

#[actix_web::test]
async fn the_chunk_that_completes_a_declared_length_follows_the_release() {
    let sized = || HttpResponse::Ok().body(SizedStream::new(3, chunks(&["a", "bc"])));
    let declared = || HttpResponse::Ok().no_chunking(3).body(actix_web::body::BodyStream::new(chunks(&["a", "bc"])));
    for respond in [sized, declared] {
        let (export, is_released) = watched();
        let mut body = exclusive(&export, respond).await.get("/").await.into_body();
        assert_eq!((next_chunk(&mut body).await, is_released()), (Some(Ok("a".into())), false));
        assert_eq!((next_chunk(&mut body).await, is_released()), (Some(Ok("bc".into())), true));
        assert_eq!(next_chunk(&mut body).await, None);
    }
}

#[actix_web::test]
async fn a_response_that_is_whole_at_once_follows_the_release() {
    let cases: [(_, fn() -> HttpResponse, _); 5] = [
        (Method::GET, || HttpResponse::Ok().body("abc"), BodySize::Sized(3)),
        (Method::GET, || HttpResponse::Ok().body(SizedStream::new(0, chunks(&[]))), BodySize::Sized(0)),
        (Method::GET, || HttpResponse::NotModified().body(actix_web::body::None::new()), BodySize::None),
        (Method::GET, || HttpResponse::NoContent().streaming(chunks(&[])), BodySize::Stream),
        (Method::HEAD, || HttpResponse::Ok().body(SizedStream::new(3, chunks(&["abc"]))), BodySize::Sized(3)),
    ];
    for (method, respond, size) in cases {
        let (export, is_released) = watched();
        let response = exclusive(&export, respond).await.send(TestRequest::default().method(method)).await;
        assert_eq!((response.body().size(), is_released()), (size, true));
    }
}

#[actix_web::test]
async fn a_streams_error_follows_the_release() {
    let (export, is_released) = watched();
    let broken = || HttpResponse::Ok().streaming(stream::iter([Err::<Bytes, _>(io::Error::other("no disk"))]));
    let mut body = exclusive(&export, broken).await.get("/").await.into_body();
    assert_eq!((next_chunk(&mut body).await, is_released()), (Some(Err("no disk".into())), true));
}

async fn assert_stops_on_loss(mut body: BoxBody, steps: &Steps, cluster: &Cluster) {
    assert_eq!(next_chunk(&mut body).await, Some(Ok("first".into())));
    assert_eq!((next_chunk(&mut body).now_or_never(), steps.count()), (None, 1));
    cluster.lose("export");
    assert!(matches!(next_chunk(&mut body).now_or_never(), Some(Some(Err(_)))), "the body must not look complete");
    assert_eq!(steps.count(), 1);
}

#[actix_web::test]
async fn an_exclusive_body_is_not_polled_once_its_lease_is_lost() {
    let (cluster, steps) = (Cluster::new(), Rc::default());
    let client = exclusive(&cluster.replica("a").unwrap().elector("export"), endless(&steps)).await;
    assert_stops_on_loss(client.get("/").await.into_body(), &steps, &cluster).await;
}

#[actix_web::test]
async fn a_leaders_body_is_not_polled_once_its_term_has_ended() {
    let (cluster, steps) = (Cluster::new(), Rc::default());
    let (campaign, respond) = (elected(&cluster.replica("a").unwrap(), "export").await, endless(&steps));
    let app = App::new().app_data(campaign).route("/", web::to(move || std::future::ready(respond())));
    let client = Client::of(app.wrap(LeaderOnly::new())).await;
    assert_stops_on_loss(client.get("/").await.into_body(), &steps, &cluster).await;
}

#[actix_web::test]
async fn a_body_that_nobody_reads_gives_up_its_lease_at_the_timeout() {
    tokio::time::pause();
    for chunks_read in [0, 1] {
        let (export, steps) = (watched().0.timeout(Duration::from_secs(5)), Rc::default());
        let mut body = exclusive(&export, endless(&steps)).await.get("/").await.into_body();
        for _ in 0..chunks_read {
            tokio::time::sleep(Duration::from_secs(1)).await;
            assert_eq!(next_chunk(&mut body).await, Some(Ok("first".into())));
        }
        assert!(!is_free(&export).await);
        eventually("the release", async || is_free(&export).await).await;
        assert!(matches!(next_chunk(&mut body).await, Some(Err(_))));
        assert_eq!(steps.count(), 0);
    }
}

#[actix_web::test]
async fn a_dropped_body_is_gone_before_its_lease_is() {
    struct Witness(leader::Lease, Arc<Mutex<Option<bool>>>);

    impl Drop for Witness {
        fn drop(&mut self) {
            *self.1.lock().unwrap() = Some(self.0.is_held());
        }
    }

    let (export, was_held) = (watched().0, Arc::new(Mutex::new(None)));
    let seen = Arc::clone(&was_held);
    let respond = move || {
        let witness = Witness(leader::Lease::current().unwrap(), Arc::clone(&seen));
        HttpResponse::Ok()
            .streaming(stream::repeat_with(move || Ok::<_, Infallible>(witness.0.name().to_owned().into())))
    };
    let mut body = exclusive(&export, respond).await.get("/").await.into_body();
    assert_eq!(next_chunk(&mut body).await, Some(Ok("export".into())));
    drop(body);
    assert_eq!(*was_held.lock().unwrap(), Some(true));
    eventually("the release", async || is_free(&export).await).await;
}

#[actix_web::test]
async fn nested_middleware_streams_under_every_lease() {
    let factory = ElectorFactory::in_memory();
    let (outer, inner) = (factory.elector("outer"), factory.elector("inner"));
    let route = web::resource("/").wrap(Exclusive::new(inner.clone())).wrap(Exclusive::new(outer.clone()));
    let route = route.to(async || HttpResponse::Ok().streaming(chunks(&["a"])));
    let app = App::new().app_data(elected(&factory, "api").await).service(route).wrap(LeaderOnly::new());
    let mut body = Client::of(app).await.get("/").await.into_body();

    assert_eq!(next_chunk(&mut body).await, Some(Ok("a".into())));
    assert_eq!((is_free(&outer).await, is_free(&inner).await), (false, false));
    assert_eq!(next_chunk(&mut body).await, None);
    assert_eq!((is_free(&outer).await, is_free(&inner).await), (true, true));
}
