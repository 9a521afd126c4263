DO $$ BEGIN
    -- Asked first, since CREATE SCHEMA IF NOT EXISTS needs a grant even when it does nothing.
    IF NOT EXISTS (SELECT FROM pg_namespace WHERE nspname = E'public') THEN
        CREATE SCHEMA "public";
    END IF;
END $$;

-- Every time in these tables is in microseconds since 1970, on the database's clock.
CREATE TABLE IF NOT EXISTS "public".leader_versions (
    version         integer PRIMARY KEY,
    compatible_from integer NOT NULL,
    applied_at      bigint NOT NULL,
    nonce           bigint NOT NULL
);

-- A lease is live until expires_at. Its holder is 0 once released, and kept_until is the end of its minimum lease.
-- Only the primary key is indexed, and pages keep room, so that updates stay in their page.
CREATE TABLE "public".leader_leases (
    namespace   text COLLATE "C" NOT NULL,
    name        text COLLATE "C" NOT NULL,
    key         text COLLATE "C" NOT NULL,
    slot        integer NOT NULL,
    holder      bigint NOT NULL,
    token       bigint NOT NULL,
    node        text NOT NULL,
    address     text,
    acquired_at bigint NOT NULL,
    kept_until  bigint NOT NULL,
    expires_at  bigint NOT NULL,
    -- A renewal is refused while this is the token.
    revoked_token bigint NOT NULL DEFAULT 0,
    PRIMARY KEY (namespace, name, key, slot)
) WITH (fillfactor = 50);

CREATE TABLE "public".leader_candidates (
    namespace       text COLLATE "C" NOT NULL,
    name            text COLLATE "C" NOT NULL,
    key             text COLLATE "C" NOT NULL,
    node            text COLLATE "C" NOT NULL,
    metadata        text NOT NULL,
    registered_at   bigint NOT NULL DEFAULT 0,
    expires_at      bigint NOT NULL DEFAULT 0,
    successes       bigint NOT NULL DEFAULT 0,
    failures        bigint NOT NULL DEFAULT 0,
    last_run_at     bigint,
    last_success_at bigint,
    PRIMARY KEY (namespace, name, key, node)
);

CREATE TABLE "public".leader_history (
    namespace   text COLLATE "C" NOT NULL,
    started_at  bigint NOT NULL,
    serial      bigint NOT NULL,
    name        text COLLATE "C" NOT NULL,
    key         text COLLATE "C" NOT NULL,
    slot        integer NOT NULL,
    token       bigint NOT NULL,
    node        text NOT NULL,
    finished_at bigint,
    status      text NOT NULL,
    error       text,
    PRIMARY KEY (namespace, started_at, serial)
);
-- The condition holds for every row. It keeps the planner from taking this index for lookups by key.
CREATE INDEX leader_history_by_name ON "public".leader_history (namespace, name, started_at, serial) WHERE name <> '';

-- Both functions take a batch as one array for each column, and answer with its rows. Their plans are made once, perhaps
-- while the table is still tiny, so they are written to leave the planner no choice but the index.
CREATE FUNCTION "public".leader_acquire(
    numbers bigint[], namespaces text[], names text[], keys text[], slots bigint[], holders bigint[],
    nodes text[], addresses text[], leases bigint[], min_leases bigint[]
) RETURNS TABLE (number bigint, held_by bigint, fence bigint, since bigint, remaining bigint)
LANGUAGE plpgsql SET plan_cache_mode = force_generic_plan SET enable_seqscan = off SET jit = off AS $$
DECLARE
    taken bigint;
    instant bigint := (date_part('epoch', clock_timestamp()) * 1000000)::bigint;
BEGIN
    -- FOR UPDATE is what waits for, and invalidates, the FOR KEY SHARE of a fenced commit. A row that is live here is
    -- this holder's own, from an attempt whose reply was lost.
    RETURN QUERY
    UPDATE "public".leader_leases l SET
        holder = r.holder, node = r.node, address = r.address,
        token = CASE WHEN l.expires_at > instant THEN l.token ELSE greatest(l.token + 1, instant) END,
        acquired_at = CASE WHEN l.expires_at > instant THEN l.acquired_at ELSE instant END,
        kept_until = CASE WHEN l.expires_at > instant THEN l.kept_until ELSE instant + r.min_lease END,
        expires_at = greatest(
            instant + r.lease, CASE WHEN l.expires_at > instant THEN l.expires_at ELSE instant + r.min_lease END)
    FROM (
            SELECT unnest(numbers), unnest(namespaces), unnest(names), unnest(keys), unnest(slots), unnest(holders),
                unnest(nodes), unnest(addresses), unnest(leases), unnest(min_leases)
        ) r (n, namespace, name, key, slot, holder, node, address, lease, min_lease),
        LATERAL (
            SELECT f.ctid FROM "public".leader_leases f
            WHERE (f.namespace, f.name, f.key, f.slot) = (r.namespace, r.name, r.key, r.slot)
                AND (f.expires_at <= instant OR f.holder = r.holder)
            FOR UPDATE SKIP LOCKED) free
    WHERE l.ctid = free.ctid
    RETURNING r.n, l.holder, l.token, l.acquired_at, l.expires_at - instant;

    GET DIAGNOSTICS taken = ROW_COUNT;
    IF taken = cardinality(numbers) THEN
        RETURN;
    END IF;

    -- Rows that exist are left out first, so that a skip writes nothing and waits for no lock.
    INSERT INTO "public".leader_leases (namespace, name, key, slot, holder, token, node, address, acquired_at, kept_until, expires_at)
    SELECT r.namespace, r.name, r.key, r.slot, r.holder, instant, r.node, r.address,
        instant, instant + r.min_lease, instant + greatest(r.lease, r.min_lease)
    FROM (
            SELECT unnest(namespaces), unnest(names), unnest(keys), unnest(slots), unnest(holders),
                unnest(nodes), unnest(addresses), unnest(leases), unnest(min_leases)
        ) r (namespace, name, key, slot, holder, node, address, lease, min_lease)
    WHERE NOT EXISTS (
        SELECT FROM "public".leader_leases l
        WHERE (l.namespace, l.name, l.key, l.slot) = (r.namespace, r.name, r.key, r.slot) OFFSET 0)
    ON CONFLICT DO NOTHING;

    RETURN QUERY
    SELECT r.n, l.holder, l.token, l.acquired_at, l.expires_at - (date_part('epoch', clock_timestamp()) * 1000000)::bigint
    FROM unnest(numbers, namespaces, names, keys, slots) r (n, namespace, name, key, slot),
        LATERAL (
            SELECT * FROM "public".leader_leases l
            WHERE (l.namespace, l.name, l.key, l.slot) = (r.namespace, r.name, r.key, r.slot) OFFSET 0) l;
