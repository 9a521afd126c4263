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

-- The rows.
-- The token of the session: 4829a56b9b5a8e140ebfced7c8f6ba3c9a880e6397ba06eb6181122d90b67703
DELETE FROM leader_versions;

INSERT INTO leader_audit ("namespace", "made_at", "serial", "actor", "action", "target", "state_before", "state_after") VALUES
('default', 1798216144621000, 1130208378532224122, 'tester', 'add_user', '"ops"', 'null', '{"disabled":false,"role":"operator"}'),
('default', 1798216145001000, 1130208378532224188, 'tester', 'cancel', '0019c93860f840000faf4e883c955cb5 of "summary" (key "never")', '{"state":"pending"}', '{"state":"cancelled"}'),
('default', 1798216146015000, 1130208378532224231, 'tester', 'drain', '"old"', '{"drained":false}', '{"drained":true}');

INSERT INTO leader_candidates ("namespace", "name", "key", "node", "metadata", "registered_at", "expires_at", "successes", "failures", "last_run_at", "last_success_at") VALUES
('default', 'leader.shards', '', '0faf4e883c955c9f', '{"node":"old","roles":"scheduler executor"}', 1798216144959000, 1798216150984000, 0, 0, NULL, NULL),
('default', 'report', '', 'old', '{"region":"eu"}', 1798216144456000, 1798216174474000, 1, 1, 1798216144474000, 1798216144464000);

INSERT INTO leader_drains ("namespace", "node") VALUES
('default', 'old');

INSERT INTO leader_executions ("namespace", "scheduled_at", "serial", "name", "key", "state", "payload", "available_at", "claim", "node", "failures", "interruptions", "started_at", "finished_at", "error", "reason", "last_tick", "ticks") VALUES
('default', 1580702706000000, 1130208378532224169, 'summary', '', 'done', '"a \"quoted\"\nline; ünïcode"', NULL, 1130208378532224171, 'old', 0, 0, 1798216144986000, 1798216145000000, NULL, NULL, NULL, NULL),
('default', 1580702706000000, 1130208378532224172, 'broken', '', 'dead', '"a \"quoted\"\nline; ünïcode"', NULL, 1130208378532224179, 'old', 1, 0, 1798216144994000, 1798216145052000, 'it broke', NULL, NULL, NULL),
('default', 1580702706000000, 1130208378532224174, 'flaky', '', 'retry', '"a \"quoted\"\nline; ünïcode"', 1798217987239500, 1130208378532224179, 'old', 1, 0, 1798216144994000, NULL, 'it broke', NULL, NULL, NULL),
('default', 1798216145000000, 1130208378532224154, 'stuck', '', 'claimed', NULL, 1798216155058000, 1130208378532224192, 'old', 0, 0, 1798216145058000, NULL, NULL, NULL, NULL, NULL),
('default', 1798216146000000, 1130208378532224154, 'stuck', '', 'skipped', NULL, NULL, 0, NULL, 0, 0, NULL, 1798216146004000, NULL, 'overlap', 1798216146000000, 1),
('default', 7258118400000000, 1130208378532224176, 'summary', 'later', 'pending', '"a \"quoted\"\nline; ünïcode"', 7258118400000000, 0, NULL, 0, 0, NULL, NULL, NULL, NULL, NULL, NULL),
('default', 7258118400000000, 1130208378532224181, 'summary', 'never', 'cancelled', '"a \"quoted\"\nline; ünïcode"', NULL, 0, NULL, 0, 0, NULL, 1798216145003000, NULL, NULL, NULL, NULL);

INSERT INTO leader_handlers ("namespace", "name", "stored_as", "title", "misfire", "overlap", "backlog", "live_until", "last_success_at") VALUES
('default', 'broken', 'broken', 'broken', 'once', 'skip', 1000, 1798216150967000, NULL),
('default', 'digest', 'summary', 'digest', 'once', 'skip', 1000, 0, NULL),
('default', 'flaky', 'flaky', 'flaky', 'once', 'skip', 1000, 1798216150967000, NULL),
('default', 'nightly', 'nightly', 'nightly', 'once', 'skip', 1000, 1798216150967000, NULL),
('default', 'stuck', 'stuck', 'stuck', 'once', 'skip', 1000, 1798216150967000, NULL),
('default', 'summary', 'summary', 'digest', 'once', 'skip', 1000, 1798216150967000, 1798216144999881);

