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

-- The rows.
-- The token of the session: 3d260d1303d660f7518965fa17f16fb54791ec8938bc3cac65299bb274bed5d0
DELETE FROM leader_versions;

INSERT INTO leader_audit (`namespace`, `made_at`, `serial`, `actor`, `action`, `target`, `state_before`, `state_after`) VALUES
('default', '1798216144682809', '1130208378532224126', 'tester', 'add_user', '"ops"', 'null', '{"disabled":false,"role":"operator"}'),
('default', '1798216144956683', '1130208378532224158', 'tester', 'cancel', '0019c93860f840000faf4e883c955c95 of "summary" (key "never")', '{"state":"pending"}', '{"state":"cancelled"}'),
('default', '1798216146019166', '1130208378532224233', 'tester', 'drain', '"old"', '{"drained":false}', '{"drained":true}');

INSERT INTO leader_candidates (`namespace`, `name`, `key`, `node`, `metadata`, `registered_at`, `expires_at`, `successes`, `failures`, `last_run_at`, `last_success_at`) VALUES
('default', 'leader.shards', '', '0faf4e883c955c85', '{"node":"old","roles":"scheduler executor"}', '1798216144929639', '1798216151944475', '0', '0', NULL, NULL),
('default', 'report', '', 'old', '{"region":"eu"}', '1798216144512688', '1798216174520791', '1', '1', '1798216144520791', '1798216144517012');

INSERT INTO leader_drains (`namespace`, `node`) VALUES
('default', 'old');

INSERT INTO leader_executions (`namespace`, `scheduled_at`, `serial`, `name`, `key`, `state`, `payload`, `available_at`, `claim`, `node`, `failures`, `interruptions`, `started_at`, `finished_at`, `error`, `reason`, `last_tick`, `ticks`) VALUES
('default', '1580702706000000', '1130208378532224139', 'summary', '', 'done', '"a \\"quoted\\"\\nline; ünïcode"', NULL, '1130208378532224146', 'old', '0', '0', '1798216144950633', '1798216144968364', NULL, NULL, NULL, NULL),
('default', '1580702706000000', '1130208378532224142', 'broken', '', 'dead', '"a \\"quoted\\"\\nline; ünïcode"', NULL, '1130208378532224146', 'old', '1', '0', '1798216144950633', '1798216144966084', 'it broke', NULL, NULL, NULL),
('default', '1580702706000000', '1130208378532224144', 'flaky', '', 'retry', '"a \\"quoted\\"\\nline; ünïcode"', '1798218127778584', '1130208378532224156', 'old', '1', '0', '1798216144954435', NULL, 'it broke', NULL, NULL, NULL),
('default', '1798216145000000', '1130208378532224131', 'stuck', '', 'claimed', NULL, '1798216155011494', '1130208378532224190', 'old', '0', '0', '1798216145011494', NULL, NULL, NULL, NULL, NULL),
('default', '1798216146000000', '1130208378532224131', 'stuck', '', 'skipped', NULL, NULL, '0', NULL, '0', '0', NULL, '1798216146004997', NULL, 'overlap', '1798216146000000', '1'),
('default', '7258118400000000', '1130208378532224147', 'summary', 'later', 'pending', '"a \\"quoted\\"\\nline; ünïcode"', '7258118400000000', '0', NULL, '0', '0', NULL, NULL, NULL, NULL, NULL, NULL),
('default', '7258118400000000', '1130208378532224149', 'summary', 'never', 'cancelled', '"a \\"quoted\\"\\nline; ünïcode"', NULL, '0', NULL, '0', '0', NULL, '1798216144956966', NULL, NULL, NULL, NULL);

INSERT INTO leader_fences (`namespace`, `name`, `key`, `slot`, `holder`, `token`) VALUES
('default', 'broken', '', '0', '1130208378532224151', '1798216144958548'),
('default', 'digest', '', '0', '1130208378532224161', '1798216144964127'),
('default', 'flaky', '', '0', '1130208378532224157', '1798216144961863'),
('default', 'import', 'Zoë\'s \\ 店 🦀', '0', '1130208378532224123', '1798216144627073'),
('default', 'leader.shards', '', '0', '1130208378532224135', '1798216144932267'),
('default', 'leader.shards', '', '1', '1130208378532224134', '1798216144932267'),
('default', 'report', '', '0', '1130208378532224120', '1798216144519476'),
('default', 'stuck', '', '0', '1130208378532224191', '1798216145016509'),
('default', 'summary', '', '0', '1130208378532224152', '1798216144958548');

INSERT INTO leader_handlers (`namespace`, `name`, `stored_as`, `title`, `misfire`, `overlap`, `backlog`, `live_until`, `last_success_at`) VALUES
('default', 'broken', 'broken', 'broken', 'once', 'skip', '1000', '1798216150937165', NULL),
('default', 'digest', 'summary', 'digest', 'once', 'skip', '1000', '0', NULL),
('default', 'flaky', 'flaky', 'flaky', 'once', 'skip', '1000', '1798216150937165', NULL),
('default', 'nightly', 'nightly', 'nightly', 'once', 'skip', '1000', '1798216150937165', NULL),
('default', 'stuck', 'stuck', 'stuck', 'once', 'skip', '1000', '1798216150937165', NULL),
('default', 'summary', 'summary', 'digest', 'once', 'skip', '1000', '1798216150937165', '1798216144969511');

