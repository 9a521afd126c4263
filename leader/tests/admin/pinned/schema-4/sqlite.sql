-- Every time in these tables is in microseconds since 1970, on the database's clock.
CREATE TABLE IF NOT EXISTS leader_versions (
    version         INTEGER PRIMARY KEY,
    compatible_from INTEGER NOT NULL,
    applied_at      INTEGER NOT NULL,
    nonce           INTEGER NOT NULL
);

-- A lease is live until expires_at. Its holder is 0 once released, and kept_until is the end of its minimum lease.
CREATE TABLE leader_leases (
    namespace   TEXT NOT NULL,
    name        TEXT NOT NULL,
    "key"       TEXT NOT NULL,
    slot        INTEGER NOT NULL,
    holder      INTEGER NOT NULL DEFAULT 0,
    token       INTEGER NOT NULL DEFAULT 0,
    node        TEXT NOT NULL,
    address     TEXT,
    acquired_at INTEGER NOT NULL DEFAULT 0,
    kept_until  INTEGER NOT NULL DEFAULT 0,
    expires_at  INTEGER NOT NULL DEFAULT 0,
    -- A renewal is refused while this is the token.
    revoked_token INTEGER NOT NULL DEFAULT 0,
    PRIMARY KEY (namespace, name, "key", slot)
) WITHOUT ROWID;

CREATE TABLE leader_candidates (
    namespace       TEXT NOT NULL,
    name            TEXT NOT NULL,
    "key"           TEXT NOT NULL,
    node            TEXT NOT NULL,
    metadata        TEXT NOT NULL,
    registered_at   INTEGER NOT NULL DEFAULT 0,
    expires_at      INTEGER NOT NULL DEFAULT 0,
    successes       INTEGER NOT NULL DEFAULT 0,
    failures        INTEGER NOT NULL DEFAULT 0,
    last_run_at     INTEGER,
    last_success_at INTEGER,
    PRIMARY KEY (namespace, name, "key", node)
) WITHOUT ROWID;

CREATE TABLE leader_history (
    namespace   TEXT NOT NULL,
    started_at  INTEGER NOT NULL,
    serial      INTEGER NOT NULL,
    name        TEXT NOT NULL,
    "key"       TEXT NOT NULL,
    slot        INTEGER NOT NULL,
    token       INTEGER NOT NULL,
    node        TEXT NOT NULL,
    finished_at INTEGER,
    status      TEXT NOT NULL,
    error       TEXT,
    PRIMARY KEY (namespace, started_at, serial)
) WITHOUT ROWID;
CREATE INDEX leader_history_by_name ON leader_history (namespace, name, started_at, serial);

INSERT INTO leader_versions (version, compatible_from, applied_at, nonce)
VALUES (1, 1, (CAST(round(unixepoch('subsec') * 1000) AS INTEGER) * 1000), random());

CREATE TABLE leader_shard_counts (
    namespace TEXT NOT NULL PRIMARY KEY,
    shards    INTEGER NOT NULL
) WITHOUT ROWID;

-- One row for each name that a handler has had. The row named stored_as has its policy, and its jobs, executions and
-- lease go by that name. No live node can run the handler after live_until.
CREATE TABLE leader_handlers (
    namespace       TEXT NOT NULL,
    name            TEXT NOT NULL,
    stored_as       TEXT NOT NULL,
    title           TEXT NOT NULL,
    misfire         TEXT NOT NULL,
    overlap         TEXT NOT NULL,
    backlog         INTEGER NOT NULL,
    live_until      INTEGER NOT NULL DEFAULT 0,
    last_success_at INTEGER,
    PRIMARY KEY (namespace, name)
) WITHOUT ROWID;

