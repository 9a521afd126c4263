-- Every time in these tables is in microseconds since 1970, on the database's clock.
-- Text is UTF-8 in binary columns, since every collation takes some different names for the same.
CREATE TABLE IF NOT EXISTS leader_versions (
    version         INT PRIMARY KEY,
    compatible_from INT NOT NULL,
    applied_at      BIGINT NOT NULL,
    nonce           BIGINT NOT NULL
) ENGINE = InnoDB;

-- Batches change rows with INSERT .. ON DUPLICATE KEY UPDATE, for which every column outside the key needs a default.

-- A lease is live until expires_at. Its holder is 0 once released, and kept_until is the end of its minimum lease.
CREATE TABLE IF NOT EXISTS leader_leases (
    namespace   VARBINARY(200) NOT NULL,
    name        VARBINARY(200) NOT NULL,
    `key`       VARBINARY(400) NOT NULL,
    slot        INT NOT NULL,
    holder      BIGINT NOT NULL DEFAULT 0,
    token       BIGINT NOT NULL DEFAULT 0,
    node        VARBINARY(200) NOT NULL DEFAULT '',
    address     VARBINARY(200),
    acquired_at BIGINT NOT NULL DEFAULT 0,
    kept_until  BIGINT NOT NULL DEFAULT 0,
    expires_at  BIGINT NOT NULL DEFAULT 0,
    -- A renewal is refused while this is the token.
    revoked_token BIGINT NOT NULL DEFAULT 0,
    PRIMARY KEY (namespace, name, `key`, slot)
) ENGINE = InnoDB ROW_FORMAT = DYNAMIC;

-- The latest acquisition of each lease. Fenced commits lock this row, because renewals never write it.
CREATE TABLE IF NOT EXISTS leader_fences (
    namespace VARBINARY(200) NOT NULL,
    name      VARBINARY(200) NOT NULL,
    `key`     VARBINARY(400) NOT NULL,
    slot      INT NOT NULL,
    holder    BIGINT NOT NULL,
    token     BIGINT NOT NULL,
    PRIMARY KEY (namespace, name, `key`, slot)
) ENGINE = InnoDB ROW_FORMAT = DYNAMIC;

CREATE TABLE IF NOT EXISTS leader_candidates (
    namespace       VARBINARY(200) NOT NULL,
    name            VARBINARY(200) NOT NULL,
    `key`           VARBINARY(400) NOT NULL,
    node            VARBINARY(200) NOT NULL,
    metadata        BLOB NOT NULL DEFAULT (''),
    registered_at   BIGINT NOT NULL DEFAULT 0,
    expires_at      BIGINT NOT NULL DEFAULT 0,
    successes       BIGINT NOT NULL DEFAULT 0,
    failures        BIGINT NOT NULL DEFAULT 0,
    last_run_at     BIGINT,
    last_success_at BIGINT,
    PRIMARY KEY (namespace, name, `key`, node)
) ENGINE = InnoDB ROW_FORMAT = DYNAMIC;

CREATE TABLE IF NOT EXISTS leader_history (
    namespace   VARBINARY(200) NOT NULL,
    started_at  BIGINT NOT NULL,
    serial      BIGINT NOT NULL,
    name        VARBINARY(200) NOT NULL DEFAULT '',
    `key`       VARBINARY(400) NOT NULL DEFAULT '',
    slot        INT NOT NULL DEFAULT 0,
    token       BIGINT NOT NULL DEFAULT 0,
    node        VARBINARY(200) NOT NULL DEFAULT '',
    finished_at BIGINT,
    status      VARBINARY(16) NOT NULL DEFAULT '',
    error       VARBINARY(4000),
    PRIMARY KEY (namespace, started_at, serial),
    KEY by_name (namespace, name, started_at, serial)
) ENGINE = InnoDB ROW_FORMAT = DYNAMIC;

INSERT INTO leader_versions (version, compatible_from, applied_at, nonce)
VALUES (1, 1, TIMESTAMPDIFF(MICROSECOND, '1970-01-01 00:00:00', UTC_TIMESTAMP(6)), CONV(LEFT(REPLACE(UUID(), '-', ''), 15), 16, 10));

