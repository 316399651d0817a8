-- +goose Up
-- The identity goes into idempotency keys. It follows from the first process, if
-- there was one, so that two copies of one database get the same.
ALTER TABLE engine ADD identity TEXT NOT NULL DEFAULT '';
UPDATE engine SET identity = coalesce((SELECT host || ' ' || pid || ' ' || started_at FROM nodes ORDER BY id LIMIT 1), hex(randomblob(16)));

-- The size of a for_each job's array, if that is left in the rows of its items.
ALTER TABLE results ADD array_size INTEGER;

-- The digest of the files that a job left.
ALTER TABLE results ADD artifacts TEXT;
CREATE INDEX results_by_artifacts ON results (artifacts) WHERE artifacts IS NOT NULL;

ALTER TABLE tasks ADD cleared TEXT;
ALTER TABLE signals ADD rejected BOOLEAN NOT NULL DEFAULT FALSE;
ALTER TABLE signals ADD reason TEXT;
ALTER TABLE schedules ADD retired BOOLEAN NOT NULL DEFAULT FALSE;
ALTER TABLE nodes ADD listeners TEXT NOT NULL DEFAULT '[]';
ALTER TABLE nodes ADD zone_data TEXT;
ALTER TABLE nodes ADD labels TEXT;

-- The microseconds for which a run lay ended, before its retries.
ALTER TABLE runs ADD idle INTEGER NOT NULL DEFAULT 0;
-- How many of a run's retries were marks, and whether the last came after its backfill was cancelled.
ALTER TABLE runs ADD marks INTEGER NOT NULL DEFAULT 0;
ALTER TABLE runs ADD spared BOOLEAN NOT NULL DEFAULT FALSE;

-- Who had answered the signals that a retry discarded.
CREATE TABLE past_signals (
    run_id       INTEGER NOT NULL,
    name         TEXT NOT NULL,
    sent_at      TEXT NOT NULL,
    discarded_at TEXT NOT NULL,
    sender       TEXT NOT NULL,
    rejected     BOOLEAN NOT NULL,
    PRIMARY KEY (run_id, name, sent_at)
);

-- Of the jobs that undo others or that another undoes, those that have done work.
CREATE TABLE undoable (
    run_id INTEGER NOT NULL,
    job    TEXT NOT NULL,
    PRIMARY KEY (run_id, job)
) WITHOUT ROWID;

-- The retries whose results have yet to be cleared, with a digit for what becomes of each job.
CREATE TABLE retries (
    run_id INTEGER PRIMARY KEY,
    reruns TEXT NOT NULL,
    -- The item that was named, whether by a mark, and whether the run was still going.
    item     TEXT,
    for_mark BOOLEAN NOT NULL,
    live     BOOLEAN NOT NULL
);

-- Who gave a job its result by hand, and why.
ALTER TABLE results ADD marked_by TEXT;
ALTER TABLE results ADD mark_reason TEXT;

-- The paused workflows, each with the last of the runs that its pause holds in the queue.
CREATE TABLE pauses (
    workflow    TEXT PRIMARY KEY,
    last_run_id INTEGER NOT NULL
) WITHOUT ROWID;

-- The calls that listeners are owed, a few in each row.
CREATE TABLE listener_calls (
    workflow TEXT NOT NULL,
    run_id   INTEGER NOT NULL,
    seq      INTEGER NOT NULL,
    listener TEXT NOT NULL,
    node_id  INTEGER NOT NULL,
    made     INTEGER NOT NULL,
    loads    INTEGER NOT NULL,
    calls    TEXT NOT NULL,
    PRIMARY KEY (workflow, run_id, seq)
);

-- The runs that succeeded with no daemon at hand to start those that come after them.
-- A run may succeed again before one is, so retries says which success it was.
CREATE TABLE unfollowed_runs (
    run_id  INTEGER NOT NULL,
    retries INTEGER NOT NULL,
    PRIMARY KEY (run_id, retries)
);

-- The last version of each workflow file that loaded.
CREATE TABLE workflow_files (
    path       TEXT PRIMARY KEY,
    definition TEXT NOT NULL,
    schedules  TEXT NOT NULL,
    triggers   TEXT NOT NULL DEFAULT 'null'
);

-- The spec of a definition whose own is empty, in pieces that each fit a transaction.
CREATE TABLE definition_parts (
    hash      TEXT NOT NULL,
    part      INTEGER NOT NULL,
    stored_at TEXT NOT NULL,
    text      TEXT NOT NULL,
    PRIMARY KEY (hash, part)
);

