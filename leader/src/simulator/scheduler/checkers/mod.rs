//! P9 to P14, as functions of a trace. They share no logic with the code that they check.

mod effects;
mod health;
mod limits;
mod neighbours;
mod policies;
mod run;
mod ticks;

pub(super) use self::neighbours::bystanders_ticks;
pub(super) use self::run::Run;
use self::run::Verdict;

type Checker = fn(&Run) -> Verdict;

pub(super) const CHECKERS: [(&str, Checker); 16] = [
    ("one record", ticks::one_record),
    ("accounting", ticks::accounting),
    ("progress", ticks::progress),
    ("honest skips", policies::honest_skips),
    ("wanted ticks", policies::wanted_ticks),
    ("wanted attempts", policies::wanted_attempts),
    ("effects", effects::effects),
    ("results", effects::results),
    ("bystander", neighbours::bystander),
    ("claims", neighbours::claims),
    ("crashes", neighbours::crashes),
    ("limits", limits::limits),
    ("order", limits::order),
    ("cost", limits::cost),
    ("behind", health::behind),
    ("gaps", health::gaps),
];
