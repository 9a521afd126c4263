INSERT INTO {candidates} AS l (
    namespace, name, `key`, node, metadata, registered_at, expires_at, ttl, successes, failures, last_run_at, last_success_at)
VALUES (
    {namespace}, {name}, {key}, {node}, {metadata}, {now}, {now} + {ttl}, {ttl}, {succeeded}, {failed},
    CASE WHEN {succeeded} + {failed} = 1 THEN {instant} END, CASE WHEN {succeeded} = 1 THEN {instant} END)
ON CONFLICT (namespace, name, `key`, node) DO UPDATE SET
    registered_at = CASE WHEN l.expires_at > {now} THEN {least}(l.registered_at, {now}) ELSE {now} END,
    expires_at = {now} + {ttl}, ttl = {ttl}, metadata = excluded.metadata,
    successes = l.successes + {succeeded}, failures = l.failures + {failed},
    last_run_at = coalesce(excluded.last_run_at, l.last_run_at),
    last_success_at = coalesce(excluded.last_success_at, l.last_success_at);
