//! Endpoints that are missing or not valid.

use std::time::Duration;

use leader::scheduler::{Endpoint, Role, Scheduler};
use leader::{ElectorFactory, ErrorKind};

use super::receiver::Receiver;
use super::{SECRET, gateway, job};

#[tokio::test]
async fn only_a_gateway_needs_the_endpoints_of_its_jobs() {
    let factory = ElectorFactory::in_memory();
    let start = |role| Scheduler::builder(&factory).jobs([job()]).roles([role]).start();
    let error = start(Role::Gateway).await.unwrap_err();
    assert_eq!(error.kind(), ErrorKind::NotConfigured);
    assert!(error.to_string().starts_with("in the job \"render\": no endpoint is named \"reports\""), "{error}");
    assert!(start(Role::Scheduler).await.is_ok() && start(Role::Executor).await.is_ok());
}

#[tokio::test]
async fn a_bad_endpoint_keeps_a_gateway_from_starting_and_is_not_quoted() {
    let receiver = Receiver::down([]);
    let (address, good) = (receiver.address, receiver.endpoint());
    let at = |url: String| Endpoint::new(url, SECRET);
    for (endpoint, complaint) in [
        (at(String::new()), "the URL must"),
        (at(format!("{address}/covert")), "the URL must"),
        (at(format!("ftp://{address}/covert")), "the URL must"),
        (at(format!("http://{address}00/covert")), "the URL must"),
        (at(format!("http://:{}/covert", address.port())), "the URL must"),
        (at(format!("http://ann:covert@{address}")), "user or password"),
        (Endpoint::new(receiver.url(), "covert"), "signing secret"),
        (good.clone().also_sign_with(""), "signing secret"),
        (good.clone().timeout(Duration::ZERO), "`timeout`"),
        (good.clone().timeout(Duration::MAX), "`timeout`"),
        (good.clone().max_retry_after(Duration::MAX), "`max_retry_after`"),
        (good.clone().proxy(format!("socks5://ann:covert@{address}")), "a proxy's URL"),
        (good.clone().root_certificates("covert"), "for an `https` URL"),
    ] {
        let builder = gateway(&ElectorFactory::in_memory(), endpoint, job());
        let shown = format!("{builder:?}");
        let error = builder.start().await.unwrap_err();
        let message = error.to_string();
        assert_eq!(error.kind(), ErrorKind::InvalidInput);
        assert!(message.starts_with("in the endpoint \"reports\"") && message.contains(complaint), "{message}");
        assert!([shown, message].iter().all(|text| !text.contains("covert") && !text.contains(&SECRET[6..30])));
    }
}

#[tokio::test]
async fn two_endpoints_cannot_share_a_name() {
    let receiver = Receiver::down([]);
    let builder = gateway(&ElectorFactory::in_memory(), receiver.endpoint(), job());
    let error = builder.endpoint("reports", receiver.endpoint()).start().await.unwrap_err();
    assert_eq!(error.to_string(), "two endpoints are named \"reports\"");
}

#[cfg(not(feature = "tls-rustls"))]
#[tokio::test]
async fn https_without_tls_names_the_feature() {
    let receiver = Receiver::down([]);
    let endpoint = Endpoint::new(format!("https://{}", receiver.address), SECRET);
    let error = gateway(&ElectorFactory::in_memory(), endpoint, job()).start().await.unwrap_err();
    assert!(error.kind() == ErrorKind::Unsupported && error.to_string().contains("`tls-rustls`"), "{error}");
}
