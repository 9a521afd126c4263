//! Receiving remote jobs.

use std::net::TcpListener;
use std::time::Duration;

use actix_web::http::StatusCode;
use actix_web::test::{self, TestRequest};
use actix_web::{App, HttpServer, web};
use leader::scheduler::{Endpoint, ExecutionQuery, ExecutionState, Job, Scheduler, Task};
use leader::webhook::{Secrets, Verifier};
use leader::{ElectorFactory, Timestamp};
use leader_actix::{ErrorHandler, Signed};
use serde_json::{Value, json};
use xtask::kit::eventually;

const SECRET: &str = "whsec_dGhlIHNlY3JldCBvZiB0aGVzZSB0ZXN0cyBhbG9uZQ==";
const OTHER_SECRET: &str = "whsec_YW5vdGhlciBzZWNyZXQgb2YgdGhlc2UgdGVzdHM=";

fn verifier() -> Verifier {
    Verifier::new(Secrets::new([SECRET]).unwrap())
}

fn jobs() -> actix_web::Resource {
    web::resource("/jobs").post(async |delivery: Signed<String>| format!("{} {}", delivery.token, delivery.payload))
}

fn delivery(secret: &str, age: u64, payload: &Value) -> TestRequest {
    let data =
        json!({ "id": "e1", "namespace": "", "name": "n", "key": "", "attempt": 1, "token": 7, "payload": payload });
    let body = json!({ "type": "leader.execution", "timestamp": Timestamp::UNIX_EPOCH, "data": data }).to_string();
    let sent_at = Timestamp::now() - Duration::from_secs(age);
    let headers = Secrets::new([secret]).unwrap().sign("e1", sent_at, body.as_bytes());
    headers.into_iter().fold(TestRequest::post().uri("/jobs").set_payload(body), TestRequest::insert_header)
}

#[actix_web::test]
async fn the_handler_gets_a_delivery_with_a_verifier_registered_in_either_form() {
    for resource in [jobs().app_data(verifier()), jobs().app_data(web::Data::new(verifier()))] {
        let app = test::init_service(App::new().service(resource)).await;
        assert_eq!(test::call_and_read_body(&app, delivery(SECRET, 0, &json!("hello")).to_request()).await, "7 hello");
    }
}

#[actix_web::test]
async fn any_other_request_gets_a_problem_that_says_why() {
    let app = test::init_service(App::new().app_data(verifier()).service(jobs())).await;
    for (request, reason) in [
        (TestRequest::post().uri("/jobs"), "`webhook-id` header"),
        (delivery(OTHER_SECRET, 0, &json!("")), "no signature matches"),
        (delivery(SECRET, 0, &json!("")).set_payload("{}"), "no signature matches"),
        (delivery(SECRET, 600, &json!("")), "too far from now"),
        (delivery(SECRET, 0, &json!(1)), "expected a string"),
        (delivery(SECRET, 0, &json!("x".repeat(128 * 1_024))), "larger than any delivery"),
    ] {
        let response = test::call_service(&app, request.to_request()).await;
        assert_eq!(response.status(), StatusCode::BAD_REQUEST, "{reason}");
        assert_eq!(response.headers().get("content-type").unwrap(), "application/problem+json");
        let problem: Value = test::read_body_json(response).await;
        assert!(problem["detail"].as_str().unwrap().contains(reason), "{problem}");
    }
}

#[actix_web::test]
async fn without_a_verifier_nothing_is_accepted_and_the_error_handler_is_asked() {
    let handler = ErrorHandler::new(|error, _| actix_web::error::ErrorImATeapot(error));
    for (resource, status) in [(jobs(), 500), (jobs().app_data(handler), 418)] {
        let app = test::init_service(App::new().service(resource)).await;
        assert_eq!(test::call_service(&app, delivery(SECRET, 0, &json!("")).to_request()).await.status(), status);
    }
}

#[actix_web::test]
async fn a_gateway_delivers_the_largest_payload_and_stores_the_reason_for_a_refusal() {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("http://{}/jobs", listener.local_addr().unwrap());
    let server = HttpServer::new(|| App::new().app_data(verifier()).service(jobs())).workers(1).disable_signals();
    let server = server.listen(listener).unwrap().run();
    let handle = server.handle();
    actix_web::rt::spawn(server);

    let mut records = Vec::new();
    for secret in [SECRET, OTHER_SECRET] {
        let builder = Scheduler::builder(&ElectorFactory::in_memory()).endpoint("web", Endpoint::new(&url, secret));
        let scheduler = builder.jobs([Job::remote("render", "web").retries(0)]).start().await.unwrap();
        let task = Task::new("render").key("\u{1}".repeat(200)).payload(&"x".repeat(64 * 1_024 - 2));
        scheduler.client().enqueue(task).await.unwrap();
        let record = async || scheduler.client().executions(ExecutionQuery::new()).await.unwrap().remove(0);
        eventually("the delivery to end", async || record().await.finished_at.is_some()).await;
        records.push(record().await);
    }
    handle.stop(false).await;
    assert_eq!([records[0].state, records[1].state], [ExecutionState::Done, ExecutionState::Dead]);
    assert!(records[1].error.as_ref().unwrap().contains("400 Bad Request: no signature matches"), "{records:?}");
}