INSERT INTO leader_history (`namespace`, `started_at`, `serial`, `name`, `key`, `slot`, `token`, `node`, `finished_at`, `status`, `error`) VALUES
('default', '1798216144515099', '1130208378532224119', 'report', '', '0', '1798216144515099', 'old', '1798216144515195', 'succeeded', NULL),
('default', '1798216144519476', '1130208378532224120', 'report', '', '0', '1798216144519476', 'old', '1798216144519538', 'failed', 'no paper'),
('default', '1798216144627073', '1130208378532224123', 'import', 'Zoë\'s \\ 店 🦀', '0', '1798216144627073', 'old', NULL, 'running', NULL),
('default', '1798216144932267', '1130208378532224134', 'leader.shards', '', '1', '1798216144932267', 'old', NULL, 'running', NULL),
('default', '1798216144932267', '1130208378532224135', 'leader.shards', '', '0', '1798216144932267', 'old', NULL, 'running', NULL),
('default', '1798216144958548', '1130208378532224151', 'broken', '', '0', '1798216144958548', 'old', '1798216144958691', 'failed', 'it broke'),
('default', '1798216144958548', '1130208378532224152', 'summary', '', '0', '1798216144958548', 'old', '1798216144962030', 'succeeded', NULL),
('default', '1798216144961863', '1130208378532224157', 'flaky', '', '0', '1798216144961863', 'old', '1798216144961940', 'failed', 'it broke'),
('default', '1798216144964127', '1130208378532224161', 'digest', '', '0', '1798216144964127', 'old', '1798216144971114', 'released', NULL),
('default', '1798216145016509', '1130208378532224191', 'stuck', '', '0', '1798216145016509', 'old', NULL, 'running', NULL);

INSERT INTO leader_jobs (`namespace`, `name`, `key`, `hash`, `serial`, `revision`, `schedule`, `starts_at`, `next_at`, `payload`, `delay`, `declared`, `paused`, `updated_at`) VALUES
('default', 'nightly', '', '1222172463', '1130208378532224130', '1130208378532224136', 'cron Europe/Berlin 0 2 * * *', '1798216144912228', '1798246800000000', NULL, '0', '1', '1', '1798216144924607'),
('default', 'stuck', '', '1740816458', '1130208378532224131', '1130208378532224232', 'every 1s', '1798216144912228', '1798216147000000', NULL, '0', '1', '1', '1798216146004460'),
('default', 'summary', 'Zoë\'s \\ 店 🦀', '758493656', '1130208378532224243', '1130208378532224243', 'at 2020-02-03T04:05:06Z', '1798216147955943', '1580702706000000', '"a \\"quoted\\"\\nline; ünïcode"', '0', '0', '0', '1798216147957316');

INSERT INTO leader_leases (`namespace`, `name`, `key`, `slot`, `holder`, `token`, `node`, `address`, `acquired_at`, `kept_until`, `expires_at`, `revoked_token`) VALUES
('default', 'broken', '', '0', '0', '1798216144958548', 'old', 'https://old.test', '1798216144958548', '1798216144958548', '1798216144970244', '0'),
('default', 'digest', '', '0', '0', '1798216144964127', 'old', 'https://old.test', '1798216144964127', '1798216144964127', '1798216144972476', '0'),
('default', 'flaky', '', '0', '0', '1798216144961863', 'old', 'https://old.test', '1798216144961863', '1798216144961863', '1798216144970244', '0'),
('default', 'import', 'Zoë\'s \\ 店 🦀', '0', '1130208378532224123', '1798216144627073', 'old', 'https://old.test', '1798216144627073', '1798216144627073', '1798216174627073', '0'),
('default', 'leader.shards', '', '0', '0', '1798216144932267', 'old', 'https://old.test', '1798216144932267', '1798216144932267', '1798216147943626', '0'),
('default', 'leader.shards', '', '1', '0', '1798216144932267', 'old', 'https://old.test', '1798216144932267', '1798216144932267', '1798216147943626', '0'),
('default', 'report', '', '0', '0', '1798216144519476', 'old', 'https://old.test', '1798216144519476', '1798216144519476', '1798216144521425', '0'),
('default', 'stuck', '', '0', '1130208378532224191', '1798216145016509', 'old', 'https://old.test', '1798216145016509', '1798216145016509', '1798216175016509', '0'),
('default', 'summary', '', '0', '0', '1798216144958548', 'old', 'https://old.test', '1798216144958548', '1798216144958548', '1798216144970244', '0');

INSERT INTO leader_sessions (`namespace`, `token_hash`, `name`, `password_hash`, `expires_at`) VALUES
('default', '41e1d8a718dba7db86b4dc91e5f5756e02c9a6a6d8891fa7b160af4653ce2176', 'ops', '$argon2id$v=19$m=19456,t=2,p=1$H4OYzehwSjxl1SZmjCuMyQ$tAlAlIYuW8wH1sBIppx4Bozl1C1zbwGSVCwX8Qy39Aw', '1798259344899167');

INSERT INTO leader_shard_counts (`namespace`, `shards`) VALUES
('default', '2');

INSERT INTO leader_sign_ins (`namespace`, `name`, `attempts`, `expires_at`) VALUES
('default', 'stranger', '6', '1798217044687662');

INSERT INTO leader_users (`namespace`, `name`, `role`, `password_hash`, `disabled`, `created_at`) VALUES
('default', 'ops', 'operator', '$argon2id$v=19$m=19456,t=2,p=1$H4OYzehwSjxl1SZmjCuMyQ$tAlAlIYuW8wH1sBIppx4Bozl1C1zbwGSVCwX8Qy39Aw', '0', '1798216144684101');

INSERT INTO leader_versions (`version`, `compatible_from`, `applied_at`, `nonce`) VALUES
('1', '1', '1798216144482560', '345505260229886239'),
('2', '1', '1798216144493477', '345534286961049887'),
('3', '1', '1798216144505913', '345567670936535327');
