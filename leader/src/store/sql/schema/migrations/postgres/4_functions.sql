-- These take a batch as one array for each column, and pass over rows that are locked. Their plans are made once,
-- perhaps while the tables are still tiny, so they are written to leave the planner no choice: each row is looked up by
-- its whole primary key, `coalesce` hides conditions that another index could serve, and a row is changed by its ctid.

-- Takes each lease that is not live, and reads them all back. One is ahead if it has longer left than it was given.
-- If it has won them all anew, each with the time as its token, it gives only that token, in a row with no number.
CREATE OR REPLACE FUNCTION {bid}(
    space text, node_id text, node_address text,
    names text[], keys text[], slots bigint[], holders bigint[], spans bigint[], min_leases bigint[]
) RETURNS TABLE (number bigint, held_by bigint, fence bigint, since bigint, remaining bigint, is_ahead integer)
LANGUAGE plpgsql SET plan_cache_mode = force_generic_plan SET enable_seqscan = off SET jit = off AS $$
DECLARE
    instant bigint := {now};
    places tid[];
    are_plain boolean;
    taken bigint;
BEGIN
    IF current_setting('synchronous_commit') = 'off' THEN
        PERFORM set_config('synchronous_commit', 'on', true);
    END IF;

    -- FOR UPDATE is what waits for, and invalidates, the FOR KEY SHARE of a fenced commit.
    SELECT array_agg(free.ctid), bool_and(free.is_plain) INTO places, are_plain
    FROM (SELECT unnest(names), unnest(keys), unnest(slots), unnest(holders)) r (name, key, slot, holder)
        LEFT JOIN LATERAL (
            SELECT f.ctid, f.expires_at <= instant AND f.token < instant AS is_plain FROM {leases} f
            WHERE (f.namespace, f.name, f.key, f.slot) = (space, r.name, r.key, r.slot)
                AND (f.expires_at <= instant OR f.holder = r.holder)
            FOR UPDATE SKIP LOCKED) free ON TRUE;

    -- A row that is live here is this holder's own, from an attempt whose reply was lost.
    UPDATE {leases} l SET
        holder = holders[i], node = node_id, address = node_address,
        token = CASE WHEN l.expires_at > instant THEN l.token ELSE greatest(l.token + 1, instant) END,
        term_token = CASE WHEN l.expires_at > instant THEN l.token ELSE greatest(l.token + 1, instant) END,
        term = greatest(spans[i], CASE WHEN l.expires_at > instant THEN l.term END),
        acquired_at = CASE WHEN l.expires_at > instant THEN l.acquired_at ELSE instant END,
        kept_until = CASE WHEN l.expires_at > instant THEN l.kept_until ELSE instant + min_leases[i] END,
        expires_at = greatest(instant + spans[i], l.expires_at)
    FROM generate_subscripts(places, 1) i WHERE l.ctid = places[i];

    GET DIAGNOSTICS taken = ROW_COUNT;
    IF are_plain AND taken = cardinality(names) THEN
        fence := instant;
        since := instant;
        RETURN NEXT;
        RETURN;
    END IF;

    -- Rows that exist are left out first, so that a skip writes nothing and waits for no lock.
    INSERT INTO {leases}
        (namespace, name, key, slot, holder, token, node, address, acquired_at, kept_until, expires_at, term, term_token)
    SELECT space, r.name, r.key, r.slot, r.holder, instant, node_id, node_address,
        instant, instant + r.min_lease, instant + r.span, r.span, instant
    FROM (SELECT unnest(names), unnest(keys), unnest(slots), unnest(holders), unnest(spans), unnest(min_leases))
        r (name, key, slot, holder, span, min_lease)
    WHERE NOT EXISTS (
        SELECT FROM {leases} l WHERE (l.namespace, l.name, l.key, l.slot) = (space, r.name, r.key, r.slot) OFFSET 0)
    ON CONFLICT DO NOTHING;

    RETURN QUERY
    SELECT r.place - 1, l.holder, l.token, l.acquired_at, l.expires_at - {now},
        (l.expires_at - {now} > CASE
            WHEN l.holder <> 0 THEN CASE WHEN l.term_token = l.token THEN l.term + 1000000 END
            WHEN l.expires_at > l.kept_until THEN 0 ELSE l.kept_until - l.acquired_at END)::integer
    FROM unnest(names, keys, slots) WITH ORDINALITY r (name, key, slot, place),
        LATERAL (
            SELECT * FROM {leases} l WHERE (l.namespace, l.name, l.key, l.slot) = (space, r.name, r.key, r.slot) OFFSET 0) l;