-- The cursor is next_at, and the shard is hash modulo the shard count. Every write sets a new random revision.
CREATE TABLE leader_jobs (
    namespace  TEXT NOT NULL,
    name       TEXT NOT NULL,
    "key"      TEXT NOT NULL,
    hash       INTEGER NOT NULL,
    serial     INTEGER NOT NULL,
    revision   INTEGER NOT NULL,
    schedule   TEXT NOT NULL,
    starts_at  INTEGER NOT NULL,
    next_at    INTEGER,
    payload    TEXT,
    delay      INTEGER NOT NULL,
    declared   INTEGER NOT NULL,
    paused     INTEGER NOT NULL DEFAULT 0,
    updated_at INTEGER NOT NULL DEFAULT 0,
    PRIMARY KEY (namespace, name, "key")
);
CREATE INDEX leader_jobs_due ON leader_jobs (namespace, paused, next_at);

-- The executions, the outbox and the skipped ticks. A tick has its job's serial, so no instant can be here twice.
-- A row is in the outbox while it has an available_at, and has a finished_at from then on.
CREATE TABLE leader_executions (
    namespace     TEXT NOT NULL,
    scheduled_at  INTEGER NOT NULL,
    serial        INTEGER NOT NULL,
    name          TEXT NOT NULL,
    "key"         TEXT NOT NULL,
    state         TEXT NOT NULL,
    payload       TEXT,
    available_at  INTEGER,
    claim         INTEGER NOT NULL DEFAULT 0,
    node          TEXT,
    failures      INTEGER NOT NULL DEFAULT 0,
    interruptions INTEGER NOT NULL DEFAULT 0,
    started_at    INTEGER,
    finished_at   INTEGER,
    error         TEXT,
    reason        TEXT,
    last_tick     INTEGER,
    ticks         INTEGER,
    PRIMARY KEY (namespace, scheduled_at, serial)
);
CREATE INDEX leader_executions_due ON leader_executions (namespace, available_at) WHERE available_at IS NOT NULL;
CREATE INDEX leader_executions_open ON leader_executions (name, "key", namespace, scheduled_at) WHERE finished_at IS NULL;
CREATE INDEX leader_executions_dead ON leader_executions (namespace, scheduled_at, serial) WHERE state = 'dead';
CREATE INDEX leader_executions_by_name ON leader_executions (namespace, name, scheduled_at, serial);

INSERT INTO leader_versions (version, compatible_from, applied_at, nonce)
VALUES (2, 1, (CAST(round(unixepoch('subsec') * 1000) AS INTEGER) * 1000), random());

-- The nodes that an operator has drained, by node id.
CREATE TABLE leader_drains (
    namespace TEXT NOT NULL,
    node      TEXT NOT NULL,
    PRIMARY KEY (namespace, node)
) WITHOUT ROWID;

-- The states are JSON.
CREATE TABLE leader_audit (
    namespace    TEXT NOT NULL,
    made_at      INTEGER NOT NULL,
    serial       INTEGER NOT NULL,
    actor        TEXT NOT NULL,
    action       TEXT NOT NULL,
    target       TEXT NOT NULL,
    state_before TEXT NOT NULL,
    state_after  TEXT NOT NULL,
    PRIMARY KEY (namespace, made_at, serial)
) WITHOUT ROWID;

CREATE TABLE leader_users (
    namespace     TEXT NOT NULL,
    name          TEXT NOT NULL,
    role          TEXT NOT NULL,
    password_hash TEXT NOT NULL,
    disabled      INTEGER NOT NULL,
    created_at    INTEGER NOT NULL,
    PRIMARY KEY (namespace, name)
) WITHOUT ROWID;

CREATE TABLE leader_sessions (
    namespace     TEXT NOT NULL,
    token_hash    TEXT NOT NULL,
    name          TEXT NOT NULL,
    password_hash TEXT NOT NULL,
    expires_at    INTEGER NOT NULL,
    PRIMARY KEY (namespace, token_hash)
) WITHOUT ROWID;

-- The attempts to sign in under each name, until expires_at.
CREATE TABLE leader_sign_ins (
    namespace  TEXT NOT NULL,
    name       TEXT NOT NULL,
    attempts   INTEGER NOT NULL,
    expires_at INTEGER NOT NULL,
    PRIMARY KEY (namespace, name)
) WITHOUT ROWID;