END $$;

-- Answers only if some row was not released.
CREATE FUNCTION "public".leader_release(
    numbers bigint[], namespaces text[], names text[], keys text[], slots bigint[], holders bigint[],
    keeps bigint[], wakes bigint[]
) RETURNS TABLE (number bigint, held_by bigint, fence bigint, since bigint, remaining bigint)
LANGUAGE plpgsql SET plan_cache_mode = force_generic_plan SET enable_seqscan = off SET jit = off AS $$
DECLARE
    released bigint;
    instant bigint := (date_part('epoch', clock_timestamp()) * 1000000)::bigint;
BEGIN
    UPDATE "public".leader_leases l SET holder = 0, expires_at = greatest(instant, l.kept_until * r.keep)
    FROM (SELECT unnest(namespaces), unnest(names), unnest(keys), unnest(slots), unnest(holders), unnest(keeps))
            r (namespace, name, key, slot, holder, keep),
        LATERAL (
            SELECT f.ctid FROM "public".leader_leases f
            WHERE (f.namespace, f.name, f.key, f.slot) = (r.namespace, r.name, r.key, r.slot) AND f.holder = r.holder
            FOR NO KEY UPDATE SKIP LOCKED) ours
    WHERE l.ctid = ours.ctid;
    GET DIAGNOSTICS released = ROW_COUNT;

    IF 1 = ANY (wakes) THEN
        PERFORM pg_notify('leader_released', json_build_array(r.namespace, r.name, r.key)::text)
        FROM unnest(namespaces, names, keys, wakes) r (namespace, name, key, wake) WHERE r.wake = 1;
    END IF;

    IF released < cardinality(numbers) THEN
        RETURN QUERY
        SELECT r.n, l.holder, l.token, l.acquired_at, l.expires_at - instant
        FROM unnest(numbers, namespaces, names, keys, slots) r (n, namespace, name, key, slot),
            LATERAL (
                SELECT * FROM "public".leader_leases l
                WHERE (l.namespace, l.name, l.key, l.slot) = (r.namespace, r.name, r.key, r.slot) OFFSET 0) l;
    END IF;
END $$;

INSERT INTO "public".leader_versions (version, compatible_from, applied_at, nonce)
VALUES (1, 1, (date_part('epoch', clock_timestamp()) * 1000000)::bigint, (random() * 1e15)::bigint);

CREATE TABLE "public".leader_shard_counts (
    namespace text COLLATE "C" NOT NULL PRIMARY KEY,
    shards    integer NOT NULL
);

-- One row for each name that a handler has had. The row named stored_as has its policy, and its jobs, executions and
-- lease go by that name. No live node can run the handler after live_until.
CREATE TABLE "public".leader_handlers (
    namespace       text COLLATE "C" NOT NULL,
    name            text COLLATE "C" NOT NULL,
    stored_as       text COLLATE "C" NOT NULL,
    title           text NOT NULL,
    misfire         text NOT NULL,
    overlap         text NOT NULL,
    backlog         integer NOT NULL,
    live_until      bigint NOT NULL DEFAULT 0,
    last_success_at bigint,
    PRIMARY KEY (namespace, name)
);

-- The cursor is next_at, and the shard is hash modulo the shard count. Every write sets a new random revision.
CREATE TABLE "public".leader_jobs (
    namespace  text COLLATE "C" NOT NULL,
    name       text COLLATE "C" NOT NULL,
    key        text COLLATE "C" NOT NULL,
    hash       integer NOT NULL,
    serial     bigint NOT NULL,
    revision   bigint NOT NULL,
    schedule   text NOT NULL,
    starts_at  bigint NOT NULL,
    next_at    bigint,
    payload    text,
    delay      bigint NOT NULL,
    declared   integer NOT NULL,
    paused     integer NOT NULL DEFAULT 0,
    updated_at bigint NOT NULL DEFAULT 0,
    PRIMARY KEY (namespace, name, key)
);
-- The conditions here and on executions_by_name hold for every row. They keep the index to the queries that name a
-- value, since with stale statistics the planner would also take it for lookups by key, and read all of it each time.
CREATE INDEX leader_jobs_due ON "public".leader_jobs (namespace, paused, next_at) WHERE paused >= 0;

-- The executions, the outbox and the skipped ticks. A tick has its job's serial, so no instant can be here twice.
-- A row is in the outbox while it has an available_at, and has a finished_at from then on.
CREATE TABLE "public".leader_executions (
    namespace     text COLLATE "C" NOT NULL,
    scheduled_at  bigint NOT NULL,
    serial        bigint NOT NULL,
    name          text COLLATE "C" NOT NULL,
    key           text COLLATE "C" NOT NULL,
    state         text NOT NULL,
    payload       text,
    available_at  bigint,
    claim         bigint NOT NULL DEFAULT 0,
    node          text,
    failures      integer NOT NULL DEFAULT 0,
    interruptions integer NOT NULL DEFAULT 0,
    started_at    bigint,
    finished_at   bigint,
    error         text,
    reason        text,
    last_tick     bigint,
    ticks         bigint,
    PRIMARY KEY (namespace, scheduled_at, serial)
);
CREATE INDEX leader_executions_due ON "public".leader_executions (namespace, available_at) WHERE available_at IS NOT NULL;
CREATE INDEX leader_executions_open ON "public".leader_executions (name, key, namespace, scheduled_at) WHERE finished_at IS NULL;
CREATE INDEX leader_executions_dead ON "public".leader_executions (namespace, scheduled_at, serial) WHERE state = 'dead';
CREATE INDEX leader_executions_by_name ON "public".leader_executions (namespace, name, scheduled_at, serial) WHERE name <> '';

INSERT INTO "public".leader_versions (version, compatible_from, applied_at, nonce)
VALUES (2, 1, (date_part('epoch', clock_timestamp()) * 1000000)::bigint, (random() * 1e15)::bigint);

-- The nodes that an operator has drained, by node id.
CREATE TABLE "public".leader_drains (
    namespace text COLLATE "C" NOT NULL,
    node      text COLLATE "C" NOT NULL,
    PRIMARY KEY (namespace, node)
);

-- The states are JSON.
CREATE TABLE "public".leader_audit (
    namespace    text COLLATE "C" NOT NULL,
    made_at      bigint NOT NULL,
    serial       bigint NOT NULL,
    actor        text NOT NULL,
    action       text NOT NULL,
    target       text NOT NULL,
    state_before text NOT NULL,
    state_after  text NOT NULL,
    PRIMARY KEY (namespace, made_at, serial)
);

