-- Every time in these tables is in microseconds since 1970, on the database's clock.
-- Text is UTF-8 in binary columns, since every collation takes some different names for the same.
CREATE TABLE IF NOT EXISTS leader_versions (
    version         INT PRIMARY KEY,
    compatible_from INT NOT NULL,
    applied_at      BIGINT NOT NULL,
    nonce           BIGINT NOT NULL
) ENGINE = InnoDB;

-- A lease is live until expires_at. Its holder is 0 once released, and kept_until is the end of its minimum lease.
CREATE TABLE IF NOT EXISTS leader_leases (
    namespace   VARBINARY(200) NOT NULL,
    name        VARBINARY(200) NOT NULL,
    `key`       VARBINARY(400) NOT NULL,
    slot        INT NOT NULL,
    holder      BIGINT NOT NULL DEFAULT 0,
    token       BIGINT NOT NULL DEFAULT 0,
    node        VARBINARY(200) NOT NULL,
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
    metadata        BLOB NOT NULL,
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
    name        VARBINARY(200) NOT NULL,
    `key`       VARBINARY(400) NOT NULL,
    slot        INT NOT NULL,
    token       BIGINT NOT NULL,
    node        VARBINARY(200) NOT NULL,
    finished_at BIGINT,
    status      VARBINARY(16) NOT NULL,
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
    stored_as       VARBINARY(200) NOT NULL,
    title           VARBINARY(200) NOT NULL,
    misfire         VARBINARY(16) NOT NULL,
    overlap         VARBINARY(16) NOT NULL,
    backlog         INT NOT NULL,
    live_until      BIGINT NOT NULL DEFAULT 0,
    last_success_at BIGINT,
    PRIMARY KEY (namespace, name)
) ENGINE = InnoDB ROW_FORMAT = DYNAMIC;

-- The cursor is next_at, and the shard is hash modulo the shard count. Every write sets a new random revision.
CREATE TABLE IF NOT EXISTS leader_jobs (
    namespace  VARBINARY(200) NOT NULL,
    name       VARBINARY(200) NOT NULL,
    `key`      VARBINARY(400) NOT NULL,
    hash       INT NOT NULL,
    serial     BIGINT NOT NULL,
    revision   BIGINT NOT NULL,
    schedule   BLOB NOT NULL,
    starts_at  BIGINT NOT NULL,
    next_at    BIGINT,
    payload    MEDIUMBLOB,
    delay      BIGINT NOT NULL,
    declared   INT NOT NULL,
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
    name          VARBINARY(200) NOT NULL,
    `key`         VARBINARY(400) NOT NULL,
    state         VARBINARY(16) NOT NULL,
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
    attempts   INT NOT NULL,
    expires_at BIGINT NOT NULL,
    PRIMARY KEY (namespace, name)
) ENGINE = InnoDB ROW_FORMAT = DYNAMIC;

INSERT INTO leader_versions (version, compatible_from, applied_at, nonce)
VALUES (3, 1, TIMESTAMPDIFF(MICROSECOND, '1970-01-01 00:00:00', UTC_TIMESTAMP(6)), CONV(LEFT(REPLACE(UUID(), '-', ''), 15), 16, 10));

-- The rows.
-- The token of the session: 4db381979bc3d342f1e788aba637998ca5a54d3e2eb0ddfa0ca7242cd922cee1
DELETE FROM leader_versions;

INSERT INTO leader_audit (`namespace`, `made_at`, `serial`, `actor`, `action`, `target`, `state_before`, `state_after`) VALUES
('default', '1798214037533407', '536184436661229004', 'tester', 'add_user', '"ops"', 'null', '{"disabled":false,"role":"operator"}'),
('default', '1798214038120413', '536184436661229044', 'tester', 'cancel', '0019c93860f840000770e8e7814915ef of "summary" (key "never")', '{"state":"pending"}', '{"state":"cancelled"}'),
('default', '1798214040033160', '536184436661229079', 'tester', 'drain', '"old"', '{"drained":false}', '{"drained":true}');

INSERT INTO leader_candidates (`namespace`, `name`, `key`, `node`, `metadata`, `registered_at`, `expires_at`, `successes`, `failures`, `last_run_at`, `last_success_at`) VALUES
('default', 'leader.shards', '', '0770e8e7814915d9', '{"node":"old","roles":"scheduler executor"}', '1798214038028730', '1798214044063723', '0', '0', NULL, NULL),
('default', 'report', '', 'old', '{"region":"eu"}', '1798214037322499', '1798214067332354', '1', '1', '1798214037332354', '1798214037328748');

INSERT INTO leader_drains (`namespace`, `node`) VALUES
('default', 'old');

