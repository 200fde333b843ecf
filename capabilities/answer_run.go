package capabilities

import (
	"context"
	"strings"

	"github.com/pipelain/pipelain-mcp/spec"
)

// AnswerRunRequest holds the arguments of mthds_answer_run.
type AnswerRunRequest struct {
	RunStatusRequest
	QuestionID string `json:"question_id" doc:"From the run's question."`
	Answer     string `json:"answer" doc:"The user's own words."`
}

// AnswerRun gives a waiting run a person's answer, and then reports on it as [Workshop.RunStatus] does.
func (w *Workshop) AnswerRun(ctx context.Context, req AnswerRunRequest, res *RunStatus) error {
	runner, id, err := w.runnerOf(ctx, req.RunArgument)
	if err != nil {
		return err
	}
	answerer, ok := runner.(spec.Answerer)
	if !ok {
		return spec.Problemf(spec.RequestUnsupported, "This runner's runs never wait for a person.").Next("mthds_run_status says where the run stands.")
	}
	if err := notBlank("question_id", &req.QuestionID); err != nil {
		return err
	}
	if err := scanInput("answer", []byte(req.Answer)); err != nil {
		return err
	}
	if _, err := answerer.Answer(ctx, id, strings.TrimSpace(req.QuestionID), req.Answer); err != nil {
		return err
	}
	return w.follow(ctx, runner, id, req.WaitSeconds, &res.RunReport, &res.Outcome)
}
