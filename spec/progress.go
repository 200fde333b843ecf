package spec

import "encoding/json"

// Progress is a snapshot of a run's steps.
type Progress struct {
	RunID       string       `json:"pipeline_run_id"`
	Mode        string       `json:"mode"`
	Status      StepStatus   `json:"status"`
	Version     int          `json:"version"`
	AssembledAt string       `json:"assembled_at"`
	Summary     string       `json:"summary"`
	Invocations []Invocation `json:"invocations"`
	Degradation *Degradation `json:"degradation,omitempty"`
}

// StepStatus is where an [Invocation] stands.
type StepStatus string

// The statuses of a step.
const (
	StepPending   StepStatus = "pending"
	StepScheduled StepStatus = "scheduled"
	StepRunning   StepStatus = "running"
	StepSucceeded StepStatus = "succeeded"
	StepFailed    StepStatus = "failed"
	StepSkipped   StepStatus = "skipped"
	StepCanceled  StepStatus = "canceled"
)

// An Invocation is one pipe at one place in a run.
type Invocation struct {
	// Path is the entry ref, then /step_N, /branch_N, /item_N, /outcome_KEY or /default for each level.
	Path        string         `json:"path"`
	PipeCode    string         `json:"pipe_code"`
	PipeRef     string         `json:"pipe_ref"`
	PipeType    string         `json:"pipe_type"`
	Status      StepStatus     `json:"status"`
	StartedAt   *string        `json:"started_at"`
	EndedAt     *string        `json:"ended_at"`
	StepCount   int            `json:"step_count,omitempty"`
	BranchCount int            `json:"branch_count,omitempty"`
	Attempts    int            `json:"attempts,omitempty"`
	SkipReason  string         `json:"skip_reason,omitempty"`
	Batch       *BatchProgress `json:"batch,omitempty"`
	Condition   *Selection     `json:"condition,omitempty"`
	LastFailure *Failure       `json:"last_failure,omitempty"`
	Degradation *Degradation   `json:"degradation,omitempty"`
}

// BatchProgress counts a batch's items.
type BatchProgress struct {
	Total   int `json:"total"`
	Done    int `json:"done"`
	Running int `json:"running"`
	Failed  int `json:"failed"`
}

// A Selection is the outcome that a condition took.
type Selection struct {
	Outcome *string `json:"selected_outcome"`
}

// A Failure is a step's problem and its time.
type Failure struct {
	Problem *Problem `json:"problem"`
	At      string   `json:"at,omitempty"`
}

// A StepQuery selects steps.
type StepQuery struct {
	// Step is a path, a pipe ref or a pipe code; empty means every step.
	Step string
	// Limit bounds the answer; zero means no bound.
	Limit int
	// Shown, if set, lets a runner leave out the calls and outputs that the caller would not show.
	Shown *StepWindow
	// Pick, if set, lets a runner leave out the prompts, replies, errors of calls and outputs of most
	// steps. It is given them all without those, and returns the paths of the steps that need them.
	Pick func(outline []Step) map[string]bool
}

// A StepWindow is the steps from an index on, up to and including the one whose JSON passes Bytes in all.
type StepWindow struct{ From, Bytes int }

// A Step is an invocation with what it asked and produced.
type Step struct {
	Invocation
	Calls  []Call          `json:"calls,omitempty"`
	Output json.RawMessage `json:"output,omitempty"`
}

// A Call is one exchange with a model.
type Call struct {
	System string `json:"system,omitempty"`
	Prompt string `json:"prompt"`
	Reply  string `json:"reply,omitempty"`
	Error  string `json:"error,omitempty"`
	Usage  Usage  `json:"usage"`
}