CREATE TABLE IF NOT EXISTS leader_shard_counts (
    namespace VARBINARY(200) NOT NULL PRIMARY KEY,
    shards    INT NOT NULL
) ENGINE = InnoDB ROW_FORMAT = DYNAMIC;

-- One row for each name that a handler has had. The row named stored_as has its policy, and its jobs, executions and
-- lease go by that name. No live node can run the handler after live_until.
CREATE TABLE IF NOT EXISTS leader_handlers (
    namespace       VARBINARY(200) NOT NULL,
    name            VARBINARY(200) NOT NULL,
    stored_as       VARBINARY(200) NOT NULL DEFAULT '',
    title           VARBINARY(200) NOT NULL DEFAULT '',
    misfire         VARBINARY(16) NOT NULL DEFAULT '',
    overlap         VARBINARY(16) NOT NULL DEFAULT '',
    backlog         INT NOT NULL DEFAULT 0,
    live_until      BIGINT NOT NULL DEFAULT 0,
    last_success_at BIGINT,
    PRIMARY KEY (namespace, name)
) ENGINE = InnoDB ROW_FORMAT = DYNAMIC;

-- The cursor is next_at, and the shard is hash modulo the shard count. Every write sets a new random revision.
CREATE TABLE IF NOT EXISTS leader_jobs (
    namespace  VARBINARY(200) NOT NULL,
    name       VARBINARY(200) NOT NULL,
    `key`      VARBINARY(400) NOT NULL,
    hash       INT NOT NULL DEFAULT 0,
    serial     BIGINT NOT NULL DEFAULT 0,
    revision   BIGINT NOT NULL DEFAULT 0,
    schedule   BLOB NOT NULL DEFAULT (''),
    starts_at  BIGINT NOT NULL DEFAULT 0,
    next_at    BIGINT,
    payload    MEDIUMBLOB,
    delay      BIGINT NOT NULL DEFAULT 0,
    declared   INT NOT NULL DEFAULT 0,
    paused     INT NOT NULL DEFAULT 0,
    updated_at BIGINT NOT NULL DEFAULT 0,
    PRIMARY KEY (namespace, name, `key`),
    KEY jobs_due (namespace, paused, next_at)
) ENGINE = InnoDB ROW_FORMAT = DYNAMIC;

-- The executions, the outbox and the skipped ticks. A tick has its job's serial, so no instant can be here twice.
-- A row is in the outbox while it has an available_at, and has a finished_at from then on.
CREATE TABLE IF NOT EXISTS leader_executions (
    namespace     VARBINARY(200) NOT NULL,
    scheduled_at  BIGINT NOT NULL,
    serial        BIGINT NOT NULL,
    name          VARBINARY(200) NOT NULL DEFAULT '',
    `key`         VARBINARY(400) NOT NULL DEFAULT '',
    state         VARBINARY(16) NOT NULL DEFAULT '',
    payload       MEDIUMBLOB,
    available_at  BIGINT,
    claim         BIGINT NOT NULL DEFAULT 0,
    node          VARBINARY(200),
    failures      INT NOT NULL DEFAULT 0,
    interruptions INT NOT NULL DEFAULT 0,
    started_at    BIGINT,
    finished_at   BIGINT,
    error         BLOB,
    reason        VARBINARY(16),
    last_tick     BIGINT,
    ticks         BIGINT,
    PRIMARY KEY (namespace, scheduled_at, serial),
    KEY executions_due (namespace, available_at),
    KEY executions_open (name, `key`, namespace, finished_at, scheduled_at),
    KEY executions_by_name (namespace, name, scheduled_at),
    KEY executions_dead (namespace, state)
) ENGINE = InnoDB ROW_FORMAT = DYNAMIC;

INSERT INTO leader_versions (version, compatible_from, applied_at, nonce)
VALUES (2, 1, TIMESTAMPDIFF(MICROSECOND, '1970-01-01 00:00:00', UTC_TIMESTAMP(6)), CONV(LEFT(REPLACE(UUID(), '-', ''), 15), 16, 10));

