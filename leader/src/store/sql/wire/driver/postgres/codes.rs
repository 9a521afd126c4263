//! What the errors of PostgreSQL and its poolers mean.

use sqlx::Postgres;
use sqlx::postgres::{PgDatabaseError, PgSeverity};

use crate::error::ErrorKind;
use crate::store::sql::wire::driver::shared::Driver;
use crate::store::sql::wire::driver::traits::Cause;

/// PgBouncer gives one code to all of its errors, and Supavisor another, so only their words tell them apart.
const POOLERS: &[(&[&str], ErrorKind)] = &[
    (&["statement pooling mode"], ErrorKind::Unsupported),
    (&["no such database", "unsupported startup parameter"], ErrorKind::InvalidInput),
    (&["permission denied"], ErrorKind::PermissionDenied),
    (
        &[
            "authentication failed",
            "login rejected",
            "no such user",
            "not permitted to log in",
            "pg_hba.conf",
            "role \"",
            "ssl required",
            "user not found",
            "wrong password",
        ],
        ErrorKind::LoginRefused,
    ),
    (&["does not exist"], ErrorKind::InvalidInput),
];

impl Driver for Postgres {
    fn classify(error: &dyn sqlx::error::DatabaseError) -> (Cause, ErrorKind) {
        let severity = error.try_downcast_ref().map(PgDatabaseError::severity);
        let is_fatal = matches!(severity, Some(PgSeverity::Fatal | PgSeverity::Panic));
        classify(&error.code().unwrap_or_default(), error.message(), is_fatal)
    }

    fn affected(result: &Self::QueryResult) -> u64 {
        result.rows_affected()
    }
}

/// A fatal error ends the session. Every refusal of a login is one, and with `exit_on_error` so is any other.
fn classify(code: &str, message: &str, is_fatal: bool) -> (Cause, ErrorKind) {
    let class = code.get(..2).unwrap_or_default();
    let kind = match (class, code) {
        (_, "22012") => return (Cause::Assertion, ErrorKind::Backend),
        (_, "40001") => return (Cause::Conflict, ErrorKind::Unavailable),
        (_, "55P03") if !is_fatal => return (Cause::LockTimeout, ErrorKind::Unavailable),
        (_, "08P01") => return (Cause::Broken, said_by_pooler(message)),
        (_, "XX000") if is_fatal => said_by_pooler(message),
        // A limit such as `temp_file_limit`, which would be met again.
        (_, "53400") => ErrorKind::Backend,
        // A deadlock, a statement timeout, an object in use, an old snapshot, or a lack of connections, memory or disk.
        ("53", _) | (_, "40P01" | "57014" | "55P03" | "55006" | "72000") => ErrorKind::Unavailable,
        // Lost, shut down, or ended by a timeout of the session or its transaction.
        ("08" | "57", _) | (_, "25P03" | "25P04" | "40003") => return (Cause::Broken, ErrorKind::Unavailable),
        // The database takes no connections at present.
        (_, "55000") if is_fatal => ErrorKind::Unavailable,
        ("28", _) => ErrorKind::LoginRefused,
        (_, "42501") => ErrorKind::PermissionDenied,
        (_, "25006") => ErrorKind::ReadOnly,
        (_, "0A000") => ErrorKind::Unsupported,
        // No such table, function, column or schema.
        (_, "42P01" | "42883" | "42703" | "3F000") => ErrorKind::SchemaMissing,
        // No such database.
        (_, "3D000") => ErrorKind::InvalidInput,
        // A setting in the login that is unknown, malformed or fixed.
        (_, "22023" | "42601" | "42704" | "55P02") if is_fatal => ErrorKind::InvalidInput,
        _ => ErrorKind::Backend,
    };
    (if is_fatal { Cause::Broken } else { Cause::Refused }, kind)
}

fn said_by_pooler(message: &str) -> ErrorKind {
    let message = message.to_ascii_lowercase();
    let found = POOLERS.iter().find(|(phrases, _)| phrases.iter().any(|phrase| message.contains(phrase)));
    found.map_or(ErrorKind::Unavailable, |(_, kind)| *kind)
}

/// Whether the server or PgBouncer had ended the session for being idle, and so has run nothing of the script.
pub(super) fn is_for_idling(error: &dyn sqlx::error::DatabaseError) -> bool {
    error.code().is_some_and(|code| code == "57P05") || error.message() == "client_idle_timeout"
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_internal_error_is_retried_only_if_it_is_a_pooler_that_is_full() {
        for (message, is_fatal, kind) in [
            ("Max client connections reached", true, ErrorKind::Unavailable),
            ("Tenant or user not found", true, ErrorKind::LoginRefused),
            ("cache lookup failed for type 0", false, ErrorKind::Backend),
        ] {
            assert_eq!(classify("XX000", message, is_fatal).1, kind, "{message}");
        }
    }
}
