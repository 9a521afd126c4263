//! The promises, as functions of a trace. They share no logic with the code that they check.

mod liveness;
mod order;
mod run;
mod safety;

pub(super) use self::run::Run;
use self::run::Verdict;

type Checker = fn(&Run) -> Verdict;

pub(super) const CHECKERS: [(&str, Checker); 13] = [
    ("exclusion", safety::exclusion),
    ("capacity", safety::capacity),
    ("tokens", safety::tokens),
    ("ownership", safety::ownership),
    ("holder stops first", safety::holder_stops_first),
    ("lease lasts", safety::lease_lasts),
    ("honest skips", safety::honest_skips),
    ("release follows body", order::release_follows_body),
    ("bidding events", order::bidding_events),
    ("holding events", order::holding_events),
    ("prompt stop", liveness::prompt_stop),
    ("health", liveness::health),
    ("progress", liveness::progress),
];
