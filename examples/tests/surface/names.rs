//! The names of enums' values are in the database, in JSON and in metrics, so renaming a variant must not change them.

use std::fmt::{Debug, Display};
use std::str::FromStr;

use leader::event::{AttemptOutcome, RunStatus, SkipReason};
use leader::scheduler::{ExecutionState, Misfire, Overlap};
use leader::{Error, ErrorKind, admin, scheduler};
use serde::Serialize;
use serde::de::DeserializeOwned;

fn has<T: FromStr<Err = Error> + Display + Debug + PartialEq + Serialize + DeserializeOwned>(names: &str) {
    for name in names.split(' ') {
        let value: T = name.parse().unwrap();
        assert_eq!(value.to_string(), name);
        assert_eq!(serde_json::to_value(&value).unwrap(), name);
        assert_eq!(serde_json::from_value::<T>(name.into()).unwrap(), value);
    }
}

#[test]
fn each_name_reads_back_as_text_and_as_json() {
    has::<RunStatus>("running succeeded failed panicked timed_out cancelled lost released expired");
    has::<SkipReason>("missed overlap backlog removed rescheduled disabled shedlock");
    has::<AttemptOutcome>("done retry dead interrupted requeued snoozed cancelled");
    has::<ExecutionState>("pending claimed retry done dead cancelled skipped");
    has::<Misfire>("once skip catch_up");
    has::<Overlap>("skip queue");
    has::<scheduler::Role>("scheduler standby executor api gateway");
    has::<admin::Role>("viewer operator admin");
}

#[test]
fn an_unknown_name_is_refused_with_the_known_ones() {
    let error = "late".parse::<Misfire>().unwrap_err();
    assert_eq!(error.kind(), ErrorKind::InvalidInput);
    assert!(["late", "catch_up"].iter().all(|word| error.to_string().contains(word)), "{error}");
}