INSERT INTO leader_executions (`namespace`, `scheduled_at`, `serial`, `name`, `key`, `state`, `payload`, `available_at`, `claim`, `node`, `failures`, `interruptions`, `started_at`, `finished_at`, `error`, `reason`, `last_tick`, `ticks`) VALUES
('default', '1580702706000000', '536184436661229024', 'summary', '', 'done', '"a \\"quoted\\"\\nline; ünïcode"', NULL, '536184436661229030', 'old', '0', '0', '1798214038071139', '1798214038091531', NULL, NULL, NULL, NULL),
('default', '1580702706000000', '536184436661229028', 'broken', '', 'dead', '"a \\"quoted\\"\\nline; ünïcode"', NULL, '536184436661229034', 'old', '1', '0', '1798214038082807', '1798214038098935', 'it broke', NULL, NULL, NULL),
('default', '1580702706000000', '536184436661229032', 'flaky', '', 'retry', '"a \\"quoted\\"\\nline; ünïcode"', '1798217416639636', '536184436661229041', 'old', '1', '0', '1798214038106782', NULL, 'it broke', NULL, NULL, NULL),
('default', '1798214039000000', '536184436661229012', 'stuck', '', 'claimed', NULL, '1798214049009481', '536184436661229068', 'old', '0', '0', '1798214039009481', NULL, NULL, NULL, NULL, NULL),
('default', '1798214040000000', '536184436661229012', 'stuck', '', 'skipped', NULL, NULL, '0', NULL, '0', '0', NULL, '1798214040011557', NULL, 'overlap', '1798214040000000', '1'),
('default', '7258118400000000', '536184436661229036', 'summary', 'later', 'pending', '"a \\"quoted\\"\\nline; ünïcode"', '7258118400000000', '0', NULL, '0', '0', NULL, NULL, NULL, NULL, NULL, NULL),
('default', '7258118400000000', '536184436661229039', 'summary', 'never', 'cancelled', '"a \\"quoted\\"\\nline; ünïcode"', NULL, '0', NULL, '0', '0', NULL, '1798214038120757', NULL, NULL, NULL, NULL);

INSERT INTO leader_fences (`namespace`, `name`, `key`, `slot`, `holder`, `token`) VALUES
('default', 'broken', '', '0', '536184436661229038', '1798214038095250'),
('default', 'digest', '', '0', '536184436661229035', '1798214038082285'),
('default', 'flaky', '', '0', '536184436661229042', '1798214038120186'),
('default', 'import', 'Zoë\'s \\ 店 🦀', '0', '536184436661229002', '1798214037442447'),
('default', 'leader.shards', '', '0', '536184436661229019', '1798214038040799'),
('default', 'leader.shards', '', '1', '536184436661229018', '1798214038040799'),
('default', 'report', '', '0', '536184436661229000', '1798214037331173'),
('default', 'stuck', '', '0', '536184436661229070', '1798214039013328'),
('default', 'summary', '', '0', '536184436661229031', '1798214038080617');

INSERT INTO leader_handlers (`namespace`, `name`, `stored_as`, `title`, `misfire`, `overlap`, `backlog`, `live_until`, `last_success_at`) VALUES
('default', 'broken', 'broken', 'broken', 'once', 'skip', '1000', '1798214044057562', NULL),
('default', 'digest', 'summary', 'digest', 'once', 'skip', '1000', '0', NULL),
('default', 'flaky', 'flaky', 'flaky', 'once', 'skip', '1000', '1798214044057562', NULL),
('default', 'nightly', 'nightly', 'nightly', 'once', 'skip', '1000', '1798214044057562', NULL),
('default', 'stuck', 'stuck', 'stuck', 'once', 'skip', '1000', '1798214044057562', NULL),
('default', 'summary', 'summary', 'digest', 'once', 'skip', '1000', '1798214044057562', '1798214038088338');

INSERT INTO leader_history (`namespace`, `started_at`, `serial`, `name`, `key`, `slot`, `token`, `node`, `finished_at`, `status`, `error`) VALUES
('default', '1798214037327248', '536184436661228999', 'report', '', '0', '1798214037327248', 'old', '1798214037327327', 'succeeded', NULL),
('default', '1798214037331173', '536184436661229000', 'report', '', '0', '1798214037331173', 'old', '1798214037331215', 'failed', 'no paper'),
('default', '1798214037442447', '536184436661229002', 'import', 'Zoë\'s \\ 店 🦀', '0', '1798214037442447', 'old', NULL, 'running', NULL),
('default', '1798214038040799', '536184436661229018', 'leader.shards', '', '1', '1798214038040799', 'old', NULL, 'running', NULL),
('default', '1798214038040799', '536184436661229019', 'leader.shards', '', '0', '1798214038040799', 'old', NULL, 'running', NULL),
('default', '1798214038080617', '536184436661229031', 'summary', '', '0', '1798214038080617', 'old', '1798214038090046', 'succeeded', NULL),
('default', '1798214038082285', '536184436661229035', 'digest', '', '0', '1798214038082285', 'old', '1798214038084756', 'released', NULL),
('default', '1798214038095250', '536184436661229038', 'broken', '', '0', '1798214038095250', 'old', '1798214038095341', 'failed', 'it broke'),
('default', '1798214038120186', '536184436661229042', 'flaky', '', '0', '1798214038120186', 'old', '1798214038120320', 'failed', 'it broke'),
('default', '1798214039013328', '536184436661229070', 'stuck', '', '0', '1798214039013328', 'old', NULL, 'running', NULL);

