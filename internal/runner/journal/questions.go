package journal

import (
	"database/sql"
	"errors"
	"time"

	"github.com/pipelain/pipelain-mcp/internal/runner/store"
	"github.com/pipelain/pipelain-mcp/spec"
)

// Ask enters a question, unless it is there already.
func (j *Journal) Ask(id, question string) error {
	_, err := j.db.Exec(`
		INSERT INTO run_questions (run_id, id, asked_at, answered_at, question, answer) VALUES ($1, $2, $3, '', $4, '')
		ON CONFLICT (run_id, id) DO NOTHING`, j.runID, id, store.Timestamp(time.Now()), question)
	return err
}

// Answer enters the answer to a question, if there is such a question and it has none.
func (j *Journal) Answer(id, answer string) error {
	_, err := j.db.Exec(`UPDATE run_questions SET answered_at = $3, answer = $4 WHERE run_id = $1 AND id = $2 AND answered_at = ''`,
		j.runID, id, store.Timestamp(time.Now()), answer)
	return err
}

// AnswerTo returns the answer to a question, or nil if there is none.
func (j *Journal) AnswerTo(id string) (*string, error) {
	answer, err := store.Column[string](j.db.QueryRow(`SELECT answer FROM run_questions WHERE run_id = $1 AND id = $2 AND answered_at <> ''`, j.runID, id))
	if errors.Is(err, sql.ErrNoRows) {
		return nil, nil
	}
	return &answer, err
}

// OpenQuestion returns the oldest question that has no answer, or nil.
func (j *Journal) OpenQuestion() (*spec.Question, error) {
	var q spec.Question
	err := j.db.QueryRow(`SELECT id, question, asked_at FROM run_questions WHERE run_id = $1 AND answered_at = '' ORDER BY asked_at, id LIMIT 1`, j.runID).
		Scan(&q.ID, &q.Text, &q.AskedAt)
	if errors.Is(err, sql.ErrNoRows) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	return &q, nil
}

// Answers counts the questions that have had their answer.
func (j *Journal) Answers() (int, error) {
	return store.Column[int](j.db.QueryRow(`SELECT count(*) FROM run_questions WHERE run_id = $1 AND answered_at <> ''`, j.runID))
}
