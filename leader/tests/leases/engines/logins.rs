//! Logins, TLS, and URLs that can't be used.

use leader::{Error, ErrorKind};
use xtask::clusters::{Engine, Etcd, EtcdOptions, Redis, Tls};
use xtask::kit::own;

use super::refusal_of;
use crate::authority::Authority;
use crate::support::{LEASE, assert_error, job, refusal, runs};

const DURABLE: [&str; 2] = ["appendonly yes", "appendfsync always"];

/// With another login.
fn logging_in(url: &str, login: &str) -> String {
    format!("{}//{login}{}", url.split_once("//").unwrap().0, url.rsplit_once('@').unwrap().1)
}

#[track_caller]
fn assert_discreet(error: &Error, kind: ErrorKind, words: &str) {
    assert_error(error, kind, words);
    assert!(!format!("{error:?}").contains("hunter2"), "{error:?}");
}

/// Needs a certificate on both sides, from the authority that the URL names.
async fn verifies<S>(start: impl FnOnce(Tls<'_>) -> Option<S>, url: impl Fn(&S) -> String) {
    let (ours, foreign, directory) = (Authority::new("ours"), Authority::new("foreign"), tempfile::tempdir().unwrap());
    let put = |name: &str, text: String| {
        std::fs::write(directory.path().join(name), text).unwrap();
        directory.path().join(name).display().to_string()
    };
    let (pair, root) = (ours.issue(), ours.0.pem());
    let Some(server) = start(Tls { certificate: &pair, key: &pair, client_authority: Some(&root) }) else { return };
    let (root, other, client) = (put("root", root), put("other", foreign.0.pem()), put("client", ours.issue()));
    let url = |options: String| format!("{}?{options}", url(&server));

    assert!(runs(&job(&url(format!("sslrootcert={root}&sslcert={client}&sslkey={client}")), LEASE).await).await);
    let untrusted = refusal_of(&url(format!("sslrootcert={other}&sslcert={client}&sslkey={client}"))).await;
    assert_error(&untrusted, ErrorKind::Unavailable, "certificate");
    assert_eq!(refusal_of(&url(format!("sslrootcert={root}"))).await.kind(), ErrorKind::Unavailable);
}

#[tokio::test]
async fn redis_verifies_certificates() {
    verifies(|tls| own(Engine::Redis, |engine| Redis::start_with_tls(engine, tls, &DURABLE)), Redis::url).await;
}

#[tokio::test]
async fn etcd_verifies_certificates() {
    let start =
        |tls: Tls<'_>| own(Engine::Etcd, |_| Etcd::start(EtcdOptions { tls: Some(tls), ..EtcdOptions::default() }));
    verifies(start, Etcd::url).await;
}

#[tokio::test]
async fn redis_takes_the_documented_user_and_names_what_others_lack() {
    let users = [
        "user app on >hunter2/@ ~leader:* &leader:* -@all +@read +@write +@scripting +@pubsub +@connection +info +time +wait",
        "user reader on >hunter2 ~* +@all -hset",
    ];
    let Some(server) = own(Engine::Redis, |engine| Redis::start(engine, &[DURABLE, users].concat())) else { return };
    let url = |login| format!("{}?max_silence=1s", logging_in(&server.url(), login));
    assert_discreet(&refusal_of(&url("reader:hunter2@")).await, ErrorKind::PermissionDenied, "may not use");
    assert!(runs(&job(&url("app:hunter2%2F%40@"), LEASE).await).await);
    assert_error(
        &refusal(&job(&url("reader:hunter2@"), LEASE).await).await,
        ErrorKind::PermissionDenied,
        "may not use",
    );
    for login in ["app:hunter2@", ":hunter2@", ""] {
        assert_discreet(&refusal_of(&url(login)).await, ErrorKind::LoginRefused, "refused the login");
    }
}

#[tokio::test]
async fn etcd_takes_a_login_again_once_it_has_forgotten_its_token() {
    let options = EtcdOptions { login: true, ..EtcdOptions::default() };
    let Some(mut server) = own(Engine::Etcd, |_| Etcd::start(options)) else { return };
    let elector = job(&server.url(), LEASE * 5).await;
    assert!(runs(&elector).await);
    server.restart().unwrap();
    server.call("/v3/auth/user/add", r#"{"name":"idle","password":"hunter2"}"#).unwrap();
    assert!(runs(&elector).await);

    let url = |login| logging_in(&server.url(), login);
    assert_discreet(&refusal_of(&url("idle:hunter2@")).await, ErrorKind::PermissionDenied, "/leader/");
    for login in ["idle:hunter22@", ""] {
        assert_discreet(&refusal_of(&url(login)).await, ErrorKind::LoginRefused, "refused the login");
    }
}

#[tokio::test]
async fn a_url_that_cannot_be_used_says_how_it_should_look() {
    for (url, words) in [
        ("redis://:hunter2@127.0.0.1:1,127.0.0.1:2", "redis+sentinel://"),
        ("REDIS+Sentinel://:hunter2@127.0.0.1:1", "/SERVICE"),
        ("redis://:hunter2@127.0.0.1:1?max_silence=1ms", "from 1s to 1h"),
        ("valkey://:hunter2@127.0.0.1:1?timeout=1", "max_silence, replicas"),
        ("etcd://root:hunter2@", "HOST:PORT"),
        ("etcds://root:hunter2@127.0.0.1:1?sslkey=/nowhere", "`sslkey`"),
        ("kubernetes://me:hunter2@billing", "kubernetes://NAMESPACE"),
        ("mongodb://me:hunter2@127.0.0.1:1", "etcd://"),
    ] {
        assert_discreet(&refusal_of(url).await, ErrorKind::InvalidInput, words);
    }
}
