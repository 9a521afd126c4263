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
CREATE INDEX leader_history_by_name ON "public".leader_history (namespace, name, started_at, serial);

-- Both functions answer with the rows of the batch, numbered from 0. Their plans are made once, perhaps while the
-- table is still tiny, so they are written to leave the planner no choice but the index.
CREATE FUNCTION "public".leader_acquire(
    namespaces text[], names text[], keys text[], slots integer[], holders bigint[],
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
    FROM unnest(namespaces, names, keys, slots, holders, nodes, addresses, leases, min_leases)
            WITH ORDINALITY r (namespace, name, key, slot, holder, node, address, lease, min_lease, n),
        LATERAL (
            SELECT f.ctid FROM "public".leader_leases f
            WHERE (f.namespace, f.name, f.key, f.slot) = (r.namespace, r.name, r.key, r.slot)
                AND (f.expires_at <= instant OR f.holder = r.holder)
            FOR UPDATE SKIP LOCKED) free
    WHERE l.ctid = free.ctid
    RETURNING r.n - 1, l.holder, l.token, l.acquired_at, l.expires_at - instant;

    GET DIAGNOSTICS taken = ROW_COUNT;
    IF taken = cardinality(names) THEN
        RETURN;
    END IF;

    -- Rows that exist are left out first, so that a skip writes nothing and waits for no lock.
    INSERT INTO "public".leader_leases (namespace, name, key, slot, holder, token, node, address, acquired_at, kept_until, expires_at)
    SELECT r.namespace, r.name, r.key, r.slot, r.holder, instant, r.node, r.address,
        instant, instant + r.min_lease, instant + greatest(r.lease, r.min_lease)
    FROM unnest(namespaces, names, keys, slots, holders, nodes, addresses, leases, min_leases)
        r (namespace, name, key, slot, holder, node, address, lease, min_lease)
    WHERE NOT EXISTS (
        SELECT FROM "public".leader_leases l
        WHERE (l.namespace, l.name, l.key, l.slot) = (r.namespace, r.name, r.key, r.slot) OFFSET 0)
    ON CONFLICT DO NOTHING;

    RETURN QUERY
    SELECT r.n - 1, l.holder, l.token, l.acquired_at, l.expires_at - (date_part('epoch', clock_timestamp()) * 1000000)::bigint
    FROM unnest(namespaces, names, keys, slots) WITH ORDINALITY r (namespace, name, key, slot, n),
        LATERAL (
            SELECT * FROM "public".leader_leases l
            WHERE (l.namespace, l.name, l.key, l.slot) = (r.namespace, r.name, r.key, r.slot) OFFSET 0) l;
END $$;

-- Answers only if some row was not released.
CREATE FUNCTION "public".leader_release(
    namespaces text[], names text[], keys text[], slots integer[], holders bigint[], keeps integer[], wakes integer[]
) RETURNS TABLE (number bigint, held_by bigint, fence bigint, since bigint, remaining bigint)
LANGUAGE plpgsql SET plan_cache_mode = force_generic_plan SET enable_seqscan = off SET jit = off AS $$
DECLARE
    released bigint;
    instant bigint := (date_part('epoch', clock_timestamp()) * 1000000)::bigint;
BEGIN
    UPDATE "public".leader_leases l SET holder = 0, expires_at = greatest(instant, l.kept_until * r.keep)
    FROM unnest(namespaces, names, keys, slots, holders, keeps) r (namespace, name, key, slot, holder, keep),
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

    IF released < cardinality(names) THEN
        RETURN QUERY
        SELECT r.n - 1, l.holder, l.token, l.acquired_at, l.expires_at - instant
        FROM unnest(namespaces, names, keys, slots) WITH ORDINALITY r (namespace, name, key, slot, n),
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
CREATE INDEX leader_jobs_due ON "public".leader_jobs (namespace, paused, next_at);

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
CREATE INDEX leader_executions_by_name ON "public".leader_executions (namespace, name, scheduled_at, serial);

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
-- The token of the session: 928898f10842ef6a3747b6209cc087dbc852af580c35a9425aecafde0c1e9edf
DELETE FROM leader_versions;

INSERT INTO leader_audit ("namespace", "made_at", "serial", "actor", "action", "target", "state_before", "state_after") VALUES
('default', '1798214037493380', '536184436661229003', 'tester', 'add_user', '"ops"', 'null', '{"disabled":false,"role":"operator"}'),
('default', '1798214038182816', '536184436661229058', 'tester', 'cancel', '0019c93860f840000770e8e781491600 of "summary" (key "never")', '{"state":"pending"}', '{"state":"cancelled"}'),
('default', '1798214039027040', '536184436661229073', 'tester', 'drain', '"old"', '{"drained":false}', '{"drained":true}');

INSERT INTO leader_candidates ("namespace", "name", "key", "node", "metadata", "registered_at", "expires_at", "successes", "failures", "last_run_at", "last_success_at") VALUES
('default', 'leader.shards', '', '0770e8e7814915d1', '{"node":"old","roles":"scheduler executor"}', '1798214038009713', '1798214044160923', '0', '0', NULL, NULL),
('default', 'report', '', 'old', '{"region":"eu"}', '1798214037298867', '1798214067309768', '1', '1', '1798214037309178', '1798214037305413');

INSERT INTO leader_drains ("namespace", "node") VALUES
('default', 'old');

INSERT INTO leader_executions ("namespace", "scheduled_at", "serial", "name", "key", "state", "payload", "available_at", "claim", "node", "failures", "interruptions", "started_at", "finished_at", "error", "reason", "last_tick", "ticks") VALUES
('default', '1580702706000000', '536184436661229048', 'summary', '', 'done', E'"a \\"quoted\\"\\nline; ünïcode"', NULL, '536184436661229059', 'old', '0', '0', '1798214038187909', '1798214038205743', NULL, NULL, NULL, NULL),
('default', '1580702706000000', '536184436661229050', 'broken', '', 'dead', E'"a \\"quoted\\"\\nline; ünïcode"', NULL, '536184436661229059', 'old', '1', '0', '1798214038187991', '1798214038204733', 'it broke', NULL, NULL, NULL),
('default', '1580702706000000', '536184436661229052', 'flaky', '', 'retry', E'"a \\"quoted\\"\\nline; ünïcode"', '1798216210861162', '536184436661229059', 'old', '1', '0', '1798214038188005', NULL, 'it broke', NULL, NULL, NULL),
('default', '1798214038000000', '536184436661229007', 'stuck', '', 'claimed', NULL, '1798214048058513', '536184436661229023', 'old', '0', '0', '1798214038058511', NULL, NULL, NULL, NULL, NULL),
('default', '1798214039000000', '536184436661229007', 'stuck', '', 'skipped', NULL, NULL, '0', NULL, '0', '0', NULL, '1798214039010903', NULL, 'overlap', '1798214039000000', '1'),
('default', '7258118400000000', '536184436661229054', 'summary', 'later', 'pending', E'"a \\"quoted\\"\\nline; ünïcode"', '7258118400000000', '0', NULL, '0', '0', NULL, NULL, NULL, NULL, NULL, NULL),
('default', '7258118400000000', '536184436661229056', 'summary', 'never', 'cancelled', E'"a \\"quoted\\"\\nline; ünïcode"', NULL, '0', NULL, '0', '0', NULL, '1798214038183181', NULL, NULL, NULL, NULL);

INSERT INTO leader_handlers ("namespace", "name", "stored_as", "title", "misfire", "overlap", "backlog", "live_until", "last_success_at") VALUES
('default', 'broken', 'broken', 'broken', 'once', 'skip', '1000', '1798214044023862', NULL),
('default', 'digest', 'summary', 'digest', 'once', 'skip', '1000', '0', NULL),
('default', 'flaky', 'flaky', 'flaky', 'once', 'skip', '1000', '1798214044023903', NULL),
('default', 'nightly', 'nightly', 'nightly', 'once', 'skip', '1000', '1798214044023910', NULL),
('default', 'stuck', 'stuck', 'stuck', 'once', 'skip', '1000', '1798214044023915', NULL),
('default', 'summary', 'summary', 'digest', 'once', 'skip', '1000', '1798214044023920', '1798214038206394');

INSERT INTO leader_history ("namespace", "started_at", "serial", "name", "key", "slot", "token", "node", "finished_at", "status", "error") VALUES
('default', '1798214037302177', '536184436661228997', 'report', '', '0', '1798214037302177', 'old', '1798214037302301', 'succeeded', NULL),
('default', '1798214037308488', '536184436661228998', 'report', '', '0', '1798214037308488', 'old', '1798214037308543', 'failed', 'no paper'),
('default', '1798214037420759', '536184436661229001', 'import', E'Zoë''s \\ 店 🦀', '0', '1798214037420759', 'old', NULL, 'running', NULL),
('default', '1798214038021235', '536184436661229014', 'leader.shards', '', '0', '1798214038021235', 'old', '1798214040153733', 'released', NULL),
('default', '1798214038021235', '536184436661229015', 'leader.shards', '', '1', '1798214038021235', 'old', '1798214040153728', 'released', NULL),
('default', '1798214038060681', '536184436661229027', 'stuck', '', '0', '1798214038060681', 'old', NULL, 'running', NULL),
('default', '1798214038194091', '536184436661229060', 'flaky', '', '0', '1798214038194091', 'old', '1798214038194311', 'failed', 'it broke'),
('default', '1798214038196828', '536184436661229061', 'summary', '', '0', '1798214038196828', 'old', '1798214038203362', 'succeeded', NULL),
('default', '1798214038196828', '536184436661229062', 'broken', '', '0', '1798214038196828', 'old', '1798214038196860', 'failed', 'it broke'),
('default', '1798214038203612', '536184436661229063', 'digest', '', '0', '1798214038203612', 'old', '1798214038207767', 'released', NULL);

INSERT INTO leader_jobs ("namespace", "name", "key", "hash", "serial", "revision", "schedule", "starts_at", "next_at", "payload", "delay", "declared", "paused", "updated_at") VALUES
('default', 'nightly', '', '1222172463', '536184436661229006', '536184436661229046', 'cron Europe/Berlin 0 2 * * *', '1798214037993548', '1798246800000000', NULL, '0', '1', '1', '1798214038002929'),
('default', 'stuck', '', '1740816458', '536184436661229007', '536184436661229072', 'every 1s', '1798214037993548', '1798214040000000', NULL, '0', '1', '1', '1798214039010448'),
('default', 'summary', E'Zoë''s \\ 店 🦀', '758493656', '536184436661229082', '536184436661229082', 'at 2020-02-03T04:05:06Z', '1798214040208013', '1580702706000000', E'"a \\"quoted\\"\\nline; ünïcode"', '0', '0', '0', '1798214040214104');

INSERT INTO leader_leases ("namespace", "name", "key", "slot", "holder", "token", "node", "address", "acquired_at", "kept_until", "expires_at", "revoked_token") VALUES
('default', 'broken', '', '0', '0', '1798214038196828', 'old', 'https://old.test', '1798214038196828', '1798214038196828', '1798214038207299', '0'),
('default', 'digest', '', '0', '0', '1798214038203612', 'old', 'https://old.test', '1798214038203612', '1798214038203612', '1798214038210074', '0'),
('default', 'flaky', '', '0', '0', '1798214038194091', 'old', 'https://old.test', '1798214038194091', '1798214038194091', '1798214038207299', '0'),
('default', 'import', E'Zoë''s \\ 店 🦀', '0', '536184436661229001', '1798214037420759', 'old', 'https://old.test', '1798214037420759', '1798214037420759', '1798214067420759', '0'),
('default', 'leader.shards', '', '0', '0', '1798214038021235', 'old', 'https://old.test', '1798214038021235', '1798214038021235', '1798214040156171', '0'),
('default', 'leader.shards', '', '1', '0', '1798214038021235', 'old', 'https://old.test', '1798214038021235', '1798214038021235', '1798214040156171', '0'),
('default', 'report', '', '0', '0', '1798214037308488', 'old', 'https://old.test', '1798214037308488', '1798214037308488', '1798214037310234', '0'),
('default', 'stuck', '', '0', '536184436661229027', '1798214038060681', 'old', 'https://old.test', '1798214038060681', '1798214038060681', '1798214068060681', '0'),
('default', 'summary', '', '0', '0', '1798214038196828', 'old', 'https://old.test', '1798214038196828', '1798214038196828', '1798214038208088', '0');

INSERT INTO leader_sessions ("namespace", "token_hash", "name", "password_hash", "expires_at") VALUES
('default', '52be2699a18c3a136efb6194684151dd04af99fa08aacd71cb0692b759e6f133', 'ops', '$argon2id$v=19$m=19456,t=2,p=1$ehizDmSrtqPXkydttMXwpQ$xs8lQwh7EHcxYJ0tVOsnNAcP4aUVoYlYpEC7Q0x2IQw', '1798257237979106');

INSERT INTO leader_shard_counts ("namespace", "shards") VALUES
('default', '2');

INSERT INTO leader_sign_ins ("namespace", "name", "attempts", "expires_at") VALUES
('default', 'stranger', '6', '1798214937601749');

INSERT INTO leader_users ("namespace", "name", "role", "password_hash", "disabled", "created_at") VALUES
('default', 'ops', 'operator', '$argon2id$v=19$m=19456,t=2,p=1$ehizDmSrtqPXkydttMXwpQ$xs8lQwh7EHcxYJ0tVOsnNAcP4aUVoYlYpEC7Q0x2IQw', '0', '1798214037494401');

INSERT INTO leader_versions ("version", "compatible_from", "applied_at", "nonce") VALUES
('1', '1', '1798214037234579', '743755805305686'),
('2', '1', '1798214037248281', '478889206284687'),
('3', '1', '1798214037257357', '493621196042052');
