-- Bytes, by SHA-256. A blob is cut into chunks so that it can be streamed.
CREATE TABLE blobs (
	sha256 TEXT PRIMARY KEY,
	size   BIGINT NOT NULL
);
CREATE TABLE blob_chunks (
	sha256 TEXT NOT NULL REFERENCES blobs ON DELETE CASCADE,
	seq    INTEGER NOT NULL,
	data   BYTEA NOT NULL,
	PRIMARY KEY (sha256, seq)
);

-- Method trees, by digest. A tree is kept for as long as something holds it.
CREATE TABLE trees (
	digest TEXT PRIMARY KEY
);
CREATE TABLE tree_files (
	digest TEXT NOT NULL REFERENCES trees ON DELETE CASCADE,
	path   TEXT NOT NULL,
	sha256 TEXT NOT NULL REFERENCES blobs,
	PRIMARY KEY (digest, path)
);
CREATE INDEX tree_files_by_blob ON tree_files (sha256);
CREATE TABLE tree_holds (
	holder TEXT NOT NULL,
	digest TEXT NOT NULL REFERENCES trees,
	PRIMARY KEY (holder, digest)
);
CREATE INDEX tree_holds_by_tree ON tree_holds (digest);
