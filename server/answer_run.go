package server

import "github.com/pipelain/pipelain-mcp/capabilities"

func answerRunTool() tool {
	answer := bind(about{
		Name:        "mthds_answer_run",
		Title:       "Answer a waiting run",
		Description: "Give the user's answer to the question that a run waits on, and let it go on. Ask the user first, and never answer for them: it may approve something that cannot be undone.",
		Effect:      replaces,
	}, (*capabilities.Workshop).AnswerRun)
	answer.Annotations.OpenWorldHint = new(true)
	return answer
}
