//! Reads a run's lines. The order of the lines means nothing, and all times are in microseconds.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::{Context, Result, bail};

use crate::workload::{PERIOD, micros};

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

impl Span {
    pub(super) fn contains(self, time: i64) -> bool {
        (self.from..=self.until).contains(&time)
    }

    /// The jobs' ticks that fall in it.
    pub(super) fn ticks(self) -> impl Iterator<Item = i64> {
        let period = micros(PERIOD);
        ((self.from + period - 1) / period..=self.until / period).map(move |count| count * period)
    }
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

impl<'a> Execution<'a> {
    fn parse(fields: &[&'a str]) -> Result<Self> {
        let &[job, first, last, state, interruptions] = fields else { bail!("it is no execution") };
        let ticks = Span { from: first.parse()?, until: last.parse()? };
        Ok(Self { job, ticks, state, interruptions: interruptions.parse()? })
    }
}

/// What keeps the leases and jobs.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(super) enum Store {
    #[default]
    Sql,
    /// Redis or Valkey, whose records lose their latest changes in a failover.
    Forgetful,
    /// etcd or Kubernetes, which tell the time only to the second.
    Coarse,
}

/// The token of the attempt that saved it, and the last page that was done.
pub(super) type Checkpoint = (i64, i64);

/// The execution of a round's import.
pub(super) struct Import<'a> {
    pub(super) round: i64,
    pub(super) id: String,
    pub(super) state: &'a str,
    pub(super) interruptions: i64,
    pub(super) checkpoint: Checkpoint,
}

/// The tasks of one handler of load that are in one state.
pub(super) struct Tasks<'a> {
    pub(super) name: &'a str,
    pub(super) state: &'a str,
    pub(super) count: i64,
    pub(super) least_interruptions: i64,
}

