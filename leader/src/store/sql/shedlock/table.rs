//! The statements on the JVM's table, and the ways in which that keeps its times.

use std::sync::Arc;

use jiff::Timestamp;
use jiff::tz::TimeZone;

use super::clock::Clock;
use super::mark::Mark;
use super::options::ShedLock;
use crate::error::{Error, ErrorKind};
use crate::store::sql::template::{Dialect, Sql, sql};
use crate::store::sql::wire::{Database, Output, Purpose, Request, Row, last_rows, unexpected};

/// The times of a row that was never locked: past in every zone, and within every column's range.
const LONG_AGO: Timestamp = Timestamp::constant(946_684_800, 0);

/// Any recent time in seconds or days, if it is read as milliseconds, is before this.
const NOT_MILLISECONDS: Timestamp = Timestamp::constant(100_000_000, 0);

pub(super) struct Table {
    database: Arc<Database>,
    /// The table, and then its columns.
    words: [(&'static str, Sql); 5],
    /// As the user wrote it.
    title: String,
    clock: Clock,
}

/// A row, with its times as they are [stored](Clock::stored).
#[derive(Clone)]
pub(super) struct Values {
    pub(super) lock_until: Timestamp,
    pub(super) locked_at: Timestamp,
    pub(super) locked_by: String,
}

/// A row as it was read.
pub(super) struct Seen {
    pub(super) values: Values,
    pub(super) now: Timestamp,
    pub(super) clock: Clock,
    /// SQLite's JDBC driver writes milliseconds since 1970, unless it is told to write text.
    is_number: bool,
}

impl Table {
    /// Checks that the table can be used, and finds out how it keeps times.
    pub(super) async fn open(database: &Arc<Database>, options: &ShedLock) -> Result<Self, Error> {
        let identifier = |text: &str| {
            let invalid = || Error::invalid(format!("{text:?} is not the name of a table or a column"));
            database.syntax.identifier(text).ok_or_else(invalid)
        };
        let [name, lock_until, locked_at, locked_by] = options.column_names().map(identifier);
        let words = [
            ("table", identifier(options.table_name())?),
            ("name", name?),
            ("lock_until", lock_until?),
            ("locked_at", locked_at?),
            ("locked_by", locked_by?),
        ];
        let (written_in, session_zone) = options.zones()?;
        let title = options.table_name().to_owned();
        let mut table = Self { database: Arc::clone(database), words, title, clock: Clock::EXACT };

        let check = "UPDATE {table} SET {lock_until} = {lock_until}, {locked_at} = {locked_at}, \
                     {locked_by} = {locked_by} WHERE {name} IS NULL AND 1 = 0";
        table.write(Purpose::Bid, table.render(check, [])).await?;
        table.check_key().await?;
        let converts = table.converts().await?;
        let taken_as = match session_zone {
            _ if !converts => TimeZone::UTC,
            Some(zone) => zone,
            None if table.dialect() == Dialect::Postgres => {
                let advice = "set `session_zone` to the JVM's own zone, which its driver gives its sessions";
                return Err(Error::invalid(format!("{:?} has `timestamptz` columns; {advice}", table.title)));
            }
            None => table.check_server_zone().await.map(|()| TimeZone::UTC)?,
        };
        table.clock = Clock { written_in, taken_as };
        Ok(table)
    }

    /// Other databases check this with each insert.
    async fn check_key(&self) -> Result<(), Error> {
        let [_, (_, name), ..] = &self.words;
        if self.dialect() == Dialect::MySql && self.describe(name).await?.get::<String>("key")?.is_empty() {
            let message = format!("the name is not the primary key of {:?}, so it excludes nobody", self.title);
            return Err(Error::new(ErrorKind::Unsupported, message));
        }
        Ok(())
    }

    /// A column's `type`, and on MySQL its `key`. Not for SQLite.
    async fn describe(&self, column: &Sql) -> Result<Row, Error> {
        let query = if self.dialect() == Dialect::MySql {
            "SHOW COLUMNS FROM {table} WHERE lower(Field) = lower({field})"
        } else {
            "SELECT pg_typeof((SELECT {column} FROM {table} LIMIT 0))::text AS type"
        };
        let field = self.text(&column.clone().into_string().replace('`', ""));
        let query = self.render(query, [("column", column.clone()), ("field", field)]);
        last_rows(self.read(Purpose::Bid, query).await?).next().ok_or_else(unexpected)
    }

    /// Whether the server converts the times by each session's zone.
    async fn converts(&self) -> Result<bool, Error> {
        if self.dialect() == Dialect::Sqlite {
            return Ok(false);
        }
        let [.., (_, lock_until), (_, locked_at), _] = &self.words;
        let types = [self.describe(lock_until).await?.get("type")?, self.describe(locked_at).await?.get("type")?];
        let converts = |name: &String| match name.split([' ', '(']).next() {
            Some("timestamp") => Some(!name.ends_with("without time zone")),
            Some("datetime") => Some(false),
            _ => None,
        };
        types.first().and_then(converts).filter(|first| types.last().and_then(converts) == Some(*first)).ok_or_else(
            || {
                let message =
                    format!("the times in {:?} must be timestamps of one kind, and are {types:?}", self.title);
                Error::new(ErrorKind::Unsupported, message)
            },
        )
    }

    /// A JVM's sessions on MySQL have the server's zone, unless it is told otherwise.
    async fn check_server_zone(&self) -> Result<(), Error> {
        let query = "SELECT count(*) AS n FROM (SELECT UTC_TIMESTAMP() AS t UNION SELECT UTC_TIMESTAMP() + INTERVAL 4 MONTH \
                     UNION SELECT UTC_TIMESTAMP() + INTERVAL 8 MONTH) x WHERE CONVERT_TZ(t, '+00:00', @@global.time_zone) <> t";
        let row = last_rows(self.read(Purpose::Bid, self.render(query, [])).await?).next().ok_or_else(unexpected)?;
        if row.get("n")? {
            let cause = "has TIMESTAMP columns, and the server's time zone is not UTC";
            return Err(Error::invalid(format!(
                "{:?} {cause}; set `session_zone` to that of the JVM's sessions",
                self.title
            )));
        }
        Ok(())
    }

    /// Adds a free row, unless the name has one.
    pub(super) async fn insert(&self, purpose: Purpose, name: &str) -> Result<(), Error> {
        let (time, on_conflict) = match self.dialect() {
            Dialect::Postgres => ("{text}", "ON CONFLICT ({name}) DO NOTHING"),
            Dialect::MySql => ("{text}", "ON DUPLICATE KEY UPDATE {name} = {name}"),
            // A number and a text never compare by their times, so it must be as the other rows are. Zero is before both.
            Dialect::Sqlite => (
                "CASE WHEN EXISTS (SELECT 1 FROM {table} WHERE {is_text}) THEN {text} ELSE 0 END",
                "ON CONFLICT ({name}) DO NOTHING",
            ),
        };
        let insert = self.render(
            "INSERT INTO {table} ({name}, {lock_until}, {locked_at}, {locked_by}) VALUES ({lock}, {time}, {time}, {by}) \
             {on_conflict}",
            [
                ("lock", self.text(name)),
                ("time", self.render(time, [("text", self.time(LONG_AGO, false))])),
                ("by", self.text(&Mark::UNUSED.text(""))),
                ("on_conflict", self.render(on_conflict, [])),
            ],
        );
        self.write(purpose, insert).await.map(drop)
    }

    /// The name is compared as the JVM's statements do it, which on MySQL is usually without case.
    pub(super) async fn find(&self, purpose: Purpose, name: &str) -> Result<Option<Seen>, Error> {
        let query = self.render(
            "SELECT {until} AS lock_until, {at} AS locked_at, coalesce({locked_by}, '') AS locked_by, {now} AS now, \
             CASE WHEN {is_text} THEN 0 ELSE 1 END AS is_number FROM {table} WHERE {name} = {lock} LIMIT 2",
            [("lock", self.text(name))],
        );
        let mut rows = last_rows(self.read(purpose, query).await?);
        let Some(row) = rows.next() else { return Ok(None) };
        let unsupported = |flaw| Err(Error::new(ErrorKind::Unsupported, format!("{:?} {flaw}", self.title)));
        if rows.next().is_some() {
            return unsupported("has the name twice, so it excludes nobody; make the name its primary key");
        }
        let values = Values {
            lock_until: row.get("lock_until")?,
            locked_at: row.get("locked_at")?,
            locked_by: row.get("locked_by")?,
        };
        let is_number = row.get("is_number")?;
        if is_number && values.lock_until > Timestamp::UNIX_EPOCH && values.lock_until < NOT_MILLISECONDS {
            return unsupported(
                "has a time that is neither milliseconds since 1970 nor text like `2030-01-31 09:00:00.000`",
            );
        }
        let clock = if is_number { Clock::EXACT } else { self.clock.clone() };
        Ok(Some(Seen { values, now: row.get("now")?, clock, is_number }))
    }

    /// Changes a row if it is still as it was seen, and tells whether it was.
    pub(super) async fn swap(&self, purpose: Purpose, name: &str, seen: &Seen, new: &Values) -> Result<bool, Error> {
        let syntax = &self.database.syntax;
        let update = self.render(
            "UPDATE {table} SET {lock_until} = {new_until}, {locked_at} = {new_at}, {locked_by} = {new_by} \
             WHERE {name} = {lock} AND {until} = {old_until} AND {at} = {old_at} AND coalesce({locked_by}, '') = {old_by}",
            [
                ("lock", self.text(name)),
                ("new_until", self.time(new.lock_until, seen.is_number)),
                ("new_at", self.time(new.locked_at, seen.is_number)),
                ("new_by", self.text(&new.locked_by)),
                ("old_until", syntax.list([seen.values.lock_until])),
                ("old_at", syntax.list([seen.values.locked_at])),
                ("old_by", self.text(&seen.values.locked_by)),
            ],
        );
        Ok(self.write(purpose, update).await?.last().is_some_and(|output| output.affected > 0))
    }

    /// A template may also name the table, its columns, its times in microseconds (`{until}` and `{at}`), and the
    /// condition `{is_text}`, which only SQLite's numbers fail.
    fn render<const N: usize>(&self, template: &'static str, arguments: [(&'static str, Sql); N]) -> Sql {
        let syntax = &self.database.syntax;
        let [.., (_, lock_until), (_, locked_at), _] = &self.words;
        let (is_text, micros) = match self.dialect() {
            Dialect::Postgres => ("TRUE", "(extract(epoch FROM {column}) * 1000000)::bigint"),
            Dialect::MySql => ("TRUE", "TIMESTAMPDIFF(MICROSECOND, '1970-01-01 00:00:00', {column})"),
            Dialect::Sqlite => (
                "{column} GLOB '????-??-?? *'",
                "CAST(CASE WHEN {is_text} THEN round(unixepoch({column}, 'subsec') * 1000) ELSE {column} END AS INTEGER) * 1000",
            ),
        };
        let is_text = |column: &Sql| sql!(syntax, is_text, column);
        let micros = |column: &Sql| sql!(syntax, micros, column, is_text = is_text(column));
        let derived = [("until", micros(lock_until)), ("at", micros(locked_at)), ("is_text", is_text(lock_until))];
        let all: Vec<_> = self.words.iter().cloned().chain(derived).chain(arguments).collect();
        syntax.render(template, &all.iter().map(|(word, sql)| (*word, sql as _)).collect::<Vec<_>>())
    }

