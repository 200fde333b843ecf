package cli

import (
	"bufio"
	"context"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/pipelain/pipelain-mcp/capabilities"
	"github.com/pipelain/pipelain-mcp/spec"
)

func answerCommand(app *app) *cobra.Command {
	var detach bool
	cmd := &cobra.Command{
		Use:   "answer RUN_ID QUESTION_ID TEXT",
		Short: "Answer the question that a run waits on, and wait for the run",
		Long:  "Answer the question that a run waits on, and wait for the run.\n`pipelain-mcp runs RUN_ID` shows the question and its id; with --wait it asks it.",
		Args:  cobra.ExactArgs(3),
		RunE: func(cmd *cobra.Command, args []string) error {
			result := app.answer(cmd.Context(), app.workshop(), args[0], args[1], args[2], !detach)
			return app.report(cmd.Context(), result, !result.IsTerminal || result.RunStatus == spec.Completed, func() { app.showRun(&result.Outcome, &result.RunReport) })
		},
	}
	cmd.Flags().BoolVar(&detach, "detach", false, "do not wait")
	return cmd
}

func (a *app) answer(ctx context.Context, workshop capabilities.Workshop, runID, questionID, text string, wait bool) *capabilities.RunStatus {
	request := capabilities.AnswerRunRequest{QuestionID: questionID, Answer: text}
	if request.RunID = runID; wait {
		request.WaitSeconds = forever
	}
	return capabilities.Call(ctx, workshop, (*capabilities.Workshop).AnswerRun, request)
}

// converse puts a run's questions to the person, a line for each answer, and keeps
// its report up to date. When standard input ends, the run is left waiting.
func (a *app) converse(ctx context.Context, outcome *capabilities.Outcome, run *capabilities.RunReport, watch bool) {
	lines := bufio.NewReader(a.stdin)
	for run.Question != nil && !a.json {
		fmt.Fprintf(a.stderr, "%s\n> ", printable(run.Question.Text))
		line, typed := readLine(ctx, lines)
		if !typed {
			a.notef("")
			return
		}
		workshop := a.workshop()
		stopWatching := a.watch(&workshop, watch)
		result := a.answer(ctx, workshop, run.RunID, run.Question.ID, line, true)
		if stopWatching(); result.Problem != nil {
			*outcome = result.Outcome
			return
		}
		*outcome, *run = result.Outcome, result.RunReport
	}
}

// readLine returns a line without the space around it, or false if the input or ctx ends first.
func readLine(ctx context.Context, lines *bufio.Reader) (string, bool) {
	read := make(chan string, 1)
	go func() {
		line, _ := lines.ReadString('\n')
		read <- line
	}()
	select {
	case <-ctx.Done():
		return "", false
	case line := <-read:
		return strings.TrimSpace(line), line != ""
	}
}