INSERT INTO leader_jobs (`namespace`, `name`, `key`, `hash`, `serial`, `revision`, `schedule`, `starts_at`, `next_at`, `payload`, `delay`, `declared`, `paused`, `updated_at`) VALUES
('default', 'nightly', '', '1222172463', '536184436661229011', '536184436661229022', 'cron Europe/Berlin 0 2 * * *', '1798214038008031', '1798246800000000', NULL, '0', '1', '1', '1798214038022799'),
('default', 'stuck', '', '1740816458', '536184436661229012', '536184436661229078', 'every 1s', '1798214038008031', '1798214041000000', NULL, '0', '1', '1', '1798214040009935'),
('default', 'summary', 'Zoë\'s \\ 店 🦀', '758493656', '536184436661229080', '536184436661229080', 'at 2020-02-03T04:05:06Z', '1798214040072656', '1580702706000000', '"a \\"quoted\\"\\nline; ünïcode"', '0', '0', '0', '1798214040073806');

INSERT INTO leader_leases (`namespace`, `name`, `key`, `slot`, `holder`, `token`, `node`, `address`, `acquired_at`, `kept_until`, `expires_at`, `revoked_token`) VALUES
('default', 'broken', '', '0', '0', '1798214038095250', 'old', 'https://old.test', '1798214038095250', '1798214038095250', '1798214038107134', '0'),
('default', 'digest', '', '0', '0', '1798214038082285', 'old', 'https://old.test', '1798214038082285', '1798214038082285', '1798214038093718', '0'),
('default', 'flaky', '', '0', '0', '1798214038120186', 'old', 'https://old.test', '1798214038120186', '1798214038120186', '1798214038135335', '0'),
('default', 'import', 'Zoë\'s \\ 店 🦀', '0', '536184436661229002', '1798214037442447', 'old', 'https://old.test', '1798214037442447', '1798214037442447', '1798214067442447', '0'),
('default', 'leader.shards', '', '0', '0', '1798214038040799', 'old', 'https://old.test', '1798214038040799', '1798214038040799', '1798214040057960', '0'),
('default', 'leader.shards', '', '1', '0', '1798214038040799', 'old', 'https://old.test', '1798214038040799', '1798214038040799', '1798214040057960', '0'),
('default', 'report', '', '0', '0', '1798214037331173', 'old', 'https://old.test', '1798214037331173', '1798214037331173', '1798214037333016', '0'),
('default', 'stuck', '', '0', '536184436661229070', '1798214039013328', 'old', 'https://old.test', '1798214039013328', '1798214039013328', '1798214069013328', '0'),
('default', 'summary', '', '0', '0', '1798214038080617', 'old', 'https://old.test', '1798214038080617', '1798214038080617', '1798214038092736', '0');

INSERT INTO leader_sessions (`namespace`, `token_hash`, `name`, `password_hash`, `expires_at`) VALUES
('default', '9956290f479065a3d6df6eb3d312dec5573dc86b4629a6f4caccd23dd3ffaff1', 'ops', '$argon2id$v=19$m=19456,t=2,p=1$RhfD1x4lB1J6KIY5UnNlvg$JaLEVcfw0HRMLVz8VvovL+CfSZBOQ/RHPcRI3RnkdZM', '1798257237999811');

INSERT INTO leader_shard_counts (`namespace`, `shards`) VALUES
('default', '2');

INSERT INTO leader_sign_ins (`namespace`, `name`, `attempts`, `expires_at`) VALUES
('default', 'stranger', '6', '1798214937558358');

INSERT INTO leader_users (`namespace`, `name`, `role`, `password_hash`, `disabled`, `created_at`) VALUES
('default', 'ops', 'operator', '$argon2id$v=19$m=19456,t=2,p=1$RhfD1x4lB1J6KIY5UnNlvg$JaLEVcfw0HRMLVz8VvovL+CfSZBOQ/RHPcRI3RnkdZM', '0', '1798214037536477');

INSERT INTO leader_versions (`version`, `compatible_from`, `applied_at`, `nonce`) VALUES
('1', '1', '1798214037130098', '453231766581784863'),
('2', '1', '1798214037230822', '453501883517481247'),
('3', '1', '1798214037310864', '453716793748861215');
