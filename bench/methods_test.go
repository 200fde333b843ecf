//go:build peers

package bench

import (
	"encoding/json"
	"fmt"
	"strings"
)

// A method is the files of a method's folder.
type method = map[string]string

// reviewMethod has about the given number of pipes: an entry sequence over
// stages, each a sequence of up to nine prompts with a structure of its own.
// The revision changes one prompt, so that nothing can be answered from a cache.
func reviewMethod(pipes, revision int) method {
	var text strings.Builder
	text.WriteString("domain = \"review\"\ndescription = \"Review a report in stages\"\nmain_pipe = \"review\"\n")
	if pipes <= 10 {
		writeStage(&text, "review", pipes-1, revision)
		return method{"review.mthds": text.String()}
	}
	var steps []string
	for stage, left := 0, pipes-1; left > 1; stage, left = stage+1, left-10 {
		name := fmt.Sprintf("stage%d", stage)
		writeStage(&text, name, min(9, left-1), revision)
		steps = append(steps, fmt.Sprintf("{ pipe = %q, result = \"%s_notes\" }", name, name))
	}
	writeSequence(&text, "review", "report", steps)
	return method{"review.mthds": text.String()}
}

func writeStage(text *strings.Builder, name string, prompts, revision int) {
	concept := "Finding" + strings.ToUpper(name[:1]) + name[1:]
	fmt.Fprintf(text, `
[concept.%[1]s]
description = "What one reading of the report found"

[concept.%[1]s.structure]
title = "A short title"
severity = { choices = ["low", "high"], description = "How much it matters", required = true }
quotes = { type = "list", item_type = "text", description = "Supporting quotations" }

[pipe.%[2]s_find]
type = "PipeLLM"
description = "Find the main weakness"
inputs = { report = "Text" }
output = "%[1]s"
prompt = """
Read the report and name its main weakness. This is revision %[3]d.

@report
"""
`, concept, name, revision)
	steps := []string{fmt.Sprintf("{ pipe = \"%s_find\", result = \"%s_finding\" }", name, name)}
	for i := 1; i < prompts; i++ {
		fmt.Fprintf(text, `
[pipe.%[2]s_note%[3]d]
type = "PipeLLM"
description = "Write a note on the finding"
inputs = { report = "Text", %[2]s_finding = "%[1]s" }
output = "Text"
prompt = """
Write note %[3]d about $%[2]s_finding.title, for a reader who has not seen the report.
{%% if %[2]s_finding.severity == "high" %%}Say what must be done first.{%% endif %%}

@report
"""
`, concept, name, i)
		steps = append(steps, fmt.Sprintf("{ pipe = \"%[1]s_note%[2]d\", result = \"%[1]s_text%[2]d\" }", name, i))
	}
	writeSequence(text, name, "report", steps)
}

func writeSequence(text *strings.Builder, name, input string, steps []string) {
	fmt.Fprintf(text, `
[pipe.%s]
type = "PipeSequence"
description = "Take the steps in order"
inputs = { %s = "Text" }
output = "Text"
steps = [
  %s,
]
`, name, input, strings.Join(steps, ",\n  "))
}

// chainMethod passes the input `text0` through the given number of prompts.
func chainMethod(length int) method {
	var text strings.Builder
	text.WriteString("domain = \"chain\"\nmain_pipe = \"chain\"\n")
	var steps []string
	for i := range length {
		fmt.Fprintf(&text, `
[pipe.edit%[1]d]
type = "PipeLLM"
description = "Edit the text"
inputs = { text%[1]d = "Text" }
output = "Text"
prompt = "Edit %[1]d: $text%[1]d"
`, i)
		steps = append(steps, fmt.Sprintf("{ pipe = \"edit%d\", result = \"text%d\" }", i, i+1))
	}
	writeSequence(&text, "chain", "text0", steps)
	return method{"chain.mthds": text.String()}
}

// batchMethod sends each of the input `tickets` to one prompt.
func batchMethod() method {
	return method{"batch.mthds": `domain = "batch"
main_pipe = "answer_all"

[pipe.answer_all]
type = "PipeBatch"
description = "Answer every ticket"
inputs = { tickets = "Text[]" }
output = "Text[]"
branch_pipe_code = "answer"
input_list_name = "tickets"
input_item_name = "ticket"

[pipe.answer]
type = "PipeLLM"
description = "Answer one ticket"
inputs = { ticket = "Text" }
output = "Text"
prompt = "Answer this ticket: $ticket"
`}
}

// tickets are the inputs of batchMethod.
func tickets(count int) json.RawMessage {
	items := make([]string, count)
	for i := range items {
		items[i] = fmt.Sprintf(`"Order %d has not arrived."`, i)
	}
	return json.RawMessage(`{"tickets":[` + strings.Join(items, ",") + `]}`)
}