END $$;

-- Takes one lease that is not live, and gives its token and the time. Of another's lease it gives the time left, and in
-- any other case nothing. Only a session that has our settings calls it.
CREATE OR REPLACE FUNCTION {bid_one}(
    space text, its_name text, its_key text, its_slot bigint, bidder bigint,
    node_id text, node_address text, span bigint, min_lease bigint
) RETURNS text
LANGUAGE plpgsql AS $$
DECLARE
    instant bigint := {now};
    answer text;
BEGIN
    IF current_setting('synchronous_commit') = 'off' THEN
        PERFORM set_config('synchronous_commit', 'on', true);
    END IF;

    UPDATE {leases} l SET
        holder = bidder, node = node_id, address = node_address, term = span,
        token = greatest(l.token + 1, instant), term_token = greatest(l.token + 1, instant),
        acquired_at = instant, kept_until = instant + min_lease, expires_at = instant + span
    WHERE l.ctid = (
        SELECT f.ctid FROM {leases} f
        WHERE (f.namespace, f.name, f.key, f.slot) = (space, its_name, its_key, its_slot) AND f.expires_at <= instant
        FOR UPDATE SKIP LOCKED)
    RETURNING concat_ws(' ', l.token, instant) INTO answer;
    IF FOUND THEN
        RETURN answer;
    END IF;

    SELECT CASE WHEN l.holder <> bidder AND l.time_left > 0 AND (l.time_left > CASE
            WHEN l.holder <> 0 THEN CASE WHEN l.term_token = l.token THEN l.term + 1000000 END
            WHEN l.expires_at > l.kept_until THEN 0 ELSE l.kept_until - l.acquired_at END) IS NOT TRUE
        THEN l.time_left END
    INTO answer
    FROM (
        SELECT f.*, f.expires_at - {now} AS time_left FROM {leases} f
        WHERE (f.namespace, f.name, f.key, f.slot) = (space, its_name, its_key, its_slot)) l;
    IF FOUND THEN
        RETURN answer;
    END IF;

    INSERT INTO {leases}
        (namespace, name, key, slot, holder, token, node, address, acquired_at, kept_until, expires_at, term, term_token)
    VALUES (space, its_name, its_key, its_slot, bidder, instant, node_id, node_address,
        instant, instant + min_lease, instant + span, span, instant)
    ON CONFLICT DO NOTHING;
    RETURN CASE WHEN FOUND THEN concat_ws(' ', instant, instant) END;
END $$;

-- Moves the cursors that are unchanged and whose shards still have their tokens, writes their ticks, and lists them.
-- A tick with a holder is written as claimed, which saves writing it twice. A take for it must follow before the commit.
CREATE OR REPLACE FUNCTION {fire}(
    space text, shards text, new_revision bigint, node_id text,
    numbers bigint[], names text[], keys text[], revisions bigint[], cursors bigint[], new_cursors bigint[],
    locals bigint[], last_ticks bigint[], slots bigint[], tokens bigint[],
    tick_jobs bigint[], tick_times bigint[], tick_serials bigint[], tick_names text[], tick_keys text[],
    tick_payloads bigint[], tick_availables bigint[], tick_reasons text[], tick_lasts bigint[], tick_counts bigint[],
    tick_holders bigint[], tick_spans bigint[]
) RETURNS TABLE (n bigint)
LANGUAGE plpgsql SET plan_cache_mode = force_generic_plan SET enable_seqscan = off SET jit = off AS $$
DECLARE
    instant bigint := {now};
    live_slots bigint[];
    live_tokens bigint[];
    moved bigint[];