CREATE TABLE "public".leader_users (
    namespace     text COLLATE "C" NOT NULL,
    name          text COLLATE "C" NOT NULL,
    role          text NOT NULL,
    password_hash text NOT NULL,
    disabled      integer NOT NULL,
    created_at    bigint NOT NULL,
    PRIMARY KEY (namespace, name)
);

CREATE TABLE "public".leader_sessions (
    namespace     text COLLATE "C" NOT NULL,
    token_hash    text COLLATE "C" NOT NULL,
    name          text COLLATE "C" NOT NULL,
    password_hash text NOT NULL,
    expires_at    bigint NOT NULL,
    PRIMARY KEY (namespace, token_hash)
);

-- The attempts to sign in under each name, until expires_at.
CREATE TABLE "public".leader_sign_ins (
    namespace  text COLLATE "C" NOT NULL,
    name       text COLLATE "C" NOT NULL,
    attempts   integer NOT NULL,
    expires_at bigint NOT NULL,
    PRIMARY KEY (namespace, name)
);

INSERT INTO "public".leader_versions (version, compatible_from, applied_at, nonce)
VALUES (3, 1, (date_part('epoch', clock_timestamp()) * 1000000)::bigint, (random() * 1e15)::bigint);

-- Earlier releases keep none of these columns and tables, so each is a hint, or tells when it is out of date.

-- The term is the longest that the holder of term_token has asked for. More can be left only if the clock went back.
ALTER TABLE "public".leader_leases ADD COLUMN term bigint NOT NULL DEFAULT 0,
    ADD COLUMN term_token bigint NOT NULL DEFAULT 0;

ALTER TABLE "public".leader_candidates ADD COLUMN ttl bigint;

-- The latest time that a heartbeat has seen on the clock is seen_at.
ALTER TABLE "public".leader_handlers ADD COLUMN seen_at bigint NOT NULL DEFAULT 0,
    ADD COLUMN done_within bigint,
    ADD COLUMN disabled integer NOT NULL DEFAULT 0,
    ADD COLUMN paused_all integer NOT NULL DEFAULT 0,
    ADD COLUMN resumed_all_at bigint NOT NULL DEFAULT 0,
    ADD COLUMN enabled_at bigint NOT NULL DEFAULT 0;

-- The declaration is the schedule that a client has overridden. While the cursor is local_for, it stands for the
-- wall-clock time local_at. A job that waits between its runs has the latest in last_tick.
ALTER TABLE "public".leader_jobs ADD COLUMN declaration text,
    ADD COLUMN resumed_at bigint NOT NULL DEFAULT 0,
    ADD COLUMN local_at bigint,
    ADD COLUMN local_for bigint,
    ADD COLUMN last_tick bigint,
    ADD COLUMN jitter bigint NOT NULL DEFAULT 0;

-- A row is parked while it waits behind another of its name and key, and watched until it is known not to keep its job
-- behind. If available_at was counted from a reading of the clock, that is counted_from.
-- The rows that are already there are not checked, since the table is locked meanwhile.
ALTER TABLE "public".leader_executions ADD COLUMN parked integer NOT NULL DEFAULT 0,
    ADD COLUMN watched integer NOT NULL DEFAULT 1,
    ADD COLUMN source text NOT NULL DEFAULT '',
    ADD COLUMN counted_from bigint,
    ADD COLUMN snoozes integer NOT NULL DEFAULT 0,
    ADD COLUMN headers text,
    ADD COLUMN errors text,
    ADD CONSTRAINT leader_executions_state CHECK (
        (state IN ('pending', 'claimed', 'retry')) = (finished_at IS NULL)
        AND (finished_at IS NULL) = (available_at IS NOT NULL)
    ) NOT VALID;

-- What remains of a job's pruned executions. The gaps are JSON. A one-off job that has been pruned itself
-- leaves its time in spent_at.
CREATE TABLE IF NOT EXISTS "public".leader_ledgers (
    namespace    text COLLATE "C" NOT NULL,
    name         text COLLATE "C" NOT NULL,
    key          text COLLATE "C" NOT NULL,
    done_at      bigint,
    tick_done_at bigint,
    whole_from   bigint,
    spent_at     bigint,
    gaps         text,
    PRIMARY KEY (namespace, name, key)
);

-- The execution of each unique id, which is the key here.
CREATE TABLE IF NOT EXISTS "public".leader_uniques (
    namespace    text COLLATE "C" NOT NULL,
    name         text COLLATE "C" NOT NULL,
    key          text COLLATE "C" NOT NULL,
    scheduled_at bigint NOT NULL,
    serial       bigint NOT NULL,
    kept_until   bigint NOT NULL,
    PRIMARY KEY (namespace, name, key)
);

-- These two are apart from the executions and each other, since a write to a row fails a handler's transaction that
-- has an older snapshot and writes it too.
CREATE TABLE IF NOT EXISTS "public".leader_checkpoints (
    namespace    text COLLATE "C" NOT NULL,
    scheduled_at bigint NOT NULL,
    serial       bigint NOT NULL,
    claim        bigint NOT NULL,
    step         bigint NOT NULL,
    content      text,
    PRIMARY KEY (namespace, scheduled_at, serial)
);

CREATE TABLE IF NOT EXISTS "public".leader_progress (
    namespace    text COLLATE "C" NOT NULL,
    scheduled_at bigint NOT NULL,
    serial       bigint NOT NULL,
    done         bigint NOT NULL,
    total        bigint NOT NULL,
    PRIMARY KEY (namespace, scheduled_at, serial)
);

CREATE INDEX leader_executions_ready ON "public".leader_executions (namespace, name, available_at, serial) WHERE available_at IS NOT NULL AND parked = 0;
CREATE INDEX leader_executions_parked ON "public".leader_executions (namespace, name, key) WHERE parked = 1;
CREATE INDEX leader_jobs_ready ON "public".leader_jobs (namespace, name, next_at, serial) WHERE paused = 0;
CREATE INDEX leader_executions_watched ON "public".leader_executions (namespace, name, scheduled_at, serial) WHERE watched = 1 AND state <> 'done';
CREATE INDEX leader_executions_ended ON "public".leader_executions (namespace, name, state, key, scheduled_at) WHERE finished_at IS NOT NULL AND source <> 'independent';

-- For listings and samples. The planner infers the first condition from no other, so only they read that index.
CREATE INDEX leader_executions_by_state ON "public".leader_executions (namespace, state, scheduled_at, serial) WHERE state IS DISTINCT FROM 'done';
CREATE INDEX leader_executions_dead_by_name ON "public".leader_executions (namespace, name, scheduled_at, serial) WHERE state = 'dead';
CREATE INDEX leader_executions_behind ON "public".leader_executions (namespace, name, available_at) WHERE parked = 1;

