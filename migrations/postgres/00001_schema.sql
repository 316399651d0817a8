-- +goose Up

-- One row. Locking it makes a node the writer.
CREATE TABLE engine (
    last_run_id bigint NOT NULL
);
INSERT INTO engine VALUES (0);

-- What the last minute's commits wrote, for the other nodes to take in.
CREATE TABLE changes (
    seq     bigint PRIMARY KEY,
    at      timestamptz NOT NULL,
    writer  text NOT NULL,
    payload bytea
);
ALTER TABLE changes ALTER payload SET STORAGE EXTERNAL;

-- Each distinct graph, once. A run keeps the one that it started with.
CREATE TABLE definitions (
    hash     text COLLATE "C" PRIMARY KEY,
    workflow text COLLATE "C" NOT NULL,
    spec     text NOT NULL
);

CREATE TABLE runs (
    id             bigint PRIMARY KEY,
    workflow       text COLLATE "C" NOT NULL,
    status         text COLLATE "C" NOT NULL,
    key            text COLLATE "C",
    scheduled_at   timestamptz,
    created_at     timestamptz NOT NULL,
    started_at     timestamptz,
    finished_at    timestamptz,
    deadline_at    timestamptz,
    error          text,
    tenant         text COLLATE "C" NOT NULL,
    priority       bigint NOT NULL,
    started_by     text,
    parent_id      bigint,
    parent_job     text,
    jobs           bigint NOT NULL,
    jobs_ended     bigint NOT NULL,
    jobs_failed    bigint NOT NULL,
    definition     text COLLATE "C" NOT NULL,
    nonce          text NOT NULL,
    series         text,
    series_limit   bigint NOT NULL,
    held           boolean NOT NULL,
    opening        boolean NOT NULL,
    signalled      boolean NOT NULL,
    halt           text,
    cancels        bigint NOT NULL,
    retries        bigint NOT NULL,
    recursions     bigint NOT NULL,
    deadline_state text,
    timeout_at     timestamptz,
    due_at         timestamptz,
    owner_id       bigint,
    params         text NOT NULL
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
    id bigint PRIMARY KEY
);

-- How each job ended.
CREATE TABLE results (
    run_id      bigint NOT NULL,
    workflow    text COLLATE "C" NOT NULL,
    job         text COLLATE "C" NOT NULL,
    status      text COLLATE "C" NOT NULL,
    attempts    bigint NOT NULL,
    started_at  timestamptz,
    finished_at timestamptz NOT NULL,
    error       text,
    is_read     boolean NOT NULL DEFAULT FALSE,
    item        bigint,
    tolerated   boolean NOT NULL,
    generation  bigint NOT NULL,
    child_id    bigint,
    node_id     bigint,
    output      text,
    PRIMARY KEY (run_id, job)
);
CREATE INDEX results_unread ON results (run_id) WHERE NOT is_read;

-- The jobs that have begun and have no result yet.
CREATE TABLE tasks (
    run_id        bigint NOT NULL,
    job           text COLLATE "C" NOT NULL,
    state         text NOT NULL,
    attempt       bigint NOT NULL,
    snoozes       bigint NOT NULL,
    failures      bigint NOT NULL,
    interruptions bigint NOT NULL,
    generation    bigint NOT NULL,
    node_id       bigint,
    child_id      bigint,
    started_at    timestamptz,
    wake_at       timestamptz,
    log_size      bigint NOT NULL,
    PRIMARY KEY (run_id, job)
);

-- The attempts that another attempt followed.
CREATE TABLE past_attempts (
    run_id      bigint NOT NULL,
    job         text COLLATE "C" NOT NULL,
    attempt     bigint NOT NULL,
    status      text COLLATE "C" NOT NULL,
    started_at  timestamptz,
    finished_at timestamptz NOT NULL,
    error       text,
    child_id    bigint,
    node_id     bigint,
    output      text,
    PRIMARY KEY (run_id, job, attempt)
);

