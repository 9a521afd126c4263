-- Takes back the claims that this transaction's firing wrote, where the take has not won the lease.
INSERT INTO {executions} (namespace, scheduled_at, serial)
SELECT {namespace}, x.id_time, x.id_serial FROM (
    SELECT r.scheduled_at AS id_time, r.serial AS id_serial, r.available_at AS due_at
    FROM {ticks}
    LEFT JOIN {leases} l {by PRIMARY} ON l.namespace = {namespace} AND l.name = r.name AND l.`key` = r.`key` AND l.slot = 0
    STRAIGHT_JOIN {jobs} j {by PRIMARY} ON j.namespace = {namespace} AND j.name = r.name AND j.`key` = r.`key`
    STRAIGHT_JOIN {executions} e {by PRIMARY}
        ON e.namespace = {namespace} AND e.scheduled_at = r.scheduled_at AND e.serial = r.serial
    WHERE NOT (l.holder <=> r.holder) AND j.revision = {revision} AND e.claim = r.holder
    LIMIT {count}) x
ON DUPLICATE KEY UPDATE state = 'pending', claim = 0, node = NULL, started_at = NULL, available_at = x.due_at;