-- The nodes that an operator has drained, by node id.
CREATE TABLE IF NOT EXISTS leader_drains (
    namespace VARBINARY(200) NOT NULL,
    node      VARBINARY(200) NOT NULL,
    PRIMARY KEY (namespace, node)
) ENGINE = InnoDB ROW_FORMAT = DYNAMIC;

-- The states are JSON.
CREATE TABLE IF NOT EXISTS leader_audit (
    namespace    VARBINARY(200) NOT NULL,
    made_at      BIGINT NOT NULL,
    serial       BIGINT NOT NULL,
    actor        VARBINARY(200) NOT NULL,
    action       VARBINARY(200) NOT NULL,
    target       BLOB NOT NULL,
    state_before MEDIUMBLOB NOT NULL,
    state_after  MEDIUMBLOB NOT NULL,
    PRIMARY KEY (namespace, made_at, serial)
) ENGINE = InnoDB ROW_FORMAT = DYNAMIC;

CREATE TABLE IF NOT EXISTS leader_users (
    namespace     VARBINARY(200) NOT NULL,
    name          VARBINARY(200) NOT NULL,
    role          VARBINARY(200) NOT NULL,
    password_hash VARBINARY(200) NOT NULL,
    disabled      INT NOT NULL,
    created_at    BIGINT NOT NULL,
    PRIMARY KEY (namespace, name)
) ENGINE = InnoDB ROW_FORMAT = DYNAMIC;

CREATE TABLE IF NOT EXISTS leader_sessions (
    namespace     VARBINARY(200) NOT NULL,
    token_hash    VARBINARY(200) NOT NULL,
    name          VARBINARY(200) NOT NULL,
    password_hash VARBINARY(200) NOT NULL,
    expires_at    BIGINT NOT NULL,
    PRIMARY KEY (namespace, token_hash)
) ENGINE = InnoDB ROW_FORMAT = DYNAMIC;

-- The attempts to sign in under each name, until expires_at.
CREATE TABLE IF NOT EXISTS leader_sign_ins (
    namespace  VARBINARY(200) NOT NULL,
    name       VARBINARY(200) NOT NULL,
    attempts   INT NOT NULL DEFAULT 0,
    expires_at BIGINT NOT NULL DEFAULT 0,
    PRIMARY KEY (namespace, name)
) ENGINE = InnoDB ROW_FORMAT = DYNAMIC;

INSERT INTO leader_versions (version, compatible_from, applied_at, nonce)
VALUES (3, 1, TIMESTAMPDIFF(MICROSECOND, '1970-01-01 00:00:00', UTC_TIMESTAMP(6)), CONV(LEFT(REPLACE(UUID(), '-', ''), 15), 16, 10));

-- Earlier releases keep none of these columns and tables, so each is a hint, or tells when it is out of date.

-- The term is the longest that the holder of term_token has asked for. More can be left only if the clock went back.
ALTER TABLE leader_leases ADD COLUMN term BIGINT NOT NULL DEFAULT 0,
    ADD COLUMN term_token BIGINT NOT NULL DEFAULT 0, ALGORITHM = INSTANT;

ALTER TABLE leader_candidates ADD COLUMN ttl BIGINT, ALGORITHM = INSTANT;

-- The latest time that a heartbeat has seen on the clock is seen_at.
ALTER TABLE leader_handlers ADD COLUMN seen_at BIGINT NOT NULL DEFAULT 0,
    ADD COLUMN done_within BIGINT,
    ADD COLUMN disabled INT NOT NULL DEFAULT 0,
    ADD COLUMN paused_all INT NOT NULL DEFAULT 0,
    ADD COLUMN resumed_all_at BIGINT NOT NULL DEFAULT 0,
    ADD COLUMN enabled_at BIGINT NOT NULL DEFAULT 0, ALGORITHM = INSTANT;

