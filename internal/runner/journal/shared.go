package journal

import (
	"database/sql"
	"time"

	"github.com/pipelain/pipelain-mcp/internal/runner/store"
)

// presumedLost is the age at which a call that has no answer is no longer waited for.
const presumedLost = 2 * time.Minute

// Spending is what the calls of a run count for towards its caps.
type Spending struct {
	Calls  int
	Charge float64
	// UnderWay counts the calls whose charge is an estimate that may yet fall.
	UnderWay int
}

// AddCallWithin is [Journal.AddCall] in a store where several processes make a run's
// calls. They take turns: admit sees all that came before, and returns the call to enter, or nil.
func (j *Journal) AddCallWithin(admit func(Spending) *Call) error {
	return j.transact(func(tx *sql.Tx) error {
		if _, err := tx.Exec(`UPDATE runs SET stalls = stalls WHERE id = $1`, j.runID); err != nil {
			return err
		}
		var spent Spending
		if err := tx.QueryRow(`
			SELECT count(*), coalesce(sum(charge), 0), count(*) FILTER (WHERE state = $3 AND id > $4)
			FROM run_calls WHERE run_id = $1 AND source = '' AND state <> $2`,
			j.runID, string(Declined), string(Sent), callID(time.Now().Add(-presumedLost))).Scan(&spent.Calls, &spent.Charge, &spent.UnderWay); err != nil {
			return err
		}
		if call := admit(spent); call != nil {
			return j.addCall(tx, call)
		}
		return nil
	})
}

// Remove deletes a run's journal from a shared store.
func Remove(tx store.Tx, runID string) error {
	for _, table := range []string{"run_steps", "run_calls", "run_results", "run_questions"} {
		if _, err := tx.Exec(`DELETE FROM `+table+` WHERE run_id = $1`, runID); err != nil {
			return err
		}
	}
	return nil
}
