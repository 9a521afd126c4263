//! Reads a run's lines. The order of the lines means nothing, and all times are in microseconds.

use std::collections::BTreeMap;

use anyhow::{Context, Result, bail};

/// One acquisition.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Term<'a> {
    pub(super) name: &'a str,
    pub(super) slot: i64,
    pub(super) token: i64,
}

/// From one instant to another, both included.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Span {
    pub(super) from: i64,
    pub(super) until: i64,
}

pub(super) struct Fault<'a> {
    pub(super) kind: &'a str,
    pub(super) node: &'a str,
    pub(super) span: Span,
}

/// A row of the scheduler's, for one tick or a range of skipped ones.
pub(super) struct Execution<'a> {
    pub(super) job: &'a str,
    pub(super) ticks: Span,
    pub(super) state: &'a str,
    pub(super) interruptions: i64,
}

/// Ticks and tokens are on the database's clock, and all other times on the monotonic one.
#[derive(Default)]
pub(super) struct Journal<'a> {
    // The driver's log.
    pub(super) database: &'a str,
    pub(super) began: i64,
    /// How far the database's clock is ahead of the monotonic one.
    pub(super) offset: i64,
    pub(super) healed: i64,
    pub(super) faults: Vec<Fault<'a>>,
    pub(super) outages: Vec<Span>,

    // The replicas' logs.
    /// The offset of each process's wall clock.
    pub(super) clocks: Vec<i64>,
    /// The first and last step of each term, by the node that took them.
    pub(super) steps: BTreeMap<(Term<'a>, &'a str), Span>,
    /// How many writes of earlier holders a holder found.
    pub(super) sightings: Vec<(Term<'a>, i64)>,
    pub(super) accepted: Vec<(Term<'a>, i64)>,
    pub(super) refused: Vec<(Term<'a>, i64)>,
    /// The job, the tick, and a time no earlier than the attempt's start.
    pub(super) attempts: Vec<(&'a str, i64, i64)>,
    pub(super) breakdowns: Vec<&'a str>,

    // The tables.
    pub(super) writes: Vec<(Term<'a>, i64)>,
    pub(super) bookings: Vec<(&'a str, i64)>,
    /// From each job's creation to its cursor.
    pub(super) jobs: BTreeMap<&'a str, Span>,
    pub(super) executions: Vec<Execution<'a>>,
}

impl<'a> Journal<'a> {
    pub(super) fn parse(text: &'a str) -> Result<Self> {
        let mut journal = Self::default();
        for line in text.lines() {
            journal.read(line).with_context(|| format!("can't read the line {line:?}"))?;
        }
        journal.writes.sort_unstable();
        Ok(journal)
    }

    fn read(&mut self, line: &'a str) -> Result<()> {
        let term =
            |name, slot: &str, token: &str| anyhow::Ok(Term { name, slot: slot.parse()?, token: token.parse()? });
        let span = |from: &str, until: &str| anyhow::Ok(Span { from: from.parse()?, until: until.parse()? });
        let (word, rest) = line.split_once(' ').unwrap_or((line, ""));
        match (word, &rest.split(' ').collect::<Vec<_>>()[..]) {
            ("database", _) => self.database = rest,
            ("began", [at, offset]) => (self.began, self.offset) = (at.parse()?, offset.parse()?),
            ("healed", [at]) => self.healed = at.parse()?,
            ("fault", [kind, node, from, until]) => self.faults.push(Fault { kind, node, span: span(from, until)? }),
            ("outage", [from, until]) => self.outages.push(span(from, until)?),
            ("clock", [offset]) => self.clocks.push(offset.parse()?),
            ("ready", _) => {}
            ("step", &[name, slot, token, node, at]) => {
                let step = span(at, at)?;
                let steps = self.steps.entry((term(name, slot, token)?, node)).or_insert(step);
                *steps = Span { from: steps.from.min(step.from), until: steps.until.max(step.until) };
            }
            ("saw", &[name, slot, token, count]) => self.sightings.push((term(name, slot, token)?, count.parse()?)),
            ("accepted", &[name, slot, token, n]) => self.accepted.push((term(name, slot, token)?, n.parse()?)),
            ("refused", &[name, slot, token, n]) => self.refused.push((term(name, slot, token)?, n.parse()?)),
            ("attempt", [job, tick, at]) => self.attempts.push((job, tick.parse()?, at.parse()?)),
            ("broke", _) => self.breakdowns.push(rest),
            ("write", &[name, slot, token, n]) => self.writes.push((term(name, slot, token)?, n.parse()?)),
            ("booking", [job, tick]) => self.bookings.push((job, tick.parse()?)),
            ("job", [job, created, cursor]) => _ = self.jobs.insert(job, span(created, cursor)?),
            ("execution", [job, first, last, state, interruptions]) => {
                let (ticks, interruptions) = (span(first, last)?, interruptions.parse()?);
                self.executions.push(Execution { job, ticks, state, interruptions });
            }
            _ => bail!("it is of no known kind"),
        }
        Ok(())
    }

    /// Each slot's holders, in the order in which they began.
    pub(super) fn successions(&self) -> BTreeMap<(&'a str, i64), Vec<Holder<'a>>> {
        let mut slots = BTreeMap::<_, Vec<_>>::new();
        for (&(term, node), &steps) in &self.steps {
            slots.entry((term.name, term.slot)).or_default().push(Holder { steps, term, node });
        }
        for holders in slots.values_mut() {
            holders.sort_unstable();
        }
        slots
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Holder<'a> {
    pub(super) steps: Span,
    pub(super) term: Term<'a>,
    pub(super) node: &'a str,
}
