-- Selections of files that can be downloaded as one zip, which is made as it is sent.
CREATE TABLE file_archives (
	id      TEXT PRIMARY KEY,
	expires BIGINT NOT NULL, -- microseconds since 1970
	archive TEXT NOT NULL -- JSON
);
CREATE INDEX file_archives_by_expiry ON file_archives (expires);