BEGIN
    SELECT array_agg(s.slot), array_agg(s.token) INTO live_slots, live_tokens
    FROM {leases} s WHERE s.namespace = space AND s.name = shards AND s.key = '' AND s.expires_at > instant;

    WITH advanced AS (
        UPDATE {jobs} l SET
            next_at = r.next_at, local_at = r.local_at, local_for = r.next_at, last_tick = r.last_tick,
            revision = new_revision, updated_at = instant
        FROM (
                SELECT unnest(numbers), unnest(names), unnest(keys), unnest(revisions), unnest(cursors),
                    unnest(new_cursors), unnest(locals), unnest(last_ticks), unnest(slots), unnest(tokens)
            ) r (number, name, key, was, was_at, next_at, local_at, last_tick, slot, token),
            LATERAL (
                SELECT j.ctid FROM {jobs} j
                WHERE (j.namespace, j.name, j.key) = (space, r.name, r.key) AND coalesce(
                    j.revision = r.was AND j.next_at = r.was_at
                    AND live_tokens[array_position(live_slots, r.slot)] = r.token, FALSE)
                FOR NO KEY UPDATE SKIP LOCKED) x
        WHERE l.ctid = x.ctid
        RETURNING r.number)
    SELECT array_agg(number) INTO moved FROM advanced;

    INSERT INTO {executions} (
        namespace, scheduled_at, serial, name, key, source, state, payload, available_at, finished_at, reason, last_tick, ticks,
        claim, node, started_at)
    SELECT space, r.scheduled_at, r.serial, r.name, r.key, 'tick',
        CASE WHEN r.reason IS NOT NULL THEN 'skipped' WHEN r.holder IS NULL THEN 'pending' ELSE 'claimed' END,
        CASE WHEN r.has_payload = 1 THEN (
            SELECT j.payload FROM {jobs} j WHERE (j.namespace, j.name, j.key) = (space, r.name, r.key)) END,
        coalesce(instant + r.span, r.available_at), CASE WHEN r.reason IS NOT NULL THEN instant END,
        r.reason, r.last_tick, r.ticks, coalesce(r.holder, 0),
        CASE WHEN r.holder IS NOT NULL THEN node_id END, CASE WHEN r.holder IS NOT NULL THEN instant END
    FROM (
            SELECT unnest(tick_jobs), unnest(tick_times), unnest(tick_serials), unnest(tick_names), unnest(tick_keys),
                unnest(tick_payloads), unnest(tick_availables), unnest(tick_reasons), unnest(tick_lasts),
                unnest(tick_counts), unnest(tick_holders), unnest(tick_spans)
        ) r (number, scheduled_at, serial, name, key, has_payload, available_at, reason, last_tick, ticks, holder, span)
    WHERE cardinality(moved) = cardinality(numbers) OR r.number = ANY (moved)
    ON CONFLICT DO NOTHING;

    RETURN QUERY SELECT unnest(moved);
END $$;

-- Acquires the leases of the executions that are as they were offered, claims those, and lists their leases. An
-- execution or a lease that is already this holder's is from a request whose reply was lost, or from this transaction's
-- firing.
CREATE OR REPLACE FUNCTION {take}(
    space text, node_id text, node_address text,
    numbers bigint[], times bigint[], serials bigint[], names text[], keys text[], claims bigint[],
    availables bigint[], payloads bigint[], holders bigint[], leases bigint[], spans bigint[], windows bigint[]
) RETURNS TABLE (n bigint, fence bigint, since bigint, remaining bigint, done_at bigint)
LANGUAGE plpgsql SET plan_cache_mode = force_generic_plan SET enable_seqscan = off SET enable_sort = off
SET enable_incremental_sort = off SET jit = off AS $$
DECLARE
    instant bigint := {now};
    places tid[];
    winners integer[];
    tokens bigint[];
    starts bigint[];
    expiries bigint[];
