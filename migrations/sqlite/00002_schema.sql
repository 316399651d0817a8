-- +goose Up
-- The identity goes into idempotency keys. It follows from the first process, if
-- there was one, so that two copies of one database get the same.
ALTER TABLE engine ADD identity TEXT NOT NULL DEFAULT '';
UPDATE engine SET identity = coalesce((SELECT host || ' ' || pid || ' ' || started_at FROM nodes ORDER BY id LIMIT 1), hex(randomblob(16)));

ALTER TABLE tasks ADD cleared TEXT;
ALTER TABLE signals ADD rejected BOOLEAN NOT NULL DEFAULT FALSE;
ALTER TABLE signals ADD reason TEXT;
ALTER TABLE schedules ADD retired BOOLEAN NOT NULL DEFAULT FALSE;
ALTER TABLE nodes ADD listeners TEXT NOT NULL DEFAULT '[]';
ALTER TABLE nodes ADD zone_data TEXT;

-- Of the jobs that undo others or that another undoes, those that have done work.
CREATE TABLE undoable (
    run_id INTEGER NOT NULL,
    job    TEXT NOT NULL,
    PRIMARY KEY (run_id, job)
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
CREATE TABLE unfollowed_runs (
    run_id INTEGER PRIMARY KEY
);

-- The last version of each workflow file that loaded.
CREATE TABLE workflow_files (
    path TEXT PRIMARY KEY,
    spec TEXT NOT NULL
);