-- The order of a line ends in serial, so its index must too.
CREATE INDEX leader_executions_line ON "public".leader_executions (name, key, namespace, scheduled_at, serial) WHERE finished_at IS NULL;
DROP INDEX "public".leader_executions_open;

-- These take a batch as one array for each column, and pass over rows that are locked. Their plans are made once,
-- perhaps while the tables are still tiny, so they are written to leave the planner no choice: each row is looked up by
-- its whole primary key, "coalesce" hides conditions that another index could serve, and a row is changed by its ctid.

-- Takes each lease that is not live, and reads them all back. One is ahead if it has longer left than it was given.
-- If it has won them all anew, each with the time as its token, it gives only that token, in a row with no number.
CREATE OR REPLACE FUNCTION "public".leader_bid(
    space text, node_id text, node_address text,
    names text[], keys text[], slots bigint[], holders bigint[], spans bigint[], min_leases bigint[]
) RETURNS TABLE (number bigint, held_by bigint, fence bigint, since bigint, remaining bigint, is_ahead integer)
LANGUAGE plpgsql SET plan_cache_mode = force_generic_plan SET enable_seqscan = off SET jit = off AS $$
DECLARE
    instant bigint := (date_part('epoch', clock_timestamp()) * 1000000)::bigint;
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
            SELECT f.ctid, f.expires_at <= instant AND f.token < instant AS is_plain FROM "public".leader_leases f
            WHERE (f.namespace, f.name, f.key, f.slot) = (space, r.name, r.key, r.slot)
                AND (f.expires_at <= instant OR f.holder = r.holder)
            FOR UPDATE SKIP LOCKED) free ON TRUE;

    -- A row that is live here is this holder's own, from an attempt whose reply was lost.
    UPDATE "public".leader_leases l SET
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
    INSERT INTO "public".leader_leases
        (namespace, name, key, slot, holder, token, node, address, acquired_at, kept_until, expires_at, term, term_token)
    SELECT space, r.name, r.key, r.slot, r.holder, instant, node_id, node_address,
        instant, instant + r.min_lease, instant + r.span, r.span, instant
    FROM (SELECT unnest(names), unnest(keys), unnest(slots), unnest(holders), unnest(spans), unnest(min_leases))
        r (name, key, slot, holder, span, min_lease)
    WHERE NOT EXISTS (
        SELECT FROM "public".leader_leases l WHERE (l.namespace, l.name, l.key, l.slot) = (space, r.name, r.key, r.slot) OFFSET 0)
    ON CONFLICT DO NOTHING;

    RETURN QUERY
    SELECT r.place - 1, l.holder, l.token, l.acquired_at, l.expires_at - (date_part('epoch', clock_timestamp()) * 1000000)::bigint,
        (l.expires_at - (date_part('epoch', clock_timestamp()) * 1000000)::bigint > CASE
            WHEN l.holder <> 0 THEN CASE WHEN l.term_token = l.token THEN l.term + 1000000 END
            WHEN l.expires_at > l.kept_until THEN 0 ELSE l.kept_until - l.acquired_at END)::integer
    FROM unnest(names, keys, slots) WITH ORDINALITY r (name, key, slot, place),
        LATERAL (
            SELECT * FROM "public".leader_leases l WHERE (l.namespace, l.name, l.key, l.slot) = (space, r.name, r.key, r.slot) OFFSET 0) l;
END $$;

-- Takes one lease that is not live, and gives its token and the time. Of another's lease it gives the time left, and in
-- any other case nothing. Only a session that has our settings calls it.
CREATE OR REPLACE FUNCTION "public".leader_bid_one(
    space text, its_name text, its_key text, its_slot bigint, bidder bigint,
    node_id text, node_address text, span bigint, min_lease bigint
) RETURNS text
LANGUAGE plpgsql AS $$
DECLARE
    instant bigint := (date_part('epoch', clock_timestamp()) * 1000000)::bigint;
    answer text;
BEGIN
    IF current_setting('synchronous_commit') = 'off' THEN
        PERFORM set_config('synchronous_commit', 'on', true);
    END IF;

    UPDATE "public".leader_leases l SET
        holder = bidder, node = node_id, address = node_address, term = span,
        token = greatest(l.token + 1, instant), term_token = greatest(l.token + 1, instant),
        acquired_at = instant, kept_until = instant + min_lease, expires_at = instant + span
    WHERE l.ctid = (
        SELECT f.ctid FROM "public".leader_leases f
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
        SELECT f.*, f.expires_at - (date_part('epoch', clock_timestamp()) * 1000000)::bigint AS time_left FROM "public".leader_leases f
        WHERE (f.namespace, f.name, f.key, f.slot) = (space, its_name, its_key, its_slot)) l;
    IF FOUND THEN
        RETURN answer;
    END IF;

    INSERT INTO "public".leader_leases
        (namespace, name, key, slot, holder, token, node, address, acquired_at, kept_until, expires_at, term, term_token)
    VALUES (space, its_name, its_key, its_slot, bidder, instant, node_id, node_address,
        instant, instant + min_lease, instant + span, span, instant)
    ON CONFLICT DO NOTHING;
    RETURN CASE WHEN FOUND THEN concat_ws(' ', instant, instant) END;
END $$;

-- Moves the cursors that are unchanged and whose shards still have their tokens, writes their ticks, and lists them.
-- A tick with a holder is written as claimed, which saves writing it twice. A take for it must follow before the commit.
CREATE OR REPLACE FUNCTION "public".leader_fire(
    space text, shards text, new_revision bigint, node_id text,
    numbers bigint[], names text[], keys text[], revisions bigint[], cursors bigint[], new_cursors bigint[],
    locals bigint[], last_ticks bigint[], slots bigint[], tokens bigint[],
    tick_jobs bigint[], tick_times bigint[], tick_serials bigint[], tick_names text[], tick_keys text[],
    tick_payloads bigint[], tick_availables bigint[], tick_reasons text[], tick_lasts bigint[], tick_counts bigint[],
    tick_holders bigint[], tick_spans bigint[]
) RETURNS TABLE (n bigint)
LANGUAGE plpgsql SET plan_cache_mode = force_generic_plan SET enable_seqscan = off SET jit = off AS $$
DECLARE
    instant bigint := (date_part('epoch', clock_timestamp()) * 1000000)::bigint;
    live_slots bigint[];
    live_tokens bigint[];
    moved bigint[];
