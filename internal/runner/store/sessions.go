package store

import (
	"encoding/json"
	"time"
)

// mostSessions bounds the sessions that are kept. The longest idle go first.
const mostSessions = 10_000

// Session returns a session's state, or nil if there is none or it has expired.
func (tx Tx) Session(id string, now time.Time) (json.RawMessage, error) {
	states, err := Collect(tx, Column[[]byte], `SELECT state FROM sessions WHERE id = $1 AND expires > $2`, id, now.UnixMicro())
	if err != nil || len(states) == 0 {
		return nil, err
	}
	return states[0], nil
}

// UpdateSession replaces a session's state with what change makes of it, and keeps it for expiry from now.
func (tx Tx) UpdateSession(id string, now time.Time, expiry time.Duration, change func(json.RawMessage) (json.RawMessage, error)) error {
	// Writing the row first locks it, on a database that lets writers overlap.
	_, err := tx.Exec(`
		INSERT INTO sessions (id, updated, expires, state) VALUES ($1, $2, 0, '')
		ON CONFLICT (id) DO UPDATE SET updated = excluded.updated`, id, now.UnixMicro())
	if err != nil {
		return err
	}
	state, err := tx.Session(id, now)
	if err == nil {
		state, err = change(state)
	}
	if err == nil {
		_, err = tx.Exec(`UPDATE sessions SET expires = $2, state = $3 WHERE id = $1`, id, now.Add(expiry).UnixMicro(), string(state))
	}
	if err != nil {
		return err
	}
	return tx.dropStaleSessions(now)
}

func (tx Tx) dropStaleSessions(now time.Time) error {
	_, err := tx.Exec(`DELETE FROM sessions WHERE expires <= $1`, now.UnixMicro())
	if err == nil {
		_, err = tx.Exec(`DELETE FROM sessions WHERE updated < (SELECT updated FROM sessions ORDER BY updated DESC LIMIT 1 OFFSET $1)`, mostSessions-1)
	}
	return err
}
