INSERT INTO {executions} (namespace, scheduled_at, serial)
SELECT {namespace}, x.id_time, x.id_serial FROM (
    SELECT r.scheduled_at AS id_time, r.serial AS id_serial, r.state AS new_state, r.failures AS new_failures,
        r.interruptions AS new_interruptions, r.error AS new_error, r.errors AS new_errors, r.reason AS new_reason,
        r.is_snooze, r.is_final, r.delay
    FROM {rows} STRAIGHT_JOIN {executions} e {by PRIMARY}
        ON e.namespace = {namespace} AND e.scheduled_at = r.scheduled_at AND e.serial = r.serial
    WHERE e.claim = r.holder AND e.state = 'claimed'
    LIMIT {count} FOR UPDATE SKIP LOCKED) x
ON DUPLICATE KEY UPDATE state = x.new_state, failures = x.new_failures, interruptions = x.new_interruptions,
    error = COALESCE(x.new_error, {executions}.error), errors = COALESCE(x.new_errors, {executions}.errors),
    snoozes = {executions}.snoozes + x.is_snooze, parked = 0, reason = x.new_reason,
    last_tick = IF(x.new_reason IS NULL, NULL, x.id_time), ticks = IF(x.new_reason IS NULL, NULL, 1),
    counted_from = IF(x.is_final = 0, {now}, NULL),
    available_at = IF(x.is_final = 0, {now} + x.delay, NULL), finished_at = IF(x.is_final = 1, {now}, NULL);

-- A row that is changed counts twice.
SET @leader_all = ROW_COUNT() = 2 * {count};

-- A claim that still stands was passed over. The lines that have parked rows are found without a lock too.
SELECT COALESCE(GROUP_CONCAT(IF(NOT @leader_all AND (
        SELECT e.claim = r.holder AND e.state = 'claimed' FROM {executions} e {by PRIMARY}
        WHERE e.namespace = {namespace} AND e.scheduled_at = r.scheduled_at AND e.serial = r.serial), r.n, NULL)), ''),
    COALESCE(GROUP_CONCAT(IF((
        SELECT 1 FROM {executions} p {by executions_parked}
        WHERE p.parked = 1 AND p.namespace = {namespace} AND p.name = r.name AND p.`key` = r.`key` LIMIT 1), r.n, NULL)), '')
INTO @leader_locked, @leader_parked
FROM {rows};

-- For the ORDER BY, see `offers`.
INSERT INTO {executions} (namespace, scheduled_at, serial)
SELECT {namespace}, x.id_time, x.id_serial FROM (
    SELECT l.scheduled_at AS id_time, l.serial AS id_serial
    FROM (
        SELECT (
            SELECT concat(h.scheduled_at, ' ', h.serial) FROM {executions} h {by executions_open}
            WHERE h.name = r.name AND h.`key` = r.`key` AND h.namespace = {namespace} AND h.finished_at IS NULL
            /*M! ORDER BY h.scheduled_at, h.serial */ LIMIT 1) AS id
        FROM {rows} WHERE @leader_parked <> '' AND FIND_IN_SET(r.n, @leader_parked) LIMIT {count}) head
    STRAIGHT_JOIN {executions} l {by PRIMARY} ON l.namespace = {namespace}
        AND l.scheduled_at = CAST(SUBSTRING_INDEX(head.id, ' ', 1) AS SIGNED)
        AND l.serial = CAST(SUBSTRING_INDEX(head.id, ' ', -1) AS SIGNED)
    WHERE l.parked = 1
    LIMIT {count} FOR UPDATE SKIP LOCKED) x
ON DUPLICATE KEY UPDATE parked = 0;

INSERT INTO {leases} (namespace, name, `key`, slot)
SELECT {namespace}, x.lease_name, x.lease_key, 0 FROM (
    SELECT l.name AS lease_name, l.`key` AS lease_key
    FROM {rows} STRAIGHT_JOIN {leases} l {by PRIMARY}
        ON l.namespace = {namespace} AND l.name = r.name AND l.`key` = r.`key` AND l.slot = 0
    WHERE NOT FIND_IN_SET(r.n, @leader_locked) AND l.holder = r.holder
    LIMIT {count} FOR UPDATE SKIP LOCKED) x
ON DUPLICATE KEY UPDATE holder = 0, expires_at = {now};

SET @leader_all = ROW_COUNT() = 2 * {count};

-- The ends that are left over.
SELECT r.n, FIND_IN_SET(r.n, @leader_locked) AS is_locked
FROM {rows} LEFT JOIN {leases} l {by PRIMARY}
    ON l.namespace = {namespace} AND l.name = r.name AND l.`key` = r.`key` AND l.slot = 0
WHERE NOT @leader_all AND (l.holder = r.holder OR FIND_IN_SET(r.n, @leader_locked));
