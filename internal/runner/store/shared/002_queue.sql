-- Each live worker's lease, in milliseconds since 1970 by the database's clock.
CREATE TABLE workers (
	id      TEXT PRIMARY KEY,
	expires BIGINT NOT NULL
);

-- The strands of unfinished runs. The root's id is its run's, and deleting it ends them all.
CREATE TABLE strands (
	id         TEXT PRIMARY KEY,
	run_id     TEXT NOT NULL REFERENCES strands ON DELETE CASCADE,
	-- When the run and the strand were queued, in microseconds since 1970.
	run_queued BIGINT NOT NULL,
	queued     BIGINT NOT NULL,
	owner      TEXT REFERENCES workers ON DELETE SET NULL,
	-- How often it was claimed. Only the last claim may write.
	claims     INTEGER NOT NULL DEFAULT 0,
	-- How often its worker was lost.
	losses     INTEGER NOT NULL DEFAULT 0,
	-- For a run that works on a disk: the one that its first worker had, or '?' until then.
	disk       TEXT NOT NULL,
	task       TEXT NOT NULL,
	outcome    TEXT
);
CREATE INDEX strands_waiting ON strands (run_queued, queued) WHERE owner IS NULL AND outcome IS NULL;
CREATE INDEX strands_by_owner ON strands (owner) WHERE owner IS NOT NULL;
CREATE INDEX strands_by_run ON strands (run_id);

CREATE TABLE checkpoints (
	strand_id TEXT NOT NULL REFERENCES strands ON DELETE CASCADE,
	seq       INTEGER NOT NULL,
	name      TEXT NOT NULL,
	result    TEXT NOT NULL,
	PRIMARY KEY (strand_id, seq)
);