/// Ticks and tokens are on the database's clock, and all other times on the monotonic one.
#[derive(Default)]
pub(super) struct Journal<'a> {
    // The driver's log.
    pub(super) database: &'a str,
    pub(super) store: Store,
    pub(super) began: i64,
    /// How far the database's clock is ahead of the monotonic one.
    pub(super) offset: i64,
    pub(super) healed: i64,
    pub(super) faults: Vec<Fault<'a>>,
    pub(super) outages: Vec<Span>,
    /// From a fault that cost a cluster its leader, until it was healthy again.
    pub(super) failovers: Vec<Span>,
    /// When there was load, and no fault.
    pub(super) loaded: Option<Span>,
    /// How many tasks of each handler were accepted.
    pub(super) ordered: BTreeMap<&'a str, i64>,

    // The replicas' logs.
    /// When each of the bystander's ticks first started.
    pub(super) bystander: BTreeMap<i64, i64>,
    /// For each line, the time of each attempt and its task's place.
    pub(super) turns: BTreeMap<&'a str, BTreeSet<(i64, i64)>>,
    /// How many processes a handler has killed.
    pub(super) crashes: usize,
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
    /// The job and the tick of each attempt that returned no error.
    pub(super) successes: BTreeSet<(&'a str, i64)>,
    /// The ids that calls were given in each round.
    pub(super) enqueued: BTreeMap<i64, Vec<&'a str>>,
    /// The round, an attempt's token, and what it began with.
    pub(super) resumptions: Vec<(i64, i64, Checkpoint)>,
    /// The checkpoints of each round that were accepted.
    pub(super) saved: BTreeMap<i64, Vec<Checkpoint>>,
    pub(super) breakdowns: Vec<&'a str>,

    // The tables.
    pub(super) writes: Vec<(Term<'a>, i64)>,
    /// The job, the tick, and the start of its window or zero.
    pub(super) bookings: Vec<(&'a str, i64, i64)>,
    pub(super) pages: BTreeMap<i64, Vec<i64>>,
    pub(super) tasks: Vec<Tasks<'a>>,
    pub(super) imports: Vec<Import<'a>>,
    /// From just after each job's creation to just before its cursor.
    pub(super) jobs: BTreeMap<&'a str, Span>,
    /// In a store of records, only the unfinished ones.
    pub(super) executions: Vec<Execution<'a>>,
    /// The others, and the gaps, each with a time by which it had been read.
    pub(super) ends: Vec<(Execution<'a>, i64)>,
}

impl<'a> Journal<'a> {
    pub(super) fn parse(text: &'a str) -> Result<Self> {
        let mut journal = Self::default();
        for line in text.lines() {
            journal.read(line).with_context(|| format!("can't read the line {line:?}"))?;
        }
        journal.writes.sort_unstable();
        journal.bookings.sort_unstable();
        journal.pages.values_mut().for_each(|pages| pages.sort_unstable());
        Ok(journal)
    }

    fn read(&mut self, line: &'a str) -> Result<()> {
        let term =
            |name, slot: &str, token: &str| anyhow::Ok(Term { name, slot: slot.parse()?, token: token.parse()? });
        let span = |from: &str, until: &str| anyhow::Ok(Span { from: from.parse()?, until: until.parse()? });
        let checkpoint = |token: &str, page: &str| anyhow::Ok((token.parse()?, page.parse()?));
        let (word, rest) = line.split_once(' ').unwrap_or((line, ""));
        match (word, &rest.split(' ').collect::<Vec<_>>()[..]) {
            ("database", _) => self.database = rest,
            ("records", ["forgetful"]) => self.store = Store::Forgetful,
            ("records", ["coarse"]) => self.store = Store::Coarse,
            ("began", [at, offset]) => (self.began, self.offset) = (at.parse()?, offset.parse()?),
            ("healed", [at]) => self.healed = at.parse()?,
            ("fault", [kind, node, from, until]) => self.faults.push(Fault { kind, node, span: span(from, until)? }),
            ("outage", [from, until]) => self.outages.push(span(from, until)?),
            ("failover", [from, until]) => self.failovers.push(span(from, until)?),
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
            ("succeeded", [job, tick]) => _ = self.successes.insert((job, tick.parse()?)),
            ("enqueued", [round, id]) => self.enqueued.entry(round.parse()?).or_default().push(id),
            ("resumed", [round, own, token, page]) => {
                self.resumptions.push((round.parse()?, own.parse()?, checkpoint(token, page)?));
            }
            ("saved", [round, token, page]) => {
                self.saved.entry(round.parse()?).or_default().push(checkpoint(token, page)?);
            }
            ("broke", _) => self.breakdowns.push(rest),
            ("write", &[name, slot, token, n]) => self.writes.push((term(name, slot, token)?, n.parse()?)),
            ("booking", [job, tick, since]) => self.bookings.push((job, tick.parse()?, since.parse()?)),
            ("page", [round, page]) => self.pages.entry(round.parse()?).or_default().push(page.parse()?),
            ("import", [round, time, serial, state, interruptions, json]) => {
                let (token, page) = json.trim_matches(['[', ']']).split_once(',').context("it has no checkpoint")?;
                self.imports.push(Import {
                    round: round.parse()?,
                    id: format!("{:016x}{:016x}", time.parse::<i64>()?, serial.parse::<i64>()?),
                    state,
                    interruptions: interruptions.parse()?,
                    checkpoint: checkpoint(token, page)?,
                });
            }
            ("job", [job, created, cursor]) => {
                let Span { from, until } = span(created, cursor)?;
                self.jobs.insert(job, Span { from: from + 1, until: until - 1 });
            }
            ("execution", fields) => self.executions.push(Execution::parse(fields)?),
            ("ended", [fields @ .., at]) => self.ends.push((Execution::parse(fields)?, at.parse()?)),
            (word, fields) => self.read_load(word, fields)?,
        }
        Ok(())
    }

    fn read_load(&mut self, word: &str, fields: &[&'a str]) -> Result<()> {
        match (word, fields) {
            ("loaded", [from, until]) => self.loaded = Some(Span { from: from.parse()?, until: until.parse()? }),
            ("ordered", [name, count]) => *self.ordered.entry(name).or_default() += count.parse::<i64>()?,
            ("bystander", [tick, at]) => {
                let first = self.bystander.entry(tick.parse()?).or_insert(i64::MAX);
                *first = at.parse::<i64>()?.min(*first);
            }
            ("turn", [key, place, at]) => _ = self.turns.entry(key).or_default().insert((at.parse()?, place.parse()?)),
            ("crashed", _) => self.crashes += 1,
            ("tasks", [name, state, count, least]) => {
                self.tasks.push(Tasks { name, state, count: count.parse()?, least_interruptions: least.parse()? });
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
