-- Takes each lease that is not live, and reads them all back.
INSERT INTO {leases} (namespace, name, `key`, slot, node)
SELECT r.namespace, r.name, r.`key`, r.slot, r.node
FROM {rows} LEFT JOIN {leases} l INDEXED BY sqlite_autoindex_{leases}_1
    ON l.namespace = r.namespace AND l.name = r.name AND l.`key` = r.`key` AND l.slot = r.slot
WHERE l.namespace IS NULL
ON CONFLICT DO NOTHING;

-- A row that is live here is this holder's own, from an attempt whose reply was lost.
-- `unlikely` puts `x` first, even if the statistics say that the table is tiny.
WITH x AS MATERIALIZED (
    SELECT l.namespace AS its_namespace, l.name AS its_name, l.`key` AS its_key, l.slot AS its_slot,
        r.holder AS new_holder, r.node AS new_node, r.address AS new_address,
        {greatest}(r.lease, r.min_lease, CASE WHEN l.expires_at > {now} THEN l.term ELSE 0 END) AS new_term,
        CASE WHEN l.expires_at > {now} THEN l.token ELSE {greatest}(l.token + 1, {now}) END AS new_token,
        CASE WHEN l.expires_at > {now} THEN l.acquired_at ELSE {now} END AS new_acquired_at,
        CASE WHEN l.expires_at > {now} THEN l.kept_until ELSE {now} + r.min_lease END AS new_kept_until,
        {greatest}({now} + r.lease, CASE WHEN l.expires_at > {now} THEN l.expires_at ELSE {now} + r.min_lease END)
            AS new_expires_at
    FROM {rows} {lookup} {leases} l INDEXED BY sqlite_autoindex_{leases}_1
        ON l.namespace = r.namespace AND l.name = r.name AND l.`key` = r.`key` AND l.slot = r.slot
    WHERE l.expires_at <= {now} OR l.holder = r.holder
)
UPDATE {leases} SET
    holder = x.new_holder, node = x.new_node, address = x.new_address, token = x.new_token,
    acquired_at = x.new_acquired_at, kept_until = x.new_kept_until, expires_at = x.new_expires_at,
    term = x.new_term, term_token = x.new_token
FROM x WHERE unlikely(x.its_namespace IS NOT NULL)
    AND (namespace, name, `key`, slot) = (x.its_namespace, x.its_name, x.its_key, x.its_slot);

SELECT r.n, l.holder, l.token, l.acquired_at, l.expires_at - {now} AS remaining, {is_ahead} AS is_ahead
FROM {rows} {lookup} {leases} l INDEXED BY sqlite_autoindex_{leases}_1
    ON l.namespace = r.namespace AND l.name = r.name AND l.`key` = r.`key` AND l.slot = r.slot;
