-- A block needs no grant, runs only the branch that applies, and answers once.
BEGIN NOT ATOMIC
    DECLARE space VARBINARY(200) DEFAULT {namespace};
    DECLARE its_name VARBINARY(200) DEFAULT {name};
    DECLARE its_key VARBINARY(400) DEFAULT {key};
    DECLARE its_slot INT DEFAULT {slot};
    DECLARE bidder BIGINT DEFAULT {holder};
    DECLARE node_id VARBINARY(200) DEFAULT {node};
    DECLARE node_address VARBINARY(200) DEFAULT {address};
    DECLARE span BIGINT DEFAULT {lease};
    DECLARE min_lease BIGINT DEFAULT {min_lease};
    DECLARE instant, time_left, last_token, is_doubtful BIGINT;

    -- InnoDB locks a row before it tests it, so followers could keep a holder from renewing. This takes no lock.
    START TRANSACTION;
    SELECT {now}, MAX(l.expires_at) - {now}, MAX(l.token), MAX({is_ahead} OR l.holder = bidder)
    INTO instant, time_left, last_token, is_doubtful
    FROM {leases} l WHERE namespace = space AND name = its_name AND `key` = its_key AND slot = its_slot;

    IF time_left > 0 THEN
        COMMIT;
        -- A server that has been demoted must give an error, which the batch's script gets.
        SELECT IF(is_doubtful OR CONCAT(@@read_only) NOT IN ('0', 'OFF'), NULL, CONCAT(time_left)) AS answer;
    ELSE
        BEGIN
            DECLARE new_token BIGINT DEFAULT GREATEST(COALESCE(last_token, 0) + 1, instant);
            -- A rival has made the row, or it is locked.
            DECLARE EXIT HANDLER FOR 1062, 1205 ROLLBACK;

            IF last_token IS NULL THEN
                SET STATEMENT innodb_lock_wait_timeout = 0 FOR
                INSERT INTO {leases} SET
                    namespace = space, name = its_name, `key` = its_key, slot = its_slot,
                    holder = bidder, node = node_id, address = node_address, token = new_token, term_token = new_token,
                    term = span, acquired_at = instant, kept_until = instant + min_lease, expires_at = instant + span;
            ELSE
                SET STATEMENT innodb_lock_wait_timeout = 0 FOR
                UPDATE {leases} SET
                    holder = bidder, node = node_id, address = node_address, token = new_token, term_token = new_token,
                    term = span, acquired_at = instant, kept_until = instant + min_lease, expires_at = instant + span
                WHERE namespace = space AND name = its_name AND `key` = its_key AND slot = its_slot
                    AND token = last_token AND expires_at <= instant;
            END IF;

            IF ROW_COUNT() = 1 THEN
                -- This waits for a fenced commit of the former holder.
                INSERT INTO {fences} (namespace, name, `key`, slot, holder, token)
                VALUES (space, its_name, its_key, its_slot, bidder, new_token)
                ON DUPLICATE KEY UPDATE holder = IF(new_token < token, holder, bidder), token = GREATEST(new_token, token);
                COMMIT;
                SELECT CONCAT_WS(' ', new_token, instant) AS answer;
            ELSE
                ROLLBACK;
            END IF;
        END;
    END IF;
END;
