//! Medians, percentiles and rates, and the table that they are printed in.

use std::fmt;
use std::time::Duration;

use xtask::kit::Proxy;

/// How often each contender is measured, taking turns with the others.
pub(crate) const ROUNDS: usize = 5;

pub(crate) fn header() {
    println!("| Work | Measured |\n|---|---|");
}

pub(crate) fn row(work: &str, measured: &str) {
    println!("| {work} | {measured} |");
}

pub(crate) fn median(values: impl IntoIterator<Item = f64>) -> f64 {
    percentile(values, 50)
}

/// Not a number if there are no values.
pub(crate) fn percentile(values: impl IntoIterator<Item = f64>, percent: usize) -> f64 {
    let mut values: Vec<_> = values.into_iter().collect();
    values.sort_by(f64::total_cmp);
    values.get((values.len() * percent).div_ceil(100).saturating_sub(1)).copied().unwrap_or(f64::NAN)
}

pub(crate) fn millis(duration: Duration) -> f64 {
    duration.as_secs_f64() * 1e3
}

#[expect(clippy::cast_precision_loss, reason = "the counts are far below 2^53")]
pub(crate) fn real(count: impl TryInto<u64>) -> f64 {
    count.try_into().map_or(f64::NAN, |count| count as f64)
}

/// How much more an operation costs with far more data.
pub(crate) fn growth(work: &str, ratio: f64) {
    row(work, &format!("{ratio:.2} × the cost"));
}

/// What passes a proxy in a second.
pub(crate) struct Traffic {
    statements: f64,
    requests: f64,
}

impl Traffic {
    pub(crate) async fn watch(proxy: &Proxy, time: Duration) -> Self {
        let (statements, requests) = (proxy.statements(), proxy.round_trips());
        tokio::time::sleep(time).await;
        Self {
            statements: real(proxy.statements() - statements) / time.as_secs_f64(),
            requests: real(proxy.round_trips() - requests) / time.as_secs_f64(),
        }
    }
}

impl fmt::Display for Traffic {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:.1} statements/s in {:.1} requests/s", self.statements, self.requests)
    }
}
