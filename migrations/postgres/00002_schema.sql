-- +goose Up
-- The identity goes into idempotency keys. It follows from the first process, if
-- there was one, so that two copies of one database get the same.
ALTER TABLE engine ADD identity text NOT NULL DEFAULT '';
UPDATE engine SET identity = coalesce(
    (SELECT host || ' ' || pid || ' ' || extract(epoch FROM started_at) FROM nodes ORDER BY id LIMIT 1), gen_random_uuid()::text);

ALTER TABLE tasks ADD cleared text;
ALTER TABLE signals ADD rejected boolean NOT NULL DEFAULT FALSE, ADD reason text;
ALTER TABLE schedules ADD retired boolean NOT NULL DEFAULT FALSE;
ALTER TABLE nodes ADD listeners text NOT NULL DEFAULT '[]', ADD zone_data text;

-- Of the jobs that undo others or that another undoes, those that have done work.
CREATE TABLE undoable (
    run_id bigint NOT NULL,
    job    text COLLATE "C" NOT NULL,
    PRIMARY KEY (run_id, job)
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
CREATE TABLE unfollowed_runs (
    run_id bigint PRIMARY KEY
);

-- The last version of each workflow file that loaded.
CREATE TABLE workflow_files (
    path text COLLATE "C" PRIMARY KEY,
    spec text NOT NULL
);

-- PostgreSQL refuses JSON that has a NUL or half a surrogate pair anywhere in it.
-- No name has either, so they are taken out before the names are read.
CREATE OR REPLACE VIEW unfinished_jobs AS
SELECT t.run_id, r.workflow, t.job, t.state, t.attempt, t.started_at, t.wake_at, t.child_id, t.node_id
FROM tasks t JOIN runs r ON r.id = t.run_id WHERE t.job <> ''
UNION ALL
SELECT r.id, r.workflow, j.value ->> 'name', 'pending', 0, NULL, NULL, NULL, NULL
FROM runs r JOIN definitions d ON d.hash = r.definition,
  json_array_elements(regexp_replace(d.spec, E'(\\\\\\\\)|\\\\u(?:0000|[dD][89a-fA-F]..)', E'\\1', 'g')::json -> 'jobs') j
WHERE r.status IN ('queued', 'running')
  AND NOT EXISTS (SELECT 1 FROM results WHERE run_id = r.id AND job = j.value ->> 'name')
  AND NOT EXISTS (SELECT 1 FROM tasks WHERE run_id = r.id AND job = j.value ->> 'name');