-- The declaration is the schedule that a client has overridden. While the cursor is local_for, it stands for the
-- wall-clock time local_at. A job that waits between its runs has the latest in last_tick.
ALTER TABLE leader_jobs ADD COLUMN declaration BLOB,
    ADD COLUMN resumed_at BIGINT NOT NULL DEFAULT 0,
    ADD COLUMN local_at BIGINT,
    ADD COLUMN local_for BIGINT,
    ADD COLUMN last_tick BIGINT,
    ADD COLUMN jitter BIGINT NOT NULL DEFAULT 0, ALGORITHM = INSTANT;

-- A row is parked while it waits behind another of its name and key, and watched until it is known not to keep its job
-- behind. If available_at was counted from a reading of the clock, that is counted_from.
ALTER TABLE leader_executions ADD COLUMN parked INT NOT NULL DEFAULT 0,
    ADD COLUMN watched INT NOT NULL DEFAULT 1,
    ADD COLUMN source VARBINARY(16) NOT NULL DEFAULT '',
    ADD COLUMN counted_from BIGINT,
    ADD COLUMN snoozes INT NOT NULL DEFAULT 0,
    ADD COLUMN headers BLOB,
    ADD COLUMN errors BLOB, ALGORITHM = INSTANT;

-- What remains of a job's pruned executions. The gaps are JSON. A one-off job that has been pruned itself
-- leaves its time in spent_at.
CREATE TABLE IF NOT EXISTS leader_ledgers (
    namespace    VARBINARY(200) NOT NULL,
    name         VARBINARY(200) NOT NULL,
    `key`        VARBINARY(400) NOT NULL,
    done_at      BIGINT,
    tick_done_at BIGINT,
    whole_from   BIGINT,
    spent_at     BIGINT,
    gaps         MEDIUMBLOB,
    PRIMARY KEY (namespace, name, `key`)
) ENGINE = InnoDB ROW_FORMAT = DYNAMIC;

-- The execution of each unique id, which is the key here.
CREATE TABLE IF NOT EXISTS leader_uniques (
    namespace    VARBINARY(200) NOT NULL,
    name         VARBINARY(200) NOT NULL,
    `key`        VARBINARY(400) NOT NULL,
    scheduled_at BIGINT NOT NULL DEFAULT 0,
    serial       BIGINT NOT NULL DEFAULT 0,
    kept_until   BIGINT NOT NULL DEFAULT 0,
    PRIMARY KEY (namespace, name, `key`)
) ENGINE = InnoDB ROW_FORMAT = DYNAMIC;

-- These two are apart from the executions and each other, since a write to a row fails a handler's transaction that
-- has an older snapshot and writes it too.
CREATE TABLE IF NOT EXISTS leader_checkpoints (
    namespace    VARBINARY(200) NOT NULL,
    scheduled_at BIGINT NOT NULL,
    serial       BIGINT NOT NULL,
    claim        BIGINT NOT NULL,
    step         BIGINT NOT NULL,
    content      MEDIUMBLOB,
    PRIMARY KEY (namespace, scheduled_at, serial)
) ENGINE = InnoDB ROW_FORMAT = DYNAMIC;

CREATE TABLE IF NOT EXISTS leader_progress (
    namespace    VARBINARY(200) NOT NULL,
    scheduled_at BIGINT NOT NULL,
    serial       BIGINT NOT NULL,
    done         BIGINT NOT NULL DEFAULT 0,
    total        BIGINT NOT NULL DEFAULT 0,
    PRIMARY KEY (namespace, scheduled_at, serial)
) ENGINE = InnoDB ROW_FORMAT = DYNAMIC;

-- Each index names the columns that it is read in the order of. InnoDB appends them anyway, but MySQL would sort.
CREATE INDEX executions_ready ON leader_executions (namespace, name, parked, available_at, serial) ALGORITHM = INPLACE LOCK = NONE;
CREATE INDEX executions_parked ON leader_executions (parked, namespace, name, `key`) ALGORITHM = INPLACE LOCK = NONE;
CREATE INDEX jobs_ready ON leader_jobs (namespace, name, paused, next_at, serial) ALGORITHM = INPLACE LOCK = NONE;
CREATE INDEX executions_watched ON leader_executions (watched, namespace, state, name, scheduled_at, serial) ALGORITHM = INPLACE LOCK = NONE;
CREATE INDEX executions_ended ON leader_executions (namespace, name, state, `key`, scheduled_at, serial) ALGORITHM = INPLACE LOCK = NONE;

