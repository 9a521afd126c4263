//! The aids for users' own tests.

use std::time::Duration;

use leader::testing::Cluster;
use leader::{ErrorKind, Timestamp, leader};
use tokio::time::{Instant, sleep};

use crate::support::{LONG, SECOND, hold};

#[leader("job", lease = "30s")]
async fn job(takes: Duration) {
    sleep(takes).await;
}

#[tokio::test(start_paused = true)]
async fn replicas_contend_on_the_paused_clock() {
    let cluster = Cluster::starting_at(Timestamp::UNIX_EPOCH);
    let (a, b) = (cluster.replica("a").unwrap(), cluster.replica("b").unwrap());
    let later = async {
        sleep(LONG / 2).await;
        b.scope(job(SECOND)).await
    };
    let (first, second) = tokio::join!(a.scope(job(LONG)), later);
    assert_eq!((first.unwrap(), second.unwrap()), (Some(()), None));
    assert_eq!(cluster.now().as_second(), 3_600);
}

#[tokio::test]
async fn a_caller_in_a_loop_lets_other_tasks_run() {
    let elector = leader::ElectorFactory::in_memory().elector("job");
    let other = tokio::spawn(async {});
    for _ in 0..1_000 {
        drop(hold(&elector).await);
    }
    assert!(other.is_finished());
}

#[tokio::test(start_paused = true)]
async fn a_lease_can_be_made_to_get_lost() {
    let (cluster, started) = (Cluster::new(), Instant::now());
    let (a, b) = (cluster.replica("a").unwrap(), cluster.replica("b").unwrap());
    let (keyed, other) = (hold(&a.elector("job").key("acme")).await, hold(&a.elector("other")).await);
    let lose = async {
        sleep(SECOND).await;
        cluster.lose("job");
    };
    assert_eq!(tokio::join!(a.scope(job(LONG)), lose).0.unwrap_err().kind(), ErrorKind::LeaseLost);
    assert_eq!(started.elapsed(), SECOND);
    assert!(!keyed.lease().is_held() && other.lease().is_held());
    assert!(hold(&b.elector("job").key("acme")).await.lease().token() > keyed.lease().token());
}

#[tokio::test(start_paused = true)]
async fn a_disconnected_replica_fails_and_stops_before_its_rival_starts() {
    let (cluster, started) = (Cluster::new(), Instant::now());
    let (a, b) = (cluster.replica("a").unwrap(), cluster.replica("b").unwrap());
    let cut_off = hold(&a.elector("feed")).await;
    a.disconnect();
    assert_eq!(a.scope(job(SECOND)).await.unwrap_err().kind(), ErrorKind::Unavailable);

    let _successor = hold(&b.elector("feed").wait(LONG)).await;
    assert!(!cut_off.lease().is_held());
    assert_eq!(started.elapsed().as_secs(), 30);
    a.reconnect();
    assert_eq!(a.scope(job(SECOND)).await.unwrap(), Some(()));
}
