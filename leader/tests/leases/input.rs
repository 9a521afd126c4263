//! Bad input is refused with its cause, before anything runs or connects.

use std::time::Duration;

use leader::store::sql::{Dialect, Schema};
use leader::{ElectorFactory, ErrorKind, Options};

use crate::support::{assert_error, assert_fails, refusal};

#[tokio::test]
async fn a_bad_name_key_or_option_is_refused() {
    let factory = ElectorFactory::in_memory();
    let job = || factory.elector("job");
    for (elector, words) in [
        (factory.elector(""), "name is empty"),
        (factory.elector("job "), "whitespace"),
        (factory.elector("a\nb"), "control character"),
        (factory.elector("x".repeat(201)), "201 bytes"),
        (job().key("x".repeat(201)), "201 bytes"),
        (job().lease(Duration::from_millis(99)), "at least 100ms"),
        (job().lease(Duration::MAX), "at most 30d"),
        (job().wait(Duration::MAX), "`wait`"),
        (job().min_lease(Duration::MAX), "`min_lease`"),
        (job().timeout(Duration::ZERO), "`timeout`"),
        (job().max_leaders(0), "`max_leaders`"),
    ] {
        assert_error(&refusal(&elector).await, ErrorKind::InvalidInput, words);
        assert_fails(elector.try_acquire().await, ErrorKind::InvalidInput, words);
        assert_fails(elector.holders().await, ErrorKind::InvalidInput, words);
    }
}

#[test]
fn a_blocking_body_cannot_have_a_timeout() {
    let job = ElectorFactory::in_memory().elector("job").timeout(Duration::from_secs(1));
    assert_fails(job.blocking().run_infallible(|_| ()), ErrorKind::InvalidInput, "can't be cancelled");
}

#[tokio::test]
async fn a_bad_setting_is_refused() {
    let (builder, no_lease) = (ElectorFactory::builder, Options::new().lease(Duration::ZERO));
    for (builder, words) in [
        (builder().node_id(""), "node id is empty"),
        (builder().namespace(" billing"), "namespace"),
        (builder().advertise("x".repeat(201)), "address"),
        (builder().defaults(no_lease.clone()), "in the defaults"),
        (builder().override_name("job", no_lease), "in the override for \"job\""),
        (builder().pool_size(1), "pool size"),
        (builder().statement_timeout(Duration::ZERO), "statement timeout"),
        (builder().drain_timeout(Duration::MAX), "drain timeout"),
        (builder().schema(Schema::new().table_prefix("a; DROP")), "table prefix"),
    ] {
        assert_fails(builder.connect("sqlite::memory:").await, ErrorKind::InvalidInput, words);
    }
}

#[test]
fn a_prefix_or_schema_that_could_change_a_script_is_refused() {
    for prefix in ["", "1st_", "a-b", "é", &"x".repeat(33)] {
        assert_fails(Schema::new().table_prefix(prefix).script(Dialect::MySql), ErrorKind::InvalidInput, "prefix");
    }
    for schema in ["", "a$$b", "a\0b", &"x".repeat(64)] {
        let script = Schema::new().postgres_schema(schema).script(Dialect::Postgres);
        assert_fails(script, ErrorKind::InvalidInput, "PostgreSQL schema");
    }
}

/// None of these can be parsed, so none is connected to.
#[tokio::test]
async fn a_bad_url_is_refused_without_being_repeated() {
    for (url, words) in [
        ("", "must start with"),
        ("app:secret@127.0.0.1/app", "must start with"),
        ("mongodb://app:secret@127.0.0.1", "must start with"),
        ("postgres:app:secret", "looks like postgres://"),
        ("postgres://app:secret@127.0.0.1:port/app", "not valid"),
        ("mysql://app:secret/more@127.0.0.1/app", "percent-encoded"),
        ("sqlite:", "needs a file"),
        ("sqlite::memory:?password=secret", "not valid"),
    ] {
        let error = ElectorFactory::connect(url).await.unwrap_err();
        assert_error(&error, ErrorKind::InvalidInput, words);
        assert!(!format!("{error:?} {:?}", error.get_ref()).contains("secret"), "{error:?}");
    }
}

#[test]
fn without_a_factory_there_is_no_fallback() {
    assert_fails(ElectorFactory::current(), ErrorKind::NotConfigured, "install()");
}

#[test]
fn a_report_gives_each_cause_once() {
    let cause = sqlx::Error::Tls(anyhow::anyhow!("the root").context("the middle").into());
    let report =
        format!("{:#}", anyhow::Error::new(leader::Error::new(ErrorKind::Backend, "it failed").caused_by(cause)));
    for part in ["it failed", "the middle", "the root"] {
        assert_eq!(report.matches(part).count(), 1, "{report}");
    }
}
