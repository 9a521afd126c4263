//! Extractors, the health routes, and how they refuse.

use actix_web::error::ErrorImATeapot;
use actix_web::{App, web};
use leader::scheduler::{Execution, Scheduler, State, Task};
use leader::testing::Cluster;
use leader::{Campaign, ElectorFactory, jobs, leader};
use leader_actix::{
    Electors, Error, ErrorHandler, ExclusiveLease, FactoryScope, Jobs, Leader, LeaderOnly, Leadership, health,
};
use tokio::sync::mpsc::{UnboundedSender, unbounded_channel};
use xtask::kit::eventually;

use crate::support::{Client, assert_problem, logged, text};

async fn node(electors: Electors) -> String {
    electors.node_id().to_owned()
}

async fn name(leader: Leader) -> String {
    leader.lease().name().to_owned()
}

async fn status(leadership: Leadership, leader: Option<Leader>) -> String {
    let holder = leadership.holders().await.ok().map(|holders| holders[0].node_id().to_owned());
    format!("{} {} {holder:?}", leadership.is_leader(), leader.is_some())
}

fn routes(config: &mut web::ServiceConfig) {
    config.route("/node", web::to(node)).route("/name", web::to(name)).route("/status", web::to(status));
    health::routes(config);
}

pub(crate) async fn elected(factory: &ElectorFactory, name: &str) -> Campaign {
    let campaign = factory.elector(name).campaign().unwrap();
    campaign.elected().await.unwrap();
    campaign
}

#[actix_web::test]
async fn a_factory_and_a_campaign_are_found_bare_or_as_data() {
    let factory = ElectorFactory::builder().node_id("a").in_memory().unwrap();
    let campaign = elected(&factory, "api").await;
    let bare = || App::new().app_data(factory.clone()).app_data(campaign.clone());
    let wrap = |app: App<_>| app.app_data(web::Data::new(factory.clone())).app_data(web::Data::new(campaign.clone()));
    for app in [bare(), wrap(App::new()), wrap(bare())] {
        let client = Client::of(app.configure(routes)).await;
        assert_eq!((client.text("/node").await, client.text("/name").await), ("a".into(), "api".into()));
    }
}

#[actix_web::test]
async fn what_is_not_registered_is_a_500_and_the_log_names_the_missing_call() {
    let app = App::new()
        .configure(routes)
        .route("/jobs", web::to(async |_: Jobs| ""))
        .route("/lease", web::to(async |_: ExclusiveLease| ""))
        .service(web::resource("/only").wrap(LeaderOnly::new()).to(async || ""))
        .service(web::resource("/scoped").wrap(FactoryScope::new()).to(async || ""));
    let client = Client::of(app).await;
    for (paths, call) in [
        (&["/node", "/jobs", "/scoped", "/health/ready"][..], ".app_data(factory.clone())"),
        (&["/name", "/only"], ".app_data(campaign.clone())"),
        (&["/lease"], ".wrap(Exclusive::new(elector))"),
    ] {
        for path in paths {
            let refused =
                async { assert!(!assert_problem(client.get(path).await, 500, "internal").await.contains(call)) };
            let log = logged(refused).await;
            assert!(log.contains("ERROR") && log.contains(call), "{path}: {log}");
        }
    }
    let log = logged(async { assert_eq!(client.text("/status").await, "false false None") }).await;
    assert!(log.contains(".app_data(campaign.clone())"), "{log}");
}

