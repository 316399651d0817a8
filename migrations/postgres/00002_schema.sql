-- +goose Up
-- The identity goes into idempotency keys. It follows from the first process, if
-- there was one, so that two copies of one database get the same.
ALTER TABLE engine ADD identity text NOT NULL DEFAULT '';
UPDATE engine SET identity = coalesce(
    (SELECT host || ' ' || pid || ' ' || extract(epoch FROM started_at) FROM nodes ORDER BY id LIMIT 1), gen_random_uuid()::text);

-- The size of a for_each job's array, if that is left in the rows of its items.
ALTER TABLE results ADD array_size bigint;

-- The digest of the files that a job left.
ALTER TABLE results ADD artifacts text;
CREATE INDEX results_by_artifacts ON results (artifacts) WHERE artifacts IS NOT NULL;

ALTER TABLE tasks ADD cleared text;
ALTER TABLE signals ADD rejected boolean NOT NULL DEFAULT FALSE, ADD reason text;
ALTER TABLE schedules ADD retired boolean NOT NULL DEFAULT FALSE;
ALTER TABLE nodes ADD listeners text NOT NULL DEFAULT '[]', ADD zone_data text, ADD labels text;

-- The microseconds for which a run lay ended, before its retries.
ALTER TABLE runs ADD idle bigint NOT NULL DEFAULT 0;
-- How many of a run's retries were marks, and whether the last came after its backfill was cancelled.
ALTER TABLE runs ADD marks bigint NOT NULL DEFAULT 0;
ALTER TABLE runs ADD spared boolean NOT NULL DEFAULT FALSE;

-- Who had answered the signals that a retry discarded.
CREATE TABLE past_signals (
    run_id       bigint NOT NULL,
    name         text NOT NULL,
    sent_at      timestamptz NOT NULL,
    discarded_at timestamptz NOT NULL,
    sender       text NOT NULL,
    rejected     boolean NOT NULL,
    PRIMARY KEY (run_id, name, sent_at)
);

-- Of the jobs that undo others or that another undoes, those that have done work.
CREATE TABLE undoable (
    run_id bigint NOT NULL,
    job    text COLLATE "C" NOT NULL,
    PRIMARY KEY (run_id, job)
);

-- The retries whose results have yet to be cleared, with a digit for what becomes of each job.
CREATE TABLE retries (
    run_id bigint PRIMARY KEY,
    reruns text NOT NULL,
    -- The item that was named, whether by a mark, and whether the run was still going.
    item     text,
    for_mark boolean NOT NULL,
    live     boolean NOT NULL
);

-- Who gave a job its result by hand, and why.
ALTER TABLE results ADD marked_by text, ADD mark_reason text;

-- The paused workflows, each with the last of the runs that its pause holds in the queue.
CREATE TABLE pauses (
    workflow    text COLLATE "C" PRIMARY KEY,
    last_run_id bigint NOT NULL
);

-- The calls that listeners are owed, a few in each row.
CREATE TABLE listener_calls (
    workflow text COLLATE "C" NOT NULL,
    run_id   bigint NOT NULL,
    seq      bigint NOT NULL,
    listener text COLLATE "C" NOT NULL,
    node_id  bigint NOT NULL,
    made     bigint NOT NULL,
    loads    bigint NOT NULL,
    calls    text NOT NULL,
    PRIMARY KEY (workflow, run_id, seq)
);
ALTER TABLE listener_calls ALTER calls SET STORAGE EXTERNAL;

-- The runs that succeeded with no daemon at hand to start those that come after them.
-- A run may succeed again before one is, so retries says which success it was.
CREATE TABLE unfollowed_runs (
    run_id  bigint NOT NULL,
    retries bigint NOT NULL,
    PRIMARY KEY (run_id, retries)
);

-- The last version of each workflow file that loaded.
CREATE TABLE workflow_files (
    path       text COLLATE "C" PRIMARY KEY,
    definition text COLLATE "C" NOT NULL,
    schedules  text NOT NULL,
    triggers   text NOT NULL DEFAULT 'null'
);

-- The spec of a definition whose own is empty, in pieces that each fit a transaction.
CREATE TABLE definition_parts (
    hash      text COLLATE "C" NOT NULL,
    part      bigint NOT NULL,
    stored_at timestamptz NOT NULL,
    text      text NOT NULL,
    PRIMARY KEY (hash, part)
);

