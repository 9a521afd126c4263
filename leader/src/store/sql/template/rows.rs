//! The rows that are sent with a statement, in the form that each server parses fastest.

use super::dialect::Dialect;
use super::literal::{Array, Literal};
use super::query::Query;
use super::text::{Fragment, Sql, Syntax, sql};

/// A row's values, each with the name of its column.
pub(crate) type Named<'a> = [(&'static str, &'a dyn Literal)];

/// Rows that all have the same columns, in the same order.
pub(crate) struct Rows<'a> {
    syntax: &'a Syntax,
    columns: Vec<Column>,
    len: usize,
    /// Whether some row had other columns than the first.
    is_uneven: bool,
    /// Whether the one row only gives the columns their names and types.
    is_void: bool,
}

struct Column {
    name: &'static str,
    /// The values on PostgreSQL.
    array: Array,
    /// The values elsewhere.
    literals: Vec<Sql>,
}

impl Column {
    fn new(name: &'static str) -> Self {
        Self { name, array: Array::default(), literals: Vec::new() }
    }
}

impl Syntax {
    /// Starts a set of rows, which must not stay empty.
    pub(crate) fn rows(&self) -> Rows<'_> {
        Rows { syntax: self, columns: Vec::new(), len: 0, is_uneven: false, is_void: false }
    }

    /// Renders a query about one row.
    pub(crate) fn with_literals(&self, query: Query, row: &Named<'_>) -> Vec<Sql> {
        self.statements(query, &row.iter().map(|(name, value)| (*name, value as &dyn Fragment)).collect::<Vec<_>>())
    }

    /// Renders a query about rows like this one, with a parameter for each value that it names. It also tells where in
    /// the row each parameter's value is. MySQL's parameters have no numbers, so there a value may be named only once.
    pub(crate) fn with_parameters(
        &self,
        query: Query,
        row: &Named<'_>,
        parts: impl Iterator<Item = (&'static str, Sql)>,
    ) -> (Sql, Vec<usize>) {
        let first_use =
            |(place, (name, _))| Some((query.text(self.dialect).find(&format!("{{{name}}}"))?, place, name));
        let mut used: Vec<_> = row.iter().copied().enumerate().filter_map(first_use).collect();
        used.sort_unstable();
        let template = match self.dialect {
            Dialect::Postgres => "${number}",
            Dialect::MySql => "?",
            Dialect::Sqlite => "?{number}",
        };
        let markers = used.iter().zip(1_usize..).map(|((_, _, name), number)| (*name, sql!(self, template, number)));
        let written: Vec<_> = markers.chain(parts).collect();
        let arguments: Vec<_> = written.iter().map(|(name, sql)| (*name, sql as &dyn Fragment)).collect();
        let statements = self.statements(query, &arguments);
        (Sql::join("; ", statements), used.into_iter().map(|(_, place, _)| place).collect())
    }
}

impl Rows<'_> {
    pub(crate) fn push(&mut self, row: &Named<'_>) {
        if self.is_empty() {
            self.columns = row.iter().map(|(name, _)| Column::new(name)).collect();
        }
        self.is_uneven |= !self.columns.iter().map(|column| column.name).eq(row.iter().map(|(name, _)| *name));
        for (column, (_, value)) in self.columns.iter_mut().zip(row) {
            match self.syntax.dialect {
                Dialect::Postgres => {
                    column.array.push(value.value());
                    column.array.is_private |= value.is_private();
                }
                Dialect::MySql | Dialect::Sqlite => column.literals.push(self.syntax.list([value])),
            }
        }
        self.len += 1;
    }

    /// Stands for no rows, with columns like those of the one that has been pushed.
    #[cfg(feature = "scheduler")]
    pub(crate) fn void(&mut self) {
        self.is_void = true;
    }

    pub(crate) fn len(&self) -> usize {
        self.len
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.len == 0
    }

    /// The columns on PostgreSQL, as arguments for a function.
    pub(crate) fn arrays(&self) -> Sql {
        if self.is_empty() || self.is_uneven {
            return Sql::uneven_rows();
        }
        let template = if self.is_void { "({array})[1:0]" } else { "{array}" };
        self.syntax.list(self.columns.iter().map(|column| sql!(self.syntax, template, array = &column.array)))
    }

    /// The rows as the table `r`.
    pub(crate) fn table(&self) -> Sql {
        if self.is_empty() || self.is_uneven {
            return Sql::uneven_rows();
        }
        let syntax = self.syntax;
        // A value that all rows share is sent once.
        let mut selected = Vec::new();
        let mut varying = Vec::new();
        for Column { name, array, literals } in &self.columns {
            let name = sql!(syntax, "`{name}`", name = sql!(syntax, name));
            selected.push(match &literals[..] {
                [] => sql!(syntax, "unnest({array}) AS {name}", array, name),
                [value, others @ ..] if others.iter().all(|other| other == value) => {
                    sql!(syntax, "{value} AS {name}", value, name)
                }
                _ => {
                    varying.push(literals);
                    sql!(syntax, "v.column{number} AS {name}", number = varying.len(), name)
                }
            });
        }
        let selected = syntax.list(selected);
        if self.is_void {
            return sql!(syntax, "(SELECT {selected} LIMIT 0) r", selected);
        }
        if varying.is_empty() {
            return sql!(syntax, "(SELECT {selected}) r", selected);
        }
        let rows = (0..self.len).map(|row| syntax.list(varying.iter().map(|literals| &literals[row])));
        let values = if syntax.dialect == Dialect::MySql {
            let named = |(values, n): (&&Vec<Sql>, usize)| sql!(syntax, "{value} AS column{n}", value = &values[0], n);
            // MySQL needs the word ROW, which MariaDB refuses. Only MySQL runs a comment with this version.
            sql!(
                syntax,
                "SELECT {first} UNION ALL VALUES /*!80019 ROW*/({rest})",
                first = syntax.list(varying.iter().zip(1..).map(named)),
                rest = Sql::join("),/*!80019 ROW*/(", rows.skip(1)),
            )
        } else {
            sql!(syntax, "VALUES ({rows})", rows = Sql::join("),(", rows))
        };
        sql!(syntax, "(SELECT {selected} FROM ({values}) v) r", selected, values)
    }
}