-- These keep their names, by which earlier releases ask for them. The first now also finds a handler's dead executions,
-- for less than another index would cost each write.
ALTER TABLE leader_executions ALGORITHM = INPLACE, LOCK = NONE,
    DROP INDEX executions_due,
    ADD KEY executions_due (namespace, available_at, state, name, scheduled_at, serial),
    DROP INDEX executions_open,
    ADD KEY executions_open (name, `key`, namespace, finished_at, scheduled_at, serial),
    DROP INDEX executions_by_name,
    ADD KEY executions_by_name (namespace, name, scheduled_at, serial),
    DROP INDEX executions_dead,
    ADD KEY executions_dead (namespace, state, scheduled_at, serial);

INSERT INTO leader_versions (version, compatible_from, applied_at, nonce)
VALUES (4, 1, TIMESTAMPDIFF(MICROSECOND, '1970-01-01 00:00:00', UTC_TIMESTAMP(6)), CONV(LEFT(REPLACE(UUID(), '-', ''), 15), 16, 10));

-- The rows.
-- The token of the session: 3cde81ecaca9be7c156b934050fd9814640d38972de58f371e69d18afe30186b
DELETE FROM leader_versions;

INSERT INTO leader_audit (`namespace`, `made_at`, `serial`, `actor`, `action`, `target`, `state_before`, `state_after`) VALUES
('default', '1798688167285150', '3851100066095092374', 'tester', 'add_user', '"ops"', 'null', '{"disabled":false,"role":"operator"}'),
('default', '1798688167786167', '3851100066095092419', 'tester', 'cancel', '0019c93860f840003571db1b2a14d2c2 of "summary" (key "never")', '{"state":"pending"}', '{"state":"cancelled"}'),
('default', '1798688169067575', '3851100066095092437', 'another', 'dismiss_gaps', '"nightly"', '{"from":"2020-02-03T04:05:06Z","to":"2020-02-03T04:05:06Z"}', '{"dismissed":0,"gaps_left":0,"has_more":false,"were_dead":0}'),
('default', '1798688169095775', '3851100066095092441', 'tester', 'drain', '"old"', '{"drained":false,"is_last":true}', '{"drained":true,"is_last":true}');

INSERT INTO leader_candidates (`namespace`, `name`, `key`, `node`, `metadata`, `registered_at`, `expires_at`, `successes`, `failures`, `last_run_at`, `last_success_at`, `ttl`) VALUES
('default', 'leader.shards', '', '3571db1b2a14d2b5', '{"node":"old","roles":"scheduler executor"}', '1798688167722375', '1798688173747752', '0', '0', NULL, NULL, '4000000'),
('default', 'report', '', 'old', '{"region":"eu"}', '1798688167042155', '1798688197056889', '1', '1', '1798688167056889', '1798688167050238', '30000000');

INSERT INTO leader_checkpoints (`namespace`, `scheduled_at`, `serial`, `claim`, `step`, `content`) VALUES
('default', '1798688168000000', '3851100066095092404', '3851100066095092424', '3851100066095092427', '"a \\"quoted\\"\\nline; ünïcode"');

INSERT INTO leader_drains (`namespace`, `node`) VALUES
('default', 'old');