-- PostgreSQL refuses JSON that has a NUL or half a surrogate pair anywhere in it.
-- No name has either, so they are taken out before the names are read.
CREATE OR REPLACE VIEW unfinished_jobs AS
SELECT t.run_id, r.workflow, t.job, replace(t.state, 'offered', 'pending') AS state, t.attempt, t.started_at, t.wake_at, t.child_id, t.node_id
FROM tasks t JOIN runs r ON r.id = t.run_id WHERE t.job <> ''
UNION ALL
SELECT r.id, r.workflow, j.value ->> 'name', 'pending', 0, NULL, NULL, NULL, NULL
FROM runs r JOIN definitions d ON d.hash = r.definition,
  json_array_elements(regexp_replace(coalesce(nullif(d.spec, ''), (SELECT string_agg(text, '' ORDER BY part) FROM definition_parts WHERE hash = d.hash)),
    E'(\\\\\\\\)|\\\\u(?:0000|[dD][89a-fA-F]..)', E'\\1', 'g')::json -> 'jobs') j
WHERE r.status IN ('queued', 'running')
  AND NOT EXISTS (SELECT 1 FROM results WHERE run_id = r.id AND job = j.value ->> 'name')
  AND NOT EXISTS (SELECT 1 FROM tasks WHERE run_id = r.id AND job = j.value ->> 'name');

DROP TABLE changes;

-- Each node's transactions are counted here, and fail once it is no longer open.
CREATE TABLE fences (
    node_id bigint PRIMARY KEY,
    token   bigint NOT NULL,
    session bigint NOT NULL DEFAULT 0,
    commits bigint NOT NULL DEFAULT 0,
    open    boolean NOT NULL DEFAULT TRUE,
    hungry  boolean NOT NULL,
    runs    bigint NOT NULL DEFAULT 0
) WITH (fillfactor = 10);
INSERT INTO fences (node_id, token, hungry) SELECT id, 0, FALSE FROM nodes WHERE left_at IS NULL;

-- One row: the pools, tenants, calendars and retention that hold for all nodes.
CREATE TABLE settings (
    id   bigint PRIMARY KEY,
    spec text NOT NULL
);

-- How much each node has changed each tenant's number of queued runs.
CREATE TABLE queued_counts (
    node_id bigint NOT NULL,
    tenant  text COLLATE "C" NOT NULL,
    runs    bigint NOT NULL,
    PRIMARY KEY (node_id, tenant)
) WITH (fillfactor = 10);

-- What each node holds of a limit that nodes share, and what it waits for there.
CREATE TABLE gate_use (
    gate     text COLLATE "C" NOT NULL,
    node_id  bigint NOT NULL,
    held     bigint NOT NULL,
    wants    bigint NOT NULL,
    tenant   text COLLATE "C" NOT NULL,
    priority bigint NOT NULL,
    run_id   bigint NOT NULL,
    since    timestamptz,
    PRIMARY KEY (gate, node_id)
);

-- Ready jobs that their runs' owners have opened to other nodes.
CREATE TABLE offers (
    run_id   bigint NOT NULL,
    job      text COLLATE "C" NOT NULL,
    class    text COLLATE "C" NOT NULL,
    position bigint NOT NULL,
    spec     text NOT NULL,
    PRIMARY KEY (run_id, job)
);

-- What is on its way to a node, or to the owner of a run.
CREATE TABLE mail (
    id      bigint GENERATED BY DEFAULT AS IDENTITY PRIMARY KEY,
    node_id bigint,
    run_id  bigint,
    body    text NOT NULL
);

-- Each node's latest events, while another node has someone watching.
CREATE TABLE events (
    node_id bigint NOT NULL,
    seq     bigint NOT NULL,
    payload text NOT NULL,
    PRIMARY KEY (node_id, seq)
);

ALTER TABLE nodes ADD revision bigint NOT NULL DEFAULT 0;
ALTER TABLE nodes ADD watching boolean NOT NULL DEFAULT FALSE;
ALTER TABLE nodes ADD publishing boolean NOT NULL DEFAULT FALSE;

-- A run and all below it have one owner, which none has yet.
ALTER TABLE runs ADD root_id bigint;
UPDATE runs SET owner_id = NULL WHERE owner_id IS NOT NULL;
WITH RECURSIVE above (id, root_id) AS (
    SELECT id, parent_id FROM runs WHERE parent_id IS NOT NULL
    UNION ALL SELECT above.id, runs.parent_id FROM above JOIN runs ON runs.id = above.root_id WHERE runs.parent_id IS NOT NULL)
