//! The manual's way to load a configuration gives a scheduler the schedules that it should.

use std::path::Path;

use config::{Environment, File, FileFormat};
use leader::ElectorFactory;
use leader::scheduler::{Job, JobQuery, Scheduler};

use crate::read;

const NAMES: [&str; 3] = ["invoice-close", "reminders", "Reports.weekly"];

/// The manual's first code block in this language.
fn sample(language: &str) -> String {
    let page = read(Path::new("docs/configuration.md"));
    let (_, rest) = page.split_once(&format!("```{language}\n")).unwrap();
    rest.split_once("```").unwrap().0.to_owned()
}

/// The namespace, and the schedule of the job `name`, under a file and lines of `VARIABLE=value`.
async fn load(file: &str, variables: &str, name: &str) -> anyhow::Result<String> {
    let pairs = variables.lines().map(|line| line.split_once('=').unwrap());
    let variables = pairs.map(|(variable, value)| (variable.to_owned(), value.trim_matches('"').to_owned())).collect();
    let config = config::Config::builder()
        .add_source(File::from_str(file, FileFormat::Toml))
        .add_source(Environment::with_prefix("LEADER").separator("__").source(Some(variables)))
        .build()?
        .try_deserialize()?;
    let factory = ElectorFactory::builder().config(config).in_memory()?;
    let jobs = NAMES.map(|name| Job::new(name, async || ()).cron("0 0 1 1 *"));
    let scheduler = Scheduler::builder(&factory).jobs(jobs).start().await?;
    let job = scheduler.client().jobs(JobQuery::new(name).limit(1)).await?.remove(0);
    scheduler.shutdown().await;
    Ok(format!("{}: {}", factory.namespace(), job.schedule))
}

#[tokio::test(start_paused = true)]
async fn a_variable_beats_the_file_which_beats_the_code() {
    let file = sample("toml");
    let other_trigger = "LEADER__JOBS__INVOICE_CLOSE__EVERY=5m\nLEADER__POOL_SIZE=4\nLEADER__MIGRATE=false";
    for (variables, expected) in [
        ("", "billing: cron Europe/Berlin 0 3 * * *"),
        (&sample("sh"), "staging: cron Europe/Berlin */5 * * * *"),
        (other_trigger, "billing: every 5m"),
    ] {
        assert_eq!(load(&file, variables, "invoice-close").await.unwrap(), expected);
    }
}

#[tokio::test(start_paused = true)]
async fn a_name_may_have_capitals_and_dots() {
    let file = "[jobs.'Reports.weekly']\ncron = '0 1 * * *'";
    assert_eq!(load(file, "", "Reports.weekly").await.unwrap(), "default: cron UTC 0 1 * * *");
    let variables = "LEADER__JOBS__REPORTS_WEEKLY__TZ=Asia/Tokyo";
    assert_eq!(load(file, variables, "Reports.weekly").await.unwrap(), "default: cron Asia/Tokyo 0 1 * * *");
}

#[tokio::test(start_paused = true)]
async fn an_empty_variable_takes_away_the_trigger_of_the_file() {
    let file = "[jobs.reminders]\ncron = '0 1 * * *'\ntz = 'Asia/Tokyo'";
    let every = "LEADER__JOBS__REMINDERS__EVERY=5m";
    let error = load(file, every, "reminders").await.unwrap_err().to_string();
    assert!(error.contains("make it empty"), "{error}");
    let variables = format!("{every}\nLEADER__JOBS__REMINDERS__CRON=\nLEADER__JOBS__REMINDERS__TZ=");
    assert_eq!(load(file, &variables, "reminders").await.unwrap(), "default: every 5m");
}

#[tokio::test(start_paused = true)]
async fn a_misspelt_variable_stops_the_start() {
    for (variable, remedy) in [
        ("LEADER__JOBS__INVOICE_CLSOE__RETRIES=1", r#"did you mean "invoice-close"?"#),
        ("LEADER__JOBS__REMINDERS__ENABLE=false", "did you mean `enabled`?"),
        ("LEADER__JOBS__REMINDERS_ENABLED=false", "reminders_enabled"),
        ("LEADER__POOLSIZE=4", "`pool_size`"),
    ] {
        let error = load("", variable, "reminders").await.unwrap_err().to_string();
        assert!(error.contains(remedy), "{error}");
    }
}