INSERT INTO leader_executions (`namespace`, `scheduled_at`, `serial`, `name`, `key`, `state`, `payload`, `available_at`, `claim`, `node`, `failures`, `interruptions`, `started_at`, `finished_at`, `error`, `reason`, `last_tick`, `ticks`, `parked`, `watched`, `source`, `counted_from`, `snoozes`, `headers`, `errors`) VALUES
('default', '1580702706000000', '3851100066095092410', 'summary', '', 'done', '"a \\"quoted\\"\\nline; ünïcode"', NULL, '3851100066095092412', 'old', '0', '0', '1798688167757742', '1798688167763382', NULL, NULL, NULL, NULL, '0', '0', 'task', NULL, '0', NULL, NULL),
('default', '1580702706000000', '3851100066095092411', 'broken', '', 'dead', '"a \\"quoted\\"\\nline; ünïcode"', NULL, '3851100066095092416', 'old', '1', '0', '1798688167771215', '1798688167775630', 'it broke', NULL, NULL, NULL, '0', '0', 'task', NULL, '0', NULL, '[{"attempt":1,"at":"2026-12-31T03:36:07.772397239Z","node_id":"old","error":"it broke"}]'),
('default', '1580702706000000', '3851100066095092414', 'flaky', '', 'retry', '"a \\"quoted\\"\\nline; ünïcode"', '1798691022471120', '3851100066095092417', 'old', '1', '0', '1798688167778873', NULL, 'it broke', NULL, NULL, NULL, '0', '0', 'task', '1798688167783620', '0', NULL, '[{"attempt":1,"at":"2026-12-31T03:36:07.779339584Z","node_id":"old","error":"it broke"}]'),
('default', '1798688168000000', '3851100066095092404', 'stuck', '', 'claimed', NULL, '1798688178016015', '3851100066095092424', 'old', '0', '0', '1798688168016015', NULL, NULL, NULL, NULL, NULL, '0', '1', 'tick', NULL, '0', NULL, NULL),
('default', '1798688169000000', '3851100066095092404', 'stuck', '', 'skipped', NULL, NULL, '0', NULL, '0', '0', NULL, '1798688169019998', NULL, 'overlap', '1798688169000000', '1', '0', '1', 'tick', NULL, '0', NULL, NULL),
('default', '7258118400000000', '3851100066095092415', 'summary', 'later', 'pending', '"a \\"quoted\\"\\nline; ünïcode"', '7258118400000000', '0', NULL, '0', '0', NULL, NULL, NULL, NULL, NULL, NULL, '0', '0', 'task', NULL, '0', '{"trace":"1"}', NULL),
('default', '7258118400000000', '3851100066095092418', 'summary', 'never', 'cancelled', '"a \\"quoted\\"\\nline; ünïcode"', NULL, '0', NULL, '0', '0', NULL, '1798688167786657', NULL, NULL, NULL, NULL, '0', '0', 'task', NULL, '0', NULL, NULL);

INSERT INTO leader_fences (`namespace`, `name`, `key`, `slot`, `holder`, `token`) VALUES
('default', 'broken', '', '0', '3851100066095092416', '1798688167770910'),
('default', 'digest', '', '0', '3851100066095092413', '1798688167760201'),
('default', 'flaky', '', '0', '3851100066095092417', '1798688167778567'),
('default', 'import', 'Zoë\'s \\ 店 🦀', '0', '3851100066095092355', '1798688167166269'),
('default', 'leader.shards', '', '0', '3851100066095092407', '1798688167726301'),
('default', 'leader.shards', '', '1', '3851100066095092408', '1798688167727435'),
('default', 'report', '', '0', '3851100066095092353', '1798688167054294'),
('default', 'stuck', '', '0', '3851100066095092424', '1798688168018334'),
('default', 'summary', '', '0', '3851100066095092412', '1798688167757426');