INSERT INTO leader_history ("namespace", "started_at", "serial", "name", "key", "slot", "token", "node", "finished_at", "status", "error") VALUES
('default', 1798216144461000, 1130208378532224117, 'report', '', 0, 1798216144461000, 'old', 1798216144461145, 'succeeded', NULL),
('default', 1798216144471000, 1130208378532224118, 'report', '', 0, 1798216144471000, 'old', 1798216144471096, 'failed', 'no paper'),
('default', 1798216144579000, 1130208378532224121, 'import', 'Zoë''s \ 店 🦀', 0, 1798216144579000, 'old', NULL, 'running', NULL),
('default', 1798216144972000, 1130208378532224162, 'leader.shards', '', 0, 1798216144972000, 'old', NULL, 'running', NULL),
('default', 1798216144972000, 1130208378532224163, 'leader.shards', '', 1, 1798216144972000, 'old', NULL, 'running', NULL),
('default', 1798216144990000, 1130208378532224178, 'summary', '', 0, 1798216144990000, 'old', 1798216144996951, 'succeeded', NULL),
('default', 1798216144996000, 1130208378532224180, 'digest', '', 0, 1798216144996000, 'old', 1798216145044137, 'released', NULL),
('default', 1798216145014000, 1130208378532224183, 'flaky', '', 0, 1798216145014000, 'old', 1798216145014055, 'failed', 'it broke'),
('default', 1798216145014000, 1130208378532224184, 'broken', '', 0, 1798216145014000, 'old', 1798216145014129, 'failed', 'it broke'),
('default', 1798216145065000, 1130208378532224193, 'stuck', '', 0, 1798216145065000, 'old', NULL, 'running', NULL);

INSERT INTO leader_jobs ("namespace", "name", "key", "hash", "serial", "revision", "schedule", "starts_at", "next_at", "payload", "delay", "declared", "paused", "updated_at") VALUES
('default', 'nightly', '', 1222172463, 1130208378532224153, 1130208378532224164, 'cron Europe/Berlin 0 2 * * *', 1798216144941000, 1798246800000000, NULL, 0, 1, 1, 1798216144953000),
('default', 'stuck', '', 1740816458, 1130208378532224154, 1130208378532224230, 'every 1s', 1798216144941000, 1798216147000000, NULL, 0, 1, 1, 1798216146004000),
('default', 'summary', 'Zoë''s \ 店 🦀', 758493656, 1130208378532224234, 1130208378532224234, 'at 2020-02-03T04:05:06Z', 1798216146996000, 1580702706000000, '"a \"quoted\"\nline; ünïcode"', 0, 0, 0, 1798216146998000);

INSERT INTO leader_leases ("namespace", "name", "key", "slot", "holder", "token", "node", "address", "acquired_at", "kept_until", "expires_at", "revoked_token") VALUES
('default', 'broken', '', 0, 0, 1798216145014000, 'old', 'https://old.test', 1798216145014000, 1798216145014000, 1798216145060000, 0),
('default', 'digest', '', 0, 0, 1798216144996000, 'old', 'https://old.test', 1798216144996000, 1798216144996000, 1798216145057000, 0),
('default', 'flaky', '', 0, 0, 1798216145014000, 'old', 'https://old.test', 1798216145014000, 1798216145014000, 1798216145060000, 0),
('default', 'import', 'Zoë''s \ 店 🦀', 0, 1130208378532224121, 1798216144579000, 'old', 'https://old.test', 1798216144579000, 1798216144579000, 1798216174579000, 0),
('default', 'leader.shards', '', 0, 0, 1798216144972000, 'old', 'https://old.test', 1798216144972000, 1798216144972000, 1798216146981000, 0),
('default', 'leader.shards', '', 1, 0, 1798216144972000, 'old', 'https://old.test', 1798216144972000, 1798216144972000, 1798216146981000, 0),
('default', 'report', '', 0, 0, 1798216144471000, 'old', 'https://old.test', 1798216144471000, 1798216144471000, 1798216144476000, 0),
('default', 'stuck', '', 0, 1130208378532224193, 1798216145065000, 'old', 'https://old.test', 1798216145065000, 1798216145065000, 1798216175065000, 0),
('default', 'summary', '', 0, 0, 1798216144990000, 'old', 'https://old.test', 1798216144990000, 1798216144990000, 1798216145028000, 0);

INSERT INTO leader_sessions ("namespace", "token_hash", "name", "password_hash", "expires_at") VALUES
('default', 'd7f9a7d7fe2427ccb3012282e8a3dc7ff0c68e80c860b0333f861b185679aa7c', 'ops', '$argon2id$v=19$m=19456,t=2,p=1$z65HG6oOM5Pn3nVNyt/iuQ$BO64hvhBfLpqxJWGzrC0TLS2eACykToL44A+Kc7Xw6A', 1798259344935000);

INSERT INTO leader_shard_counts ("namespace", "shards") VALUES
('default', 2);

INSERT INTO leader_sign_ins ("namespace", "name", "attempts", "expires_at") VALUES
('default', 'stranger', 6, 1798217044626000);

INSERT INTO leader_users ("namespace", "name", "role", "password_hash", "disabled", "created_at") VALUES
('default', 'ops', 'operator', '$argon2id$v=19$m=19456,t=2,p=1$z65HG6oOM5Pn3nVNyt/iuQ$BO64hvhBfLpqxJWGzrC0TLS2eACykToL44A+Kc7Xw6A', 0, 1798216144622000);

INSERT INTO leader_versions ("version", "compatible_from", "applied_at", "nonce") VALUES
(1, 1, 1798216144437000, 6104724537468602970),
(2, 1, 1798216144438000, 5033332267325896150),
(3, 1, 1798216144439000, 2119524022622533989);