-- Each node's transactions are counted here, and fail once it is no longer open.
CREATE TABLE fences (
    node_id INTEGER PRIMARY KEY,
    token   INTEGER NOT NULL,
    session INTEGER NOT NULL DEFAULT 0,
    commits INTEGER NOT NULL DEFAULT 0,
    open    BOOLEAN NOT NULL DEFAULT TRUE,
    hungry  BOOLEAN NOT NULL,
    runs    INTEGER NOT NULL DEFAULT 0
);
INSERT INTO fences (node_id, token, hungry) SELECT id, 0, FALSE FROM nodes WHERE left_at IS NULL;

-- One row: the pools, tenants, calendars and retention that hold for all nodes.
CREATE TABLE settings (
    id   INTEGER PRIMARY KEY,
    spec TEXT NOT NULL
);

-- How much each node has changed each tenant's number of queued runs.
CREATE TABLE queued_counts (
    node_id INTEGER NOT NULL,
    tenant  TEXT NOT NULL,
    runs    INTEGER NOT NULL,
    PRIMARY KEY (node_id, tenant)
);

-- What each node holds of a limit that nodes share, and what it waits for there.
CREATE TABLE gate_use (
    gate     TEXT NOT NULL,
    node_id  INTEGER NOT NULL,
    held     INTEGER NOT NULL,
    wants    INTEGER NOT NULL,
    tenant   TEXT NOT NULL,
    priority INTEGER NOT NULL,
    run_id   INTEGER NOT NULL,
    since    TEXT,
    PRIMARY KEY (gate, node_id)
);

-- Ready jobs that their runs' owners have opened to other nodes.
CREATE TABLE offers (
    run_id   INTEGER NOT NULL,
    job      TEXT NOT NULL,
    class    TEXT NOT NULL,
    position INTEGER NOT NULL,
    spec     TEXT NOT NULL,
    PRIMARY KEY (run_id, job)
);

-- What is on its way to a node, or to the owner of a run.
CREATE TABLE mail (
    id      INTEGER PRIMARY KEY,
    node_id INTEGER,
    run_id  INTEGER,
    body    TEXT NOT NULL
);

-- Each node's latest events, while another node has someone watching.
CREATE TABLE events (
    node_id INTEGER NOT NULL,
    seq     INTEGER NOT NULL,
    payload TEXT NOT NULL,
    PRIMARY KEY (node_id, seq)
);

ALTER TABLE nodes ADD revision INTEGER NOT NULL DEFAULT 0;
ALTER TABLE nodes ADD watching BOOLEAN NOT NULL DEFAULT FALSE;
ALTER TABLE nodes ADD publishing BOOLEAN NOT NULL DEFAULT FALSE;

-- A run and all below it have one owner, which none has yet.
ALTER TABLE runs ADD root_id INTEGER;
UPDATE runs SET owner_id = NULL WHERE owner_id IS NOT NULL;
WITH RECURSIVE above (id, root_id) AS (
    SELECT id, parent_id FROM runs WHERE parent_id IS NOT NULL
    UNION ALL SELECT above.id, runs.parent_id FROM above JOIN runs ON runs.id = above.root_id WHERE runs.parent_id IS NOT NULL)
UPDATE runs SET root_id = roots.root_id FROM (SELECT id, min(root_id) AS root_id FROM above GROUP BY id) roots WHERE runs.id = roots.id;
CREATE INDEX runs_by_root ON runs (root_id, id) WHERE root_id IS NOT NULL AND finished_at IS NULL;
CREATE INDEX runs_without_owner ON runs (id) WHERE owner_id IS NULL AND (status = 'running' OR status = 'queued' AND halt IS NOT NULL);

-- The period that a run is for. One with a timeline counts as its slot's; that is the params
-- of its schedule. The interval of an older run is known only by its end.
ALTER TABLE runs ADD interval_start TEXT;
ALTER TABLE runs ADD interval_end TEXT;
ALTER TABLE runs ADD utc_offsets TEXT;
ALTER TABLE runs ADD timeline TEXT;
ALTER TABLE runs ADD after_runs TEXT;
ALTER TABLE runs ADD fresh_at TEXT;
UPDATE runs SET interval_end = scheduled_at,
    timeline = CASE WHEN (SELECT count(*) FROM schedules WHERE workflow = runs.workflow) > 1 THEN params ELSE '{}' END