UPDATE runs SET root_id = roots.root_id FROM (SELECT id, min(root_id) AS root_id FROM above GROUP BY id) roots WHERE runs.id = roots.id;
CREATE INDEX runs_by_root ON runs (root_id, id) WHERE root_id IS NOT NULL AND finished_at IS NULL;
CREATE INDEX runs_without_owner ON runs (id) WHERE owner_id IS NULL AND (status = 'running' OR status = 'queued' AND halt IS NOT NULL);

-- The period that a run is for. One with a timeline counts as its slot's; that is the params
-- of its schedule. The interval of an older run is known only by its end.
ALTER TABLE runs ADD interval_start timestamptz;
ALTER TABLE runs ADD interval_end timestamptz;
ALTER TABLE runs ADD utc_offsets text;
ALTER TABLE runs ADD timeline text;
ALTER TABLE runs ADD after_runs text;
ALTER TABLE runs ADD fresh_at timestamptz;
UPDATE runs SET interval_end = scheduled_at,
    timeline = CASE WHEN (SELECT count(*) FROM schedules WHERE workflow = runs.workflow) > 1 THEN params ELSE '{}' END
WHERE series IS NOT NULL AND started_by NOT LIKE 'after run %';
CREATE INDEX runs_by_interval ON runs (workflow, interval_end, interval_start) WHERE timeline IS NOT NULL;
CREATE INDEX runs_by_success ON runs (workflow, interval_end) WHERE timeline IS NOT NULL AND status = 'succeeded';

-- Where the next interval begins, and the upstream runs that have succeeded since the last.
ALTER TABLE schedules ADD reached_at timestamptz;
ALTER TABLE schedules ADD heard text;
UPDATE schedules SET reached_at = last_at;

-- How the intervals ended whose runs retention has deleted.
CREATE TABLE past_intervals (
    workflow       text COLLATE "C" NOT NULL,
    interval_end   timestamptz NOT NULL,
    run_id         bigint NOT NULL,
    interval_start timestamptz,
    timeline       text NOT NULL,
    status         text NOT NULL,
    finished_at    timestamptz NOT NULL,
    PRIMARY KEY (workflow, interval_end, run_id)
);

-- What a held run waits for, unless that is its time or its series.
ALTER TABLE runs ADD hold text NOT NULL DEFAULT '';
CREATE INDEX runs_by_series ON runs (series, held, hold, id) WHERE series IS NOT NULL AND finished_at IS NULL;
CREATE INDEX runs_awaiting_data ON runs (workflow, interval_end, interval_start) WHERE hold = 'data';
CREATE INDEX runs_awaiting_resume ON runs (id, workflow) WHERE hold = 'resume';

-- Each unfinished run that has come to its workflow's concurrency limit, under its key.
ALTER TABLE runs ADD permit text;
CREATE TABLE permits (
    run_id    bigint PRIMARY KEY,
    permit    text COLLATE "C" NOT NULL,
    granted   boolean NOT NULL,
    yields    boolean NOT NULL,
    most      bigint NOT NULL,
    when_full text NOT NULL
);
CREATE INDEX permits_in_line ON permits (granted, permit, yields, run_id);

-- Until a backfill is filled, its node is still storing its runs.
CREATE TABLE backfills (
    id           bigint PRIMARY KEY,
    workflow     text COLLATE "C" NOT NULL,
    tenant       text NOT NULL,
    started_by   text NOT NULL,
    created_at   timestamptz NOT NULL,
    runs         bigint NOT NULL,
    node_id      bigint NOT NULL,
    filled       boolean NOT NULL,
    cancelled_at timestamptz,
    cancelled_by text,
    request      text NOT NULL
);
ALTER TABLE runs ADD backfill_id bigint;
CREATE INDEX runs_by_backfill ON runs (backfill_id, status, id) WHERE backfill_id IS NOT NULL;
INSERT INTO queued_counts SELECT 0, tenant, count(*) FROM runs WHERE status = 'queued' GROUP BY tenant;

-- A publication for logical replication refuses changes to a table with no primary key.
ALTER TABLE engine ADD id bigint PRIMARY KEY DEFAULT 1;
ALTER TABLE pool_starts ADD id bigint GENERATED BY DEFAULT AS IDENTITY PRIMARY KEY;

-- The functions that a node has given up, and that have not returned, as a JSON array.
ALTER TABLE nodes ADD abandoned text;

