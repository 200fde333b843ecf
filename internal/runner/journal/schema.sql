-- Each pipe at each place in a run. Times are empty until they are known.
CREATE TABLE run_steps (
	run_id     TEXT NOT NULL,
	path       TEXT NOT NULL,
	started_at TEXT NOT NULL,
	ended_at   TEXT NOT NULL,
	failure    TEXT NOT NULL, -- the problem's code, if the step failed
	invocation TEXT NOT NULL, -- JSON
	calls      TEXT NOT NULL, -- JSON: those that a dry run would have made
	output     TEXT NOT NULL,
	PRIMARY KEY (run_id, path)
);

-- The ledger: each attempt at a model call, written before it is sent.
CREATE TABLE run_calls (
	run_id   TEXT NOT NULL,
	path     TEXT NOT NULL,
	id       TEXT NOT NULL,
	step_id  TEXT NOT NULL,
	digest   TEXT NOT NULL,
	source   TEXT NOT NULL,
	state    TEXT NOT NULL,
	charge   DOUBLE PRECISION NOT NULL,
	ended_at TEXT NOT NULL,
	usage    TEXT NOT NULL, -- JSON
	error    TEXT NOT NULL,
	reply    TEXT NOT NULL,
	response TEXT NOT NULL, -- JSON
	system   TEXT NOT NULL,
	prompt   TEXT NOT NULL,
	PRIMARY KEY (run_id, path, id)
);

-- The members of a completed run's results.
CREATE TABLE run_results (
	run_id TEXT NOT NULL,
	member TEXT NOT NULL,
	value  TEXT NOT NULL, -- JSON
	PRIMARY KEY (run_id, member)
);

-- What the run has asked a person. answered_at is empty until the answer comes.
CREATE TABLE run_questions (
	run_id      TEXT NOT NULL,
	id          TEXT NOT NULL,
	asked_at    TEXT NOT NULL,
	answered_at TEXT NOT NULL,
	question    TEXT NOT NULL,
	answer      TEXT NOT NULL,
	PRIMARY KEY (run_id, id)
);