WHERE series IS NOT NULL AND started_by NOT LIKE 'after run %';
CREATE INDEX runs_by_interval ON runs (workflow, interval_end, interval_start) WHERE timeline IS NOT NULL;
CREATE INDEX runs_by_success ON runs (workflow, interval_end) WHERE timeline IS NOT NULL AND status = 'succeeded';

-- Where the next interval begins, and the upstream runs that have succeeded since the last.
ALTER TABLE schedules ADD reached_at TEXT;
ALTER TABLE schedules ADD heard TEXT;
UPDATE schedules SET reached_at = last_at;

-- How the intervals ended whose runs retention has deleted.
CREATE TABLE past_intervals (
    workflow       TEXT NOT NULL,
    interval_end   TEXT NOT NULL,
    run_id         INTEGER NOT NULL,
    interval_start TEXT,
    timeline       TEXT NOT NULL,
    status         TEXT NOT NULL,
    finished_at    TEXT NOT NULL,
    PRIMARY KEY (workflow, interval_end, run_id)
);

-- What a held run waits for, unless that is its time or its series.
ALTER TABLE runs ADD hold TEXT NOT NULL DEFAULT '';
CREATE INDEX runs_by_series ON runs (series, held, hold, id) WHERE series IS NOT NULL AND finished_at IS NULL;
CREATE INDEX runs_awaiting_data ON runs (workflow, interval_end, interval_start) WHERE hold = 'data';
CREATE INDEX runs_awaiting_resume ON runs (id, workflow) WHERE hold = 'resume';

-- Each unfinished run that has come to its workflow's concurrency limit, under its key.
ALTER TABLE runs ADD permit TEXT;
CREATE TABLE permits (
    run_id    INTEGER PRIMARY KEY,
    permit    TEXT NOT NULL,
    granted   BOOLEAN NOT NULL,
    yields    BOOLEAN NOT NULL,
    most      INTEGER NOT NULL,
    when_full TEXT NOT NULL
);
CREATE INDEX permits_in_line ON permits (granted, permit, yields, run_id);

-- Until a backfill is filled, its node is still storing its runs.
CREATE TABLE backfills (
    id           INTEGER PRIMARY KEY,
    workflow     TEXT NOT NULL,
    tenant       TEXT NOT NULL,
    started_by   TEXT NOT NULL,
    created_at   TEXT NOT NULL,
    runs         INTEGER NOT NULL,
    node_id      INTEGER NOT NULL,
    filled       BOOLEAN NOT NULL,
    cancelled_at TEXT,
    cancelled_by TEXT,
    request      TEXT NOT NULL
);
ALTER TABLE runs ADD backfill_id INTEGER;
CREATE INDEX runs_by_backfill ON runs (backfill_id, status, id) WHERE backfill_id IS NOT NULL;

-- These two have a primary key for PostgreSQL's sake.
ALTER TABLE engine ADD id INTEGER NOT NULL DEFAULT 1;
ALTER TABLE pool_starts RENAME TO old_pool_starts;
CREATE TABLE pool_starts (
    pool       TEXT NOT NULL,
    started_at TEXT NOT NULL,
    id         INTEGER PRIMARY KEY
);
INSERT INTO pool_starts (pool, started_at) SELECT pool, started_at FROM old_pool_starts;
DROP TABLE old_pool_starts;
CREATE INDEX pool_starts_by_time ON pool_starts (pool, started_at);

DROP VIEW unfinished_jobs;
CREATE VIEW unfinished_jobs AS
SELECT t.run_id, r.workflow, t.job, replace(t.state, 'offered', 'pending') AS state, t.attempt, t.started_at, t.wake_at, t.child_id, t.node_id
FROM tasks t JOIN runs r ON r.id = t.run_id WHERE t.job <> ''
UNION ALL
SELECT r.id, r.workflow, j.value ->> 'name', 'pending', 0, NULL, NULL, NULL, NULL
FROM runs r JOIN definitions d ON d.hash = r.definition, json_each(coalesce(nullif(d.spec, ''),
  (SELECT group_concat(text, '') FROM (SELECT text FROM definition_parts WHERE hash = d.hash ORDER BY part))), '$.jobs') j
