//! The options that narrow a listing, or pick many executions.

use clap::Args;
use jiff::Timestamp;
use jiff::tz::TimeZone;
use leader::Error;
use leader::admin::Filter;
use leader::admin::internal::{parse_from, parse_to};

#[derive(Args)]
pub(crate) struct Which {
    /// Only those with this name
    #[arg(long)]
    name: Option<String>,
    /// Only those with exactly this key
    #[arg(long)]
    pub(crate) key: Option<String>,
    /// Only those whose key contains this, in any case
    #[arg(long, value_name = "TEXT")]
    search: Option<String>,
}

impl Which {
    pub(crate) fn filter(self, state: Option<String>, node: Option<String>) -> Filter {
        let mut filter = Filter::new();
        (filter.name, filter.key, filter.search) = (self.name, self.key, self.search);
        (filter.state, filter.node) = (state, node);
        filter
    }
}

#[derive(Args)]
pub(crate) struct Period {
    /// Only those from this time on: a date or time in --tz or with an offset, or 2h for two hours ago
    #[arg(long, value_name = "TIME", value_parser = time)]
    since: Option<Time>,
    /// Only those up to this time
    #[arg(long, value_name = "TIME", value_parser = time)]
    until: Option<Time>,
}

impl Period {
    pub(crate) fn narrow(self, mut filter: Filter, zone: &TimeZone) -> Result<Filter, Error> {
        filter.since = self.since.map(|time| time.start(zone)).transpose()?;
        filter.until = self.until.map(|time| time.end(zone)).transpose()?;
        Ok(filter)
    }
}

#[derive(Args)]
pub(crate) struct Executions {
    #[command(flatten)]
    pub(crate) which: Which,
    /// Only those in this state: pending, claimed, retry, done, dead, cancelled or skipped
    #[arg(long)]
    state: Option<String>,
    /// Only those that this node claimed last
    #[arg(long)]
    node: Option<String>,
    /// Only those whose latest error contains this, in any case
    #[arg(long, value_name = "TEXT")]
    error: Option<String>,
    #[command(flatten)]
    period: Period,
}

impl Executions {
    pub(crate) fn filter(self, zone: &TimeZone) -> Result<Filter, Error> {
        let mut filter = self.which.filter(self.state, self.node);
        filter.error = self.error;
        self.period.narrow(filter, zone)
    }
}

/// A time as it was typed. Its zone isn't known until later.
#[derive(Clone)]
pub(crate) struct Time(String);

impl Time {
    pub(crate) fn start(&self, zone: &TimeZone) -> Result<Timestamp, Error> {
        parse_from(&self.0, zone)
    }

    pub(crate) fn end(&self, zone: &TimeZone) -> Result<Timestamp, Error> {
        parse_to(&self.0, zone)
    }
}

pub(crate) fn time(text: &str) -> Result<Time, Error> {
    parse_from(text, &TimeZone::UTC).map(|_| Time(text.to_owned()))
}