INSERT INTO leader_versions (version, compatible_from, applied_at, nonce)
VALUES (3, 1, (CAST(round(unixepoch('subsec') * 1000) AS INTEGER) * 1000), random());

-- Earlier releases keep none of these columns and tables, so each is a hint, or tells when it is out of date.

-- The term is the longest that the holder of term_token has asked for. More can be left only if the clock went back.
ALTER TABLE leader_leases ADD COLUMN term INTEGER NOT NULL DEFAULT 0;
ALTER TABLE leader_leases ADD COLUMN term_token INTEGER NOT NULL DEFAULT 0;

ALTER TABLE leader_candidates ADD COLUMN ttl INTEGER;

-- The latest time that a heartbeat has seen on the clock is seen_at.
ALTER TABLE leader_handlers ADD COLUMN seen_at INTEGER NOT NULL DEFAULT 0;
ALTER TABLE leader_handlers ADD COLUMN done_within INTEGER;
ALTER TABLE leader_handlers ADD COLUMN disabled INTEGER NOT NULL DEFAULT 0;
ALTER TABLE leader_handlers ADD COLUMN paused_all INTEGER NOT NULL DEFAULT 0;
ALTER TABLE leader_handlers ADD COLUMN resumed_all_at INTEGER NOT NULL DEFAULT 0;
ALTER TABLE leader_handlers ADD COLUMN enabled_at INTEGER NOT NULL DEFAULT 0;

-- The declaration is the schedule that a client has overridden. While the cursor is local_for, it stands for the
-- wall-clock time local_at. A job that waits between its runs has the latest in last_tick.
ALTER TABLE leader_jobs ADD COLUMN declaration TEXT;
ALTER TABLE leader_jobs ADD COLUMN resumed_at INTEGER NOT NULL DEFAULT 0;
ALTER TABLE leader_jobs ADD COLUMN local_at INTEGER;
ALTER TABLE leader_jobs ADD COLUMN local_for INTEGER;
ALTER TABLE leader_jobs ADD COLUMN last_tick INTEGER;
ALTER TABLE leader_jobs ADD COLUMN jitter INTEGER NOT NULL DEFAULT 0;

-- A row is parked while it waits behind another of its name and key, and watched until it is known not to keep its job
-- behind. If available_at was counted from a reading of the clock, that is counted_from.
ALTER TABLE leader_executions ADD COLUMN parked INTEGER NOT NULL DEFAULT 0;
ALTER TABLE leader_executions ADD COLUMN watched INTEGER NOT NULL DEFAULT 1;
ALTER TABLE leader_executions ADD COLUMN source TEXT NOT NULL DEFAULT '';
ALTER TABLE leader_executions ADD COLUMN counted_from INTEGER;
ALTER TABLE leader_executions ADD COLUMN snoozes INTEGER NOT NULL DEFAULT 0;
ALTER TABLE leader_executions ADD COLUMN headers TEXT;
ALTER TABLE leader_executions ADD COLUMN errors TEXT;

-- What remains of a job's pruned executions. The gaps are JSON. A one-off job that has been pruned itself
-- leaves its time in spent_at.
CREATE TABLE leader_ledgers (
    namespace    TEXT NOT NULL,
    name         TEXT NOT NULL,
    "key"        TEXT NOT NULL,
    done_at      INTEGER,
    tick_done_at INTEGER,
    whole_from   INTEGER,
    spent_at     INTEGER,
    gaps         TEXT,
    PRIMARY KEY (namespace, name, "key")
);

-- The execution of each unique id, which is the key here.
CREATE TABLE leader_uniques (
    namespace    TEXT NOT NULL,
    name         TEXT NOT NULL,
    "key"        TEXT NOT NULL,
    scheduled_at INTEGER NOT NULL,
    serial       INTEGER NOT NULL,
    kept_until   INTEGER NOT NULL,
    PRIMARY KEY (namespace, name, "key")
);

