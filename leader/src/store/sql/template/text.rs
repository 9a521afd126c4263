//! Builds SQL from fixed templates and typed values.
//!
//! A template must be `&'static str`, so text can only enter as a [`Literal`].

use std::borrow::Borrow;
use std::ops::Range;
use std::sync::Arc;

use super::dialect::Dialect;
use super::literal::{Array, Literal, Value, encode};
use super::query::Query;
use crate::error::{Error, ErrorKind};

/// Renders a template: `sql!(syntax, "SELECT .. FROM {leases} WHERE name = {name}", name = id.name())`.
macro_rules! sql {
    (@value $name:ident) => { $name };
    (@value $name:ident $value:expr) => { $value };
    ($syntax:expr, $template:expr $(, $name:ident $(= $value:expr)?)* $(,)?) => {
        $syntax.render($template, &[$((stringify!($name), &$crate::store::sql::sql!(@value $name $($value)?))),*])
    };
}
pub(crate) use sql;

/// Renders the statements of a [`Query`], with arguments as for [`sql!`].
macro_rules! statements {
    ($syntax:expr, $query:expr $(, $name:ident $(= $value:expr)?)* $(,)?) => {
        $syntax.statements($query, &[$((stringify!($name), &$crate::store::sql::sql!(@value $name $($value)?))),*])
    };
}
pub(crate) use statements;