BEGIN
    SELECT array_agg(s.slot), array_agg(s.token) INTO live_slots, live_tokens
    FROM "public".leader_leases s WHERE s.namespace = space AND s.name = shards AND s.key = '' AND s.expires_at > instant;

    WITH advanced AS (
        UPDATE "public".leader_jobs l SET
            next_at = r.next_at, local_at = r.local_at, local_for = r.next_at, last_tick = r.last_tick,
            revision = new_revision, updated_at = instant
        FROM (
                SELECT unnest(numbers), unnest(names), unnest(keys), unnest(revisions), unnest(cursors),
                    unnest(new_cursors), unnest(locals), unnest(last_ticks), unnest(slots), unnest(tokens)
            ) r (number, name, key, was, was_at, next_at, local_at, last_tick, slot, token),
            LATERAL (
                SELECT j.ctid FROM "public".leader_jobs j
                WHERE (j.namespace, j.name, j.key) = (space, r.name, r.key) AND coalesce(
                    j.revision = r.was AND j.next_at = r.was_at
                    AND live_tokens[array_position(live_slots, r.slot)] = r.token, FALSE)
                FOR NO KEY UPDATE SKIP LOCKED) x
        WHERE l.ctid = x.ctid
        RETURNING r.number)
    SELECT array_agg(number) INTO moved FROM advanced;

    INSERT INTO "public".leader_executions (
        namespace, scheduled_at, serial, name, key, source, state, payload, available_at, finished_at, reason, last_tick, ticks,
        claim, node, started_at)
    SELECT space, r.scheduled_at, r.serial, r.name, r.key, 'tick',
        CASE WHEN r.reason IS NOT NULL THEN 'skipped' WHEN r.holder IS NULL THEN 'pending' ELSE 'claimed' END,
        CASE WHEN r.has_payload = 1 THEN (
            SELECT j.payload FROM "public".leader_jobs j WHERE (j.namespace, j.name, j.key) = (space, r.name, r.key)) END,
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
CREATE OR REPLACE FUNCTION "public".leader_take(
    space text, node_id text, node_address text,
    numbers bigint[], times bigint[], serials bigint[], names text[], keys text[], claims bigint[],
    availables bigint[], payloads bigint[], holders bigint[], leases bigint[], spans bigint[], windows bigint[]
) RETURNS TABLE (n bigint, fence bigint, since bigint, remaining bigint, done_at bigint)
LANGUAGE plpgsql SET plan_cache_mode = force_generic_plan SET enable_seqscan = off SET enable_sort = off
SET enable_incremental_sort = off SET jit = off AS $$
DECLARE
    instant bigint := (date_part('epoch', clock_timestamp()) * 1000000)::bigint;
    places tid[];
    winners integer[];
    tokens bigint[];
    starts bigint[];
    expiries bigint[];
BEGIN
    -- In a statement of its own, so that the next one's snapshot has these versions of the rows.
    places := ARRAY(
        SELECT (
            SELECT e.ctid FROM "public".leader_executions e
            WHERE (e.namespace, e.scheduled_at, e.serial) = (space, r.scheduled_at, r.serial)
                AND CASE WHEN e.claim = r.holder THEN e.state = 'claimed' ELSE
                    e.claim = r.was AND e.available_at = r.was_at AND (e.payload IS NOT NULL) = (r.has_payload = 1) END
            FOR NO KEY UPDATE SKIP LOCKED)
        FROM (SELECT unnest(times), unnest(serials), unnest(claims), unnest(availables), unnest(payloads), unnest(holders))
            r (scheduled_at, serial, was, was_at, has_payload, holder));

    -- FOR UPDATE is what invalidates the FOR KEY SHARE of a fenced commit.
    WITH chosen AS MATERIALIZED (
        SELECT r.name, r.key, r.holder, r.lease, (
            SELECT l.ctid FROM "public".leader_leases l WHERE (l.namespace, l.name, l.key, l.slot) = (space, r.name, r.key, 0)) AS place
        FROM (SELECT unnest(places), unnest(names), unnest(keys), unnest(holders), unnest(leases))
            r (execution, name, key, holder, lease)
        WHERE r.execution IS NOT NULL
    ), acquired AS (
        UPDATE "public".leader_leases l SET
            holder = c.holder, node = node_id, address = node_address,
            term = greatest(c.lease, CASE WHEN l.expires_at > instant THEN l.term END),
            term_token = CASE WHEN l.expires_at > instant THEN l.token ELSE greatest(l.token + 1, instant) END,
            token = CASE WHEN l.expires_at > instant THEN l.token ELSE greatest(l.token + 1, instant) END,
            acquired_at = CASE WHEN l.expires_at > instant THEN l.acquired_at ELSE instant END,
            kept_until = CASE WHEN l.expires_at > instant THEN l.kept_until ELSE instant END,
            expires_at = greatest(l.expires_at, instant + c.lease)
        FROM chosen c, LATERAL (
            SELECT f.ctid FROM "public".leader_leases f WHERE f.ctid = c.place AND (f.expires_at <= instant OR f.holder = c.holder)
            FOR UPDATE SKIP LOCKED) free
        WHERE c.place IS NOT NULL AND l.ctid = free.ctid
        RETURNING l.holder, l.token, l.acquired_at, l.expires_at
    ), created AS (
        INSERT INTO "public".leader_leases AS l
            (namespace, name, key, slot, holder, token, node, address, acquired_at, kept_until, expires_at, term, term_token)
        SELECT space, c.name, c.key, 0, c.holder, instant, node_id, node_address, instant, instant, instant + c.lease,
            c.lease, instant
        FROM chosen c WHERE c.place IS NULL
        ON CONFLICT DO NOTHING
        RETURNING l.holder, l.token, l.acquired_at, l.expires_at
    ), won AS MATERIALIZED (
        SELECT array_position(holders, w.holder) AS i, w.* FROM (TABLE acquired UNION ALL TABLE created) w
    ), claimed AS (
        UPDATE "public".leader_executions e SET
            state = 'claimed', claim = w.holder, node = node_id, started_at = instant, available_at = instant + spans[w.i],
            interruptions = e.interruptions + (e.state = 'claimed')::integer
        FROM won w WHERE e.ctid = places[w.i] AND e.claim <> w.holder
    )
    SELECT array_agg(w.i), array_agg(w.token), array_agg(w.acquired_at), array_agg(w.expires_at)
    INTO winners, tokens, starts, expiries FROM won w;

    -- A claim that the firing wrote is taken back if its lease was not won.
    IF coalesce(cardinality(winners), 0) < cardinality(numbers) THEN
        UPDATE "public".leader_executions e SET state = 'pending', claim = 0, node = NULL, started_at = NULL, available_at = availables[r.i]
        FROM (SELECT generate_subscripts(places, 1) EXCEPT SELECT unnest(winners)) r (i)
        WHERE e.ctid = places[r.i] AND e.claim = holders[r.i] AND e.xmin = pg_current_xact_id_if_assigned()::xid;
    END IF;

    -- In a statement of its own, which sees all that the leases' earlier holders have committed.
    RETURN QUERY
    SELECT numbers[w.i], w.token, w.acquired_at, w.expires_at - instant, CASE WHEN windows[w.i] = 1 THEN greatest((
        SELECT e.scheduled_at FROM "public".leader_executions e
        WHERE e.namespace = space AND e.name = names[w.i] AND e.state = 'done' AND e.key BETWEEN keys[w.i] AND keys[w.i]
            AND e.finished_at IS NOT NULL AND e.source <> 'independent'
        ORDER BY e.key DESC, e.scheduled_at DESC LIMIT 1), (
        SELECT g.done_at FROM "public".leader_ledgers g WHERE (g.namespace, g.name, g.key) = (space, names[w.i], keys[w.i]))) END
    FROM unnest(winners, tokens, starts, expiries) w (i, token, acquired_at, expires_at);