-- The jobs that a node knows to take a process down, as a JSON array; and how often a task's process has died under it.
ALTER TABLE nodes ADD culprits text;
ALTER TABLE tasks ADD crashes bigint NOT NULL DEFAULT 0;

-- What narrows a token: its workflows and actions, as JSON arrays, and its end.
ALTER TABLE tokens ADD workflows text;
ALTER TABLE tokens ADD actions text;
ALTER TABLE tokens ADD expires_at timestamptz;

-- The browsers that have signed in. member_of is a person's groups as a JSON array, and null for a token.
CREATE TABLE sessions (
    hash       text PRIMARY KEY,
    name       text NOT NULL,
    seal       text NOT NULL,
    member_of  text,
    expires_at timestamptz NOT NULL
);
CREATE INDEX sessions_by_name ON sessions (name, expires_at);
CREATE INDEX sessions_by_expiry ON sessions (expires_at);

-- An alert waits for one route. Those from before there were routes are the top webhook's.
ALTER TABLE alerts ADD route text COLLATE "C" NOT NULL DEFAULT 'webhook';
ALTER TABLE alerts ADD event text NOT NULL DEFAULT '';
ALTER TABLE alerts ADD workflow text COLLATE "C" NOT NULL DEFAULT '';
ALTER TABLE alerts ADD tenant text COLLATE "C" NOT NULL DEFAULT '';
ALTER TABLE alerts ADD topic text NOT NULL DEFAULT '';
ALTER TABLE alerts ADD fold_key text NOT NULL DEFAULT '';
ALTER TABLE alerts ADD raised_at timestamptz;
ALTER TABLE alerts ADD repeats bigint NOT NULL DEFAULT 0;
ALTER TABLE alerts ADD refused_at timestamptz;
ALTER TABLE alerts ADD answer text;
UPDATE alerts SET raised_at = next_at;
DROP INDEX alerts_due;
CREATE INDEX alerts_by_route ON alerts (route, refused_at, next_at);

-- When each route of alerts may next be sent one.
CREATE TABLE route_states (
    route     text COLLATE "C" PRIMARY KEY,
    revision  bigint NOT NULL,
    free_at   timestamptz,
    next_at   timestamptz,
    rested_at timestamptz,
    retry_at  timestamptz,
    failures  bigint NOT NULL,
    answer    text,
    dropped   bigint NOT NULL
);

-- What each route has lately been sent, whose repeats it holds back.
CREATE TABLE route_holds (
    route    text COLLATE "C" NOT NULL,
    fold_key text COLLATE "C" NOT NULL,
    ends_at  timestamptz NOT NULL,
    PRIMARY KEY (route, fold_key)
);

-- The workflows that have yet to recover, and the files that each node could not load.
CREATE TABLE troubles (
    id      text PRIMARY KEY,
    subject text COLLATE "C" NOT NULL,
    node_id bigint
);
CREATE INDEX troubles_by_subject ON troubles (subject);

-- Where a traced run is in its trace, as a W3C traceparent.
ALTER TABLE runs ADD traceparent text;

-- A node's triggers for a workflow, as a JSON array, so that any node can answer its webhooks.
ALTER TABLE catalog ADD tenant text COLLATE "C" NOT NULL DEFAULT '';
ALTER TABLE catalog ADD triggers text;

-- The deliveries and files that have started a run. A row outlasts its run.
CREATE TABLE receipts (
    workflow text COLLATE "C" NOT NULL,
    event    text COLLATE "C" NOT NULL,
    run_id   bigint NOT NULL,
    seen_at  timestamptz NOT NULL,
    PRIMARY KEY (workflow, event)
);
CREATE INDEX receipts_by_age ON receipts (seen_at);

-- The last time that each trigger could not start a run.
CREATE TABLE trigger_refusals (
    workflow   text COLLATE "C" NOT NULL,
    trigger_id text NOT NULL,
    at         timestamptz NOT NULL,
    reason     text NOT NULL,
    PRIMARY KEY (workflow, trigger_id)
);

