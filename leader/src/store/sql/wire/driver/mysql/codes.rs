//! What the errors of MySQL and MariaDB mean.

use sqlx::MySql;
use sqlx::mysql::MySqlDatabaseError;

use crate::error::ErrorKind;
use crate::store::sql::wire::driver::shared::Driver;
use crate::store::sql::wire::driver::traits::Cause;

impl Driver for MySql {
    #[expect(clippy::match_same_arms, reason = "each group of codes has its own comment")]
    fn classify(error: &dyn sqlx::error::DatabaseError) -> (Cause, ErrorKind) {
        let kind = match error.try_downcast_ref().map_or(0, MySqlDatabaseError::number) {
            // A deadlock, or a row that has changed since the snapshot or on another member of a cluster.
            1020 | 1213 | 3101 => return (Cause::Conflict, ErrorKind::Unavailable),
            // The script is over `max_allowed_packet`, and would be again.
            1153 => return (Cause::Broken, ErrorKind::Backend),
            // Not ready, shut down, aborted, interrupted, killed or timed out; or an error in the commit itself.
            1047 | 1053 | 1152..=1161 | 1180 | 1184 | 1317 | 1927 | 3032 | 3100 | 3169 | 4031 => {
                return (Cause::Broken, ErrorKind::Unavailable);
            }
            1205 => return (Cause::LockTimeout, ErrorKind::Unavailable),
            // Too many connections, threads or transactions, in all or for the account.
            1040 | 1135 | 1203 | 1226 | 1637 => ErrorKind::Unavailable,
            // Out of disk, memory or room for locks.
            1021 | 1037 | 1041 | 1114 | 1206 => ErrorKind::Unavailable,
            // A statement timeout, a deadlock of named locks, a table that was altered meanwhile, or a member that is
            // not online in its group.
            1412 | 1615 | 1969 | 3024 | 3058 | 3796..=3798 => ErrorKind::Unavailable,
            // A wrong password, a host that isn't admitted, or a login without the TLS that is required.
            1045 | 1129 | 1130 | 1698 | 3159 => ErrorKind::LoginRefused,
            // An expired password, or a locked account.
            1820 | 1862 | 3118 | 3955 | 4150 | 4151 => ErrorKind::LoginRefused,
            // The account's plugin is missing on one side.
            1251 | 1524 => ErrorKind::Unsupported,
            1044 | 1142 | 1143 | 1227 => ErrorKind::PermissionDenied,
            // Some option prevents the statement, and the message names it.
            1290 if error.message().contains("read") => ErrorKind::ReadOnly,
            // A table can't be made, with the engine's code for being read-only.
            1005 if error.message().contains(" 165 ") => ErrorKind::ReadOnly,
            1015 | 1036 | 1792 | 1836 | 1874 | 1881 => ErrorKind::ReadOnly,
            // No such column, table or index.
            1054 | 1146 | 1176 | 1932 => ErrorKind::SchemaMissing,
            // No database chosen, or no such database, character set, collation or time zone.
            1046 | 1049 | 1102 | 1115 | 1253 | 1273 | 1298 => ErrorKind::InvalidInput,
            _ => ErrorKind::Backend,
        };
        (Cause::Refused, kind)
    }

    fn affected(result: &Self::QueryResult) -> u64 {
        result.rows_affected()
    }
}
