package capabilities

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/pipelain/pipelain-mcp/spec"
)

// ProblemText writes a problem out in full, for a reader who sees nothing else.
func ProblemText(problem *spec.Problem) string {
	lines := []string{fmt.Sprintf("%s [%s]", cmp.Or(problem.Detail, problem.Title), string(problem.Code))}
	add := func(label, text string) {
		if text != "" {
			lines = append(lines, label+text)
		}
	}
	add("", problem.Message)
	if !problem.Is(spec.ClientArgumentInvalid) { // its detail names the argument
		add("At: ", Place(problem.Location))
	}
	for _, item := range problem.Errors {
		add("- ", ItemText(item))
	}
	if omitted, ok := problem.Extra[errorsOmitted]; ok {
		add("- ", fmt.Sprintf("and %s more", omitted))
	}
	if problem.RunError != nil {
		add("Cause: ", ProblemText(problem.RunError))
	}
	add("Run: ", problem.RunID)
	add("Request: ", problem.RequestID)
	add("Next: ", problem.NextStep.Detail)
	return strings.Join(lines, "\n")
}

// ItemText writes a finding on one line, as compilers do.
func ItemText(item spec.Item) string {
	text := item.Detail
	if place := Place(item.Location); place != "" {
		text = place + ": " + text
	}
	if len(item.Suggestions) > 0 && !strings.Contains(strings.ToLower(item.Detail), "did you mean") {
		text += " Did you mean " + strings.Join(item.Suggestions, " or ") + "?"
	}
	return text + " [" + string(item.Code) + "]"
}

// Place words a location: file:line:column if it has them, else its pipe, input, field and item.
func Place(location *spec.Location) string {
	if location == nil {
		return ""
	}
	if location.File != "" && location.Line > 0 {
		if location.Column > 0 {
			return fmt.Sprintf("%s:%d:%d", location.File, location.Line, location.Column)
		}
		return fmt.Sprintf("%s:%d", location.File, location.Line)
	}
	var parts []string
	for _, part := range [][2]string{{"", location.File}, {"pipe ", location.Pipe}, {"input ", location.Input}, {"field ", location.Field}} {
		if part[1] != "" {
			parts = append(parts, part[0]+part[1])
		}
	}
	if location.Item != nil {
		parts = append(parts, fmt.Sprintf("item %d", *location.Item))
	}
	return strings.Join(parts, ", ")
}