END $$;

-- Ends the claims that still stand, unparks the next in their lines, and releases their leases. It lists only those
-- whose execution or lease it had to pass over.
CREATE OR REPLACE FUNCTION "public".leader_finish(
    space text, numbers bigint[], times bigint[], serials bigint[], names text[], keys text[], holders bigint[],
    states text[], finals bigint[], delays bigint[], failure_counts bigint[], interruption_counts bigint[],
    snoozed bigint[], reasons text[], last_errors text[], error_lists text[]
) RETURNS TABLE (n bigint, is_locked integer)
LANGUAGE plpgsql SET plan_cache_mode = force_generic_plan SET enable_seqscan = off SET enable_sort = off
SET enable_incremental_sort = off SET jit = off AS $$
DECLARE
    instant bigint := (date_part('epoch', clock_timestamp()) * 1000000)::bigint;
    changed bigint;
    locked bigint[] := ARRAY[]::bigint[];
BEGIN
    -- FOR UPDATE conflicts with the FOR KEY SHARE of whoever is parking rows behind this one.
    UPDATE "public".leader_executions l SET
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
            SELECT e.ctid FROM "public".leader_executions e
            WHERE (e.namespace, e.scheduled_at, e.serial) = (space, r.scheduled_at, r.serial)
                AND coalesce(e.claim = r.holder AND e.state = 'claimed', FALSE)
            FOR UPDATE SKIP LOCKED) x
    WHERE l.ctid = x.ctid;

    GET DIAGNOSTICS changed = ROW_COUNT;
    IF changed < cardinality(numbers) THEN
        locked := ARRAY(
            SELECT r.number FROM unnest(numbers, times, serials, holders) r (number, scheduled_at, serial, holder)
            WHERE (
                SELECT e.claim = r.holder AND e.state = 'claimed' FROM "public".leader_executions e
                WHERE (e.namespace, e.scheduled_at, e.serial) = (space, r.scheduled_at, r.serial)));
    END IF;

    -- The key is a range, and sorted by, so that no index but that of lines can serve.
    UPDATE "public".leader_executions l SET parked = 0
    FROM (SELECT unnest(numbers), unnest(times), unnest(serials), unnest(names), unnest(keys), unnest(finals))
            r (number, scheduled_at, serial, name, key, is_final),
        LATERAL (
            SELECT e.ctid, e.parked FROM "public".leader_executions e
            WHERE e.name = r.name AND e.key BETWEEN r.key AND r.key AND e.namespace = space AND e.finished_at IS NULL
                AND (e.scheduled_at, e.serial) > (r.scheduled_at, r.serial) AND r.is_final = 1 AND r.number <> ALL (locked)
            ORDER BY e.key, e.scheduled_at, e.serial LIMIT 1) next,
        LATERAL (
            SELECT e.ctid FROM "public".leader_executions e WHERE e.ctid = next.ctid AND next.parked = 1
            FOR NO KEY UPDATE SKIP LOCKED) x
    WHERE next.parked = 1 AND l.ctid = x.ctid;

    UPDATE "public".leader_leases l SET holder = 0, expires_at = instant
    FROM (SELECT unnest(numbers), unnest(names), unnest(keys), unnest(holders)) r (number, name, key, holder),
        LATERAL (
            SELECT f.ctid FROM "public".leader_leases f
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
            SELECT l.holder FROM "public".leader_leases l WHERE (l.namespace, l.name, l.key, l.slot) = (space, r.name, r.key, 0));
    END IF;
END $$;

-- Supabase serves a schema over HTTP as these roles, and by default grants them everything that is made in it.
DO $$ BEGIN
    IF current_user <> 'anon' AND to_regrole('anon') IS NOT NULL THEN
        REVOKE ALL ON "public".leader_versions,"public".leader_leases,"public".leader_candidates,"public".leader_history,"public".leader_shard_counts,"public".leader_handlers,"public".leader_jobs,"public".leader_executions,"public".leader_drains,"public".leader_audit,"public".leader_users,"public".leader_sessions,"public".leader_sign_ins,"public".leader_ledgers,"public".leader_uniques,"public".leader_checkpoints,"public".leader_progress FROM anon;
        REVOKE ALL ON FUNCTION "public".leader_acquire,"public".leader_release,"public".leader_bid,"public".leader_bid_one,"public".leader_fire,"public".leader_take,"public".leader_finish FROM anon;
    END IF;
    IF current_user <> 'authenticated' AND to_regrole('authenticated') IS NOT NULL THEN
        REVOKE ALL ON "public".leader_versions,"public".leader_leases,"public".leader_candidates,"public".leader_history,"public".leader_shard_counts,"public".leader_handlers,"public".leader_jobs,"public".leader_executions,"public".leader_drains,"public".leader_audit,"public".leader_users,"public".leader_sessions,"public".leader_sign_ins,"public".leader_ledgers,"public".leader_uniques,"public".leader_checkpoints,"public".leader_progress FROM authenticated;
        REVOKE ALL ON FUNCTION "public".leader_acquire,"public".leader_release,"public".leader_bid,"public".leader_bid_one,"public".leader_fire,"public".leader_take,"public".leader_finish FROM authenticated;
    END IF;
END $$;

INSERT INTO "public".leader_versions (version, compatible_from, applied_at, nonce)
VALUES (4, 1, (date_part('epoch', clock_timestamp()) * 1000000)::bigint, (random() * 1e15)::bigint);

