//! The checks of a database, each with what to do about it.

use super::check::Check;
use super::grants::{grants, privileges};
use super::probe::probe;
use super::{access, clock, cluster, settings};
use crate::error::{Error, ErrorKind};
use crate::store::sql::{Catalog, Database, Dialect, Flaws, Schema, Sql, sql, unexpected};

const MIGRATE: &str = "Run `leader migrate`, or have an administrator apply what `leader schema` prints.";

pub(super) fn no_connection(error: &Error) -> Check {
    let remedy = match error.kind() {
        ErrorKind::SchemaMissing => "Check the path. For a new database, run `leader migrate`.",
        ErrorKind::LoginRefused => {
            "Check the user name and password, that neither is locked or expired, and that the server admits this host."
        }
        ErrorKind::PermissionDenied => "Have this role granted the use of the database.",
        ErrorKind::Unsupported => "Do as the message says.",
        ErrorKind::Unavailable => "Check the host and port, that the server is up, and that it has a free connection.",
        _ => "Check the URL and, for a SQL store, the table prefix and the PostgreSQL schema.",
    };
    Check::failed("connection", error.to_string(), remedy)
}

/// Fails only if there is no connection.
pub(super) async fn examine(database: &Database, schema: &Schema) -> Result<Vec<Check>, Error> {
    let doctor = Doctor { database, schema };
    let fitness = database.fitness().await?;
    let mut checks = vec![Check::passed("connection", format!("{} {}", database.syntax.dialect, fitness.version))];
    let (check, version) = doctor.version().await;
    checks.push(check);
    let mut add = |name, check: Result<Check, Error>| {
        checks.push(check.unwrap_or_else(|error| Check::unfinished(name, &error)));
    };
    let catalog = Catalog::of(database.syntax.dialect, version);
    if version > 0 {
        match database.flaws(schema, &catalog).await {
            Ok(flaws) => {
                doctor.soundness(&flaws).into_iter().for_each(|check| add("schema", Ok(check)));
                add("indexes", Ok(doctor.indexes(&catalog, &flaws)));
            }
            Err(error) => add("indexes", Err(error)),
        }
        add("grants", doctor.grants(&catalog).await);
    }
    add("clock", clock::examine(|| database.time()).await);
    if version > 0 && database.syntax.dialect != Dialect::Sqlite {
        add("access", access::examine(database, schema, &catalog).await);
    }
    checks.extend(settings::examine(database, fitness).await);
    checks.extend(cluster::examine(database).await);
    Ok(checks)
}

struct Doctor<'a> {
    database: &'a Database,
    schema: &'a Schema,
}

