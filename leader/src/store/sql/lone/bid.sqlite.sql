INSERT INTO {leases}
    (namespace, name, `key`, slot, holder, node, address, term, token, term_token, acquired_at, kept_until, expires_at)
VALUES ({namespace}, {name}, {key}, {slot}, {holder}, {node}, {address}, {lease},
    {now}, {now}, {now}, {now} + {min_lease}, {now} + {lease})
ON CONFLICT DO UPDATE SET
    holder = excluded.holder, node = excluded.node, address = excluded.address, term = excluded.term,
    token = max(token + 1, excluded.token), term_token = max(token + 1, excluded.token),
    acquired_at = excluded.acquired_at, kept_until = excluded.kept_until, expires_at = excluded.expires_at
WHERE expires_at <= excluded.acquired_at
RETURNING concat_ws(' ', token, acquired_at) AS answer;