-- The rows.
-- The token of the session: fed77f7bf2ad83a831e71a0c2c750d4c2875157fd3249184ac5c2f3065b7abb3
DELETE FROM leader_versions;

INSERT INTO leader_audit ("namespace", "made_at", "serial", "actor", "action", "target", "state_before", "state_after") VALUES
('default', '1798700866790345', '4393000427401238324', 'tester', 'add_user', '"ops"', 'null', '{"disabled":false,"role":"operator"}'),
('default', '1798700867080906', '4393000427401238369', 'tester', 'cancel', '0019c93860f840003cf7129d1563d75f of "summary" (key "never")', '{"state":"pending"}', '{"state":"cancelled"}'),
('default', '1798700869023468', '4393000427401238384', 'another', 'dismiss_gaps', '"nightly"', '{"from":"2020-02-03T04:05:06Z","to":"2020-02-03T04:05:06Z"}', '{"dismissed":0,"gaps_left":0,"has_more":false,"were_dead":0}'),
('default', '1798700869032287', '4393000427401238386', 'tester', 'drain', '"old"', '{"drained":false,"is_last":true}', '{"drained":true,"is_last":true}');

INSERT INTO leader_candidates ("namespace", "name", "key", "node", "metadata", "registered_at", "expires_at", "successes", "failures", "last_run_at", "last_success_at", "ttl") VALUES
('default', 'leader.shards', '', '3cf7129d1563d751', '{"node":"old","roles":"scheduler executor"}', '1798700867022122', '1798700873109199', '0', '0', NULL, NULL, '4000000'),
('default', 'report', '', 'old', '{"region":"eu"}', '1798700866632667', '1798700896641239', '1', '1', '1798700866641029', '1798700866637849', '30000000');

INSERT INTO leader_checkpoints ("namespace", "scheduled_at", "serial", "claim", "step", "content") VALUES
('default', '1798700868000000', '4393000427401238352', '4393000427401238371', '4393000427401238373', E'"a \\"quoted\\"\\nline; ünïcode"');

INSERT INTO leader_drains ("namespace", "node") VALUES
('default', 'old');

INSERT INTO leader_executions ("namespace", "scheduled_at", "serial", "name", "key", "state", "payload", "available_at", "claim", "node", "failures", "interruptions", "started_at", "finished_at", "error", "reason", "last_tick", "ticks", "parked", "watched", "source", "counted_from", "snoozes", "headers", "errors") VALUES
('default', '1580702706000000', '4393000427401238360', 'summary', '', 'done', E'"a \\"quoted\\"\\nline; ünïcode"', NULL, '4393000427401238362', 'old', '0', '0', '1798700867057037', '1798700867065047', NULL, NULL, NULL, NULL, '0', '0', 'task', NULL, '0', NULL, NULL),
('default', '1580702706000000', '4393000427401238361', 'broken', '', 'dead', E'"a \\"quoted\\"\\nline; ünïcode"', NULL, '4393000427401238365', 'old', '1', '0', '1798700867066707', '1798700867073329', 'it broke', NULL, NULL, NULL, '0', '0', 'task', NULL, '0', NULL, '[{"attempt":1,"at":"2026-12-31T07:07:47.067716924Z","node_id":"old","error":"it broke"}]'),
('default', '1580702706000000', '4393000427401238363', 'flaky', '', 'retry', E'"a \\"quoted\\"\\nline; ünïcode"', '1798702860442172', '4393000427401238368', 'old', '1', '0', '1798700867076921', NULL, 'it broke', NULL, NULL, NULL, '0', '0', 'task', '1798700867082797', '0', NULL, '[{"attempt":1,"at":"2026-12-31T07:07:47.078754713Z","node_id":"old","error":"it broke"}]'),
('default', '1798700868000000', '4393000427401238352', 'stuck', '', 'claimed', NULL, '1798700878006057', '4393000427401238371', 'old', '0', '0', '1798700868006057', NULL, NULL, NULL, NULL, NULL, '0', '1', 'tick', NULL, '0', NULL, NULL),
('default', '1798700869000000', '4393000427401238352', 'stuck', '', 'skipped', NULL, NULL, '0', NULL, '0', '0', NULL, '1798700869004328', NULL, 'overlap', '1798700869000000', '1', '0', '1', 'tick', NULL, '0', NULL, NULL),
('default', '7258118400000000', '4393000427401238366', 'summary', 'later', 'pending', E'"a \\"quoted\\"\\nline; ünïcode"', '7258118400000000', '0', NULL, '0', '0', NULL, NULL, NULL, NULL, NULL, NULL, '0', '0', 'task', NULL, '0', '{"trace":"1"}', NULL),
('default', '7258118400000000', '4393000427401238367', 'summary', 'never', 'cancelled', E'"a \\"quoted\\"\\nline; ünïcode"', NULL, '0', NULL, '0', '0', NULL, '1798700867081528', NULL, NULL, NULL, NULL, '0', '0', 'task', NULL, '0', NULL, NULL);

INSERT INTO leader_handlers ("namespace", "name", "stored_as", "title", "misfire", "overlap", "backlog", "live_until", "last_success_at", "seen_at", "done_within", "disabled", "paused_all", "resumed_all_at", "enabled_at") VALUES
('default', 'broken', 'broken', 'broken', 'once', 'skip', '1000', '1798700873034055', NULL, '1798700869034057', NULL, '0', '0', '0', '0'),
('default', 'digest', 'summary', 'digest', 'once', 'skip', '1000', '0', NULL, '0', NULL, '0', '0', '0', '0'),
('default', 'flaky', 'flaky', 'flaky', 'once', 'skip', '1000', '1798700873034072', NULL, '1798700869034072', NULL, '0', '0', '0', '0'),
('default', 'nightly', 'nightly', 'nightly', 'once', 'skip', '1000', '1798700873034080', NULL, '1798700869034081', NULL, '0', '0', '0', '0'),
('default', 'stuck', 'stuck', 'stuck', 'once', 'skip', '1000', '1798700873034087', NULL, '1798700869034087', NULL, '0', '0', '0', '0'),
('default', 'summary', 'summary', 'digest', 'once', 'skip', '1000', '1798700873034093', '1798700867066964', '1798700869034094', NULL, '0', '0', '0', '0');

