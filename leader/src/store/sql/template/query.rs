//! Whole statements, kept in `.sql` files.

use super::dialect::Dialect;

/// The templates of one or more statements, for each dialect.
///
/// A statement ends with `;` at the end of a line. Lines that start with `--` are not sent.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Query {
    postgres: &'static str,
    mysql: &'static str,
    sqlite: &'static str,
}

impl Query {
    /// `text` serves each dialect that is given none of its own.
    pub(crate) const fn new(text: &'static str) -> Self {
        Self { postgres: text, mysql: text, sqlite: text }
    }

    pub(crate) const fn postgres(self, text: &'static str) -> Self {
        Self { postgres: text, ..self }
    }

    pub(crate) const fn mysql(self, text: &'static str) -> Self {
        Self { mysql: text, ..self }
    }

    pub(super) fn text(self, dialect: Dialect) -> &'static str {
        match dialect {
            Dialect::Postgres => self.postgres,
            Dialect::MySql => self.mysql,
            Dialect::Sqlite => self.sqlite,
        }
    }

    /// The lines of each statement.
    pub(super) fn statements(self, dialect: Dialect) -> impl Iterator<Item = Vec<&'static str>> {
        let mut lines =
            self.text(dialect).lines().map(str::trim).filter(|line| !line.is_empty() && !line.starts_with("--"));
        std::iter::from_fn(move || {
            let mut statement = Vec::new();
            for line in lines.by_ref() {
                statement.push(line.trim_end_matches(';'));
                if line.ends_with(';') {
                    break;
                }
            }
            (!statement.is_empty()).then_some(statement)
        })
    }
}
