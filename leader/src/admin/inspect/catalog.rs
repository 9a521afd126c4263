//! What the migrations make, read from their text so that no second list can fall behind.

use crate::store::sql::{Dialect, Sql, Syntax, sql, templates_until};

/// A table, by its word in templates, such as `{jobs}`.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct Table(pub(super) &'static str);

impl Table {
    /// Migrations alone write the versions, and the audit log only grows.
    pub(super) fn privileges(self) -> &'static [&'static str] {
        match self.0 {
            "{versions}" => &["SELECT"],
            "{audit}" => &["SELECT", "INSERT"],
            _ => &["SELECT", "INSERT", "UPDATE", "DELETE"],
        }
    }
}

pub(super) struct Index {
    pub(super) table: Table,
    name: &'static str,
    /// From the list of columns on.
    definition: &'static str,
}

impl Index {
    pub(super) fn name(&self, syntax: &Syntax) -> String {
        sql!(syntax, self.name).into_string()
    }

    pub(super) fn creation(&self, syntax: &Syntax) -> String {
        let [name, table, definition] = [self.name, self.table.0, self.definition].map(|part| sql!(syntax, part));
        sql!(syntax, "CREATE INDEX {name} ON {table} {definition};", name, table, definition).into_string()
    }
}

/// Everything in a schema of one version.
#[derive(Default)]
pub(super) struct Catalog {
    pub(super) tables: Vec<Table>,
    pub(super) indexes: Vec<Index>,
    /// Their words in templates.
    pub(super) functions: Vec<&'static str>,
}

impl Catalog {
    pub(super) fn of(dialect: Dialect, version: u32) -> Self {
        let mut catalog = Self::default();
        for line in templates_until(dialect, version).flat_map(str::lines) {
            let words: Vec<_> = line.split([' ', '(']).filter(|word| !word.is_empty()).collect();
            let definition = line.find('(').map_or("", |start| line[start..].trim_end_matches([',', ';']));
            match words[..] {
                ["CREATE", "TABLE", "IF", "NOT", "EXISTS", table, ..] | ["CREATE", "TABLE", table, ..] => {
                    catalog.tables.push(Table(table));
                }
                ["CREATE", "INDEX", name, "ON", table, ..] => {
                    catalog.indexes.push(Index { table: Table(table), name, definition });
                }
                ["KEY", name, ..] => {
                    catalog.indexes.extend(catalog.tables.last().map(|&table| Index { table, name, definition }));
                }
                ["CREATE", "FUNCTION", function, ..] => catalog.functions.push(function),
                _ => {}
            }
        }
        catalog
    }

    /// The statements that let `role`, which is already quoted, use all of it.
    pub(super) fn grants(&self, syntax: &Syntax, role: &str) -> Vec<String> {
        let grant = |what: &str, object: Sql| format!("GRANT {what} ON {} TO {role};", object.into_string());
        let usage = grant("USAGE", sql!(syntax, "SCHEMA {postgres_schema}"));
        let tables = self.tables.iter().map(|table| grant(&table.privileges().join(", "), sql!(syntax, table.0)));
        let function = |name| grant("EXECUTE", sql!(syntax, "FUNCTION {name}", name = sql!(syntax, name)));
        match syntax.dialect {
            Dialect::Postgres => {
                [usage].into_iter().chain(tables).chain(self.functions.iter().copied().map(function)).collect()
            }
            Dialect::MySql => tables.collect(),
            Dialect::Sqlite => Vec::new(),
        }
    }
}
