//! Kubernetes' rights, and what its own tools see and do.

use leader::ErrorKind;
use serde_json::Value;
use xtask::clusters::{Engine, Kubernetes};
use xtask::kit::own;

use super::refusal_of;
use crate::support::{LEASE, assert_error, job, win};

const LEASES: &str = "/apis/coordination.k8s.io/v1/namespaces/leader/leases";

#[tokio::test]
async fn a_lease_is_shown_to_kubectl_and_is_lost_when_that_deletes_it() {
    let Some(server) = own(Engine::Kubernetes, |_| Kubernetes::start()) else { return };
    let without_rights = refusal_of(&server.url_without_rights().unwrap()).await;
    assert_error(&without_rights, ErrorKind::PermissionDenied, "get, list, create, update and delete on leases");
    assert_error(&refusal_of("kubernetes://?kubeconfig=/nowhere").await, ErrorKind::InvalidInput, "kubeconfig");

    let elector = job(&server.url().replace("//leader?", "//Leader/?"), LEASE).await;
    let guard = win(&elector).await;
    let list: Value = serde_json::from_str(&server.call("GET", LEASES, "").unwrap()).unwrap();
    let object = &list["items"][0];
    assert_eq!(object["spec"]["holderIdentity"], elector.factory().node_id());

    server.call("DELETE", &format!("{LEASES}/{}", object["metadata"]["name"].as_str().unwrap()), "").unwrap();
    guard.lease().lost().await;
    assert!(win(&elector).await.lease().token() > guard.lease().token());
}