BEGIN
    -- In a statement of its own, so that the next one's snapshot has these versions of the rows.
    places := ARRAY(
        SELECT (
            SELECT e.ctid FROM {executions} e
            WHERE (e.namespace, e.scheduled_at, e.serial) = (space, r.scheduled_at, r.serial)
                AND CASE WHEN e.claim = r.holder THEN e.state = 'claimed' ELSE
                    e.claim = r.was AND e.available_at = r.was_at AND (e.payload IS NOT NULL) = (r.has_payload = 1) END
            FOR NO KEY UPDATE SKIP LOCKED)
        FROM (SELECT unnest(times), unnest(serials), unnest(claims), unnest(availables), unnest(payloads), unnest(holders))
            r (scheduled_at, serial, was, was_at, has_payload, holder));

    -- FOR UPDATE is what invalidates the FOR KEY SHARE of a fenced commit.
    WITH chosen AS MATERIALIZED (
        SELECT r.name, r.key, r.holder, r.lease, (
            SELECT l.ctid FROM {leases} l WHERE (l.namespace, l.name, l.key, l.slot) = (space, r.name, r.key, 0)) AS place
        FROM (SELECT unnest(places), unnest(names), unnest(keys), unnest(holders), unnest(leases))
            r (execution, name, key, holder, lease)
        WHERE r.execution IS NOT NULL
    ), acquired AS (
        UPDATE {leases} l SET
            holder = c.holder, node = node_id, address = node_address,
            term = greatest(c.lease, CASE WHEN l.expires_at > instant THEN l.term END),
            term_token = CASE WHEN l.expires_at > instant THEN l.token ELSE greatest(l.token + 1, instant) END,
            token = CASE WHEN l.expires_at > instant THEN l.token ELSE greatest(l.token + 1, instant) END,
            acquired_at = CASE WHEN l.expires_at > instant THEN l.acquired_at ELSE instant END,
            kept_until = CASE WHEN l.expires_at > instant THEN l.kept_until ELSE instant END,
            expires_at = greatest(l.expires_at, instant + c.lease)
        FROM chosen c, LATERAL (
            SELECT f.ctid FROM {leases} f WHERE f.ctid = c.place AND (f.expires_at <= instant OR f.holder = c.holder)
            FOR UPDATE SKIP LOCKED) free
        WHERE c.place IS NOT NULL AND l.ctid = free.ctid
        RETURNING l.holder, l.token, l.acquired_at, l.expires_at
    ), created AS (
        INSERT INTO {leases} AS l
            (namespace, name, key, slot, holder, token, node, address, acquired_at, kept_until, expires_at, term, term_token)
        SELECT space, c.name, c.key, 0, c.holder, instant, node_id, node_address, instant, instant, instant + c.lease,
            c.lease, instant
        FROM chosen c WHERE c.place IS NULL
        ON CONFLICT DO NOTHING
        RETURNING l.holder, l.token, l.acquired_at, l.expires_at
    ), won AS MATERIALIZED (
        SELECT array_position(holders, w.holder) AS i, w.* FROM (TABLE acquired UNION ALL TABLE created) w
    ), claimed AS (
        UPDATE {executions} e SET
            state = 'claimed', claim = w.holder, node = node_id, started_at = instant, available_at = instant + spans[w.i],
            interruptions = e.interruptions + (e.state = 'claimed')::integer
        FROM won w WHERE e.ctid = places[w.i] AND e.claim <> w.holder
    )
    SELECT array_agg(w.i), array_agg(w.token), array_agg(w.acquired_at), array_agg(w.expires_at)
    INTO winners, tokens, starts, expiries FROM won w;

    -- A claim that the firing wrote is taken back if its lease was not won.
    IF coalesce(cardinality(winners), 0) < cardinality(numbers) THEN
        UPDATE {executions} e SET state = 'pending', claim = 0, node = NULL, started_at = NULL, available_at = availables[r.i]
        FROM (SELECT generate_subscripts(places, 1) EXCEPT SELECT unnest(winners)) r (i)
        WHERE e.ctid = places[r.i] AND e.claim = holders[r.i] AND e.xmin = pg_current_xact_id_if_assigned()::xid;
    END IF;

    -- In a statement of its own, which sees all that the leases' earlier holders have committed.
    RETURN QUERY
    SELECT numbers[w.i], w.token, w.acquired_at, w.expires_at - instant, CASE WHEN windows[w.i] = 1 THEN greatest((
        SELECT e.scheduled_at FROM {executions} e
        WHERE e.namespace = space AND e.name = names[w.i] AND e.state = 'done' AND e.key BETWEEN keys[w.i] AND keys[w.i]
            AND e.finished_at IS NOT NULL AND e.source <> 'independent'
        ORDER BY e.key DESC, e.scheduled_at DESC LIMIT 1), (
        SELECT g.done_at FROM {ledgers} g WHERE (g.namespace, g.name, g.key) = (space, names[w.i], keys[w.i]))) END
    FROM unnest(winners, tokens, starts, expiries) w (i, token, acquired_at, expires_at);
END $$;

-- Ends the claims that still stand, unparks the next in their lines, and releases their leases. It lists only those
-- whose execution or lease it had to pass over.
CREATE OR REPLACE FUNCTION {finish}(
    space text, numbers bigint[], times bigint[], serials bigint[], names text[], keys text[], holders bigint[],
    states text[], finals bigint[], delays bigint[], failure_counts bigint[], interruption_counts bigint[],
    snoozed bigint[], reasons text[], last_errors text[], error_lists text[]
) RETURNS TABLE (n bigint, is_locked integer)
LANGUAGE plpgsql SET plan_cache_mode = force_generic_plan SET enable_seqscan = off SET enable_sort = off
SET enable_incremental_sort = off SET jit = off AS $$
DECLARE
    instant bigint := {now};
    changed bigint;
    locked bigint[] := ARRAY[]::bigint[];
