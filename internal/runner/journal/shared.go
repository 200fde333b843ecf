package journal

import (
	"database/sql"
	_ "embed"
	"time"

	"github.com/pipelain/pipelain-mcp/internal/runner/store"
)

//go:embed shared.sql
var sharedSchema string

// Migrations make the journal's tables in a shared store.
func Migrations() []store.Migration {
	return []store.Migration{{Name: "journal/001", Script: Schema}, {Name: "journal/002", Script: sharedSchema}}
}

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
		var spent Spending
		if err := tx.QueryRow(`
			INSERT INTO run_spending (run_id, calls, charge) VALUES ($1, 0, 0) ON CONFLICT (run_id) DO UPDATE SET calls = run_spending.calls
			RETURNING calls, charge`, j.runID).Scan(&spent.Calls, &spent.Charge); err != nil {
			return err
		}
		// Only a statement that begins after the turn has come sees the calls of the turn before.
		if err := tx.QueryRow(`SELECT count(*) FROM run_calls WHERE run_id = $1 AND state = 'sent' AND id > $2`,
			j.runID, callID(time.Now().Add(-presumedLost))).Scan(&spent.UnderWay); err != nil {
			return err
		}
		call := admit(spent)
		if call == nil {
			return nil
		} else if err := j.addCall(tx, call); err != nil {
			return err
		}
		return j.spend(tx, 1, call.Charge)
	})
}

// EndCallWithin is [Journal.EndCall] for a call that [Journal.AddCallWithin] entered with the estimate as its charge.
func (j *Journal) EndCallWithin(call *Call, estimate float64) error {
	return j.transact(func(tx *sql.Tx) error {
		if err := j.endCall(tx, call); err != nil {
			return err
		} else if call.State == Declined {
			return j.spend(tx, -1, -estimate)
		}
		return j.spend(tx, 0, call.Charge-estimate)
	})
}

func (j *Journal) spend(tx *sql.Tx, calls int, charge float64) error {
	_, err := tx.Exec(`UPDATE run_spending SET calls = calls + $2, charge = charge + $3 WHERE run_id = $1`, j.runID, calls, charge)
	return err
}

// Remove deletes a run's journal from a shared store.
func Remove(tx store.Tx, runID string) error {
	for _, table := range []string{"run_steps", "run_calls", "run_results", "run_questions", "run_spending"} {
		if _, err := tx.Exec(`DELETE FROM `+table+` WHERE run_id = $1`, runID); err != nil {
			return err
		}
	}
	return nil
}
