-- Each assignment sees those before it, so the expiry is read before it is set.
INSERT INTO {candidates} (
    namespace, name, `key`, node, metadata, registered_at, expires_at, ttl, successes, failures, last_run_at, last_success_at)
VALUES (
    {namespace}, {name}, {key}, {node}, {metadata}, {now}, {now} + {ttl}, {ttl}, {succeeded}, {failed},
    CASE WHEN {succeeded} + {failed} = 1 THEN {instant} END, CASE WHEN {succeeded} = 1 THEN {instant} END)
ON DUPLICATE KEY UPDATE
    registered_at = IF(expires_at > {now}, LEAST(registered_at, {now}), {now}),
    expires_at = {now} + {ttl}, ttl = {ttl}, metadata = {metadata},
    successes = successes + {succeeded}, failures = failures + {failed},
    last_run_at = IF({succeeded} + {failed} = 1, {instant}, last_run_at),
    last_success_at = IF({succeeded} = 1, {instant}, last_success_at);
