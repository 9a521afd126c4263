//! What is sent, and by which node.

use std::collections::BTreeSet;
use std::process::Command;
use std::time::Duration;

use leader::scheduler::{ExecutionQuery, ExecutionState, Job, Role, Schedule, Scheduler, Task};
use leader::webhook::{Delivery, Secrets, Verifier};
use leader::{ElectorFactory, Timestamp};
use serde_json::json;
use xtask::kit::{Database, Process};

use super::receiver::{Act, Receiver, Request};
use super::{OTHER_SECRET, SECRET, attempt, connect, enqueue, finished, gateway, job, record};

xtask::on_every_database!(
    a_job_made_at_run_time_arrives_signed_with_its_key_payload_and_token,
    two_gateways_deliver_each_tick_once,
    gateways_claim_only_remote_jobs_and_executors_only_local_ones,
);

async fn a_job_made_at_run_time_arrives_signed_with_its_key_payload_and_token(db: Database) {
    let (factory, receiver) = (connect(&db).await, Receiver::start([Act::Stall]));
    let scheduler = gateway(&factory, receiver.endpoint(), job()).start().await.unwrap();
    let (payload, at) =
        (json!({ "to": "Zoë \"Z\"" }), Timestamp::from_second(Timestamp::now().as_second() + 1).unwrap());
    let task = Task::new("render").key("açme").payload(&payload);
    scheduler.client().schedule(task, &Schedule::at(at)).await.unwrap();

    let request = receiver.has_received(1).await.remove(0);
    let records = scheduler.client().executions(ExecutionQuery::new()).await.unwrap();
    let (id, elector) = (records[0].id.to_string(), factory.elector("render").key("açme"));
    let (namespace, token) = (factory.namespace(), elector.holders().await.unwrap()[0].token());
    assert_eq!((&*request.line, request.id()), ("POST /jobs HTTP/1.1", &*id));
    assert_eq!(request.headers["content-type"], "application/json");
    let data = json!({
        "id": id, "namespace": namespace, "name": "render", "key": "açme", "attempt": 1, "token": token, "payload": payload,
    });
    assert_eq!(request.json(), json!({ "type": "leader.execution", "timestamp": at.to_string(), "data": data }));
}

async fn two_gateways_deliver_each_tick_once(db: Database) {
    let (receiver, mut nodes) = (Receiver::start([]), Vec::new());
    for _ in 0..2 {
        let job = job().every(Duration::from_millis(200));
        nodes.push(gateway(&connect(&db).await, receiver.endpoint(), job).start().await.unwrap());
    }
    let requests = receiver.has_received(6).await;
    let ticks: BTreeSet<_> = requests.iter().map(|request| request.json()["timestamp"].to_string()).collect();
    let ids: BTreeSet<_> = requests.iter().map(Request::id).collect();
    assert_eq!((ticks.len(), ids.len()), (requests.len(), requests.len()));
    assert!(requests.is_sorted_by(|a, b| a.number("token") < b.number("token")));
}

async fn gateways_claim_only_remote_jobs_and_executors_only_local_ones(db: Database) {
    let receiver = Receiver::start([]);
    let start = async |role: Role| {
        let factory = ElectorFactory::builder().node_id(role.as_str()).connect(&db.url()).await.unwrap();
        let node = Scheduler::builder(&factory).roles([role]).endpoint("reports", receiver.endpoint());
        node.jobs([job(), Job::new("local", async || {})]).start().await.unwrap()
    };
    let mut passed_over = None;
    for (role, own, other) in [(Role::Executor, "local", "render"), (Role::Gateway, "render", "local")] {
        let node = start(role).await;
        let foreign = node.client().enqueue(Task::new(other)).await.unwrap();
        let later = node.client().enqueue(Task::new(own)).await.unwrap();
        for id in passed_over.replace(foreign).into_iter().chain([later]) {
            let record = finished(&node, id).await;
            assert_eq!((record.state, record.node_id.as_deref()), (ExecutionState::Done, Some(role.as_str())));
        }
        node.shutdown().await;
        assert_eq!(record(&node, foreign, |_| true).await.node_id, None);
    }
    assert_eq!(receiver.requests().len(), 2);
}

#[tokio::test]
async fn during_a_rotation_either_secret_verifies() {
    let receiver = Receiver::start([]);
    attempt(receiver.endpoint().also_sign_with(OTHER_SECRET)).await.unwrap();
    attempt(receiver.endpoint()).await.unwrap();
    let verdicts = |request: &Request| [SECRET, OTHER_SECRET].map(|secret| request.is_signed_with(secret));
    assert_eq!(receiver.requests().iter().map(verdicts).collect::<Vec<_>>(), [[true, true], [true, false]]);
}

#[tokio::test]
async fn the_verifier_reads_what_a_gateway_sends_without_rounding_it() {
    let receiver = Receiver::start([]);
    let scheduler = gateway(&ElectorFactory::in_memory(), receiver.endpoint(), job()).start().await.unwrap();
    let id = scheduler.client().enqueue(Task::new("render").payload(&u128::MAX)).await.unwrap();
    let Request { headers, body, .. } = receiver.has_received(1).await.remove(0);
    let verifier = Verifier::new(Secrets::new([SECRET]).unwrap());
    let delivery: Delivery<u128> = verifier.verify(|name| headers.get(name)?.to_str().ok(), &body).unwrap();
    assert_eq!((delivery.id, delivery.payload), (id.to_string(), u128::MAX));
    assert_eq!(delivery.scheduled_at, finished(&scheduler, id).await.scheduled_at);
}

#[tokio::test]
async fn a_node_with_an_endpoint_is_a_gateway_by_default() {
    let receiver = Receiver::start([]);
    let scheduler = gateway(&ElectorFactory::in_memory(), receiver.endpoint(), job()).start().await.unwrap();
    assert_eq!(finished(&scheduler, enqueue(&scheduler).await).await.state, ExecutionState::Done);
    assert_eq!(scheduler.client().nodes().await.unwrap()[0].roles, [Role::Scheduler, Role::Executor, Role::Gateway]);
}

#[tokio::test]
async fn a_proxy_that_is_asked_for_gets_a_tunnel_and_its_password() {
    let (proxy, target) = (Receiver::start([]), Receiver::down([]));
    attempt(target.endpoint().proxy(format!("http://ann:p%40ss@{}", proxy.address))).await.unwrap();
    let requests = proxy.requests();
    assert_eq!(requests[0].line, format!("CONNECT {} HTTP/1.1", target.address));
    assert_eq!(requests[0].headers["proxy-authorization"], "Basic YW5uOnBAc3M=");
    assert!(requests[1].is_signed_with(SECRET) && !requests[1].headers.contains_key("proxy-authorization"));
}

#[tokio::test]
async fn proxies_in_the_environment_are_ignored() {
    let proxy = Receiver::start([]);
    let mut command = Command::new(std::env::current_exe().unwrap());
    command.args(["--exact", "remote::delivery::during_a_rotation_either_secret_verifies"]);
    command.envs(["HTTP_PROXY", "http_proxy", "ALL_PROXY"].map(|name| (name, format!("http://{}", proxy.address))));
    let child = Process::spawn(command.env_remove("NO_PROXY").env_remove("no_proxy"));
    let summary = child.wait_for_line(|line| line.text.starts_with("test result")).await;
    assert!(summary.text.contains(" 1 passed"), "{}", summary.text);
    assert!(proxy.requests().is_empty());
}
