-- +goose Up
-- Times are UTC, as fixed-width RFC 3339 text with microseconds.

-- One row.
CREATE TABLE engine (
    last_run_id INTEGER NOT NULL
);
INSERT INTO engine VALUES (0);

-- Each distinct graph, once. A run keeps the one that it started with.
CREATE TABLE definitions (
    hash     TEXT PRIMARY KEY,
    workflow TEXT NOT NULL,
    spec     TEXT NOT NULL
);

CREATE TABLE runs (
    id             INTEGER PRIMARY KEY,
    workflow       TEXT NOT NULL,
    status         TEXT NOT NULL,
    key            TEXT,
    scheduled_at   TEXT,
    created_at     TEXT NOT NULL,
    started_at     TEXT,
    finished_at    TEXT,
    deadline_at    TEXT,
    error          TEXT,
    tenant         TEXT NOT NULL,
    priority       INTEGER NOT NULL,
    started_by     TEXT,
    parent_id      INTEGER,
    parent_job     TEXT,
    jobs           INTEGER NOT NULL,
    jobs_ended     INTEGER NOT NULL,
    jobs_failed    INTEGER NOT NULL,
    definition     TEXT NOT NULL,
    nonce          TEXT NOT NULL,
    series         TEXT,
    series_limit   INTEGER NOT NULL,
    held           BOOLEAN NOT NULL,
    opening        BOOLEAN NOT NULL,
    signalled      BOOLEAN NOT NULL,
    halt           TEXT,
    cancels        INTEGER NOT NULL,
    retries        INTEGER NOT NULL,
    recursions     INTEGER NOT NULL,
    deadline_state TEXT,
    timeout_at     TEXT,
    due_at         TEXT,
    owner_id       INTEGER,
    params         TEXT NOT NULL
);
CREATE UNIQUE INDEX runs_by_key ON runs (workflow, key) WHERE key IS NOT NULL;
CREATE INDEX runs_by_workflow ON runs (workflow, id);
CREATE INDEX runs_by_status ON runs (status, id);
CREATE INDEX runs_by_tenant ON runs (tenant, id) WHERE tenant <> '';
CREATE INDEX runs_by_slot ON runs (workflow, scheduled_at) WHERE scheduled_at IS NOT NULL;
CREATE INDEX runs_by_lane ON runs (definition, tenant, priority, id) WHERE started_at IS NULL AND finished_at IS NULL AND NOT held;
CREATE INDEX runs_due ON runs (due_at) WHERE due_at IS NOT NULL;
CREATE INDEX runs_by_end ON runs (finished_at) WHERE finished_at IS NOT NULL;

-- The runs that retention has deleted, while other tables still have rows of theirs.
CREATE TABLE deleted_runs (
    id INTEGER PRIMARY KEY
);

-- How each job ended. The output is last so that reading the rest never reads it.
CREATE TABLE results (
    run_id      INTEGER NOT NULL,
    workflow    TEXT NOT NULL,
    job         TEXT NOT NULL,
    status      TEXT NOT NULL,
    attempts    INTEGER NOT NULL,
    started_at  TEXT,
    finished_at TEXT NOT NULL,
    error       TEXT,
    is_read     BOOLEAN NOT NULL DEFAULT FALSE,
    item        INTEGER,
    tolerated   BOOLEAN NOT NULL,
    generation  INTEGER NOT NULL,
    child_id    INTEGER,
    node_id     INTEGER,
    output      TEXT,
    PRIMARY KEY (run_id, job)
);
CREATE INDEX results_unread ON results (run_id) WHERE NOT is_read;

-- The jobs that have begun and have no result yet.
CREATE TABLE tasks (
    run_id        INTEGER NOT NULL,
    job           TEXT NOT NULL,
    state         TEXT NOT NULL,
    attempt       INTEGER NOT NULL,
    snoozes       INTEGER NOT NULL,
    failures      INTEGER NOT NULL,
    interruptions INTEGER NOT NULL,
    generation    INTEGER NOT NULL,
    node_id       INTEGER,
    child_id      INTEGER,
    started_at    TEXT,
    wake_at       TEXT,
    log_size      INTEGER NOT NULL,
    PRIMARY KEY (run_id, job)
) WITHOUT ROWID;

-- The attempts that another attempt followed.
CREATE TABLE past_attempts (
    run_id      INTEGER NOT NULL,
    job         TEXT NOT NULL,
    attempt     INTEGER NOT NULL,
    status      TEXT NOT NULL,
    started_at  TEXT,
    finished_at TEXT NOT NULL,
    error       TEXT,
    child_id    INTEGER,
    node_id     INTEGER,
    output      TEXT,
    PRIMARY KEY (run_id, job, attempt)
);

-- An attempt's log in pieces. A gap between two is what was left out.
CREATE TABLE logs (
    run_id      INTEGER NOT NULL,
    job         TEXT NOT NULL,
    attempt     INTEGER NOT NULL,
    byte_offset INTEGER NOT NULL,
    data        BLOB NOT NULL,
    PRIMARY KEY (run_id, job, attempt, byte_offset)
);

