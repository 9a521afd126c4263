//! The statements that check a fence and commit.

use crate::lease::{Grant, HolderId};
use crate::store::sql::template::{Dialect, Query, Sql, sql, statements};
use crate::store::sql::wire::{Cluster, Database};

const CLUSTER_CHECK: Query = Query::new(include_str!("cluster_check.sql"));
/// Commits if the check has held.
const MYSQL_COMMIT: [&str; 3] = [
    "SET @leader_commit = IF(@leader_fence, 'COMMIT AND NO CHAIN NO RELEASE', 'DO 0')",
    "PREPARE leader_commit FROM @leader_commit",
    "EXECUTE leader_commit",
];

/// What must still hold at the commit.
pub(crate) struct Fence<'a> {
    grant: &'a Grant,
    holder: HolderId,
    /// A change to make in the same transaction. It must change one row, and on PostgreSQL return that it `is_ours`.
    pub(crate) update: Option<Sql>,
}

impl<'a> Fence<'a> {
    pub(crate) fn new(grant: &'a Grant, holder: HolderId) -> Self {
        Self { grant, holder, update: None }
    }
}

/// The statements up to the one that commits, and those after it, which leave the session as sqlx expects it.
pub(super) struct Script {
    pub(super) checks: Vec<Sql>,
    pub(super) closing: &'static str,
}

impl Database {
    /// The condition that picks the row of a grant.
    fn is_grant(&self, grant: &Grant, holder: HolderId) -> Sql {
        sql!(
            self.syntax,
            "{is_lease} AND slot = {slot} AND holder = {holder} AND token = {token}",
            is_lease = self.is_lease(&grant.id),
            slot = grant.slot,
            token = grant.token,
            holder,
        )
    }

    pub(super) fn script(&self, Fence { grant, holder, update }: Fence<'_>) -> Script {
        let syntax = &self.syntax;
        let ours = self.is_grant(grant, holder);
        // The check comes last, so that nothing can fail or wait while its lock is held.
        let (opening, with_update, commit, closing): (&[_], &[_], &[_], _) = match syntax.dialect {
            // A failed check divides by zero, which ends the script and frees its locks.
            Dialect::Postgres => (
                &[],
                &["WITH still_ours AS ({update}) SELECT 1 / count(*) FROM still_ours WHERE is_ours"],
                &["SELECT 1 / count(*) FROM (SELECT FROM {leases} WHERE {ours} FOR KEY SHARE) lease_is_ours", "COMMIT"],
                "BEGIN",
            ),
            // An error would leave the locks held, so the script decides for itself. The savepoint fails if a
            // deadlock has already ended the transaction.
            Dialect::MySql => (
                &["SAVEPOINT leader_fence", "RELEASE SAVEPOINT leader_fence", "SET @leader_changed = 1"],
                &["{update}", "SET @leader_changed = ROW_COUNT() > 0"],
                &[
                    "SELECT COUNT(*) = 1 AND @leader_changed = 1 INTO @leader_fence FROM {fences} WHERE {ours} \
                     LOCK IN SHARE MODE",
                    MYSQL_COMMIT[0],
                    MYSQL_COMMIT[1],
                    MYSQL_COMMIT[2],
                ],
                "DEALLOCATE PREPARE leader_commit; ROLLBACK; SELECT @leader_fence AS held",
            ),
            // A transaction that has written holds the one write lock. A failed check overflows.
            Dialect::Sqlite => (
                &[],
                &["{update}", "SELECT abs(changes() - 9223372036854775807 - 1)"],
                &["SELECT abs(count(*) - 9223372036854775807 - 1) FROM {leases} WHERE {ours}", "COMMIT"],
                "BEGIN",
            ),
        };
        let with_update = if update.is_some() { with_update } else { &[] };
        let update = update.unwrap_or_default();
        let checks =
            [opening, with_update, commit].concat().into_iter().map(|template| sql!(syntax, template, ours, update));
        Script { checks: checks.collect(), closing }
    }

    pub(super) fn cluster_script(&self, cluster: Cluster, Fence { grant, holder, update }: Fence<'_>) -> Script {
        let syntax = &self.syntax;
        let changed = sql!(syntax, if update.is_some() { "ROW_COUNT() > 0" } else { "1" });
        let update = update.unwrap_or_else(|| sql!(syntax, "DO 0"));
        let row = sql!(syntax, "{is_lease} AND slot = {slot}", is_lease = self.is_lease(&grant.id), slot = grant.slot);
        let mut checks = statements!(syntax, CLUSTER_CHECK, update, changed, ours = self.is_grant(grant, holder));
        checks.extend(self.touching_fence(&row));
        let Cluster::MariaDb { has_snapshot_isolation } = cluster else {
            checks.extend(MYSQL_COMMIT.map(|template| sql!(syntax, template)));
            let closing = "DEALLOCATE PREPARE leader_commit; SELECT @leader_fence AS held, @leader_ours AS is_ours";
            return Script { checks, closing };
        };
        // As one statement, so that a holder that freezes keeps no lock. Snapshot isolation would have each of its
        // commits fail the others that are under way.
        let whole = sql!(
            syntax,
            "{setting}BEGIN NOT ATOMIC {checks}; \
             IF @leader_fence THEN COMMIT AND NO CHAIN NO RELEASE; ELSE ROLLBACK AND NO CHAIN NO RELEASE; END IF; END",
            setting = sql!(
                syntax,
                if has_snapshot_isolation { "SET STATEMENT innodb_snapshot_isolation = OFF FOR " } else { "" }
            ),
            checks = Sql::join("; ", checks),
        );
        Script { checks: vec![whole], closing: "SELECT @leader_fence AS held, @leader_ours AS is_ours" }
    }

    /// Changes a fence and changes it back, so that the transaction conflicts with a takeover on another primary.
    pub(crate) fn touching_fence(&self, which: &Sql) -> [Sql; 2] {
        let flip = sql!(self.syntax, "UPDATE {fences} SET token = -token WHERE {which}", which);
        [flip.clone(), flip]
    }
}