INSERT INTO leader_handlers (`namespace`, `name`, `stored_as`, `title`, `misfire`, `overlap`, `backlog`, `live_until`, `last_success_at`, `seen_at`, `done_within`, `disabled`, `paused_all`, `resumed_all_at`, `enabled_at`) VALUES
('default', 'broken', 'broken', 'broken', 'once', 'skip', '1000', '1798688173732017', NULL, '1798688169732017', NULL, '0', '0', '0', '0'),
('default', 'digest', 'summary', 'digest', 'once', 'skip', '1000', '0', NULL, '0', NULL, '0', '0', '0', '0'),
('default', 'flaky', 'flaky', 'flaky', 'once', 'skip', '1000', '1798688173732017', NULL, '1798688169732017', NULL, '0', '0', '0', '0'),
('default', 'nightly', 'nightly', 'nightly', 'once', 'skip', '1000', '1798688173732017', NULL, '1798688169732017', NULL, '0', '0', '0', '0'),
('default', 'stuck', 'stuck', 'stuck', 'once', 'skip', '1000', '1798688173732017', NULL, '1798688169732017', NULL, '0', '0', '0', '0'),
('default', 'summary', 'summary', 'digest', 'once', 'skip', '1000', '1798688173732017', '1798688167764523', '1798688169732017', NULL, '0', '0', '0', '0');

INSERT INTO leader_history (`namespace`, `started_at`, `serial`, `name`, `key`, `slot`, `token`, `node`, `finished_at`, `status`, `error`) VALUES
('default', '1798688167044362', '3851100066095092352', 'report', '', '0', '1798688167044362', 'old', '1798688167044479', 'succeeded', NULL),
('default', '1798688167054294', '3851100066095092353', 'report', '', '0', '1798688167054294', 'old', '1798688167054416', 'failed', 'no paper'),
('default', '1798688167166269', '3851100066095092355', 'import', 'Zoë\'s \\ 店 🦀', '0', '1798688167166269', 'old', NULL, 'running', NULL),
('default', '1798688167726301', '3851100066095092407', 'leader.shards', '', '0', '1798688167726301', 'old', NULL, 'running', NULL),
('default', '1798688167727435', '3851100066095092408', 'leader.shards', '', '1', '1798688167727435', 'old', NULL, 'running', NULL),
('default', '1798688167757426', '3851100066095092412', 'summary', '', '0', '1798688167757426', 'old', '1798688167759341', 'succeeded', NULL),
('default', '1798688167760201', '3851100066095092413', 'digest', '', '0', '1798688167760201', 'old', '1798688167764507', 'released', NULL),
('default', '1798688167770910', '3851100066095092416', 'broken', '', '0', '1798688167770910', 'old', '1798688167771082', 'failed', 'it broke'),
('default', '1798688167778567', '3851100066095092417', 'flaky', '', '0', '1798688167778567', 'old', '1798688167778741', 'failed', 'it broke'),
('default', '1798688168018334', '3851100066095092424', 'stuck', '', '0', '1798688168018334', 'old', NULL, 'running', NULL);

INSERT INTO leader_jobs (`namespace`, `name`, `key`, `hash`, `serial`, `revision`, `schedule`, `starts_at`, `next_at`, `payload`, `delay`, `declared`, `paused`, `updated_at`, `declaration`, `resumed_at`, `local_at`, `local_for`, `last_tick`, `jitter`) VALUES
('default', 'nightly', '', '1222172463', '3851100066095092403', '3851100066095092433', 'cron Europe/Berlin 0 2 * * *', '1798688167717875', '1798765200000000', NULL, '0', '1', '1', '1798688167738298', NULL, '1798688167737614', '1798768800000000', '1798765200000000', NULL, '0'),
('default', 'stuck', '', '1740816458', '3851100066095092404', '3851100066095092432', 'every 1s', '1798688167717875', '1798688170000000', NULL, '0', '1', '1', '1798688169061309', NULL, '1798688169059306', NULL, '1798688170000000', NULL, '0'),
('default', 'summary', 'Zoë\'s \\ 店 🦀', '758493656', '3851100066095092453', '3851100066095092452', 'at 2020-02-03T04:05:06Z', '1798688169764084', '1580702706000000', '"a \\"quoted\\"\\nline; ünïcode"', '0', '0', '0', '1798688169766248', NULL, '0', NULL, '1580702706000000', NULL, '0');

