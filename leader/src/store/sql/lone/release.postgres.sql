UPDATE {leases} SET holder = 0, expires_at = greatest({now}, kept_until * {keep})
WHERE ctid = (
    SELECT ctid FROM {leases}
    WHERE namespace = {namespace} AND name = {name} AND key = {key} AND slot = {slot} AND holder = {holder}
    FOR NO KEY UPDATE SKIP LOCKED)
RETURNING set_config('synchronous_commit', 'off', true),
    CASE {wake} WHEN 1 THEN pg_notify('{prefix}released', json_build_array(namespace, name, key)::text) END;
