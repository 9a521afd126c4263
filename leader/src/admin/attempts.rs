//! Slowing down the guessing of passwords, without letting a guesser lock the user out.
//!
//! Attempts at a name are counted for each address, and for all addresses together. A device that has signed in before
//! has a count of its own, which nobody else can use up.

use std::fmt;
use std::time::Duration;

use jiff::Timestamp;

use super::handle::Admin;
use super::password::{self, derive};
use crate::error::Error;
use crate::store::sql::{By, Order, Purpose, Request, Sql, Table, last_rows, sql, unexpected};

pub(super) const SIGN_INS: Order =
    Order { table: Table { name: "{sign_ins}", primary_key: &["namespace", "name"] }, by: &[By::Text("name")] };

const WINDOW: Duration = Duration::from_secs(15 * 60);
const FROM_ONE: u32 = 5;
const FROM_ALL: u32 = 50;

/// Ends the name of the count for all addresses.
const ALL: &str = "*";

/// Where a sign-in comes from, as far as that is known.
#[derive(Clone, Default)]
#[must_use]
pub struct Source {
    address: Option<String>,
    device: Option<String>,
    /// Someone who is already signed in.
    session: Option<String>,
}

impl Source {
    /// Nothing is known. All such sign-ins share one count for each name.
    pub fn new() -> Self {
        Self::default()
    }

    /// The client's network address, without its port.
    pub fn address(self, address: impl fmt::Display) -> Self {
        Self { address: Some(address.to_string()), ..self }
    }

    /// The [token](super::sessions::Session::device_token) of an earlier sign-in. One that doesn't fit is ignored.
    pub fn device(self, token: impl Into<String>) -> Self {
        Self { device: Some(token.into()), ..self }
    }

    pub(super) fn of_session(token: &str) -> Self {
        Self { session: Some(token.to_owned()), ..Self::new() }
    }

    /// Whether it says that it has signed in before, which may be untrue.
    pub(super) fn has_token(&self) -> bool {
        self.session.is_some() || self.device.is_some()
    }

    /// The token which proves that it has signed in with this password before.
    pub(super) fn proof(&self, password_hash: Option<&str>) -> Option<&str> {
        let device = self.device.as_deref().filter(|token| password_hash.is_some_and(|hash| is_device(token, hash)));
        self.session.as_deref().or(device)
    }

    /// The counts that an attempt at `name` adds to, in turn, each with its limit.
    pub(super) fn counts(&self, name: &str, password_hash: Option<&str>) -> Vec<(String, u32)> {
        let own = |kind, id: &str| (prefix(name) + &derive(kind, id), FROM_ONE);
        match (self.proof(password_hash), &self.address) {
            (Some(token), _) => vec![own("known", token)],
            (None, Some(address)) => vec![own("address", address), (prefix(name) + ALL, FROM_ALL)],
            (None, None) => vec![(name.to_owned(), FROM_ONE)],
        }
    }
}

/// Leaves out the tokens.
impl fmt::Debug for Source {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Source").field("address", &self.address).finish_non_exhaustive()
    }
}

/// What the names of a user's counts start with. The capital keeps them apart from users' names.
fn prefix(name: &str) -> String {
    format!("U{}", derive("attempts", name))
}

/// A random half, and a half that only one who has the password's hash can make of it.
pub(super) fn device_token(password_hash: &str) -> Result<String, Error> {
    password::token().map(|random| seal(&random, password_hash))
}

fn seal(random: &str, password_hash: &str) -> String {
    format!("{random}{}", derive("device", &format!("{password_hash} {random}")))
}

/// Hashes are compared, so that the time taken tells nothing of the right token.
fn is_device(token: &str, password_hash: &str) -> bool {
    let random = token.get(..token.len() / 2).unwrap_or_default();
    derive("compare", token) == derive("compare", &seal(random, password_hash))
}

/// The counts that have reached a limit, each with its end.
pub(super) struct Lockouts(Vec<(String, Timestamp)>);

impl Lockouts {
    pub(super) fn until(&self, name: &str) -> Option<Timestamp> {
        let prefix = prefix(name);
        self.0.iter().filter(|(count, _)| count == name || count.starts_with(&prefix)).map(|(_, end)| *end).max()
    }
}

impl Admin {
    pub(super) async fn lockouts(&self) -> Result<Lockouts, Error> {
        let query = "SELECT name, attempts, expires_at FROM {sign_ins} \
                     WHERE {ours} AND attempts >= {least} AND expires_at > {instant} LIMIT 10000";
        let mut lockouts = Vec::new();
        for row in self.rows("lockouts", sql!(self.syntax(), query, ours = self.ours(), least = FROM_ONE)).await? {
            let count: String = row.get("name")?;
            let is_for_all = count.starts_with('U') && count.ends_with(ALL);
            if !is_for_all || row.get::<u32>("attempts")? >= FROM_ALL {
                lockouts.push((count, row.get("expires_at")?));
            }
        }
        Ok(Lockouts(lockouts))
    }

    /// The statement that forgets one count.
    pub(super) fn forgetting(&self, count: &str) -> Sql {
        sql!(self.syntax(), "DELETE FROM {sign_ins} WHERE {ours} AND name = {count}", ours = self.ours(), count)
    }

    /// Those that forget all of a user's.
    pub(super) fn unlocking(&self, name: &str) -> Vec<Sql> {
        let template = "DELETE FROM {sign_ins} WHERE {ours} AND name BETWEEN {first} AND {last}";
        let others = sql!(self.syntax(), template, ours = self.ours(), first = prefix(name), last = prefix(name) + "~");
        vec![self.forgetting(name), others]
    }

    /// Counts the attempt before the password is looked at, so that many at once gain nothing. Past the limit, it
    /// tells how long to wait.
    pub(super) async fn count_attempt(&self, name: &str, limit: u32) -> Result<Option<Duration>, Error> {
        let syntax = self.syntax();
        let them = sql!(syntax, "{ours} AND name = {name}", ours = self.ours(), name);
        let mut batch = syntax.batch(SIGN_INS.table);
        batch.push(&[
            ("namespace", &self.factory.namespace()),
            ("name", &name),
            ("attempts", &0_u32),
            ("expires_at", &0_u32),
            ("span", &WINDOW),
        ]);
        let set = [
            ("attempts", "CASE WHEN l.expires_at > {instant} THEN l.attempts + 1 ELSE 1 END"),
            ("expires_at", "CASE WHEN l.expires_at > {instant} THEN l.expires_at ELSE {instant} + r.span END"),
        ];
        let statements = vec![
            batch.insert_or_keep(&[("attempts", "r.attempts"), ("expires_at", "r.expires_at")]),
            batch.update("TRUE", &set),
            sql!(syntax, "SELECT attempts, expires_at - {now} AS remaining FROM {sign_ins} WHERE {them}", them),
        ];
        let outputs = self.database.send(Request::write("count_sign_in", Purpose::Change, statements)).await?;
        let row = last_rows(outputs).next().ok_or_else(unexpected)?;
        let remaining = row.get("remaining")?;
        Ok((row.get::<u32>("attempts")? > limit).then_some(remaining))
    }
}
