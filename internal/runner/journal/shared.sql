-- The sums of a run's calls that count towards its caps, where several processes make them.
CREATE TABLE run_spending (
	run_id TEXT PRIMARY KEY,
	calls  INTEGER NOT NULL,
	charge DOUBLE PRECISION NOT NULL
);

CREATE INDEX run_calls_sent ON run_calls (run_id, id) WHERE state = 'sent';
