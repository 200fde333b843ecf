-- The catalog: each method has one draft, and its published versions.
CREATE TABLE methods (
	id             TEXT PRIMARY KEY,
	name           TEXT NOT NULL,
	description    TEXT,
	-- The name and the description with their case folded.
	search         TEXT NOT NULL,
	created        BIGINT NOT NULL,
	-- The draft's concurrency token.
	updated_at     TEXT NOT NULL,
	draft_digest   TEXT REFERENCES trees,
	latest_version INTEGER NOT NULL DEFAULT 0
);
CREATE INDEX methods_by_age ON methods (created, id);
CREATE INDEX methods_by_draft ON methods (draft_digest);

CREATE TABLE method_versions (
	method_id    TEXT NOT NULL REFERENCES methods,
	version      INTEGER NOT NULL,
	tree_digest  TEXT NOT NULL REFERENCES trees,
	published_at TEXT NOT NULL,
	PRIMARY KEY (method_id, version)
);
CREATE INDEX method_versions_by_tree ON method_versions (tree_digest);
