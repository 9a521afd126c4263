//! The settings that our work on PostgreSQL depends on.
//!
//! A direct session gets them once. Behind a pooler, whose connections others use too, each transaction makes them.

use std::time::Duration;

use super::script::Access;
use crate::store::sql::template::{Sql, Syntax, sql};

/// Our tables go from empty to large faster than the statistics follow, and then the planner would choose scans.
pub(super) const TURNED_OFF: [&str; 8] = [
    "enable_seqscan",
    "enable_bitmapscan",
    "enable_sort",
    "enable_incremental_sort",
    "enable_hashjoin",
    "enable_mergejoin",
    "enable_material",
    "jit",
];

/// What to select at the start of a transaction that may write, on a session of any kind.
pub(super) fn for_transaction(syntax: &Syntax, statement: Duration, lock: Duration) -> Sql {
    syntax
        .list([common(syntax, statement), lock_timeout(syntax, lock)].into_iter().chain(syncing(syntax, Access::Write)))
}

/// Those that all transactions share. The limit on a whole one is lifted only if set, since servers before 17 lack it.
pub(super) fn common(syntax: &Syntax, timeout: Duration) -> Sql {
    let off = |name| sql!(syntax, "set_config('{name}', 'off', true)", name = sql!(syntax, name));
    sql!(
        syntax,
        "set_config('statement_timeout', '{limit}', true), {off}, \
         CASE WHEN current_setting('transaction_timeout', true) <> '0' THEN set_config('transaction_timeout', '0', true) END",
        limit = millis(timeout),
        off = syntax.list(TURNED_OFF.map(off)),
    )
}

pub(super) fn lock_timeout(syntax: &Syntax, timeout: Duration) -> Sql {
    sql!(syntax, "set_config('lock_timeout', '{limit}', true)", limit = millis(timeout))
}

/// No session gets this for good, since it would then miss an operator's change of which standbys to wait for.
pub(super) fn syncing(syntax: &Syntax, access: Access) -> Option<Sql> {
    let template = match access {
        Access::Read => return None,
        // Every other level waits for the disk already.
        Access::Write => {
            "CASE current_setting('synchronous_commit') WHEN 'off' THEN set_config('synchronous_commit', 'on', true) END"
        }
        Access::LazyWrite => "set_config('synchronous_commit', 'off', true)",
    };
    Some(sql!(syntax, template))
}

pub(super) fn millis(timeout: Duration) -> i32 {
    i32::try_from(timeout.as_millis()).unwrap_or(i32::MAX)
}
