package spec

import "context"

// A Question is what a run waits for a person to answer.
type Question struct {
	// ID is new for each question, even one that repeats the words of another.
	ID      string `json:"question_id"`
	Text    string `json:"text"`
	AskedAt string `json:"asked_at"`
}

// An Answerer is a [Runner] whose runs can wait for a person. Such a run is
// RUNNING and has a Question, and a wait for its status ends at once.
type Answerer interface {
	// Answer answers an open question, and returns the run as it goes on. A
	// question takes one answer: the same again changes nothing, and another is refused.
	Answer(ctx context.Context, runID, questionID, answer string) (*Run, error)
}