-- These two are apart from the executions and each other, since a write to a row fails a handler's transaction that
-- has an older snapshot and writes it too.
CREATE TABLE leader_checkpoints (
    namespace    TEXT NOT NULL,
    scheduled_at INTEGER NOT NULL,
    serial       INTEGER NOT NULL,
    claim        INTEGER NOT NULL,
    step         INTEGER NOT NULL,
    content      TEXT,
    PRIMARY KEY (namespace, scheduled_at, serial)
);

CREATE TABLE leader_progress (
    namespace    TEXT NOT NULL,
    scheduled_at INTEGER NOT NULL,
    serial       INTEGER NOT NULL,
    done         INTEGER NOT NULL,
    total        INTEGER NOT NULL,
    PRIMARY KEY (namespace, scheduled_at, serial)
);

CREATE INDEX leader_executions_ready ON leader_executions (namespace, name, available_at, serial) WHERE available_at IS NOT NULL AND parked = 0;
CREATE INDEX leader_executions_parked ON leader_executions (namespace, name, "key") WHERE parked = 1;
CREATE INDEX leader_jobs_ready ON leader_jobs (namespace, name, next_at, serial) WHERE paused = 0;
CREATE INDEX leader_executions_watched ON leader_executions (namespace, name, scheduled_at, serial) WHERE watched = 1 AND state <> 'done';
CREATE INDEX leader_executions_ended ON leader_executions (namespace, name, state, "key", scheduled_at) WHERE finished_at IS NOT NULL AND source <> 'independent';

-- For listings and samples. The planner infers the first condition from no other, so only they read that index.
CREATE INDEX leader_executions_by_state ON leader_executions (namespace, state, scheduled_at, serial) WHERE state IS DISTINCT FROM 'done';
CREATE INDEX leader_executions_dead_by_name ON leader_executions (namespace, name, scheduled_at, serial) WHERE state = 'dead';
CREATE INDEX leader_executions_behind ON leader_executions (namespace, name, available_at) WHERE parked = 1;

-- The order of a line ends in serial, so its index must too. It keeps its name, by which earlier releases ask for it.
DROP INDEX leader_executions_open;
CREATE INDEX leader_executions_open ON leader_executions (name, "key", namespace, scheduled_at, serial) WHERE finished_at IS NULL;

INSERT INTO leader_versions (version, compatible_from, applied_at, nonce)
VALUES (4, 1, (CAST(round(unixepoch('subsec') * 1000) AS INTEGER) * 1000), random());

-- The rows.
-- The token of the session: a361a02dee37a713d0e8726b85b6eb01c841a8a54970d16b6fd126da919dec49
DELETE FROM leader_versions;

INSERT INTO leader_audit ("namespace", "made_at", "serial", "actor", "action", "target", "state_before", "state_after") VALUES
('default', 1798688166739000, 3851100066095092348, 'tester', 'add_user', '"ops"', 'null', '{"disabled":false,"role":"operator"}'),
('default', 1798688167297000, 3851100066095092377, 'tester', 'cancel', '0019c93860f840003571db1b2a14d297 of "summary" (key "never")', '{"state":"pending"}', '{"state":"cancelled"}'),
('default', 1798688169073000, 3851100066095092439, 'another', 'dismiss_gaps', '"nightly"', '{"from":"2020-02-03T04:05:06Z","to":"2020-02-03T04:05:06Z"}', '{"dismissed":0,"gaps_left":0,"has_more":false,"were_dead":0}'),
('default', 1798688169084000, 3851100066095092440, 'tester', 'drain', '"old"', '{"drained":false,"is_last":true}', '{"drained":true,"is_last":true}');

INSERT INTO leader_candidates ("namespace", "name", "key", "node", "metadata", "registered_at", "expires_at", "successes", "failures", "last_run_at", "last_success_at", "ttl") VALUES
('default', 'leader.shards', '', '3571db1b2a14d28a', '{"node":"old","roles":"scheduler executor"}', 1798688167231000, 1798688173260000, 0, 0, NULL, NULL, 4000000),
('default', 'report', '', 'old', '{"region":"eu"}', 1798688166563000, 1798688196588000, 1, 1, 1798688166588000, 1798688166577000, 30000000);

