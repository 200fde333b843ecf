package journal

import (
	"database/sql"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"time"

	"github.com/pipelain/pipelain-mcp/internal/runner/spill"
	"github.com/pipelain/pipelain-mcp/internal/runner/store"
	"github.com/pipelain/pipelain-mcp/spec"
)

// A State is where a call stands.
type State string

// The states of a call.
const (
	// Sent has no answer yet, or lost it with its process.
	Sent State = "sent"
	// Declined failed and consumed nothing.
	Declined State = "declined"
	// Wasted failed after the model had worked on it.
	Wasted State = "wasted"
	// Answered has a reply that is good whatever became of its step.
	Answered State = "answered"
	// Doubtful has a reply that may be the reason why its step failed.
	Doubtful State = "doubtful"
)

// An Entry is a call's line in the ledger.
type Entry struct {
	// ID is unique, and sorts by time.
	ID string
	// Path is the invocation's, and StepID the engine's name for the checkpoint.
	Path   string
	StepID string
	// Digest is the same for the same request to the same models.
	Digest string
	// Source is the ID of the call whose reply this one reuses, if any.
	Source string
	State  State
	// Charge is what counts towards the cap, in US dollars: the cost or, without one, an estimate.
	Charge float64
	// StepFailure is the code with which the call's step failed. Only [Journal.Entries] sets it.
	StepFailure spec.Code
}

// A Call is an entry with what was said.
type Call struct {
	Entry
	spec.Call
	// Response is the whole answer as JSON, for reuse.
	Response json.RawMessage
}

// AddCall enters a call, and gives it its ID.
func (j *Journal) AddCall(call *Call) error { return j.addCall(j.db, call) }

func callID(at time.Time) string { return fmt.Sprintf("%016x%08x", at.UnixNano(), rand.Uint32()) }

func (j *Journal) addCall(db store.Querier, call *Call) error {
	call.ID = callID(time.Now())
	usage, err := json.Marshal(call.Usage)
	if err != nil {
		return err
	}
	_, err = db.Exec(`
		INSERT INTO run_calls (run_id, path, id, step_id, digest, source, state, charge, ended_at, usage, error, reply, response, system, prompt)
		VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11, $12, $13, $14, $15)`,
		j.runID, call.Path, call.ID, call.StepID, call.Digest, call.Source, string(call.State), call.Charge,
		call.Usage.CompletedAt, string(usage), call.Error,
		spill.Value(j.large, call.Reply), spill.Value(j.large, call.Response), spill.Value(j.large, call.System), spill.Value(j.large, j.prompts.shorten(call)))
	return err
}

// EndCall records how a call that was added as [Sent] ended.
func (j *Journal) EndCall(call *Call) error { return j.endCall(j.db, call) }

func (j *Journal) endCall(db store.Querier, call *Call) error {
	j.prompts.remember(call)
	usage, err := json.Marshal(call.Usage)
	if err != nil {
		return err
	}
	_, err = db.Exec(`
		UPDATE run_calls SET state = $4, charge = $5, ended_at = $6, usage = $7, error = $8, reply = $9, response = $10
		WHERE run_id = $1 AND path = $2 AND id = $3`,
		j.runID, call.Path, call.ID, string(call.State), call.Charge,
		call.Usage.CompletedAt, string(usage), call.Error, spill.Value(j.large, call.Reply), spill.Value(j.large, call.Response))
	return err
}

// Entries returns the ledger, oldest call first.
func (j *Journal) Entries() ([]Entry, error) {
	return store.Collect(j.db, func(row store.Row) (e Entry, err error) {
		err = row.Scan(&e.ID, &e.Path, &e.StepID, &e.Digest, &e.Source, &e.State, &e.Charge, &e.StepFailure)
		return e, err
	}, `SELECT id, path, step_id, digest, source, state, charge, coalesce(failure, '')
		FROM run_calls LEFT JOIN run_steps USING (run_id, path) WHERE run_id = $1 ORDER BY id`, j.runID)
}

// Response returns the recorded answer to a call.
func (j *Journal) Response(entry Entry) (response json.RawMessage, err error) {
	err = j.db.QueryRow(`SELECT response FROM run_calls WHERE run_id = $1 AND path = $2 AND id = $3`, j.runID, entry.Path, entry.ID).
		Scan(spill.Into(j.large, &response))
	return response, err
}

// Usage returns what each call consumed, oldest first. A call whose answer was
// lost is there with an unknown cost, since the provider may charge for it.
func (j *Journal) Usage() ([]spec.Usage, error) {
	return store.Collect(j.db, func(row store.Row) (usage spec.Usage, err error) {
		document, err := store.Column[sql.RawBytes](row)
		if err == nil {
			err = json.Unmarshal(document, &usage)
		}
		return usage, err
	}, `SELECT usage FROM run_calls WHERE run_id = $1 AND state <> $2 ORDER BY id`, j.runID, string(Declined))
}

func (j *Journal) callsAt(path string) ([]spec.Call, error) {
	prompts := map[string]string{}
	return store.Collect(j.db, func(row store.Row) (call spec.Call, err error) {
		var id string
		var usage sql.RawBytes
		if err = row.Scan(&id, spill.Into(j.large, &call.System), spill.Into(j.large, &call.Prompt), spill.Into(j.large, &call.Reply), &call.Error, &usage); err == nil {
			err = json.Unmarshal(usage, &call.Usage)
		}
		if err == nil {
			call.Prompt, err = wholePrompt(call.Prompt, prompts)
			prompts[id] = call.Prompt
		}
		return call, err
	}, `SELECT id, system, prompt, reply, error, usage FROM run_calls WHERE run_id = $1 AND path = $2 ORDER BY id`, j.runID, path)
}