#[actix_web::test]
async fn a_follower_refuses_only_the_leaders_routes() {
    let cluster = Cluster::new();
    let (a, b) = (cluster.replica("a").unwrap(), cluster.replica("b").unwrap());
    let leader = Client::of(App::new().app_data(elected(&a, "api").await).configure(routes)).await;
    let following = App::new().app_data((*b).clone()).app_data(b.elector("api").campaign().unwrap());
    let follower = Client::of(following.configure(routes)).await;

    assert_eq!(leader.text("/status").await, r#"true true Some("a")"#);
    assert_eq!(follower.text("/status").await, r#"false false Some("a")"#);
    assert_problem(follower.get("/name").await, 503, "not_leader").await;
    assert_eq!(follower.text("/health/ready").await, "ok");
}

#[actix_web::test]
async fn a_node_without_its_store_is_live_but_not_ready() {
    let a = Cluster::new().replica("a").unwrap();
    let client = Client::of(App::new().app_data((*a).clone()).configure(routes)).await;

    a.disconnect();
    assert_eq!(client.text("/health/live").await, "ok");
    assert_problem(client.get("/health/ready").await, 503, "unavailable").await;
    a.reconnect();
    assert_eq!(client.text("/health/ready").await, "ok");
    a.shutdown_after(async { drop(assert_problem(client.get("/health/ready").await, 503, "unavailable").await) }).await;
}

#[actix_web::test]
async fn a_scope_has_its_own_campaign_and_never_falls_back_on_the_apps() {
    let factory = ElectorFactory::in_memory();
    let (outer, inner) = (elected(&factory, "outer").await, elected(&factory, "inner").await);
    let app = App::new()
        .app_data(outer)
        .configure(routes)
        .service(web::scope("/inner").app_data(inner.clone()).configure(routes))
        .service(web::scope("/mixed").app_data(web::Data::new(inner.clone())).configure(routes));
    let client = Client::of(app).await;

    assert_eq!(client.text("/inner/name").await, "inner");
    inner.resign().await.unwrap();
    assert_problem(client.get("/inner/name").await, 503, "not_leader").await;
    assert_eq!(client.text("/name").await, "outer");
    let log = logged(async { assert_problem(client.get("/mixed/name").await, 500, "internal").await }).await;
    assert!(log.contains("in the same form"), "{log}");
}

#[actix_web::test]
async fn an_error_handler_replaces_the_refusal_in_its_scope_only() {
    let campaign = ElectorFactory::in_memory().elector("api").campaign().unwrap();
    campaign.resign().await.unwrap();
    let handler = ErrorHandler::new(|error, request| ErrorImATeapot(format!("{:?} at {}", error.kind(), request.uri)));
    let own = web::scope("/own").app_data(handler).configure(routes);
    let client = Client::of(App::new().app_data(campaign).configure(routes).service(own)).await;

    let refused = client.get("/own/name").await;
    assert_eq!((refused.status().as_u16(), &*text(refused).await), (418, "NotLeader at /own/name"));
    assert_problem(client.get("/name").await, 503, "not_leader").await;
}

#[actix_web::test]
async fn a_handler_enqueues_a_job() {
    #[leader("digest", job)]
    async fn digest(State(sent): State<UnboundedSender<String>>, execution: Execution) {
        sent.send(execution.key().to_owned()).unwrap();
    }

    async fn enqueue(jobs: Jobs, path: web::Path<(String, String)>) -> Result<&'static str, Error> {
        jobs.enqueue(Task::new(&path.0).key(&path.1)).await?;
        Ok("enqueued")
    }

    let (factory, (sent, mut digests)) = (ElectorFactory::in_memory(), unbounded_channel::<String>());
    let _scheduler = Scheduler::builder(&factory).state(sent).jobs(jobs![digest]).start().await.unwrap();
    let client = Client::of(App::new().app_data(factory).route("/{job}/{key}", web::to(enqueue))).await;

    // With a subscriber, as in any real app.
    logged(async {
        client.text("/digest/acme").await;
        eventually("the job", async || digests.try_recv().is_ok_and(|key| key == "acme")).await;
    })
    .await;
    assert_problem(client.get("/unknown/acme").await, 400, "invalid_input").await;
    assert_problem(client.get(&format!("/digest/{}", "k".repeat(201))).await, 400, "invalid_input").await;
}
