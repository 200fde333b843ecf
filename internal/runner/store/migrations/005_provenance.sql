-- Who made each thing: the name of a server's key, and empty in a user's own store.
ALTER TABLE runs ADD COLUMN created_by TEXT NOT NULL DEFAULT '';
ALTER TABLE files ADD COLUMN created_by TEXT NOT NULL DEFAULT '';
ALTER TABLE methods ADD COLUMN created_by TEXT NOT NULL DEFAULT '';
ALTER TABLE method_versions ADD COLUMN published_by TEXT NOT NULL DEFAULT 'local';

-- On a server, a run's inputs as they were sent, as JSON.
ALTER TABLE run_orders ADD COLUMN inputs TEXT;
CREATE INDEX runs_by_creator ON runs (created_by, created, id) WHERE created_by <> '';
CREATE INDEX runs_by_method_and_creator ON runs (method_id, created_by, created, id) WHERE method_id <> '' AND created_by <> '';
CREATE INDEX runs_by_method_and_status ON runs (method_id, status, created, id) WHERE method_id <> '';

-- The name that a file came with, once it has been renamed.
ALTER TABLE files ADD COLUMN original_name TEXT;
DROP INDEX files_by_age;
CREATE INDEX files_by_age ON files (created, id) WHERE kind <> 'intermediate';
CREATE INDEX files_by_kind ON files (kind, created, id) WHERE kind <> 'intermediate';
CREATE INDEX files_by_format ON files (format, created, id) WHERE kind <> 'intermediate';
CREATE INDEX files_by_media_type ON files (media_type, created, id) WHERE kind <> 'intermediate';
CREATE INDEX files_by_creator ON files (created_by, created, id) WHERE kind <> 'intermediate' AND created_by <> '';

-- The input that named the file, which is empty if the file came inline, and whether the run's output has it.
ALTER TABLE file_holds ADD COLUMN input_name TEXT;
ALTER TABLE file_holds ADD COLUMN is_output BOOLEAN NOT NULL DEFAULT FALSE;
DROP INDEX file_holds_by_file;
CREATE INDEX file_holds_by_file ON file_holds (file_id, run_id);

-- The files that a method's runs and examples took or made, and its test files.
CREATE TABLE method_files (
	listed_file    TEXT NOT NULL REFERENCES files ON DELETE CASCADE,
	listed_for     TEXT NOT NULL,
	-- The file's own, by which the list is sorted.
	listed_created BIGINT NOT NULL,
	PRIMARY KEY (listed_file, listed_for)
);
CREATE INDEX method_files_by_age ON method_files (listed_for, listed_created, listed_file);
INSERT INTO method_files SELECT id, method_id, created FROM files WHERE method_id <> '' AND kind <> 'intermediate';
ALTER TABLE files DROP COLUMN method_id;

-- Both are JSON: the method that this is a copy of, and the inputs of an editor's form.
ALTER TABLE methods ADD COLUMN copied_from TEXT;
ALTER TABLE methods ADD COLUMN input_data TEXT;

CREATE TABLE method_copies (
	method_id       TEXT NOT NULL REFERENCES methods ON DELETE CASCADE,
	created         BIGINT NOT NULL,
	-- The copy's, which may since have been deleted.
	id              TEXT NOT NULL,
	created_by      TEXT NOT NULL,
	idempotency_key TEXT UNIQUE,
	fingerprint     TEXT NOT NULL,
	PRIMARY KEY (method_id, created, id)
);

-- Named inputs of a method.
CREATE TABLE method_examples (
	id           TEXT PRIMARY KEY,
	method_id    TEXT NOT NULL REFERENCES methods ON DELETE CASCADE,
	created      BIGINT NOT NULL,
	created_by   TEXT NOT NULL,
	updated_at   TEXT NOT NULL,
	name         TEXT NOT NULL,
	revision     INTEGER NOT NULL,
	latest_run   TEXT,
	by_assistant BOOLEAN NOT NULL,
	inputs       TEXT NOT NULL -- JSON
);
CREATE INDEX method_examples_by_age ON method_examples (method_id, created, id);

-- The files that are kept for an example or, with the method as the holder, for its form.
CREATE TABLE file_pins (
	holder    TEXT NOT NULL,
	method_id TEXT NOT NULL REFERENCES methods ON DELETE CASCADE,
	file_id   TEXT NOT NULL REFERENCES files,
	PRIMARY KEY (holder, file_id)
);
CREATE INDEX file_pins_by_file ON file_pins (file_id, holder);
CREATE INDEX file_pins_by_method ON file_pins (method_id);