INSERT INTO leader_checkpoints ("namespace", "scheduled_at", "serial", "claim", "step", "content") VALUES
('default', 1798688168000000, 3851100066095092361, 3851100066095092422, 3851100066095092428, '"a \"quoted\"\nline; ünïcode"');

INSERT INTO leader_drains ("namespace", "node") VALUES
('default', 'old');

INSERT INTO leader_executions ("namespace", "scheduled_at", "serial", "name", "key", "state", "payload", "available_at", "claim", "node", "failures", "interruptions", "started_at", "finished_at", "error", "reason", "last_tick", "ticks", "parked", "watched", "source", "counted_from", "snoozes", "headers", "errors") VALUES
('default', 1580702706000000, 3851100066095092367, 'summary', '', 'done', '"a \"quoted\"\nline; ünïcode"', NULL, 3851100066095092371, 'old', 0, 0, 1798688167270000, 1798688167289000, NULL, NULL, NULL, NULL, 0, 0, 'task', NULL, 0, NULL, NULL),
('default', 1580702706000000, 3851100066095092368, 'broken', '', 'dead', '"a \"quoted\"\nline; ünïcode"', NULL, 3851100066095092370, 'old', 1, 0, 1798688167270000, 1798688167284000, 'it broke', NULL, NULL, NULL, 0, 0, 'task', NULL, 0, NULL, '[{"attempt":1,"at":"2026-12-31T03:36:07.274093808Z","node_id":"old","error":"it broke"}]'),
('default', 1580702706000000, 3851100066095092369, 'flaky', '', 'retry', '"a \"quoted\"\nline; ünïcode"', 1798690336442625, 3851100066095092376, 'old', 1, 0, 1798688167294000, NULL, 'it broke', NULL, NULL, NULL, 0, 0, 'task', 1798688167302000, 0, NULL, '[{"attempt":1,"at":"2026-12-31T03:36:07.296275841Z","node_id":"old","error":"it broke"}]'),
('default', 1798688168000000, 3851100066095092361, 'stuck', '', 'claimed', NULL, 1798688178017000, 3851100066095092422, 'old', 0, 0, 1798688168017000, NULL, NULL, NULL, NULL, NULL, 0, 1, 'tick', NULL, 0, NULL, NULL),
('default', 1798688169000000, 3851100066095092361, 'stuck', '', 'skipped', NULL, NULL, 0, NULL, 0, 0, NULL, 1798688169018000, NULL, 'overlap', 1798688169000000, 1, 0, 1, 'tick', NULL, 0, NULL, NULL),
('default', 7258118400000000, 3851100066095092372, 'summary', 'later', 'pending', '"a \"quoted\"\nline; ünïcode"', 7258118400000000, 0, NULL, 0, 0, NULL, NULL, NULL, NULL, NULL, NULL, 0, 0, 'task', NULL, 0, '{"trace":"1"}', NULL),
('default', 7258118400000000, 3851100066095092375, 'summary', 'never', 'cancelled', '"a \"quoted\"\nline; ünïcode"', NULL, 0, NULL, 0, 0, NULL, 1798688167297000, NULL, NULL, NULL, NULL, 0, 0, 'task', NULL, 0, NULL, NULL);

