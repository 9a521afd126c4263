//! A crate that declares a job, but has turned the `scheduler` feature off.

#[leader::leader("nightly", cron = "0 2 * * *", tz = "Europe/Berlin", misfire = "skip", retries = 3)]
pub async fn nightly() {}