impl Doctor<'_> {
    /// The value of whichever expression is the dialect's.
    async fn ask(&self, [postgres, mysql, sqlite]: [&'static str; 3]) -> Result<String, Error> {
        let syntax = &self.database.syntax;
        let expression = match syntax.dialect {
            Dialect::Postgres => postgres,
            Dialect::MySql => mysql,
            Dialect::Sqlite => sqlite,
        };
        let query = sql!(syntax, "SELECT {expression} AS answer", expression = sql!(syntax, expression));
        probe(self.database, vec![query]).await?.first().ok_or_else(unexpected)?.get("answer")
    }

    /// Also gives the version whose tables to expect.
    async fn version(&self) -> (Check, u32) {
        let (found, compatible_from, ours) = match self.database.installed().await {
            Ok(installed) => (installed.version, installed.compatible_from, Schema::VERSION),
            Err(error) => return (Check::unfinished("schema", &error), Schema::VERSION),
        };
        let finding = format!("version {found} is installed, and this release is made for {ours}");
        let check = match found {
            0 => {
                let table = sql!(self.database.syntax, "{versions}").into_string();
                let remedy = "Check the database, table prefix and PostgreSQL schema. If right, run `leader migrate`.";
                Check::failed("schema", format!("not installed: {table} is missing or empty"), remedy)
            }
            _ if found < ours => Check::failed("schema", finding, MIGRATE),
            _ if compatible_from > ours => Check::failed("schema", finding, "Use a later release of leader."),
            _ if found > ours => Check::passed("schema", format!("version {found}, which is later but compatible")),
            _ => Check::passed("schema", format!("version {found}, up to date")),
        };
        (check, found)
    }

    /// What is wrong with the tables and functions that are there.
    fn soundness(&self, flaws: &Flaws) -> Vec<Check> {
        let remedy = "Make it as `leader schema --dialect` shows.";
        let damage = flaws.damage.iter().map(|finding| Check::failed("schema", finding, remedy));
        let functions = flaws.misdirection(&self.database.syntax);
        damage.chain(functions.map(|finding| Check::failed("schema", finding, "Run `leader migrate`."))).collect()
    }

    fn indexes(&self, catalog: &Catalog, flaws: &Flaws) -> Check {
        let syntax = &self.database.syntax;
        if flaws.indexes.is_empty() {
            // A table that is missing, or hidden from this role, is for the check of grants to report.
            return match catalog.indexes.iter().filter(|index| flaws.unseen.contains(&index.table)).count() {
                0 => Check::passed("indexes", format!("all {} are there", catalog.indexes.len())),
                unseen => {
                    let finding = format!("{unseen} are on tables that this role can't see");
                    Check::warning("indexes", finding, "Check again once it can.")
                }
            };
        }
        let names: Vec<_> = flaws.indexes.iter().map(|index| index.name(syntax)).collect();
        let remedy = "Run `leader migrate`. Or create them so, though writes to a table may then wait for its index.";
        let statements = flaws.indexes.iter().map(|index| index.creation(syntax, "").into_string() + ";").collect();
        Check { statements, ..Check::failed("indexes", format!("missing: {}", names.join(", ")), remedy) }
    }

    async fn grants(&self, catalog: &Catalog) -> Result<Check, Error> {
        let syntax = &self.database.syntax;
        let mut lacking = Catalog::default();
        let mut missing = Vec::new();
        for &table in &catalog.tables {
            match probe(self.database, self.uses(table)).await {
                Err(error) if error.kind() == ErrorKind::PermissionDenied => lacking.tables.push(table),
                Err(error) if error.kind() == ErrorKind::SchemaMissing => missing.push(syntax.bare(table)),
                outcome => drop(outcome?),
            }
        }
        for &function in &catalog.functions {
            let query = "SELECT has_function_privilege(p.oid, 'EXECUTE')::int AS granted FROM pg_proc p \
                         JOIN pg_namespace n ON n.oid = p.pronamespace WHERE n.nspname = {schema} AND p.proname = {name}";
            let name = syntax.bare(function.name);
            let query = sql!(syntax, query, schema = self.schema.postgres_schema.as_deref(), name);
            if probe(self.database, vec![query]).await?.last().map(|row| row.get("granted")).transpose()? == Some(false)
            {
                lacking.functions.push(function);
            }
        }
        if !missing.is_empty() {
            let remedy = "Restore them from a backup, or make them anew as `leader schema --dialect` shows.";
            return Ok(Check::failed("schema", format!("missing: {}", missing.join(", ")), remedy));
        }

        let mysql = "CONCAT(QUOTE(SUBSTRING_INDEX(CURRENT_USER(), '@', 1)), '@', \
                     QUOTE(SUBSTRING_INDEX(CURRENT_USER(), '@', -1)))";
        let role = self.ask(["quote_ident(current_user)", mysql, "'this user'"]).await?;
        let words = lacking.tables.iter().copied().chain(lacking.functions.iter().map(|function| function.name));
        let names: Vec<_> = words.map(|word| syntax.bare(word)).collect();
        if names.is_empty() {
            return Ok(Check::passed("grants", format!("{role} may use all {} tables", catalog.tables.len())));
        }
        let check = Check::failed("grants", format!("{role} can't use {}", names.join(", ")), "Have them granted.");
        Ok(Check { statements: grants(&lacking, syntax, &role), ..check })
    }

    /// `EXPLAIN` checks privileges, however they were given, and runs nothing.
    fn uses(&self, table: &'static str) -> Vec<Sql> {
        let syntax = &self.database.syntax;
        let statement = |privilege: &&str| {
            let template = match *privilege {
                "INSERT" => "EXPLAIN INSERT INTO {table} SELECT * FROM {table} WHERE FALSE",
                "UPDATE" => "EXPLAIN UPDATE {table} SET namespace = namespace WHERE FALSE",
                "DELETE" => "EXPLAIN DELETE FROM {table} WHERE FALSE",
                _ => "SELECT 1 FROM {table} WHERE FALSE",
            };
            sql!(syntax, template, table = sql!(syntax, table))
        };
        // SQLite has no privileges, so there the question is only whether the table exists.
        let privileges = if syntax.dialect == Dialect::Sqlite { &["SELECT"] } else { privileges(table) };
        privileges.iter().map(statement).collect()
    }
}
