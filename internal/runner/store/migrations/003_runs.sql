-- The list of runs. What a run did is in its own database.
CREATE TABLE runs (
	id        TEXT PRIMARY KEY,
	created   BIGINT NOT NULL, -- microseconds since 1970
	status    TEXT NOT NULL,
	method_id TEXT NOT NULL,
	run       TEXT NOT NULL, -- the status document, as JSON
	-- How often the run was resumed without getting further than last_step.
	stalls    INTEGER NOT NULL DEFAULT 0,
	last_step BIGINT NOT NULL DEFAULT 0
);
CREATE INDEX runs_by_age ON runs (created, id);
CREATE INDEX runs_by_status ON runs (status, created, id);
CREATE INDEX runs_by_method ON runs (method_id, created, id);

-- What a run was asked to do. It is apart from runs since it may be large.
CREATE TABLE run_orders (
	run_id          TEXT PRIMARY KEY REFERENCES runs ON DELETE CASCADE,
	idempotency_key TEXT UNIQUE,
	fingerprint     TEXT NOT NULL,
	document        TEXT NOT NULL
);

-- Files that runs read and write.
CREATE TABLE files (
	id          TEXT PRIMARY KEY,
	created     BIGINT NOT NULL,
	uri         TEXT NOT NULL UNIQUE,
	name        TEXT NOT NULL,
	folded_name TEXT NOT NULL,
	media_type  TEXT NOT NULL,
	format      TEXT NOT NULL,
	kind        TEXT NOT NULL,
	sha256      TEXT NOT NULL REFERENCES blobs,
	origin      TEXT NOT NULL, -- JSON
	method_id   TEXT NOT NULL
);
CREATE INDEX files_by_age ON files (created, id);
CREATE INDEX files_by_blob ON files (sha256);
CREATE TABLE file_holds (
	run_id  TEXT NOT NULL REFERENCES runs ON DELETE CASCADE,
	file_id TEXT NOT NULL REFERENCES files,
	PRIMARY KEY (run_id, file_id)
);
CREATE INDEX file_holds_by_file ON file_holds (file_id);
