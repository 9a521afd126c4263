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

-- The rows.
-- The token of the session: e4df01a45481d98103d67ad13d47e8f4ed8fc56a686ad4490ce5740bf9d538e0
DELETE FROM leader_versions;

INSERT INTO leader_audit ("namespace", "made_at", "serial", "actor", "action", "target", "state_before", "state_after") VALUES
('default', '1798216144826074', '1130208378532224128', 'tester', 'add_user', '"ops"', 'null', '{"disabled":false,"role":"operator"}'),
('default', '1798216145238097', '1130208378532224214', 'tester', 'cancel', '0019c93860f840000faf4e883c955cd4 of "summary" (key "never")', '{"state":"pending"}', '{"state":"cancelled"}'),
('default', '1798216147021868', '1130208378532224239', 'tester', 'drain', '"old"', '{"drained":false}', '{"drained":true}');

INSERT INTO leader_candidates ("namespace", "name", "key", "node", "metadata", "registered_at", "expires_at", "successes", "failures", "last_run_at", "last_success_at") VALUES
('default', 'leader.shards', '', '0faf4e883c955cc8', '{"node":"old","roles":"scheduler executor"}', '1798216145219980', '1798216151302912', '0', '0', NULL, NULL),
('default', 'report', '', 'old', '{"region":"eu"}', '1798216144642973', '1798216174663515', '1', '1', '1798216144662973', '1798216144654775');

INSERT INTO leader_drains ("namespace", "node") VALUES
('default', 'old');

INSERT INTO leader_executions ("namespace", "scheduled_at", "serial", "name", "key", "state", "payload", "available_at", "claim", "node", "failures", "interruptions", "started_at", "finished_at", "error", "reason", "last_tick", "ticks") VALUES
('default', '1580702706000000', '1130208378532224204', 'summary', '', 'done', E'"a \\"quoted\\"\\nline; ünïcode"', NULL, '1130208378532224215', 'old', '0', '0', '1798216145298505', '1798216145311229', NULL, NULL, NULL, NULL),
('default', '1580702706000000', '1130208378532224206', 'broken', '', 'dead', E'"a \\"quoted\\"\\nline; ünïcode"', NULL, '1130208378532224215', 'old', '1', '0', '1798216145298595', '1798216145308917', 'it broke', NULL, NULL, NULL),
('default', '1580702706000000', '1130208378532224208', 'flaky', '', 'retry', E'"a \\"quoted\\"\\nline; ünïcode"', '1798219685543482', '1130208378532224215', 'old', '1', '0', '1798216145298611', NULL, 'it broke', NULL, NULL, NULL),
('default', '1798216146000000', '1130208378532224198', 'stuck', '', 'claimed', NULL, '1798216156009962', '1130208378532224228', 'old', '0', '0', '1798216146009964', NULL, NULL, NULL, NULL, NULL),
('default', '1798216147000000', '1130208378532224198', 'stuck', '', 'skipped', NULL, NULL, '0', NULL, '0', '0', NULL, '1798216147007036', NULL, 'overlap', '1798216147000000', '1'),
('default', '7258118400000000', '1130208378532224210', 'summary', 'later', 'pending', E'"a \\"quoted\\"\\nline; ünïcode"', '7258118400000000', '0', NULL, '0', '0', NULL, NULL, NULL, NULL, NULL, NULL),
('default', '7258118400000000', '1130208378532224212', 'summary', 'never', 'cancelled', E'"a \\"quoted\\"\\nline; ünïcode"', NULL, '0', NULL, '0', '0', NULL, '1798216145238656', NULL, NULL, NULL, NULL);

INSERT INTO leader_handlers ("namespace", "name", "stored_as", "title", "misfire", "overlap", "backlog", "live_until", "last_success_at") VALUES
('default', 'broken', 'broken', 'broken', 'once', 'skip', '1000', '1798216151227963', NULL),
('default', 'digest', 'summary', 'digest', 'once', 'skip', '1000', '0', NULL),
('default', 'flaky', 'flaky', 'flaky', 'once', 'skip', '1000', '1798216151228060', NULL),
('default', 'nightly', 'nightly', 'nightly', 'once', 'skip', '1000', '1798216151228070', NULL),
('default', 'stuck', 'stuck', 'stuck', 'once', 'skip', '1000', '1798216151228080', NULL),
('default', 'summary', 'summary', 'digest', 'once', 'skip', '1000', '1798216151228090', '1798216145310101');