WHERE r.status IN ('queued', 'running')
  AND NOT EXISTS (SELECT 1 FROM results WHERE run_id = r.id AND job = j.value ->> 'name')
  AND NOT EXISTS (SELECT 1 FROM tasks WHERE run_id = r.id AND job = j.value ->> 'name');

-- The functions that a node has given up, and that have not returned, as a JSON array.
ALTER TABLE nodes ADD abandoned TEXT;

-- The jobs that a node knows to take a process down, as a JSON array; and how often a task's process has died under it.
ALTER TABLE nodes ADD culprits TEXT;
ALTER TABLE tasks ADD crashes INTEGER NOT NULL DEFAULT 0;

-- What narrows a token: its workflows and actions, as JSON arrays, and its end.
ALTER TABLE tokens ADD workflows TEXT;
ALTER TABLE tokens ADD actions TEXT;
ALTER TABLE tokens ADD expires_at TEXT;

-- The browsers that have signed in. member_of is a person's groups as a JSON array, and null for a token.
CREATE TABLE sessions (
    hash       TEXT PRIMARY KEY,
    name       TEXT NOT NULL,
    seal       TEXT NOT NULL,
    member_of  TEXT,
    expires_at TEXT NOT NULL
);
CREATE INDEX sessions_by_name ON sessions (name, expires_at);
CREATE INDEX sessions_by_expiry ON sessions (expires_at);

-- An alert waits for one route. Those from before there were routes are the top webhook's.
ALTER TABLE alerts ADD route TEXT NOT NULL DEFAULT 'webhook';
ALTER TABLE alerts ADD event TEXT NOT NULL DEFAULT '';
ALTER TABLE alerts ADD workflow TEXT NOT NULL DEFAULT '';
ALTER TABLE alerts ADD tenant TEXT NOT NULL DEFAULT '';
ALTER TABLE alerts ADD topic TEXT NOT NULL DEFAULT '';
ALTER TABLE alerts ADD fold_key TEXT NOT NULL DEFAULT '';
ALTER TABLE alerts ADD raised_at TEXT;
ALTER TABLE alerts ADD repeats INTEGER NOT NULL DEFAULT 0;
ALTER TABLE alerts ADD refused_at TEXT;
ALTER TABLE alerts ADD answer TEXT;
UPDATE alerts SET raised_at = next_at;
DROP INDEX alerts_due;
CREATE INDEX alerts_by_route ON alerts (route, refused_at, next_at);

-- When each route of alerts may next be sent one.
CREATE TABLE route_states (
    route     TEXT PRIMARY KEY,
    revision  INTEGER NOT NULL,
    free_at   TEXT,
    next_at   TEXT,
    rested_at TEXT,
    retry_at  TEXT,
    failures  INTEGER NOT NULL,
    answer    TEXT,
    dropped   INTEGER NOT NULL
);

-- What each route has lately been sent, whose repeats it holds back.
CREATE TABLE route_holds (
    route    TEXT NOT NULL,
    fold_key TEXT NOT NULL,
    ends_at  TEXT NOT NULL,
    PRIMARY KEY (route, fold_key)
);

-- The workflows that have yet to recover, and the files that each node could not load.
CREATE TABLE troubles (
    id      TEXT PRIMARY KEY,
    subject TEXT NOT NULL,
    node_id INTEGER
);
CREATE INDEX troubles_by_subject ON troubles (subject);

-- Where a traced run is in its trace, as a W3C traceparent.
ALTER TABLE runs ADD traceparent TEXT;

-- A node's triggers for a workflow, as a JSON array, so that any node can answer its webhooks.
ALTER TABLE catalog ADD tenant TEXT NOT NULL DEFAULT '';
ALTER TABLE catalog ADD triggers TEXT;

-- The deliveries and files that have started a run. A row outlasts its run.
CREATE TABLE receipts (
    workflow TEXT NOT NULL,
    event    TEXT NOT NULL,
    run_id   INTEGER NOT NULL,
    seen_at  TEXT NOT NULL,
    PRIMARY KEY (workflow, event)
) WITHOUT ROWID;
CREATE INDEX receipts_by_age ON receipts (seen_at);

-- The last time that each trigger could not start a run.
CREATE TABLE trigger_refusals (
    workflow   TEXT NOT NULL,
    trigger_id TEXT NOT NULL,
    at         TEXT NOT NULL,
    reason     TEXT NOT NULL,
    PRIMARY KEY (workflow, trigger_id)
);

