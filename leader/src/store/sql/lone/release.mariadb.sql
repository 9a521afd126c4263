SET STATEMENT innodb_lock_wait_timeout = 0 FOR
UPDATE {leases} SET holder = 0, expires_at = GREATEST({now}, kept_until * {keep})
WHERE namespace = {namespace} AND name = {name} AND `key` = {key} AND slot = {slot} AND holder = {holder};
