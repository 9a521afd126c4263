-- The cursors that move get a new revision, by which the later statements know them.
--
-- Rows are changed by an upsert, since MariaDB runs an UPDATE with a join through a temporary table on disk. The limit
-- makes the subquery run whole and once, before any row is changed. A row that doesn't grow is changed in place, so
-- local_for is set only where it is needed.
INSERT INTO {jobs} (namespace, name, `key`)
SELECT {namespace}, x.job_name, x.job_key FROM (
    SELECT l.name AS job_name, l.`key` AS job_key, r.next_at AS new_next_at, r.local_at AS new_local_at,
        r.last_tick AS new_last_tick
    FROM {cursors} STRAIGHT_JOIN {jobs} l {by PRIMARY}
        ON l.namespace = {namespace} AND l.name = r.name AND l.`key` = r.`key`
    WHERE l.revision = r.was AND l.next_at = r.was_at AND r.token = (
        SELECT s.token FROM {leases} s
        WHERE s.namespace = {namespace} AND s.name = {shards} AND s.`key` = '' AND s.slot = r.shard
            AND s.expires_at > {now})
    LIMIT {count} FOR UPDATE SKIP LOCKED) x
ON DUPLICATE KEY UPDATE next_at = x.new_next_at, local_at = x.new_local_at,
    local_for = IF(x.new_local_at IS NULL, NULL, x.new_next_at), last_tick = x.new_last_tick,
    revision = {revision}, updated_at = {now};

-- A tick with a holder is written as claimed, since a change of state moves an entry in most of the table's indexes.
-- A take for it must follow before the commit, and then `unclaim`.
INSERT INTO {executions} (
    namespace, scheduled_at, serial, name, `key`, source, state, payload, available_at, finished_at, reason, last_tick, ticks,
    claim, node, started_at)
SELECT l.namespace, r.scheduled_at, r.serial, l.name, l.`key`, 'tick',
    IF(r.reason IS NULL, IF(r.holder IS NULL, 'pending', 'claimed'), 'skipped'), IF(r.reason IS NULL, l.payload, NULL),
    COALESCE({now} + r.span, r.available_at), IF(r.reason IS NULL, NULL, {now}), r.reason, r.last_tick, r.ticks,
    COALESCE(r.holder, 0), IF(r.holder IS NULL, NULL, {node}), IF(r.holder IS NULL, NULL, {now})
FROM {ticks} STRAIGHT_JOIN {jobs} l {by PRIMARY} ON l.namespace = {namespace} AND l.name = r.name AND l.`key` = r.`key`
WHERE l.revision = {revision}
ON DUPLICATE KEY UPDATE {executions}.namespace = {executions}.namespace;

SELECT r.n
FROM {cursors} STRAIGHT_JOIN {jobs} l {by PRIMARY} ON l.namespace = {namespace} AND l.name = r.name AND l.`key` = r.`key`
WHERE l.revision = {revision};
