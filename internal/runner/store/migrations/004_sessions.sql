-- What conversations remember from one run to the next.
CREATE TABLE sessions (
	id      TEXT PRIMARY KEY,
	updated BIGINT NOT NULL, -- microseconds since 1970
	expires BIGINT NOT NULL,
	state   TEXT NOT NULL -- JSON
);
CREATE INDEX sessions_by_age ON sessions (updated);
CREATE INDEX sessions_by_expiry ON sessions (expires);