BEGIN
    -- FOR UPDATE conflicts with the FOR KEY SHARE of whoever is parking rows behind this one.
    UPDATE {executions} l SET
        state = r.state, failures = r.failures, interruptions = r.interruptions, error = coalesce(r.error, l.error),
        errors = coalesce(r.errors, l.errors), snoozes = l.snoozes + r.is_snooze, parked = 0, reason = r.reason,
        last_tick = CASE WHEN r.reason IS NOT NULL THEN l.scheduled_at END, ticks = CASE WHEN r.reason IS NOT NULL THEN 1 END,
        available_at = CASE WHEN r.is_final = 0 THEN instant + r.delay END,
        counted_from = CASE WHEN r.is_final = 0 THEN instant END,
        finished_at = CASE WHEN r.is_final = 1 THEN instant END
    FROM (
            SELECT unnest(times), unnest(serials), unnest(holders), unnest(states), unnest(finals), unnest(delays),
                unnest(failure_counts), unnest(interruption_counts), unnest(snoozed), unnest(reasons),
                unnest(last_errors), unnest(error_lists)
        ) r (scheduled_at, serial, holder, state, is_final, delay, failures, interruptions, is_snooze, reason, error, errors),
        LATERAL (
            SELECT e.ctid FROM {executions} e
            WHERE (e.namespace, e.scheduled_at, e.serial) = (space, r.scheduled_at, r.serial)
                AND coalesce(e.claim = r.holder AND e.state = 'claimed', FALSE)
            FOR UPDATE SKIP LOCKED) x
    WHERE l.ctid = x.ctid;

    GET DIAGNOSTICS changed = ROW_COUNT;
    IF changed < cardinality(numbers) THEN
        locked := ARRAY(
            SELECT r.number FROM unnest(numbers, times, serials, holders) r (number, scheduled_at, serial, holder)
            WHERE (
                SELECT e.claim = r.holder AND e.state = 'claimed' FROM {executions} e
                WHERE (e.namespace, e.scheduled_at, e.serial) = (space, r.scheduled_at, r.serial)));
    END IF;

    -- The key is a range, and sorted by, so that no index but that of lines can serve.
    UPDATE {executions} l SET parked = 0
    FROM (SELECT unnest(numbers), unnest(times), unnest(serials), unnest(names), unnest(keys), unnest(finals))
            r (number, scheduled_at, serial, name, key, is_final),
        LATERAL (
            SELECT e.ctid, e.parked FROM {executions} e
            WHERE e.name = r.name AND e.key BETWEEN r.key AND r.key AND e.namespace = space AND e.finished_at IS NULL
                AND (e.scheduled_at, e.serial) > (r.scheduled_at, r.serial) AND r.is_final = 1 AND r.number <> ALL (locked)
            ORDER BY e.key, e.scheduled_at, e.serial LIMIT 1) next,
        LATERAL (
            SELECT e.ctid FROM {executions} e WHERE e.ctid = next.ctid AND next.parked = 1
            FOR NO KEY UPDATE SKIP LOCKED) x
    WHERE next.parked = 1 AND l.ctid = x.ctid;

    UPDATE {leases} l SET holder = 0, expires_at = instant
    FROM (SELECT unnest(numbers), unnest(names), unnest(keys), unnest(holders)) r (number, name, key, holder),
        LATERAL (
            SELECT f.ctid FROM {leases} f
            WHERE (f.namespace, f.name, f.key, f.slot) = (space, r.name, r.key, 0) AND f.holder = r.holder
                AND r.number <> ALL (locked)
            FOR NO KEY UPDATE SKIP LOCKED) x
    WHERE l.ctid = x.ctid;

    GET DIAGNOSTICS changed = ROW_COUNT;
    IF changed < cardinality(numbers) THEN
        RETURN QUERY
        SELECT r.number, (r.number = ANY (locked))::integer
        FROM unnest(numbers, names, keys, holders) r (number, name, key, holder)
        WHERE r.number = ANY (locked) OR r.holder = (
            SELECT l.holder FROM {leases} l WHERE (l.namespace, l.name, l.key, l.slot) = (space, r.name, r.key, 0));
    END IF;
END $$;
