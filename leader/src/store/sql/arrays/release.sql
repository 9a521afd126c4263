-- One scan for all the rows costs far less than one for each.
UPDATE {leases} SET holder = 0, expires_at = greatest({now}, kept_until)
WHERE (SELECT set_config('synchronous_commit', 'off', true)) IS NOT NULL AND ctid = ANY (ARRAY(
    SELECT (
        SELECT l.ctid FROM {leases} l
        WHERE (l.namespace, l.name, l.key, l.slot) = ({namespace}, r.name, r.key, r.slot) AND l.holder = r.holder
        FOR NO KEY UPDATE SKIP LOCKED)
    FROM (SELECT unnest({names}::text[]), unnest({keys}::text[]), unnest({slots}::bigint[]), unnest({holders}::bigint[]))
        r (name, key, slot, holder)));
