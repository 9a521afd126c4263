//! Configuration through serde.

use leader::{Config, Elector, ElectorFactory, ErrorKind, leader};
use serde_json::{Value, json};

use crate::support::{SECOND, Store, hold, node};

on_every_store!(an_override_beats_the_code_which_beats_the_defaults);

fn parse(config: Value) -> serde_json::Result<Config> {
    serde_json::from_value(config)
}

/// The length of the lease that is held, in minutes.
async fn minutes(elector: &Elector) -> i64 {
    let holder = elector.holders().await.unwrap().remove(0);
    holder.acquired_at().duration_until(holder.expires_at()).as_mins()
}

async fn an_override_beats_the_code_which_beats_the_defaults(store: Store) {
    #[leader(name, lease = "20m", factory = factory)]
    async fn attributed(factory: &ElectorFactory, name: &str) -> i64 {
        minutes(&factory.elector(name)).await
    }

    let config = json!({
        "node_id": "configured",
        "schema": { "table_prefix": "ops_" },
        "defaults": { "lease": "10m" },
        "overrides": { "tuned": { "lease": "1h 30m" }, "widened": { "max_leaders": 3 } },
    });
    let factory = store.open(node("coded").namespace("billing").config(parse(config).unwrap())).await;
    assert_eq!((factory.node_id(), factory.namespace()), ("configured", "billing"));

    assert_eq!(attributed(&factory, "plain").await.unwrap(), Some(20));
    assert_eq!(attributed(&factory, "tuned").await.unwrap(), Some(90));
    assert_eq!(attributed(&factory, "widened").await.unwrap(), Some(20));
    let (plain, tuned) = (factory.elector("plain"), factory.elector("tuned").key("any").lease(SECOND));
    let _held = (hold(&plain).await, hold(&tuned).await);
    assert_eq!((minutes(&plain).await, minutes(&tuned).await), (10, 90));
    assert_eq!(factory.elector("widened").max_leaders(1).free_slots().await.unwrap(), [0, 1, 2]);
    if let Store::Sql(db) = &store {
        assert_eq!(db.ints("SELECT count(*) FROM ops_leases").await, [4]);
    }
}

#[test]
fn a_mistake_is_an_error_that_names_it() {
    for (config, culprit) in [
        (json!({ "namspace": "billing" }), "namspace"),
        (json!({ "defaults": { "leese": "1m" } }), "leese"),
        (json!({ "overrides": { "job": { "wiat": "1m" } } }), "wiat"),
        (json!({ "schema": { "prefix": "ops_" } }), "prefix"),
        (json!({ "defaults": { "lease": 30 } }), "unit"),
        (json!({ "drain_timeout": "30" }), "unit"),
    ] {
        let error = parse(config).unwrap_err().to_string();
        assert!(error.contains(culprit), "{error}");
    }
}

#[test]
fn a_value_out_of_range_stops_the_start() {
    for config in [
        json!({ "defaults": { "lease": "1ms" } }),
        json!({ "overrides": { "job": { "max_leaders": 0 } } }),
        json!({ "overrides": { " job": {} } }),
        json!({ "pool_size": 1 }),
        json!({ "namespace": "" }),
    ] {
        let built = ElectorFactory::builder().config(parse(config.clone()).unwrap()).in_memory();
        assert_eq!(built.unwrap_err().kind(), ErrorKind::InvalidInput, "{config}");
    }
}