INSERT INTO leader_handlers ("namespace", "name", "stored_as", "title", "misfire", "overlap", "backlog", "live_until", "last_success_at", "seen_at", "done_within", "disabled", "paused_all", "resumed_all_at", "enabled_at") VALUES
('default', 'broken', 'broken', 'broken', 'once', 'skip', 1000, 1798688173242000, NULL, 1798688169242000, NULL, 0, 0, 0, 0),
('default', 'digest', 'summary', 'digest', 'once', 'skip', 1000, 0, NULL, 0, NULL, 0, 0, 0, 0),
('default', 'flaky', 'flaky', 'flaky', 'once', 'skip', 1000, 1798688173242000, NULL, 1798688169242000, NULL, 0, 0, 0, 0),
('default', 'nightly', 'nightly', 'nightly', 'once', 'skip', 1000, 1798688173242000, NULL, 1798688169242000, NULL, 0, 0, 0, 0),
('default', 'stuck', 'stuck', 'stuck', 'once', 'skip', 1000, 1798688173242000, NULL, 1798688169242000, NULL, 0, 0, 0, 0),
('default', 'summary', 'summary', 'digest', 'once', 'skip', 1000, 1798688173242000, 1798688167292309, 1798688169242000, NULL, 0, 0, 0, 0);

INSERT INTO leader_history ("namespace", "started_at", "serial", "name", "key", "slot", "token", "node", "finished_at", "status", "error") VALUES
('default', 1798688166569000, 3851100066095092345, 'report', '', 0, 1798688166569000, 'old', 1798688166569842, 'succeeded', NULL),
('default', 1798688166584000, 3851100066095092346, 'report', '', 0, 1798688166584000, 'old', 1798688166584125, 'failed', 'no paper'),
('default', 1798688166681000, 3851100066095092347, 'import', 'Zoë''s \ 店 🦀', 0, 1798688166681000, 'old', NULL, 'running', NULL),
('default', 1798688167242000, 3851100066095092364, 'leader.shards', '', 1, 1798688167242000, 'old', NULL, 'running', NULL),
('default', 1798688167245000, 3851100066095092365, 'leader.shards', '', 0, 1798688167245000, 'old', NULL, 'running', NULL),
('default', 1798688167269000, 3851100066095092370, 'broken', '', 0, 1798688167269000, 'old', 1798688167269246, 'failed', 'it broke'),
('default', 1798688167269000, 3851100066095092371, 'summary', '', 0, 1798688167269000, 'old', 1798688167282538, 'succeeded', NULL),
('default', 1798688167287000, 3851100066095092373, 'digest', '', 0, 1798688167287000, 'old', 1798688167291765, 'released', NULL),
('default', 1798688167294000, 3851100066095092376, 'flaky', '', 0, 1798688167294000, 'old', 1798688167294192, 'failed', 'it broke'),
('default', 1798688168017000, 3851100066095092422, 'stuck', '', 0, 1798688168017000, 'old', NULL, 'running', NULL);

INSERT INTO leader_jobs ("namespace", "name", "key", "hash", "serial", "revision", "schedule", "starts_at", "next_at", "payload", "delay", "declared", "paused", "updated_at", "declaration", "resumed_at", "local_at", "local_for", "last_tick", "jitter") VALUES
('default', 'nightly', '', 1222172463, 3851100066095092360, 3851100066095092436, 'cron Europe/Berlin 0 2 * * *', 1798688167222000, 1798765200000000, NULL, 0, 1, 1, 1798688167241000, NULL, 1798688167241000, 1798768800000000, 1798765200000000, NULL, 0),
('default', 'stuck', '', 1740816458, 3851100066095092361, 3851100066095092434, 'every 1s', 1798688167222000, 1798688170000000, NULL, 0, 1, 1, 1798688169070000, NULL, 1798688169069000, NULL, 1798688170000000, NULL, 0),
('default', 'summary', 'Zoë''s \ 店 🦀', 758493656, 3851100066095092446, 3851100066095092445, 'at 2020-02-03T04:05:06Z', 1798688169262000, 1580702706000000, '"a \"quoted\"\nline; ünïcode"', 0, 0, 0, 1798688169263000, NULL, 0, NULL, 1580702706000000, NULL, 0);

