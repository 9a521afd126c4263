-- InnoDB locks a row before it tests it, so followers could keep a holder from renewing. Only a plain SELECT finds the
-- held rows without locking them.
SELECT COALESCE(GROUP_CONCAT(IF(l.expires_at > {now} AND l.holder <> r.holder, r.n, NULL)), ''), COUNT(*) < {count}
INTO @leader_held, @leader_missing
FROM {rows} {lookup} {leases} l {by PRIMARY}
    ON l.namespace = r.namespace AND l.name = r.name AND l.`key` = r.`key` AND l.slot = r.slot;

-- Rows that exist are left out first, so that a lock on one is not waited for.
INSERT INTO {leases} (namespace, name, `key`, slot, node)
SELECT r.namespace, r.name, r.`key`, r.slot, r.node
FROM {rows} LEFT JOIN {leases} l {by PRIMARY}
    ON l.namespace = r.namespace AND l.name = r.name AND l.`key` = r.`key` AND l.slot = r.slot
WHERE l.namespace IS NULL AND @leader_missing
ON DUPLICATE KEY UPDATE {leases}.namespace = {leases}.namespace;

-- A row that is live here is this holder's own, from an attempt whose reply was lost.
-- Every row is locked and so exists. An UPDATE with a join would make a temporary table on disk. The limit makes the
-- subquery run whole and once, before any row is changed.
INSERT INTO {leases} (namespace, name, `key`, slot)
SELECT x.its_namespace, x.its_name, x.its_key, x.its_slot FROM (
    SELECT l.namespace AS its_namespace, l.name AS its_name, l.`key` AS its_key, l.slot AS its_slot,
        r.holder AS new_holder, r.node AS new_node, r.address AS new_address,
        {greatest}(r.lease, r.min_lease, CASE WHEN l.expires_at > {now} THEN l.term ELSE 0 END) AS new_term,
        CASE WHEN l.expires_at > {now} THEN l.token ELSE {greatest}(l.token + 1, {now}) END AS new_token,
        CASE WHEN l.expires_at > {now} THEN l.acquired_at ELSE {now} END AS new_acquired_at,
        CASE WHEN l.expires_at > {now} THEN l.kept_until ELSE {now} + r.min_lease END AS new_kept_until,
        {greatest}({now} + r.lease, CASE WHEN l.expires_at > {now} THEN l.expires_at ELSE {now} + r.min_lease END)
            AS new_expires_at
    FROM {rows} {lookup} {leases} l {by PRIMARY}
        ON l.namespace = r.namespace AND l.name = r.name AND l.`key` = r.`key` AND l.slot = r.slot
    WHERE NOT FIND_IN_SET(r.n, @leader_held) AND (l.expires_at <= {now} OR l.holder = r.holder)
    LIMIT {count} FOR UPDATE SKIP LOCKED
) x
ON DUPLICATE KEY UPDATE
    holder = x.new_holder, node = x.new_node, address = x.new_address, token = x.new_token,
    acquired_at = x.new_acquired_at, kept_until = x.new_kept_until, expires_at = x.new_expires_at,
    term = x.new_term, term_token = x.new_token;

-- A repeat may read its own old hold while a takeover is under way, and must not turn the fence back.
INSERT INTO {fences} (namespace, name, `key`, slot, holder, token)
SELECT l.namespace, l.name, l.`key`, l.slot, l.holder, l.token
FROM {rows} {lookup} {leases} l {by PRIMARY}
    ON l.namespace = r.namespace AND l.name = r.name AND l.`key` = r.`key` AND l.slot = r.slot
WHERE l.holder = r.holder
ON DUPLICATE KEY UPDATE
    holder = IF(l.token < {fences}.token, {fences}.holder, l.holder), token = GREATEST(l.token, {fences}.token);

SELECT r.n, l.holder, l.token, l.acquired_at, l.expires_at - {now} AS remaining, {is_ahead} AS is_ahead
FROM {rows} {lookup} {leases} l {by PRIMARY}
    ON l.namespace = r.namespace AND l.name = r.name AND l.`key` = r.`key` AND l.slot = r.slot;