/// A statement, or part of one, in which all values are already escaped.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Sql {
    text: String,
    /// The first mistake in making it, which is reported in place of sending it.
    flaw: Option<Flaw>,
    /// Where each [private](Literal::is_private) literal is, in order, and the text that it stands for.
    private: Vec<(Range<usize>, Arc<str>)>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Flaw {
    UnknownPlaceholder(&'static str),
    UnevenRows,
}

impl Sql {
    pub(crate) fn join(separator: &'static str, parts: impl IntoIterator<Item: Borrow<Self>>) -> Self {
        let mut joined = Self::default();
        for (index, part) in parts.into_iter().enumerate() {
            joined.text.push_str(if index == 0 { "" } else { separator });
            joined.push(part.borrow());
        }
        joined
    }

    /// Stands for rows that make no table.
    pub(super) fn uneven_rows() -> Self {
        Self { flaw: Some(Flaw::UnevenRows), ..Self::default() }
    }

    /// The text, if it is fit to send.
    pub(crate) fn checked(self) -> Result<String, Error> {
        let flaw = match self.flaw {
            None => return Ok(self.text),
            Some(Flaw::UnknownPlaceholder(word)) => format!("the unknown placeholder `{{{word}}}`"),
            Some(Flaw::UnevenRows) => "no rows, or rows with different columns".to_owned(),
        };
        Err(Error::new(ErrorKind::Backend, format!("one of leader's statements has {flaw}; please report this bug")))
    }

    /// The text, for a name or a message. An unknown placeholder stays as it was written.
    pub(crate) fn into_string(self) -> String {
        self.text
    }

    /// Puts `stand_in(n)` in place of the private literal number `n`, and gives the texts that were taken out.
    pub(super) fn take_private(&mut self, stand_in: impl Fn(usize) -> String) -> Vec<Arc<str>> {
        let whole = std::mem::take(&mut self.text);
        let mut end = 0;
        for (n, (literal, _)) in self.private.iter().enumerate() {
            self.text.extend([&whole[end..literal.start], &stand_in(n)]);
            end = literal.end;
        }
        self.text.push_str(&whole[end..]);
        self.private.drain(..).map(|(_, text)| text).collect()
    }

    fn push(&mut self, part: &Self) {
        let shift = self.text.len();
        self.private.extend(part.private.iter().map(|(at, text)| (at.start + shift..at.end + shift, Arc::clone(text))));
        self.text.push_str(&part.text);
        self.flaw = self.flaw.or(part.flaw);
    }
}

/// The tables and functions that migrations make.
const OBJECTS: &[&str] = &[
    "acquire",
    "audit",
    "bid",
    "bid_one",
    "candidates",
    "checkpoints",
    "drains",
    "executions",
    "fences",
    "finish",
    "fire",
    "handlers",
    "history",
    "jobs",
    "leases",
    "ledgers",
    "progress",
    "release",
    "sessions",
    "shard_counts",
    "sign_ins",
    "take",
    "uniques",
    "users",
    "versions",
];

/// A dialect, and where our tables are.
#[derive(Clone, Debug)]
pub(crate) struct Syntax {
    pub(crate) dialect: Dialect,
    /// Lower-case letters, digits and underscores.
    prefix: String,
    /// The quoted PostgreSQL schema and a dot, or nothing.
    qualifier: String,
}

impl Syntax {
    pub(crate) fn new(dialect: Dialect, prefix: &str, schema: Option<&str>) -> Self {
        let schema = schema.filter(|_| dialect == Dialect::Postgres);
        let qualifier = schema.map(|schema| format!("\"{}\".", schema.replace('"', "\"\"")));
        Self { dialect, prefix: prefix.to_owned(), qualifier: qualifier.unwrap_or_default() }
    }

    /// Replaces each `{word}` by the argument of that name, else by the dialect's [word](Self::word), else by our
    /// table of that name. Backticks quote identifiers in every dialect.
    pub(crate) fn render(&self, template: &'static str, arguments: &[(&str, &dyn Fragment)]) -> Sql {
        let mut out = Sql { text: String::with_capacity(template.len() + 64), ..Sql::default() };
        self.render_into(template, arguments, &mut out);
        out
    }

    /// Renders each statement of a query. One that comes out empty is left out.
    pub(crate) fn statements(&self, query: Query, arguments: &[(&str, &dyn Fragment)]) -> Vec<Sql> {
        let render = |lines: Vec<&'static str>| {
            let mut out = Sql::default();
            for line in lines {
                out.text.push_str(if out.text.is_empty() { "" } else { "\n" });
                self.render_into(line, arguments, &mut out);
            }
            (out != Sql::default()).then_some(out)
        };
        query.statements(self.dialect).filter_map(render).collect()
    }

    fn render_into(&self, template: &'static str, arguments: &[(&str, &dyn Fragment)], out: &mut Sql) {
        let mut rest = template;
        while let Some((text, (word, tail))) = rest.split_once('{').and_then(|(a, b)| Some((a, b.split_once('}')?))) {
            self.push_template(text, &mut out.text);
            if let Some((_, value)) = arguments.iter().find(|(name, _)| *name == word) {
                value.write(self.dialect, out);
            } else if let Some(text) = self.word(word) {
                out.text.push_str(text);
            } else if let Some(index) = word.strip_prefix("by ") {
                self.push_index_hint(index, &mut out.text);
            } else if OBJECTS.contains(&word) {
                out.text.extend([&self.qualifier, &self.prefix, word]);
            } else {
                out.text.extend(["{", word, "}"]);
                out.flaw.get_or_insert(Flaw::UnknownPlaceholder(word));
            }
            rest = tail;
        }
        self.push_template(rest, &mut out.text);
    }

    /// `{by NAME}` tells the planner which index to read a table by, where it takes such advice.
    fn push_index_hint(&self, index: &str, out: &mut String) {
        match self.dialect {
            Dialect::MySql => out.extend(["FORCE INDEX (", index, ")"]),
            Dialect::Sqlite if index != "PRIMARY" => out.extend(["INDEXED BY ", &self.prefix, index]),
            Dialect::Postgres | Dialect::Sqlite => {}
        }
    }

    fn push_template(&self, text: &str, out: &mut String) {
        match self.dialect {
            Dialect::Postgres | Dialect::Sqlite if text.contains('`') => out.push_str(&text.replace('`', "\"")),
            _ => out.push_str(text),
        }
    }

    fn word(&self, word: &str) -> Option<&str> {
        use Dialect::{MySql, Postgres, Sqlite};
        Some(match (word, self.dialect) {
            // Microseconds since 1970, whatever the session's time zone.
            ("now", Postgres) => "(date_part('epoch', clock_timestamp()) * 1000000)::bigint",
            // The same wherever a statement has it, which on PostgreSQL `now` is not.
            ("instant", Postgres) => "(date_part('epoch', statement_timestamp()) * 1000000)::bigint",
            ("now" | "instant", MySql) => "TIMESTAMPDIFF(MICROSECOND, '1970-01-01 00:00:00', UTC_TIMESTAMP(6))",
            ("now" | "instant", Sqlite) => "(CAST(round(unixepoch('subsec') * 1000) AS INTEGER) * 1000)",
            ("greatest", Sqlite) => "max",
            ("greatest", _) => "GREATEST",
            ("least", Sqlite) => "min",
            ("least", _) => "LEAST",
            // Joins in the order written, so that only the rows asked for are read and locked.
            ("lookup", Postgres) => "JOIN",
            ("lookup", MySql) => "STRAIGHT_JOIN",
            ("lookup", Sqlite) => "CROSS JOIN",
            // After a text column, keeps PostgreSQL from choosing an index for it.
            ("unindexed", Postgres) => " || ''",
            ("unindexed", _) => "",
            ("prefix", _) => &self.prefix,
            ("postgres_schema", _) => self.qualifier.strip_suffix('.').unwrap_or_default(),
            _ => return None,
        })
    }

    /// The name of the table or function that `word` stands for, without its PostgreSQL schema.
    pub(crate) fn bare(&self, word: &str) -> String {
        [&self.prefix, word.trim_matches(['{', '}'])].concat()
    }

    /// Quotes the name of another program's table or column, so that it means what it does in that program's SQL.
    /// `None` unless each part between dots is a word, which may be in quotes.
    pub(crate) fn identifier(&self, text: &str) -> Option<Sql> {
        let part = |part: &str| {
            let quoted = ['"', '`'].into_iter().find_map(|quote| part.strip_prefix(quote)?.strip_suffix(quote));
            let word = quoted.unwrap_or(part);
            let fits = |c: char| c.is_alphanumeric() || matches!(c, '_' | '$') || (quoted.is_some() && c == '-');
            (!word.is_empty() && word.chars().all(fits)).then(|| match (self.dialect, quoted) {
                (Dialect::Postgres, Some(_)) => format!("\"{word}\""),
                (Dialect::Postgres, None) => format!("\"{}\"", word.to_ascii_lowercase()),
                // SQLite would take an unknown column in double quotes for a text.
                (Dialect::MySql | Dialect::Sqlite, _) => format!("`{word}`"),
            })
        };
        Some(Sql { text: text.split('.').map(part).collect::<Option<Vec<_>>>()?.join("."), ..Sql::default() })
    }

    /// The values, separated by commas.
    pub(crate) fn list<T: Fragment>(&self, values: impl IntoIterator<Item = T>) -> Sql {
        let mut out = Sql::default();
        for (index, value) in values.into_iter().enumerate() {
            out.text.push_str(if index == 0 { "" } else { "," });
            value.write(self.dialect, &mut out);
        }
        out
    }
}

