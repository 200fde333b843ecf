package spec

import "encoding/json"

// A StartRequest starts a run.
type StartRequest struct {
	Method Method
	// Pipe is a bare or qualified pipe code; empty means the entry pipe.
	Pipe string
	// Inputs is a JSON object. Its files are URLs or storage URIs, never paths.
	Inputs json.RawMessage
	// IdempotencyKey makes a repeated start return the first one's run.
	IdempotencyKey string
	RunOptions
}

// RunOptions are this product's additions to a start.
type RunOptions struct {
	// DryRun fills in sample values in place of calling models or code.
	DryRun bool `json:"dry_run,omitempty"`
	// Model answers every language model call, whatever the method names.
	Model string `json:"model,omitempty"`
	// ReuseRunID names a run whose replies answer requests that are unchanged.
	ReuseRunID string `json:"reuse_run_id,omitempty"`
	// MaxCalls and MaxCostUSD stop the run; zero means the default cap.
	MaxCalls   int     `json:"max_calls,omitempty"`
	MaxCostUSD float64 `json:"max_cost_usd,omitempty"`
	OutputOptions
}

// RunStatus is where a run stands.
type RunStatus string

// The statuses.
const (
	Pending    RunStatus = "PENDING"
	Started    RunStatus = "STARTED"
	Running    RunStatus = "RUNNING"
	Completed  RunStatus = "COMPLETED"
	Failed     RunStatus = "FAILED"
	Cancelled  RunStatus = "CANCELLED"
	Terminated RunStatus = "TERMINATED"
	TimedOut   RunStatus = "TIMED_OUT"
)

// IsTerminal reports whether the run has ended.
func (s RunStatus) IsTerminal() bool {
	return s == Completed || s == Failed || s == Cancelled || s == Terminated || s == TimedOut
}

// A Run is one execution of a method. Times are ISO 8601, in UTC.
type Run struct {
	ID            string       `json:"pipeline_run_id"`
	Status        RunStatus    `json:"status"`
	CreatedAt     string       `json:"created_at"`
	FinishedAt    string       `json:"finished_at,omitempty"`
	PipeCode      string       `json:"pipe_code,omitempty"`
	Error         *Problem     `json:"error,omitempty"`
	MethodID      string       `json:"method_id,omitempty"`
	MethodVersion Version      `json:"method_version,omitempty"`
	Provenance    *Provenance  `json:"method_provenance,omitempty"`
	SourceDigest  string       `json:"source_digest,omitempty"`
	DryRun        bool         `json:"dry_run,omitempty"`
	Degraded      bool         `json:"degraded"`
	Degradation   *Degradation `json:"degradation,omitempty"`
	// CreatedBy and RequestID say, on a server, which key and request started the run.
	CreatedBy string `json:"created_by_user_id,omitempty"`
	RequestID string `json:"request_id,omitempty"`
	// Question is set while the run waits for a person.
	Question *Question `json:"question,omitempty"`
	// RetryAfter is the server's hint for the next poll, in seconds.
	RetryAfter float64 `json:"-"`
}

// Degradation says why a status is stale or a run is not moving.
type Degradation struct {
	Reason         string `json:"reason"`
	Message        string `json:"message,omitempty"`
	FailedAttempts int    `json:"failed_attempts,omitempty"`
	FailingSince   string `json:"failing_since,omitempty"`
	EndsAt         string `json:"ends_at,omitempty"`
}

// A RunQuery selects runs, which are listed newest first.
type RunQuery struct {
	MethodID string
	Statuses []RunStatus
	Paging
}

// An Artifact is a part of a run's [Results].
type Artifact string

// The artifacts.
const (
	ArtifactMainStuff     Artifact = "main_stuff"
	ArtifactWorkingMemory Artifact = "working_memory"
	ArtifactUsage         Artifact = "tokens_usages"
	ArtifactContracts     Artifact = "pipe_io_contracts"
	ArtifactInputForm     Artifact = "input_form"
	ArtifactOutputForm    Artifact = "output_form"
)

// Results hold the artifacts of a completed run that were asked for.
type Results struct {
	RunID string `json:"pipeline_run_id"`
	// MainStuff is the content of the main output: an object, or null if it is absent.
	MainStuff     json.RawMessage `json:"main_stuff,omitempty"`
	WorkingMemory *WorkingMemory  `json:"working_memory,omitempty"`
	// Usage is nil when unknown, and empty when no model was called.
	Usage      []Usage `json:"tokens_usages,omitzero"`
	UsageError string  `json:"usage_assembly_error,omitempty"`
	// Review and Each come with MainStuff, for a method with checks and for a run of items.
	Review *Review `json:"review,omitempty"`
	Each   *Each   `json:"each,omitempty"`
	IOMaps
}

// WorkingMemory holds a run's inputs and named results.
type WorkingMemory struct {
	Root     map[string]Stuff   `json:"root"`
	Aliases  map[string]string  `json:"aliases"`
	Absences map[string]Absence `json:"absences,omitempty"`
}

// Stuff is a value with its concept.
type Stuff struct {
	Concept string          `json:"concept"`
	Content json.RawMessage `json:"content"`
}

// An Absence records why a name has no value.
type Absence struct {
	Name   string `json:"variable_name"`
	Kind   string `json:"kind"` // not_provided, skipped or declared_absent
	Reason string `json:"reason"`
}

// Usage is what one model call consumed.
type Usage struct {
	Category ModelCategory `json:"model_type,omitempty"`
	Model    string        `json:"inference_model_name,omitempty"`
	PipeCode string        `json:"pipe_code,omitempty"`
	// Tokens are counted by category: "input", "output" and others.
	Tokens map[string]int `json:"nb_tokens_by_category,omitempty"`
	// Cost is in US dollars, and nil when the price is unknown.
	Cost        *float64 `json:"cost"`
	StartedAt   string   `json:"started_at,omitempty"`
	CompletedAt string   `json:"completed_at,omitempty"`
	// Reused marks a reply that was taken from an earlier run, at no cost.
	Reused bool `json:"reused,omitempty"`
	// Unanswered marks a call that is in flight, or was when its run was interrupted or
	// stopped. The provider may charge for it, and EstimatedCost is a guess at how much.
	Unanswered    bool    `json:"unanswered,omitempty"`
	EstimatedCost float64 `json:"estimated_cost,omitempty"`
}
