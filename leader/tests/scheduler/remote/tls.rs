//! Deliveries over HTTPS.

use std::sync::Arc;

use leader::ElectorFactory;
use leader::scheduler::Endpoint;
use rcgen::{CertifiedKey, generate_simple_self_signed};
use rustls::{ServerConfig, ServerConnection, StreamOwned};

use super::receiver::Receiver;
use super::{SECRET, attempt, gateway, job};

/// A receiver with a certificate for `name`, its endpoint, and that certificate.
fn secure(name: &str) -> (Receiver, Endpoint, String) {
    let CertifiedKey { cert, signing_key } = generate_simple_self_signed([name.to_owned()]).unwrap();
    #[allow(deprecated, reason = "ring is the provider that the crate builds with")]
    let config = ServerConfig::builder_with_provider(rustls::crypto::ring::default_provider().into());
    let config = config.with_safe_default_protocol_versions().unwrap().with_no_client_auth();
    let config = Arc::new(config.with_single_cert(vec![cert.der().clone()], signing_key.into()).unwrap());
    let accept = move |stream| StreamOwned::new(ServerConnection::new(Arc::clone(&config)).unwrap(), stream);
    let receiver = Receiver::down([]).listen(accept);
    let endpoint = Endpoint::new(format!("https://{}", receiver.address), SECRET);
    (receiver, endpoint, cert.pem())
}

#[tokio::test]
async fn nothing_is_sent_until_the_certificate_is_trusted() {
    let (receiver, endpoint, certificate) = secure("127.0.0.1");
    let error = attempt(endpoint.clone()).await.unwrap_err();
    assert!(error.contains("invalid peer certificate") && receiver.requests().is_empty(), "{error}");

    attempt(endpoint.root_certificates(certificate)).await.unwrap();
    assert!(receiver.requests()[0].is_signed_with(SECRET));
}

#[tokio::test]
async fn a_trusted_certificate_for_another_name_is_refused() {
    let (receiver, endpoint, certificate) = secure("other.invalid");
    let error = attempt(endpoint.root_certificates(certificate)).await.unwrap_err();
    assert!(error.contains("not valid for name") && receiver.requests().is_empty(), "{error}");
}

#[tokio::test]
async fn roots_that_are_no_certificates_keep_a_gateway_from_starting() {
    let (_receiver, endpoint, _) = secure("127.0.0.1");
    for pem in ["", "-----BEGIN CERTIFICATE-----\nAAAA\n-----END CERTIFICATE-----\n"] {
        let builder = gateway(&ElectorFactory::in_memory(), endpoint.clone().root_certificates(pem), job());
        assert!(builder.start().await.unwrap_err().to_string().contains("in PEM form"));
    }
}