-- The successes that later jobs may reuse. A row outlasts its run, and the newest of a key counts.
-- inputs has a fingerprint of each part of the key, and took is in microseconds.
CREATE TABLE cache_entries (
    key        text COLLATE "C" NOT NULL,
    run_id     bigint NOT NULL,
    tenant     text COLLATE "C" NOT NULL,
    workflow   text COLLATE "C" NOT NULL,
    job        text COLLATE "C" NOT NULL,
    created_at timestamptz NOT NULL,
    expires_at timestamptz NOT NULL,
    took       bigint NOT NULL,
    artifacts  text,
    inputs     text NOT NULL,
    output     text,
    PRIMARY KEY (key, run_id)
);
CREATE INDEX cache_entries_by_job ON cache_entries (workflow, job, tenant, created_at);
CREATE INDEX cache_entries_by_expiry ON cache_entries (expires_at);
CREATE INDEX cache_entries_by_artifacts ON cache_entries (artifacts) WHERE artifacts IS NOT NULL;

-- The attempts that are computing a key, for which other jobs wait.
CREATE TABLE cache_claims (
    run_id  bigint NOT NULL,
    job     text COLLATE "C" NOT NULL,
    key     text COLLATE "C" NOT NULL,
    node_id bigint NOT NULL,
    PRIMARY KEY (run_id, job)
);
CREATE INDEX cache_claims_by_key ON cache_claims (key);

-- The run whose result a job reused and the microseconds that this saved, or why it reused none.
ALTER TABLE results ADD cached_from bigint;
ALTER TABLE results ADD cache_saved bigint;
ALTER TABLE results ADD cache_miss text;
ALTER TABLE runs ADD no_cache boolean NOT NULL DEFAULT FALSE;

-- The objects of the store of artifacts, each with the attempt that wrote it. One has a digest while it is in use.
CREATE TABLE artifact_objects (
    name    text COLLATE "C" PRIMARY KEY,
    place   text NOT NULL,
    digest  text COLLATE "C",
    dead    boolean NOT NULL DEFAULT FALSE,
    run_id  bigint NOT NULL,
    job     text COLLATE "C" NOT NULL,
    attempt bigint NOT NULL
);
CREATE INDEX artifact_objects_by_digest ON artifact_objects (digest);

-- The contents that each manifest needs, its own among them.
CREATE TABLE artifact_uses (
    manifest text NOT NULL,
    digest   text COLLATE "C" NOT NULL,
    PRIMARY KEY (manifest, digest)
);
CREATE INDEX artifact_uses_by_digest ON artifact_uses (digest);

-- The manifests that attempts are about to name in their results.
CREATE TABLE artifact_holds (
    manifest text NOT NULL,
    run_id   bigint NOT NULL,
    job      text COLLATE "C" NOT NULL,
    attempt  bigint NOT NULL,
    PRIMARY KEY (manifest, run_id, job, attempt)
);

-- The folders that have been deployed. One has no switched_at until it has first been made current.
-- previous_id is the one that it took the place of then, and ended_at when it last stopped being current.
CREATE TABLE revisions (
    id          bigint PRIMARY KEY,
    tenant      text NOT NULL,
    label       text NOT NULL,
    digest      text COLLATE "C" NOT NULL,
    workflows   bigint NOT NULL,
    files       bigint NOT NULL,
    size        bigint NOT NULL,
    created_at  timestamptz NOT NULL,
    created_by  text NOT NULL,
    previous_id bigint,
    switched_at timestamptz,
    switched_by text,
    ended_at    timestamptz,
    is_current  boolean NOT NULL DEFAULT FALSE
);
CREATE INDEX revisions_in_force ON revisions (id) WHERE is_current;

CREATE TABLE revision_workflows (
    revision_id bigint NOT NULL,
    workflow    text COLLATE "C" NOT NULL,
    definition  text COLLATE "C" NOT NULL,
    schedules   text NOT NULL,
    triggers    text NOT NULL,
    PRIMARY KEY (revision_id, workflow)
);
CREATE INDEX revision_workflows_by_definition ON revision_workflows (definition);

-- A file has a digest, and a symbolic link a target.
CREATE TABLE revision_files (
    revision_id bigint NOT NULL,
    path        text COLLATE "C" NOT NULL,
    executable  boolean NOT NULL,
    size        bigint NOT NULL,
    digest      text COLLATE "C" NOT NULL,
    target      text NOT NULL,
    PRIMARY KEY (revision_id, path)
);
CREATE INDEX revision_files_by_digest ON revision_files (digest);

-- What those files hold, once for all revisions, in pieces that each fit a transaction.
CREATE TABLE revision_contents (
    digest text COLLATE "C" NOT NULL,
    part   bigint NOT NULL,
    data   bytea NOT NULL,
    PRIMARY KEY (digest, part)
);

