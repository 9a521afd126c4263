-- An execution or a lease that is already this holder's is from a request whose reply was lost, or from this
-- transaction's firing. FIND_IN_SET walks its whole list, so it is asked only if some row was not chosen.
--
-- InnoDB locks a row before it tests it, so a bid could keep a holder from renewing. The subquery takes no lock.
SELECT COALESCE(GROUP_CONCAT(r.n), ''), COUNT(*) = {count}, COALESCE(MAX(e.claim <> r.holder), 0)
INTO @leader_chosen, @leader_all, @leader_claims
FROM {rows} STRAIGHT_JOIN {executions} e {by PRIMARY}
    ON e.namespace = {namespace} AND e.scheduled_at = r.scheduled_at AND e.serial = r.serial
WHERE CASE WHEN e.claim = r.holder THEN e.state = 'claimed'
        ELSE e.claim = r.was AND e.available_at = r.was_at AND (e.payload IS NOT NULL) = r.has_payload END
    AND COALESCE((
        SELECT l.expires_at <= {now} OR l.holder = r.holder FROM {leases} l
        WHERE l.namespace = {namespace} AND l.name = e.name AND l.`key` = e.`key` AND l.slot = 0), TRUE)
FOR UPDATE SKIP LOCKED;

INSERT INTO {leases} (namespace, name, `key`, slot)
SELECT {namespace}, x.lease_name, x.lease_key, 0 FROM (
    SELECT l.name AS lease_name, l.`key` AS lease_key, r.holder AS new_holder,
        GREATEST(r.lease, IF(l.expires_at > {now}, l.term, 0)) AS new_term,
        IF(l.expires_at > {now}, l.token, GREATEST(l.token + 1, {now})) AS new_token,
        IF(l.expires_at > {now}, l.acquired_at, {now}) AS since,
        GREATEST(l.expires_at, {now} + r.lease) AS new_expiry
    FROM {rows} STRAIGHT_JOIN {leases} l {by PRIMARY}
        ON l.namespace = {namespace} AND l.name = r.name AND l.`key` = r.`key` AND l.slot = 0
    WHERE (@leader_all OR FIND_IN_SET(r.n, @leader_chosen)) AND (l.expires_at <= {now} OR l.holder = r.holder)
    LIMIT {count} FOR UPDATE SKIP LOCKED) x
ON DUPLICATE KEY UPDATE holder = x.new_holder, token = x.new_token, node = {node}, address = {address},
    acquired_at = x.since, kept_until = x.since, expires_at = x.new_expiry, term = x.new_term, term_token = x.new_token;

-- Rows that exist are left out first, so that a lock on one is not waited for.
INSERT INTO {leases}
    (namespace, name, `key`, slot, holder, token, node, address, acquired_at, kept_until, expires_at, term, term_token)
SELECT {namespace}, r.name, r.`key`, 0, r.holder, {now}, {node}, {address}, {now}, {now}, {now} + r.lease, r.lease, {now}
FROM {rows} LEFT JOIN {leases} l {by PRIMARY}
    ON l.namespace = {namespace} AND l.name = r.name AND l.`key` = r.`key` AND l.slot = 0
WHERE l.slot IS NULL AND (@leader_all OR FIND_IN_SET(r.n, @leader_chosen))
ON DUPLICATE KEY UPDATE {leases}.slot = {leases}.slot;

-- A repeat may read its own old hold while a takeover is under way, and must not turn the fence back.
INSERT INTO {fences} (namespace, name, `key`, slot, holder, token)
SELECT l.namespace, l.name, l.`key`, l.slot, l.holder, l.token
FROM {rows} STRAIGHT_JOIN {leases} l {by PRIMARY}
    ON l.namespace = {namespace} AND l.name = r.name AND l.`key` = r.`key` AND l.slot = 0
WHERE l.holder = r.holder
ON DUPLICATE KEY UPDATE
    holder = IF(l.token < {fences}.token, {fences}.holder, l.holder), token = GREATEST(l.token, {fences}.token);

INSERT INTO {executions} (namespace, scheduled_at, serial)
SELECT {namespace}, x.id_time, x.id_serial FROM (
    SELECT r.scheduled_at AS id_time, r.serial AS id_serial, r.holder AS new_claim, r.span,
        e.interruptions + (e.state = 'claimed') AS new_interruptions
    FROM {rows}
    STRAIGHT_JOIN {leases} l {by PRIMARY}
        ON l.namespace = {namespace} AND l.name = r.name AND l.`key` = r.`key` AND l.slot = 0
    STRAIGHT_JOIN {executions} e {by PRIMARY}
        ON e.namespace = {namespace} AND e.scheduled_at = r.scheduled_at AND e.serial = r.serial
    WHERE @leader_claims AND (@leader_all OR FIND_IN_SET(r.n, @leader_chosen))
        AND l.holder = r.holder AND e.claim <> r.holder
    LIMIT {count}) x
ON DUPLICATE KEY UPDATE state = 'claimed', claim = x.new_claim, node = {node}, interruptions = x.new_interruptions,
    started_at = {now}, available_at = {now} + x.span;

SELECT r.n, l.token, l.acquired_at, l.expires_at - {now} AS remaining,
    CASE WHEN r.has_window = 1 THEN nullif({greatest}(coalesce(({latest_done}), {never}), coalesce((
        SELECT g.done_at FROM {ledgers} g WHERE g.namespace = l.namespace AND g.name = l.name AND g.`key` = l.`key`),
        {never})), {never}) END AS done_at
FROM {rows}
STRAIGHT_JOIN {leases} l {by PRIMARY} ON l.namespace = {namespace} AND l.name = r.name AND l.`key` = r.`key` AND l.slot = 0
STRAIGHT_JOIN {executions} e {by PRIMARY}
    ON e.namespace = {namespace} AND e.scheduled_at = r.scheduled_at AND e.serial = r.serial
WHERE l.holder = r.holder AND e.claim = r.holder AND e.state = 'claimed';