INSERT INTO leader_leases ("namespace", "name", "key", "slot", "holder", "token", "node", "address", "acquired_at", "kept_until", "expires_at", "revoked_token", "term", "term_token") VALUES
('default', 'broken', '', 0, 0, 1798688167269000, 'old', 'https://old.test', 1798688167269000, 1798688167269000, 1798688167285000, 0, 30000000, 1798688167269000),
('default', 'digest', '', 0, 0, 1798688167287000, 'old', 'https://old.test', 1798688167287000, 1798688167287000, 1798688167297000, 0, 30000000, 1798688167287000),
('default', 'flaky', '', 0, 0, 1798688167294000, 'old', 'https://old.test', 1798688167294000, 1798688167294000, 1798688167303000, 0, 30000000, 1798688167294000),
('default', 'import', 'Zoë''s \ 店 🦀', 0, 3851100066095092347, 1798688166681000, 'old', 'https://old.test', 1798688166681000, 1798688166681000, 1798688196681000, 0, 30000000, 1798688166681000),
('default', 'leader.shards', '', 0, 0, 1798688167245000, 'old', 'https://old.test', 1798688167245000, 1798688167245000, 1798688169258000, 0, 4000000, 1798688167245000),
('default', 'leader.shards', '', 1, 0, 1798688167242000, 'old', 'https://old.test', 1798688167242000, 1798688167242000, 1798688169258000, 0, 4000000, 1798688167242000),
('default', 'report', '', 0, 0, 1798688166584000, 'old', 'https://old.test', 1798688166584000, 1798688166584000, 1798688166592000, 0, 30000000, 1798688166584000),
('default', 'stuck', '', 0, 3851100066095092422, 1798688168017000, 'old', 'https://old.test', 1798688168017000, 1798688168017000, 1798688198017000, 0, 30000000, 1798688168017000),
('default', 'summary', '', 0, 0, 1798688167269000, 'old', 'https://old.test', 1798688167269000, 1798688167269000, 1798688167289000, 0, 30000000, 1798688167269000);

INSERT INTO leader_ledgers ("namespace", "name", "key", "done_at", "tick_done_at", "whole_from", "spent_at", "gaps") VALUES
('default', 'nightly', '', NULL, NULL, 1798765200000000, NULL, NULL);

INSERT INTO leader_progress ("namespace", "scheduled_at", "serial", "done", "total") VALUES
('default', 1798688168000000, 3851100066095092361, 1, 2);

INSERT INTO leader_sessions ("namespace", "token_hash", "name", "password_hash", "expires_at") VALUES
('default', '85f6b65d1b20efa0dcbbf25d084e13ab7f4a0c9c453bea4dd701544eab991435', 'ops', '$argon2id$v=19$m=19456,t=2,p=1$MDcnP9BRvBmYHUwINiJgwA$EgkYzATM1HDL4JChKLd82aCJQg6lyKmMrg2kB3VwDfY', 1798731367209000);

INSERT INTO leader_shard_counts ("namespace", "shards") VALUES
('default', 2);

INSERT INTO leader_sign_ins ("namespace", "name", "attempts", "expires_at") VALUES
('default', 'stranger', 6, 1798689066750000);

INSERT INTO leader_uniques ("namespace", "name", "key", "scheduled_at", "serial", "kept_until") VALUES
('default', 'summary', 'Zoë''s \ 店 🦀', 7258118400000000, 3851100066095092372, 1798688167273000);

INSERT INTO leader_users ("namespace", "name", "role", "password_hash", "disabled", "created_at") VALUES
('default', 'ops', 'operator', '$argon2id$v=19$m=19456,t=2,p=1$MDcnP9BRvBmYHUwINiJgwA$EgkYzATM1HDL4JChKLd82aCJQg6lyKmMrg2kB3VwDfY', 0, 1798688166742000);

INSERT INTO leader_versions ("version", "compatible_from", "applied_at", "nonce") VALUES
(1, 1, 1798688166501000, -678604190405101170),
(2, 1, 1798688166502000, -5677118567785153677),
(3, 1, 1798688166502000, -7712128535432698548),
(4, 1, 1798688166536000, -8430771001344377152);
