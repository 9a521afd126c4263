-- Reads the rows of a batch. PostgreSQL's functions do this for themselves.
SELECT r.n, l.holder, l.token, l.acquired_at, l.expires_at - {now} AS remaining, {is_ahead} AS is_ahead
FROM {rows} {lookup} {leases} l {by_primary}
    ON l.namespace = r.namespace AND l.name = r.name AND l.`key` = r.`key` AND l.slot = r.slot;
