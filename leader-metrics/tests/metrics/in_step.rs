//! The code, the manual, the dashboard and the alerts name the same things.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;

use leader::scheduler::{Job, Scheduler};
use leader_metrics::{ALERTS, BUCKETS, DASHBOARD};
use serde_json::Value;

use crate::support::{Metrics, SECOND, alone, metered};

/// The rows of the manual's tables whose first cell starts with `prefix`, as code.
fn manual_rows(prefix: &str) -> Vec<Vec<String>> {
    let manual = fs::read_to_string("../docs/metrics.md").unwrap();
    let rows = manual.lines().filter(|line| line.starts_with(&format!("| `{prefix}")));
    rows.map(|row| row.trim_matches('|').split('|').map(|cell| cell.trim().replace('`', "")).collect()).collect()
}

fn documented() -> BTreeSet<String> {
    manual_rows("leader_").into_iter().map(|mut row| row.swap_remove(0)).collect()
}

/// The metric of a series, which for a histogram has a suffix.
fn family(series: &str) -> &str {
    let is_histogram = |name: &&str| BUCKETS.iter().any(|(histogram, _)| histogram == name);
    let mut stems = ["_bucket", "_sum", "_count"].iter().filter_map(|suffix| series.strip_suffix(suffix));
    stems.find(is_histogram).unwrap_or(series)
}

fn mentioned(text: &str) -> BTreeSet<String> {
    let words = text.split(|c: char| !c.is_ascii_alphanumeric() && c != '_');
    let metrics = words.filter(|word| word.starts_with("leader_") && *word != "leader_namespace");
    metrics.map(|word| family(word).to_owned()).collect()
}

/// Each metric's name, type, labels and help, as the manual has them.
fn rows_of(page: &str) -> BTreeSet<Vec<String>> {
    let comments = |start| page.lines().filter_map(move |line| line.strip_prefix(start)?.split_once(' '));
    let help: BTreeMap<_, _> = comments("# HELP ").collect();
    let row = |(name, kind): (&str, &str)| {
        let series = page.lines().filter_map(|line| line.split_once('{')).filter(|(series, _)| family(series) == name);
        let labels = series.flat_map(|(_, rest)| rest.split(',')).filter_map(|label| Some(label.split_once('=')?.0));
        let labels: BTreeSet<_> = labels.filter(|label| *label != "le").collect();
        [name, kind, &labels.into_iter().collect::<Vec<_>>().join(", "), help[name]].map(str::to_owned).into()
    };
    comments("# TYPE ").map(row).collect()
}

#[tokio::test]
async fn the_manual_lists_each_metric_with_its_type_labels_and_help() {
    if !alone("in_step::the_manual_lists_each_metric_with_its_type_labels_and_help") {
        return;
    }
    let (metrics, folder) = (Metrics::global(), tempfile::tempdir().unwrap());
    let factory = metered().connect(&format!("sqlite:{}/app.db", folder.path().display())).await.unwrap();
    let campaign = factory.elector("feed").campaign().unwrap();
    let _scheduler =
        Scheduler::builder(&factory).jobs([Job::new("job", async || {}).every(SECOND)]).start().await.unwrap();
    campaign.elected().await.unwrap();
    metrics.until(r#"job_orphaned{name="job"}"#, f64::is_finite).await;
    metrics.until("store_clock_offset_seconds", f64::is_finite).await;

    let (actual, listed) = (rows_of(&metrics.page()), BTreeSet::from_iter(manual_rows("leader_")));
    let differences: Vec<_> = actual.symmetric_difference(&listed).collect();
    assert!(differences.is_empty(), "only in the code or only in the manual: {differences:#?}");
    factory.shutdown().await;
}

#[test]
fn the_dashboard_shows_every_metric_and_the_alerts_use_no_other() {
    assert_eq!(mentioned(DASHBOARD), documented());
    assert_eq!(mentioned(ALERTS).difference(&documented()).collect::<Vec<_>>(), [""; 0]);
}

#[test]
fn each_alert_has_a_runbook_entry_and_a_test_in_which_it_fires() {
    let values =
        |key: &'static str| ALERTS.lines().filter_map(move |line| line.split_once(key)).map(|(_, value)| value);
    let severities = values("severity: ").map(|severity| severity.trim_end_matches('}'));
    let alerts: Vec<_> = values("- alert: ").zip(severities).collect();
    let runbook = manual_rows("Leader");
    assert_eq!(alerts, runbook.iter().map(|row| (&*row[0], &*row[1])).collect::<Vec<_>>());
    for (alert, _) in alerts {
        assert!(include_str!("alerts.test.yml").contains(&format!("alertname=\"{alert}\"")), "{alert}");
    }
}

#[test]
fn the_dashboard_needs_only_a_data_source_and_its_panels_do_not_overlap() {
    let dashboard: Value = serde_json::from_str(DASHBOARD).unwrap();
    let (mut ids, mut cells) = (BTreeSet::new(), BTreeSet::new());
    for panel in dashboard["panels"].as_array().unwrap() {
        let title = &panel["title"];
        assert!(panel["type"] == "row" || panel["datasource"]["uid"] == "${datasource}", "{title}");
        assert!(ids.insert(panel["id"].as_u64().unwrap()), "{title}");
        let [x, y, w, h] = ["x", "y", "w", "h"].map(|key| panel["gridPos"][key].as_u64().unwrap());
        assert!((x..x + w).all(|x| x < 24 && (y..y + h).all(|y| cells.insert((x, y)))), "{title}");
    }
    assert_eq!(dashboard["templating"]["list"][0]["name"], "datasource");
}
