SELECT l.expires_at - {now} AS answer FROM {leases} l
WHERE namespace = {namespace} AND name = {name} AND `key` = {key} AND slot = {slot}
    AND l.expires_at > {now} AND l.holder <> {holder} AND ({is_ahead}) IS NOT TRUE;