    /// Our own tables hold bytes on MySQL, but the JVM's has characters.
    fn text(&self, text: &str) -> Sql {
        sql!(self.database.syntax, if self.dialect() == Dialect::MySql { "_utf8mb4 {text}" } else { "{text}" }, text)
    }

    fn time(&self, time: Timestamp, is_number: bool) -> Sql {
        let format = match self.dialect() {
            _ if is_number => return self.database.syntax.list([time.as_millisecond()]),
            // A column without a zone ignores the offset.
            Dialect::Postgres => "%F %T%.3f+00",
            Dialect::MySql | Dialect::Sqlite => "%F %T%.3f",
        };
        self.text(&time.strftime(format).to_string())
    }

    fn dialect(&self) -> Dialect {
        self.database.syntax.dialect
    }

    async fn read(&self, purpose: Purpose, query: Sql) -> Result<Vec<Output>, Error> {
        self.send(Request::read("read_shedlock", purpose, self.in_utc(query))).await
    }

    async fn write(&self, purpose: Purpose, statement: Sql) -> Result<Vec<Output>, Error> {
        self.send(Request::write("write_shedlock", purpose, self.in_utc(statement))).await
    }

    /// A URL or a pool may have given the session another zone. None of our other statements depends on it.
    fn in_utc(&self, statement: Sql) -> Vec<Sql> {
        let setting =
            (self.dialect() == Dialect::MySql).then(|| sql!(self.database.syntax, "SET time_zone = '+00:00'"));
        setting.into_iter().chain([statement]).collect()
    }

    async fn send(&self, request: Request) -> Result<Vec<Output>, Error> {
        self.database.send(request).await.map_err(|error| {
            let needs = match error.kind() {
                ErrorKind::SchemaMissing => ", which must be in this database, with the columns that are set",
                ErrorKind::PermissionDenied => ", on which the role needs SELECT, INSERT and UPDATE",
                _ => "",
            };
            error.context(format_args!("could not use the table {:?}{needs}", self.title))
        })
    }
}