-- The successes that later jobs may reuse. A row outlasts its run, and the newest of a key counts.
-- inputs has a fingerprint of each part of the key, and took is in microseconds.
CREATE TABLE cache_entries (
    key        TEXT NOT NULL,
    run_id     INTEGER NOT NULL,
    tenant     TEXT NOT NULL,
    workflow   TEXT NOT NULL,
    job        TEXT NOT NULL,
    created_at TEXT NOT NULL,
    expires_at TEXT NOT NULL,
    took       INTEGER NOT NULL,
    artifacts  TEXT,
    inputs     TEXT NOT NULL,
    output     TEXT,
    PRIMARY KEY (key, run_id)
);
CREATE INDEX cache_entries_by_job ON cache_entries (workflow, job, tenant, created_at);
CREATE INDEX cache_entries_by_expiry ON cache_entries (expires_at);
CREATE INDEX cache_entries_by_artifacts ON cache_entries (artifacts) WHERE artifacts IS NOT NULL;

-- The attempts that are computing a key, for which other jobs wait.
CREATE TABLE cache_claims (
    run_id  INTEGER NOT NULL,
    job     TEXT NOT NULL,
    key     TEXT NOT NULL,
    node_id INTEGER NOT NULL,
    PRIMARY KEY (run_id, job)
);
CREATE INDEX cache_claims_by_key ON cache_claims (key);

-- The run whose result a job reused and the microseconds that this saved, or why it reused none.
ALTER TABLE results ADD cached_from INTEGER;
ALTER TABLE results ADD cache_saved INTEGER;
ALTER TABLE results ADD cache_miss TEXT;
ALTER TABLE runs ADD no_cache BOOLEAN NOT NULL DEFAULT FALSE;

-- The objects of the store of artifacts, each with the attempt that wrote it. One has a digest while it is in use.
CREATE TABLE artifact_objects (
    name    TEXT PRIMARY KEY,
    place   TEXT NOT NULL,
    digest  TEXT,
    dead    BOOLEAN NOT NULL DEFAULT FALSE,
    run_id  INTEGER NOT NULL,
    job     TEXT NOT NULL,
    attempt INTEGER NOT NULL
);
CREATE INDEX artifact_objects_by_digest ON artifact_objects (digest);

-- The contents that each manifest needs, its own among them.
CREATE TABLE artifact_uses (
    manifest TEXT NOT NULL,
    digest   TEXT NOT NULL,
    PRIMARY KEY (manifest, digest)
);
CREATE INDEX artifact_uses_by_digest ON artifact_uses (digest);

-- The manifests that attempts are about to name in their results.
CREATE TABLE artifact_holds (
    manifest TEXT NOT NULL,
    run_id   INTEGER NOT NULL,
    job      TEXT NOT NULL,
    attempt  INTEGER NOT NULL,
    PRIMARY KEY (manifest, run_id, job, attempt)
);

-- The folders that have been deployed. One has no switched_at until it has first been made current.
-- previous_id is the one that it took the place of then, and ended_at when it last stopped being current.
CREATE TABLE revisions (
    id          INTEGER PRIMARY KEY,
    tenant      TEXT NOT NULL,
    label       TEXT NOT NULL,
    digest      TEXT NOT NULL,
    workflows   INTEGER NOT NULL,
    files       INTEGER NOT NULL,
    size        INTEGER NOT NULL,
    created_at  TEXT NOT NULL,
    created_by  TEXT NOT NULL,
    previous_id INTEGER,
    switched_at TEXT,
    switched_by TEXT,
    ended_at    TEXT,
    is_current  BOOLEAN NOT NULL DEFAULT FALSE
);
CREATE INDEX revisions_in_force ON revisions (id) WHERE is_current;

CREATE TABLE revision_workflows (
    revision_id INTEGER NOT NULL,
    workflow    TEXT NOT NULL,
    definition  TEXT NOT NULL,
    schedules   TEXT NOT NULL,
    triggers    TEXT NOT NULL,
    PRIMARY KEY (revision_id, workflow)
);
CREATE INDEX revision_workflows_by_definition ON revision_workflows (definition);

-- A file has a digest, and a symbolic link a target.
CREATE TABLE revision_files (
    revision_id INTEGER NOT NULL,
    path        TEXT NOT NULL,
    executable  BOOLEAN NOT NULL,
    size        INTEGER NOT NULL,
    digest      TEXT NOT NULL,
    target      TEXT NOT NULL,
    PRIMARY KEY (revision_id, path)
);
CREATE INDEX revision_files_by_digest ON revision_files (digest);

