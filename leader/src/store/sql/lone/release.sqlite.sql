UPDATE {leases} SET holder = 0, expires_at = max({now}, kept_until * {keep})
WHERE namespace = {namespace} AND name = {name} AND `key` = {key} AND slot = {slot} AND holder = {holder};
