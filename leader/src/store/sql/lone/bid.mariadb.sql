-- A block needs no grant, runs only the branch that applies, and answers once.
BEGIN NOT ATOMIC
    DECLARE instant, time_left, last_token, is_ahead, is_ours BIGINT;

    -- InnoDB locks a row before it tests it, so followers could keep a holder from renewing. This takes no lock.
    START TRANSACTION;
    SELECT {now}, MAX(l.expires_at) - {now}, MAX(l.token), MAX({is_ahead}), MAX(l.holder = {holder})
    INTO instant, time_left, last_token, is_ahead, is_ours
    FROM {leases} l WHERE namespace = {namespace} AND name = {name} AND `key` = {key} AND slot = {slot};

    IF time_left > 0 THEN
        COMMIT;
        -- A server that has been demoted must give an error, which the batch's script gets.
        SELECT IF(is_ahead OR is_ours OR CONCAT(@@read_only) NOT IN ('0', 'OFF'), NULL, time_left) AS answer;
    ELSE
        BEGIN
            DECLARE new_token BIGINT DEFAULT GREATEST(COALESCE(last_token, 0) + 1, instant);
            -- A rival has made the row, or it is locked.
            DECLARE EXIT HANDLER FOR 1062, 1205 ROLLBACK;

            IF last_token IS NULL THEN
                SET STATEMENT innodb_lock_wait_timeout = 0 FOR
                INSERT INTO {leases} SET
                    namespace = {namespace}, name = {name}, `key` = {key}, slot = {slot},
                    holder = {holder}, node = {node}, address = {address}, token = new_token, term_token = new_token,
                    term = {lease}, acquired_at = instant, kept_until = instant + {min_lease}, expires_at = instant + {lease};
            ELSE
                SET STATEMENT innodb_lock_wait_timeout = 0 FOR
                UPDATE {leases} SET
                    holder = {holder}, node = {node}, address = {address}, token = new_token, term_token = new_token,
                    term = {lease}, acquired_at = instant, kept_until = instant + {min_lease}, expires_at = instant + {lease}
                WHERE namespace = {namespace} AND name = {name} AND `key` = {key} AND slot = {slot}
                    AND token = last_token AND expires_at <= instant;
            END IF;

            IF ROW_COUNT() = 1 THEN
                -- This waits for a fenced commit of the former holder.
                INSERT INTO {fences} (namespace, name, `key`, slot, holder, token)
                VALUES ({namespace}, {name}, {key}, {slot}, {holder}, new_token)
                ON DUPLICATE KEY UPDATE holder = IF(new_token < token, holder, {holder}), token = GREATEST(new_token, token);
                COMMIT;
                SELECT CONCAT_WS(' ', new_token, instant) AS answer;
            ELSE
                ROLLBACK;
            END IF;
        END;
    END IF;
END;