-- What those files hold, once for all revisions, in pieces that each fit a transaction.
CREATE TABLE revision_contents (
    digest TEXT NOT NULL,
    part   INTEGER NOT NULL,
    data   BLOB NOT NULL,
    PRIMARY KEY (digest, part)
);

-- The label and id of the revision that a run uses.
ALTER TABLE runs ADD revision TEXT;
ALTER TABLE runs ADD revision_id INTEGER;
CREATE INDEX runs_by_revision ON runs (revision_id, id) WHERE revision_id IS NOT NULL;

-- For finding runs. A term is a digest of a param's name and value, and a block is 4,096 ids.
-- store/params.go adds the rows of older runs.
CREATE TABLE run_params (
    block  INTEGER NOT NULL,
    term   INTEGER NOT NULL,
    run_id INTEGER NOT NULL,
    PRIMARY KEY (block, term, run_id)
) WITHOUT ROWID;
CREATE INDEX runs_by_creation ON runs (created_at);
DROP INDEX runs_by_key;
CREATE UNIQUE INDEX runs_by_key ON runs (key, workflow) WHERE key IS NOT NULL;

-- The start of an item's element, as it may be shown.
ALTER TABLE results ADD element TEXT;
ALTER TABLE past_attempts ADD element TEXT;

-- Whether a later run has made a failure good. Until then, one of no slot has a digest of what it worked on.
ALTER TABLE runs ADD mended BOOLEAN NOT NULL DEFAULT FALSE;
ALTER TABLE runs ADD work INTEGER;
UPDATE runs SET mended = TRUE WHERE status = 'failed' AND timeline IS NOT NULL AND EXISTS (SELECT 1 FROM runs later WHERE later.workflow = runs.workflow
    AND later.interval_end = runs.interval_end AND later.timeline = runs.timeline AND later.status = 'succeeded' AND later.finished_at > runs.finished_at);
CREATE INDEX runs_by_work ON runs (work) WHERE work IS NOT NULL;
-- SQLite prefers it to runs_by_status only if it has the columns of its own condition.
CREATE INDEX runs_unmended ON runs (status, workflow, tenant, finished_at, parent_id, mended) WHERE status = 'failed' AND parent_id IS NULL AND NOT mended;
CREATE INDEX runs_by_lateness ON runs (deadline_state, status, workflow, tenant, finished_at, deadline_at) WHERE deadline_state IS NOT NULL;
CREATE INDEX passed_over_by_reason ON passed_over (reason, last_at);

-- The files that a node could not load, as a JSON array; and when the lease ran out of one that was given up.
ALTER TABLE nodes ADD unloaded TEXT;
ALTER TABLE nodes ADD died_at TEXT;

-- The notices that someone has seen, each with its number of cases and the time of the latest.
CREATE TABLE acknowledgements (
    notice    TEXT PRIMARY KEY,
    at        TEXT NOT NULL,
    actor     TEXT NOT NULL,
    note      TEXT NOT NULL,
    latest_at TEXT,
    cases     INTEGER NOT NULL,
    until_at  TEXT
);

-- Each call that has, or is about to have, a Job in Kubernetes. A row is deleted after its Job, and not with its run.
CREATE TABLE pods (
    name       TEXT NOT NULL PRIMARY KEY,
    run_id     INTEGER NOT NULL,
    job        TEXT NOT NULL,
    attempt    INTEGER NOT NULL,
    snoozes    INTEGER NOT NULL,
    namespace  TEXT NOT NULL,
    container  TEXT NOT NULL,
    folder     TEXT,
    holds      TEXT NOT NULL,
    uid        TEXT,
    timeout_at TEXT,
    pod_name   TEXT,
    machine    TEXT,
    started    BOOLEAN NOT NULL,
    trouble    TEXT,
    node_id    INTEGER,
    log_size   INTEGER NOT NULL,
    line_time  INTEGER NOT NULL DEFAULT 0,
    line_bytes INTEGER NOT NULL DEFAULT 0
);
CREATE INDEX pods_by_job ON pods (run_id, job);

-- The gates that a pod holds, even while no node follows it.
CREATE TABLE pod_gates (
    pod  TEXT NOT NULL,
    gate TEXT NOT NULL,
    PRIMARY KEY (pod, gate)
);
CREATE INDEX pod_gates_by_gate ON pod_gates (gate);
