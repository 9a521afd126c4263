//! The commands that work on Redis, Valkey, etcd and Kubernetes.

use leader::ElectorFactory;
use xtask::clusters::Engine;
use xtask::kit::shared_url;

use super::{Leader, assert_says};

#[tokio::test]
async fn doctor_and_leases_work_and_the_rest_say_why_not() {
    for (engine, url) in Engine::ALL.into_iter().filter_map(|engine| Some((engine, shared_url(engine)?))) {
        let (leader, namespace) = (Leader(url.clone()), fastrand::u64(..).to_string());
        let factory = ElectorFactory::builder().namespace(&namespace).node_id("here").connect(&url).await.unwrap();
        let mut guards = Vec::new();
        for (name, key) in [("sync", "b"), ("sync", "Acme"), ("bill", ""), ("gone", "")] {
            guards.push(factory.elector(name).key(key).try_acquire().await.unwrap().unwrap());
        }
        guards.pop().unwrap().release().await.unwrap();

        let leases = format!("leases --namespace {namespace}");
        assert_eq!(leader.column(&leases, "name"), ["bill", "sync", "sync"]);
        assert_eq!(leader.column(&format!("{leases} --search acm --node here"), "token"), [guards[1].lease().token()]);
        let next = leader.json(&format!("{leases} --limit 2"))["next"].as_str().unwrap().to_owned();
        assert_eq!(leader.column(&format!("{leases} --after {next}"), "key"), ["b"]);

        assert_says(&leader.succeeds("doctor"), &[&engine.to_string(), "ok       grants", "ok       clock"]);
        assert_says(&leader.fails("jobs"), &["need a SQL store"]);
        assert_says(&leader.fails("migrate"), &["needs no migration"]);
    }
}