INSERT INTO leader_history ("namespace", "started_at", "serial", "name", "key", "slot", "token", "node", "finished_at", "status", "error") VALUES
('default', '1798216144649750', '1130208378532224124', 'report', '', '0', '1798216144649750', 'old', '1798216144649895', 'succeeded', NULL),
('default', '1798216144661992', '1130208378532224125', 'report', '', '0', '1798216144661992', 'old', '1798216144662085', 'failed', 'no paper'),
('default', '1798216144763208', '1130208378532224127', 'import', E'Zoë''s \\ 店 🦀', '0', '1798216144763208', 'old', NULL, 'running', NULL),
('default', '1798216145226847', '1130208378532224202', 'leader.shards', '', '0', '1798216145226847', 'old', '1798216147297139', 'released', NULL),
('default', '1798216145226847', '1130208378532224203', 'leader.shards', '', '1', '1798216145226847', 'old', '1798216147297174', 'released', NULL),
('default', '1798216145305160', '1130208378532224216', 'flaky', '', '0', '1798216145305160', 'old', '1798216145305187', 'failed', 'it broke'),
('default', '1798216145305160', '1130208378532224217', 'summary', '', '0', '1798216145305160', 'old', '1798216145307173', 'succeeded', NULL),
('default', '1798216145305160', '1130208378532224218', 'broken', '', '0', '1798216145305160', 'old', '1798216145305342', 'failed', 'it broke'),
('default', '1798216145308329', '1130208378532224220', 'digest', '', '0', '1798216145308329', 'old', '1798216145315039', 'released', NULL),
('default', '1798216146011626', '1130208378532224229', 'stuck', '', '0', '1798216146011626', 'old', NULL, 'running', NULL);

INSERT INTO leader_jobs ("namespace", "name", "key", "hash", "serial", "revision", "schedule", "starts_at", "next_at", "payload", "delay", "declared", "paused", "updated_at") VALUES
('default', 'nightly', '', '1222172463', '1130208378532224197', '1130208378532224201', 'cron Europe/Berlin 0 2 * * *', '1798216145212854', '1798246800000000', NULL, '0', '1', '1', '1798216145216682'),
('default', 'stuck', '', '1740816458', '1130208378532224198', '1130208378532224238', 'every 1s', '1798216145212854', '1798216148000000', NULL, '0', '1', '1', '1798216147006573'),
('default', 'summary', E'Zoë''s \\ 店 🦀', '758493656', '1130208378532224241', '1130208378532224241', 'at 2020-02-03T04:05:06Z', '1798216147309328', '1580702706000000', E'"a \\"quoted\\"\\nline; ünïcode"', '0', '0', '0', '1798216147311780');

INSERT INTO leader_leases ("namespace", "name", "key", "slot", "holder", "token", "node", "address", "acquired_at", "kept_until", "expires_at", "revoked_token") VALUES
('default', 'broken', '', '0', '0', '1798216145305160', 'old', 'https://old.test', '1798216145305160', '1798216145305160', '1798216145313178', '0'),
('default', 'digest', '', '0', '0', '1798216145308329', 'old', 'https://old.test', '1798216145308329', '1798216145308329', '1798216145316761', '0'),
('default', 'flaky', '', '0', '0', '1798216145305160', 'old', 'https://old.test', '1798216145305160', '1798216145305160', '1798216145313178', '0'),
('default', 'import', E'Zoë''s \\ 店 🦀', '0', '1130208378532224127', '1798216144763208', 'old', 'https://old.test', '1798216144763208', '1798216144763208', '1798216174763208', '0'),
('default', 'leader.shards', '', '0', '0', '1798216145226847', 'old', 'https://old.test', '1798216145226847', '1798216145226847', '1798216147302193', '0'),
('default', 'leader.shards', '', '1', '0', '1798216145226847', 'old', 'https://old.test', '1798216145226847', '1798216145226847', '1798216147302193', '0'),
('default', 'report', '', '0', '0', '1798216144661992', 'old', 'https://old.test', '1798216144661992', '1798216144661992', '1798216144664080', '0'),
('default', 'stuck', '', '0', '1130208378532224229', '1798216146011626', 'old', 'https://old.test', '1798216146011626', '1798216146011626', '1798216176011626', '0'),
('default', 'summary', '', '0', '0', '1798216145305160', 'old', 'https://old.test', '1798216145305160', '1798216145305160', '1798216145316209', '0');

INSERT INTO leader_sessions ("namespace", "token_hash", "name", "password_hash", "expires_at") VALUES
('default', 'c7f1d8bd6f6af35a3f05e687ef05f81a581b7ac284280dc0b5456c121e6d47be', 'ops', '$argon2id$v=19$m=19456,t=2,p=1$19nCoaG89HnP+R1/pGazGQ$JVBXK4hWMIj1hZQoHjmF5mdAIWHhGQcDpvt7bd/xWB8', '1798259345208557');

INSERT INTO leader_shard_counts ("namespace", "shards") VALUES
('default', '2');

INSERT INTO leader_sign_ins ("namespace", "name", "attempts", "expires_at") VALUES
('default', 'stranger', '6', '1798217044904769');

INSERT INTO leader_users ("namespace", "name", "role", "password_hash", "disabled", "created_at") VALUES
('default', 'ops', 'operator', '$argon2id$v=19$m=19456,t=2,p=1$19nCoaG89HnP+R1/pGazGQ$JVBXK4hWMIj1hZQoHjmF5mdAIWHhGQcDpvt7bd/xWB8', '0', '1798216144827079');

INSERT INTO leader_versions ("version", "compatible_from", "applied_at", "nonce") VALUES
('1', '1', '1798216144595114', '249429542262880'),
('2', '1', '1798216144601642', '746938126313726'),
('3', '1', '1798216144608520', '239154352527316');
