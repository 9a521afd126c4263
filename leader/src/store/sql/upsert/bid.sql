BEGIN NOT ATOMIC
    DECLARE instant BIGINT DEFAULT {now};
    DECLARE held BLOB;
    DECLARE is_doubtful BIGINT;
    -- A row is not free after all, or is locked.
    DECLARE EXIT HANDLER FOR 1048, 1205 ROLLBACK;

    -- InnoDB locks a row before it tests it, so followers could keep a holder from renewing. This takes no lock.
    START TRANSACTION;
    SELECT COALESCE(GROUP_CONCAT(' ', r.n, ':', l.expires_at - instant SEPARATOR ''), ''), MAX({is_ahead} OR l.holder = r.holder)
    INTO held, is_doubtful
    FROM {rows} {lookup} {leases} l {by PRIMARY}
        ON l.namespace = r.namespace AND l.name = r.name AND l.`key` = r.`key` AND l.slot = r.slot
    WHERE l.expires_at > instant;

    IF is_doubtful THEN
        ROLLBACK;
    ELSE
        -- A holder can't be NULL, so this changes every row or fails. The clock is read again, as it may have gone back.
        SET STATEMENT innodb_lock_wait_timeout = 0, sql_mode = 'STRICT_ALL_TABLES' FOR
        INSERT INTO {leases}
            (namespace, name, `key`, slot, holder, node, address, token, term_token, term, acquired_at, kept_until, expires_at)
        SELECT r.namespace, r.name, r.`key`, r.slot, r.holder, r.node, r.address, instant, instant,
            GREATEST(r.lease, r.min_lease), instant, instant + r.min_lease, instant + GREATEST(r.lease, r.min_lease)
        FROM {rows} WHERE LOCATE(CONCAT(' ', r.n, ':'), held) = 0
        ON DUPLICATE KEY UPDATE
            holder = IF({leases}.expires_at <= LEAST(instant, {now}) AND {leases}.token < instant, VALUES(holder), NULL),
            node = VALUES(node), address = VALUES(address), token = instant, term_token = instant, term = VALUES(term),
            acquired_at = instant, kept_until = VALUES(kept_until), expires_at = VALUES(expires_at);

        -- A fenced commit of a former holder has its row locked.
        SET STATEMENT innodb_lock_wait_timeout = 0 FOR
        INSERT INTO {fences} (namespace, name, `key`, slot, holder, token)
        SELECT r.namespace, r.name, r.`key`, r.slot, r.holder, instant
        FROM {rows} WHERE LOCATE(CONCAT(' ', r.n, ':'), held) = 0
        ON DUPLICATE KEY UPDATE
            holder = IF(instant < {fences}.token, {fences}.holder, VALUES(holder)), token = GREATEST(instant, {fences}.token);
        COMMIT;
        SELECT instant, held;
    END IF;
END;
