-- The keys that open the run API. Only their hashes are kept.
CREATE TABLE api_keys (
	name      TEXT PRIMARY KEY,
	sha256    TEXT NOT NULL UNIQUE,
	read_only BOOLEAN NOT NULL,
	created   TEXT NOT NULL
);

-- The one secret with which every server signs links.
CREATE TABLE link_secret (
	id     INTEGER PRIMARY KEY,
	secret TEXT NOT NULL
);

-- The method trees whose code the operator allows to run.
CREATE TABLE trusted_trees (
	digest TEXT PRIMARY KEY
);
