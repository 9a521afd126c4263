-- Whether each execution's job is still there, whether a later tick of it is waiting, and what is on record.
SELECT r.n,
    CASE WHEN r.serial = (
        SELECT j.serial FROM {jobs} j WHERE j.namespace = {namespace} AND j.name = r.name AND j.`key` = r.`key`)
    THEN 1 ELSE 0 END AS has_job,
    coalesce((
        SELECT 1 FROM {executions} e {by executions_open}
        WHERE e.name = r.name AND e.`key` = r.`key` AND e.namespace{unindexed} = {namespace} AND e.finished_at IS NULL
            AND e.serial + 0 = r.serial AND e.scheduled_at + 0 > r.scheduled_at AND e.scheduled_at + 0 <= {instant}
        LIMIT 1), 0) AS has_successor,
    coalesce((SELECT h.disabled FROM {handlers} h WHERE h.namespace = {namespace} AND h.name = r.name), 0) AS is_disabled,
    (SELECT coalesce(e.last_tick, e.scheduled_at) FROM {executions} e
     WHERE e.namespace = {namespace} AND e.scheduled_at = r.scheduled_at AND e.serial = r.serial) AS last_tick
FROM {rows};