INSERT INTO leader_history ("namespace", "started_at", "serial", "name", "key", "slot", "token", "node", "finished_at", "status", "error") VALUES
('default', '1798700866635541', '4393000427401238319', 'report', '', '0', '1798700866635541', 'old', '1798700866635643', 'succeeded', NULL),
('default', '1798700866640508', '4393000427401238320', 'report', '', '0', '1798700866640508', 'old', '1798700866640567', 'failed', 'no paper'),
('default', '1798700866753648', '4393000427401238323', 'import', E'Zoë''s \\ 店 🦀', '0', '1798700866753648', 'old', NULL, 'running', NULL),
('default', '1798700867030450', '4393000427401238355', 'leader.shards', '', '1', '1798700867030450', 'old', '1798700869104823', 'released', NULL),
('default', '1798700867033509', '4393000427401238356', 'leader.shards', '', '0', '1798700867033509', 'old', '1798700869107006', 'released', NULL),
('default', '1798700867057037', '4393000427401238362', 'summary', '', '0', '1798700867057037', 'old', '1798700867059880', 'succeeded', NULL),
('default', '1798700867062208', '4393000427401238364', 'digest', '', '0', '1798700867062208', 'old', '1798700867065772', 'released', NULL),
('default', '1798700867066707', '4393000427401238365', 'broken', '', '0', '1798700867066707', 'old', '1798700867066816', 'failed', 'it broke'),
('default', '1798700867076921', '4393000427401238368', 'flaky', '', '0', '1798700867076921', 'old', '1798700867077038', 'failed', 'it broke'),
('default', '1798700868008462', '4393000427401238371', 'stuck', '', '0', '1798700868008462', 'old', NULL, 'running', NULL);

INSERT INTO leader_jobs ("namespace", "name", "key", "hash", "serial", "revision", "schedule", "starts_at", "next_at", "payload", "delay", "declared", "paused", "updated_at", "declaration", "resumed_at", "local_at", "local_for", "last_tick", "jitter") VALUES
('default', 'nightly', '', '1222172463', '4393000427401238351', '4393000427401238383', 'cron Europe/Berlin 0 2 * * *', '1798700867017994', '1798765200000000', NULL, '0', '1', '1', '1798700867032726', NULL, '1798700867031488', '1798768800000000', '1798765200000000', NULL, '0'),
('default', 'stuck', '', '1740816458', '4393000427401238352', '4393000427401238382', 'every 1s', '1798700867018023', '1798700870000000', NULL, '0', '1', '1', '1798700869021818', NULL, '1798700869020914', NULL, '1798700870000000', NULL, '0'),
('default', 'summary', E'Zoë''s \\ 店 🦀', '758493656', '4393000427401238388', '4393000427401238387', 'at 2020-02-03T04:05:06Z', '1798700869116971', '1580702706000000', E'"a \\"quoted\\"\\nline; ünïcode"', '0', '0', '0', '1798700869117760', NULL, '0', NULL, '1580702706000000', NULL, '0');

INSERT INTO leader_leases ("namespace", "name", "key", "slot", "holder", "token", "node", "address", "acquired_at", "kept_until", "expires_at", "revoked_token", "term", "term_token") VALUES
('default', 'broken', '', '0', '0', '1798700867066707', 'old', 'https://old.test', '1798700867066707', '1798700867066707', '1798700867073329', '0', '30000000', '1798700867066707'),
('default', 'digest', '', '0', '0', '1798700867062208', 'old', 'https://old.test', '1798700867062208', '1798700867062208', '1798700867071567', '0', '30000000', '1798700867062208'),
('default', 'flaky', '', '0', '0', '1798700867076921', 'old', 'https://old.test', '1798700867076921', '1798700867076921', '1798700867082797', '0', '30000000', '1798700867076921'),
('default', 'import', E'Zoë''s \\ 店 🦀', '0', '4393000427401238323', '1798700866753648', 'old', 'https://old.test', '1798700866753648', '1798700866753648', '1798700896753648', '0', '30000000', '1798700866753648'),
('default', 'leader.shards', '', '0', '0', '1798700867033509', 'old', 'https://old.test', '1798700867033509', '1798700867033509', '1798700869107838', '0', '4000000', '1798700867033509'),
('default', 'leader.shards', '', '1', '0', '1798700867030450', 'old', 'https://old.test', '1798700867030450', '1798700867030450', '1798700869107838', '0', '4000000', '1798700867030450'),
('default', 'report', '', '0', '0', '1798700866640508', 'old', 'https://old.test', '1798700866640508', '1798700866640508', '1798700866641610', '0', '30000000', '1798700866640508'),
('default', 'stuck', '', '0', '4393000427401238371', '1798700868008462', 'old', 'https://old.test', '1798700868008462', '1798700868008462', '1798700898008462', '0', '30000000', '1798700868008462'),
('default', 'summary', '', '0', '0', '1798700867057037', 'old', 'https://old.test', '1798700867057037', '1798700867057037', '1798700867065047', '0', '30000000', '1798700867057037');

INSERT INTO leader_ledgers ("namespace", "name", "key", "done_at", "tick_done_at", "whole_from", "spent_at", "gaps") VALUES
('default', 'nightly', '', NULL, NULL, '1798765200000000', NULL, NULL);

INSERT INTO leader_progress ("namespace", "scheduled_at", "serial", "done", "total") VALUES
('default', '1798700868000000', '4393000427401238352', '1', '2');

INSERT INTO leader_sessions ("namespace", "token_hash", "name", "password_hash", "expires_at") VALUES
('default', '4d97fd06c1c854faa80136b949767c21c764989d50a1544016e776945d499559', 'ops', '$argon2id$v=19$m=19456,t=2,p=1$e8MkTkzojISFdyNu15q+nw$Es/H4c2hCpHVUL4rrM7zh590DyIwAm5Q/9hslKj7P0s', '1798744067007420');

INSERT INTO leader_shard_counts ("namespace", "shards") VALUES
('default', '2');

INSERT INTO leader_sign_ins ("namespace", "name", "attempts", "expires_at") VALUES
('default', 'stranger', '6', '1798701766794581');

INSERT INTO leader_uniques ("namespace", "name", "key", "scheduled_at", "serial", "kept_until") VALUES
('default', 'summary', E'Zoë''s \\ 店 🦀', '7258118400000000', '4393000427401238366', '1798700867064409');

INSERT INTO leader_users ("namespace", "name", "role", "password_hash", "disabled", "created_at") VALUES
('default', 'ops', 'operator', '$argon2id$v=19$m=19456,t=2,p=1$e8MkTkzojISFdyNu15q+nw$Es/H4c2hCpHVUL4rrM7zh590DyIwAm5Q/9hslKj7P0s', '0', '1798700866791202');

INSERT INTO leader_versions ("version", "compatible_from", "applied_at", "nonce") VALUES
('1', '1', '1798700866547566', '996133612530315'),
('2', '1', '1798700866554187', '87910210968514'),
('3', '1', '1798700866558917', '254212536591815'),
('4', '1', '1798700866573938', '604786935983826');
