//! A recorder that is installed after the factory is built.

use leader::ElectorFactory;
use leader_metrics::MetricsListener;

use crate::support::{Metrics, SECOND, alone, metered};

#[tokio::test(start_paused = true)]
async fn a_late_recorder_catches_up_with_the_next_event() {
    let factory = metered().in_memory().unwrap();
    let _kept = factory.elector("late-kept").try_acquire().await.unwrap().unwrap();
    let ended = factory.elector("late-ended").try_acquire().await.unwrap().unwrap();

    let metrics = Metrics::local();
    ended.release().await.unwrap();
    factory.elector("late-ended").run_infallible(|_| async {}).await.unwrap();
    metrics.assert(&[
        (r#"leases_held{name="late-kept"}"#, 1.0),
        (r#"leases_lost_total{name="late-kept"}"#, 0.0),
        (r#"leases_held{name="late-ended"}"#, 0.0),
        (r#"runs_total{name="late-ended",outcome="succeeded"}"#, 1.0),
    ]);
    assert!(metrics.page().contains("# HELP leader_leases_held "));
}

#[tokio::test]
async fn a_late_recorder_catches_up_though_nothing_happens() {
    if !alone("recorder::a_late_recorder_catches_up_though_nothing_happens") {
        return;
    }
    let factory = ElectorFactory::builder().listener(MetricsListener::new()).in_memory().unwrap();
    let _held = factory.elector("quiet").auto_extend(false).lease(600 * SECOND).try_acquire().await.unwrap();

    let metrics = Metrics::global();
    metrics.until(r#"leases_held{name="quiet"}"#, |held| held > 0.0).await;
    metrics.assert(&[(r#"leases_lost_total{name="quiet"}"#, 0.0)]);
    assert!(metrics.page().contains("# HELP leader_leases_held "));
}