CREATE TABLE signals (
    run_id  INTEGER NOT NULL,
    name    TEXT NOT NULL,
    sender  TEXT NOT NULL,
    sent_at TEXT NOT NULL,
    data    TEXT,
    PRIMARY KEY (run_id, name)
);

-- Every slot up to handled_until has been started or passed over.
CREATE TABLE schedules (
    workflow      TEXT NOT NULL,
    id            TEXT NOT NULL,
    position      INTEGER NOT NULL,
    paused        BOOLEAN NOT NULL,
    created_at    TEXT NOT NULL,
    handled_until TEXT NOT NULL,
    last_at       TEXT,
    next_at       TEXT,
    pass_reason   TEXT,
    pass_since    TEXT,
    spec          TEXT NOT NULL,
    PRIMARY KEY (workflow, id)
);

-- Spans of slots that started no run, and why.
CREATE TABLE passed_over (
    workflow    TEXT NOT NULL,
    schedule_id TEXT NOT NULL,
    first_at    TEXT NOT NULL,
    last_at     TEXT NOT NULL,
    slots       INTEGER NOT NULL,
    reason      TEXT NOT NULL,
    PRIMARY KEY (workflow, schedule_id, first_at)
);

-- The recent starts in pools that have a rate.
CREATE TABLE pool_starts (
    pool       TEXT NOT NULL,
    started_at TEXT NOT NULL
);
CREATE INDEX pool_starts_by_time ON pool_starts (pool, started_at);

-- Each process that has written here.
CREATE TABLE nodes (
    id         INTEGER PRIMARY KEY,
    host       TEXT NOT NULL,
    pid        INTEGER NOT NULL,
    pid_space  TEXT,
    one_run    BOOLEAN NOT NULL,
    condition  TEXT,
    started_at TEXT NOT NULL,
    expires_at TEXT,
    left_at    TEXT,
    job_types  TEXT NOT NULL,
    config     TEXT NOT NULL
);
CREATE INDEX nodes_present ON nodes (id) WHERE left_at IS NULL;

-- The workflows that each present node has registered.
CREATE TABLE catalog (
    workflow   TEXT NOT NULL,
    node_id    INTEGER NOT NULL,
    definition TEXT NOT NULL,
    PRIMARY KEY (workflow, node_id)
);

CREATE TABLE tokens (
    name       TEXT PRIMARY KEY,
    hash       TEXT NOT NULL UNIQUE,
    role       TEXT NOT NULL,
    tenant     TEXT,
    created_at TEXT NOT NULL,
    revoked_at TEXT
);

-- Who did what. Who started a run is in runs.started_by.
CREATE TABLE audit (
    id       INTEGER PRIMARY KEY,
    at       TEXT NOT NULL,
    actor    TEXT NOT NULL,
    action   TEXT NOT NULL,
    workflow TEXT,
    tenant   TEXT,
    run_id   INTEGER,
    detail   TEXT
);
CREATE INDEX audit_by_run ON audit (run_id) WHERE run_id IS NOT NULL;

-- The alerts that the webhook has not yet accepted.
CREATE TABLE alerts (
    id       TEXT PRIMARY KEY,
    attempts INTEGER NOT NULL,
    next_at  TEXT NOT NULL,
    body     TEXT NOT NULL
);
CREATE INDEX alerts_due ON alerts (next_at);

CREATE VIEW attempts AS
SELECT p.run_id, r.workflow, p.job, p.attempt, p.status, p.started_at, p.finished_at, p.error, p.child_id, p.node_id
FROM past_attempts p JOIN runs r ON r.id = p.run_id
UNION ALL
SELECT run_id, workflow, job, attempts, status, started_at, finished_at, error, child_id, node_id
FROM results WHERE started_at IS NOT NULL
UNION ALL
SELECT t.run_id, r.workflow, t.job, t.attempt, 'running', t.started_at, NULL, NULL, t.child_id, t.node_id
FROM tasks t JOIN runs r ON r.id = t.run_id WHERE t.started_at IS NOT NULL AND t.job <> '';

CREATE VIEW unfinished_jobs AS
SELECT t.run_id, r.workflow, t.job, t.state, t.attempt, t.started_at, t.wake_at, t.child_id, t.node_id
FROM tasks t JOIN runs r ON r.id = t.run_id WHERE t.job <> ''
UNION ALL
SELECT r.id, r.workflow, j.value ->> 'name', 'pending', 0, NULL, NULL, NULL, NULL
FROM runs r JOIN definitions d ON d.hash = r.definition, json_each(d.spec, '$.jobs') j
WHERE r.status IN ('queued', 'running')
  AND NOT EXISTS (SELECT 1 FROM results WHERE run_id = r.id AND job = j.value ->> 'name')
  AND NOT EXISTS (SELECT 1 FROM tasks WHERE run_id = r.id AND job = j.value ->> 'name');