INSERT INTO leader_leases (`namespace`, `name`, `key`, `slot`, `holder`, `token`, `node`, `address`, `acquired_at`, `kept_until`, `expires_at`, `revoked_token`, `term`, `term_token`) VALUES
('default', 'broken', '', '0', '0', '1798688167770910', 'old', 'https://old.test', '1798688167770910', '1798688167770910', '1798688167777168', '0', '30000000', '1798688167770910'),
('default', 'digest', '', '0', '0', '1798688167760201', 'old', 'https://old.test', '1798688167760201', '1798688167760201', '1798688167767141', '0', '30000000', '1798688167760201'),
('default', 'flaky', '', '0', '0', '1798688167778567', 'old', 'https://old.test', '1798688167778567', '1798688167778567', '1798688167785097', '0', '30000000', '1798688167778567'),
('default', 'import', 'Zoë\'s \\ 店 🦀', '0', '3851100066095092355', '1798688167166269', 'old', 'https://old.test', '1798688167166269', '1798688167166269', '1798688197166269', '0', '30000000', '1798688167166269'),
('default', 'leader.shards', '', '0', '0', '1798688167726301', 'old', 'https://old.test', '1798688167726301', '1798688167726301', '1798688169747032', '0', '4000000', '1798688167726301'),
('default', 'leader.shards', '', '1', '0', '1798688167727435', 'old', 'https://old.test', '1798688167727435', '1798688167727435', '1798688169747032', '0', '4000000', '1798688167727435'),
('default', 'report', '', '0', '0', '1798688167054294', 'old', 'https://old.test', '1798688167054294', '1798688167054294', '1798688167057798', '0', '30000000', '1798688167054294'),
('default', 'stuck', '', '0', '3851100066095092424', '1798688168018334', 'old', 'https://old.test', '1798688168018334', '1798688168018334', '1798688198018334', '0', '30000000', '1798688168018334'),
('default', 'summary', '', '0', '0', '1798688167757426', 'old', 'https://old.test', '1798688167757426', '1798688167757426', '1798688167764291', '0', '30000000', '1798688167757426');

INSERT INTO leader_ledgers (`namespace`, `name`, `key`, `done_at`, `tick_done_at`, `whole_from`, `spent_at`, `gaps`) VALUES
('default', 'nightly', '', NULL, NULL, '1798765200000000', NULL, NULL);

INSERT INTO leader_progress (`namespace`, `scheduled_at`, `serial`, `done`, `total`) VALUES
('default', '1798688168000000', '3851100066095092404', '1', '2');

INSERT INTO leader_sessions (`namespace`, `token_hash`, `name`, `password_hash`, `expires_at`) VALUES
('default', 'af8b568995dd99cefd45017efd83b90c0211eff51d2cc93c4a2fa6949c936e4c', 'ops', '$argon2id$v=19$m=19456,t=2,p=1$a8wGSUUeFib4Kxxc4HOjsw$1OOODLGrWgKLWiSZfKLX3ur1HxdrW7kZ92HLJooNaIQ', '1798731367710354');

INSERT INTO leader_shard_counts (`namespace`, `shards`) VALUES
('default', '2');

INSERT INTO leader_sign_ins (`namespace`, `name`, `attempts`, `expires_at`) VALUES
('default', 'stranger', '6', '1798689067293012');

INSERT INTO leader_uniques (`namespace`, `name`, `key`, `scheduled_at`, `serial`, `kept_until`) VALUES
('default', 'summary', 'Zoë\'s \\ 店 🦀', '7258118400000000', '3851100066095092415', '1798688167766044');

INSERT INTO leader_users (`namespace`, `name`, `role`, `password_hash`, `disabled`, `created_at`) VALUES
('default', 'ops', 'operator', '$argon2id$v=19$m=19456,t=2,p=1$a8wGSUUeFib4Kxxc4HOjsw$1OOODLGrWgKLWiSZfKLX3ur1HxdrW7kZ92HLJooNaIQ', '0', '1798688167285843');

INSERT INTO leader_versions (`version`, `compatible_from`, `applied_at`, `nonce`) VALUES
('1', '1', '1798688166566641', '359405575606153503'),
('2', '1', '1798688166590251', '359468710014791967'),
('3', '1', '1798688166645099', '359615904449605919'),
('4', '1', '1798688167012966', '360603414067720479');