/// What may go into a template.
pub(crate) trait Fragment: Sync {
    fn write(&self, dialect: Dialect, out: &mut Sql);
}

impl Fragment for Sql {
    fn write(&self, _: Dialect, out: &mut Sql) {
        out.push(self);
    }
}

impl Fragment for &Sql {
    fn write(&self, _: Dialect, out: &mut Sql) {
        out.push(self);
    }
}

impl Fragment for &Array {
    fn write(&self, _: Dialect, out: &mut Sql) {
        let literal = Array::write(self, &mut out.text);
        out.private.extend(self.is_private.then(|| (literal, self.text().into())));
    }
}

impl<T: Literal> Fragment for T {
    fn write(&self, dialect: Dialect, out: &mut Sql) {
        let (start, value) = (out.text.len(), self.value());
        value.write(dialect, &mut out.text);
        if let Value::Text(Some(text)) = value
            && self.is_private()
        {
            out.private.push((start..out.text.len(), encode(text).into()));
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_query_is_split_where_its_own_lines_end_in_a_semicolon() {
        const QUERY: Query =
            Query::new("-- Why; {not} this.\nSELECT {text}\n  FROM {jobs} {by jobs_due};\n\nSELECT 2;\n")
                .mysql("DO {by PRIMARY}");
        let render = |dialect| -> Vec<_> {
            let syntax = Syntax::new(dialect, "p_", None);
            statements!(syntax, QUERY, text = ";\n--").into_iter().map(Sql::into_string).collect()
        };
        assert_eq!(render(Dialect::Sqlite), ["SELECT ';\n--'\nFROM p_jobs INDEXED BY p_jobs_due", "SELECT 2"]);
        assert_eq!(render(Dialect::MySql), ["DO FORCE INDEX (PRIMARY)"]);
    }

    #[test]
    fn an_unknown_placeholder_is_an_error_however_deep_it_lies() {
        let syntax = Syntax::new(Dialect::Sqlite, "p_", None);
        let part = Sql::join(" ", [syntax.list([sql!(syntax, "{job}")])]);
        let error = sql!(syntax, "SELECT 1 FROM {part}", part).checked().unwrap_err();
        assert!(error.to_string().contains("`{job}`"), "{error}");
    }

    #[test]
    fn text_stays_text_in_every_dialect() {
        let render = |dialect| {
            let syntax = Syntax::new(dialect, "p_", Some("a\"b"));
            sql!(syntax, "{jobs} `key` = {text}", text = "'\\`{t}").into_string()
        };
        assert_eq!(render(Dialect::Postgres), r#""a""b".p_jobs "key" = E'\x27\x5c`{t}'"#);
        assert_eq!(render(Dialect::MySql), "p_jobs `key` = X'275c607b747d'");
        assert_eq!(render(Dialect::Sqlite), r#"p_jobs "key" = '''\`{t}'"#);
    }
}