-- The label and id of the revision that a run uses.
ALTER TABLE runs ADD revision text;
ALTER TABLE runs ADD revision_id bigint;
CREATE INDEX runs_by_revision ON runs (revision_id, id) WHERE revision_id IS NOT NULL;

-- For finding runs. A term is a digest of a param's name and value, and a block is 4,096 ids.
-- store/params.go adds the rows of older runs.
CREATE TABLE run_params (
    block  bigint NOT NULL,
    term   bigint NOT NULL,
    run_id bigint NOT NULL,
    PRIMARY KEY (block, term, run_id)
);
CREATE INDEX runs_by_creation ON runs (created_at, id);
DROP INDEX runs_by_key;
CREATE UNIQUE INDEX runs_by_key ON runs (key, workflow) WHERE key IS NOT NULL;

-- The start of an item's element, as it may be shown.
ALTER TABLE results ADD element text;
ALTER TABLE past_attempts ADD element text;

-- Whether a later run has made a failure good. Until then, one of no slot has a digest of what it worked on.
ALTER TABLE runs ADD mended boolean NOT NULL DEFAULT FALSE;
ALTER TABLE runs ADD work bigint;
UPDATE runs SET mended = TRUE WHERE status = 'failed' AND timeline IS NOT NULL AND EXISTS (SELECT 1 FROM runs later WHERE later.workflow = runs.workflow
    AND later.interval_end = runs.interval_end AND later.timeline = runs.timeline AND later.status = 'succeeded' AND later.finished_at > runs.finished_at);
CREATE INDEX runs_by_work ON runs (work) WHERE work IS NOT NULL;
CREATE INDEX runs_unmended ON runs (workflow, tenant, finished_at, id) WHERE status = 'failed' AND parent_id IS NULL AND NOT mended;
CREATE INDEX runs_by_lateness ON runs (deadline_state, status, workflow, tenant, finished_at, deadline_at, id) WHERE deadline_state IS NOT NULL;
CREATE INDEX passed_over_by_reason ON passed_over (reason, last_at);

-- The files that a node could not load, as a JSON array; and when the lease ran out of one that was given up.
ALTER TABLE nodes ADD unloaded text;
ALTER TABLE nodes ADD died_at timestamptz;

-- The notices that someone has seen, each with its number of cases and the time of the latest.
CREATE TABLE acknowledgements (
    notice    text PRIMARY KEY,
    at        timestamptz NOT NULL,
    actor     text NOT NULL,
    note      text NOT NULL,
    latest_at timestamptz,
    cases     bigint NOT NULL,
    until_at  timestamptz
);

-- Each call that has, or is about to have, a Job in Kubernetes. A row is deleted after its Job, and not with its run.
CREATE TABLE pods (
    name       text COLLATE "C" NOT NULL PRIMARY KEY,
    run_id     bigint NOT NULL,
    job        text COLLATE "C" NOT NULL,
    attempt    bigint NOT NULL,
    snoozes    bigint NOT NULL,
    namespace  text NOT NULL,
    container  text NOT NULL,
    folder     text,
    holds      text NOT NULL,
    uid        text,
    timeout_at timestamptz,
    pod_name   text,
    machine    text,
    started    boolean NOT NULL,
    trouble    text,
    node_id    bigint,
    log_size   bigint NOT NULL,
    line_time  bigint NOT NULL DEFAULT 0,
    line_bytes bigint NOT NULL DEFAULT 0
);
CREATE INDEX pods_by_job ON pods (run_id, job);

-- The gates that a pod holds, even while no node follows it.
CREATE TABLE pod_gates (
    pod  text COLLATE "C" NOT NULL,
    gate text COLLATE "C" NOT NULL,
    PRIMARY KEY (pod, gate)
);
CREATE INDEX pod_gates_by_gate ON pod_gates (gate);

-- The server compresses large values while a commit waits, and lz4 is several times as fast as its default.
-- +goose StatementBegin
DO $$ BEGIN
    IF EXISTS (SELECT 1 FROM pg_settings WHERE name = 'default_toast_compression' AND 'lz4' = ANY (enumvals)) THEN
        EXECUTE 'ALTER TABLE results ALTER output SET COMPRESSION lz4';
        EXECUTE 'ALTER TABLE past_attempts ALTER output SET COMPRESSION lz4';
        EXECUTE 'ALTER TABLE logs ALTER data SET COMPRESSION lz4';
    END IF;
END $$;
-- +goose StatementEnd