-- An attempt's log in pieces. A gap between two is what was left out.
CREATE TABLE logs (
    run_id      bigint NOT NULL,
    job         text COLLATE "C" NOT NULL,
    attempt     bigint NOT NULL,
    byte_offset bigint NOT NULL,
    data        bytea NOT NULL,
    PRIMARY KEY (run_id, job, attempt, byte_offset)
);

CREATE TABLE signals (
    run_id  bigint NOT NULL,
    name    text NOT NULL,
    sender  text NOT NULL,
    sent_at timestamptz NOT NULL,
    data    text,
    PRIMARY KEY (run_id, name)
);

-- Every slot up to handled_until has been started or passed over.
CREATE TABLE schedules (
    workflow      text COLLATE "C" NOT NULL,
    id            text NOT NULL,
    position      bigint NOT NULL,
    paused        boolean NOT NULL,
    created_at    timestamptz NOT NULL,
    handled_until timestamptz NOT NULL,
    last_at       timestamptz,
    next_at       timestamptz,
    pass_reason   text,
    pass_since    timestamptz,
    spec          text NOT NULL,
    PRIMARY KEY (workflow, id)
);

-- Spans of slots that started no run, and why.
CREATE TABLE passed_over (
    workflow    text COLLATE "C" NOT NULL,
    schedule_id text NOT NULL,
    first_at    timestamptz NOT NULL,
    last_at     timestamptz NOT NULL,
    slots       bigint NOT NULL,
    reason      text NOT NULL,
    PRIMARY KEY (workflow, schedule_id, first_at)
);

-- The recent starts in pools that have a rate.
CREATE TABLE pool_starts (
    pool       text NOT NULL,
    started_at timestamptz NOT NULL
);
CREATE INDEX pool_starts_by_time ON pool_starts (pool, started_at);

-- Each process that has written here.
CREATE TABLE nodes (
    id         bigint PRIMARY KEY,
    host       text NOT NULL,
    pid        bigint NOT NULL,
    pid_space  text,
    one_run    boolean NOT NULL,
    condition  text,
    started_at timestamptz NOT NULL,
    expires_at timestamptz,
    left_at    timestamptz,
    job_types  text NOT NULL,
    config     text NOT NULL
);
CREATE INDEX nodes_present ON nodes (id) WHERE left_at IS NULL;

-- The workflows that each present node has registered.
CREATE TABLE catalog (
    workflow   text COLLATE "C" NOT NULL,
    node_id    bigint NOT NULL,
    definition text COLLATE "C" NOT NULL,
    PRIMARY KEY (workflow, node_id)
);

CREATE TABLE tokens (
    name       text PRIMARY KEY,
    hash       text COLLATE "C" NOT NULL UNIQUE,
    role       text NOT NULL,
    tenant     text COLLATE "C",
    created_at timestamptz NOT NULL,
    revoked_at timestamptz
);

-- Who did what. Who started a run is in runs.started_by.
CREATE TABLE audit (
    id       bigint GENERATED BY DEFAULT AS IDENTITY PRIMARY KEY,
    at       timestamptz NOT NULL,
    actor    text NOT NULL,
    action   text NOT NULL,
    workflow text COLLATE "C",
    tenant   text COLLATE "C",
    run_id   bigint,
    detail   text
);
CREATE INDEX audit_by_run ON audit (run_id) WHERE run_id IS NOT NULL;

-- The alerts that the webhook has not yet accepted.
CREATE TABLE alerts (
    id       text PRIMARY KEY,
    attempts bigint NOT NULL,
    next_at  timestamptz NOT NULL,
    body     text NOT NULL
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
FROM runs r JOIN definitions d ON d.hash = r.definition, json_array_elements(d.spec::json -> 'jobs') j
WHERE r.status IN ('queued', 'running')
  AND NOT EXISTS (SELECT 1 FROM results WHERE run_id = r.id AND job = j.value ->> 'name')
  AND NOT EXISTS (SELECT 1 FROM tasks WHERE run_id = r.id AND job = j.value ->> 'name');
