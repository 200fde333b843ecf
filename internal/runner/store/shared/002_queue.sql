-- Each live worker's lease, in milliseconds since 1970 by the database's clock.
-- The queues and checkpoints are in DBOS's tables, where a worker's id is its executor's.
CREATE TABLE workers (
	id      TEXT PRIMARY KEY,
	expires BIGINT NOT NULL,
	slots   INTEGER NOT NULL
);
