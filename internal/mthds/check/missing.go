package check

import (
	"fmt"
	"slices"
	"strings"

	"github.com/pipelain/pipelain-mcp/internal/mthds/ir"
)

// adviceOnMissing says what to change when declaring a missing name as an input is not what the author meant, or returns "".
func adviceOnMissing(pipe *ir.Pipe, u use) string {
	if rest, found := strings.CutPrefix(u.pos.File.Text[u.pos.Offset:], u.name); found && strings.HasPrefix(rest, "(") {
		if instead := insteadOfFunction(u.name); instead != "" {
			return fmt.Sprintf("Templates have no function %s: write %s.", u.name, instead)
		}
	}
	if sigil := u.pos.File.Text[max(u.pos.Offset-1, 0):u.pos.Offset]; (sigil == "$" || sigil == "@") && u.name == strings.ToUpper(u.name) {
		return fmt.Sprintf("%s%s reads an input, and none can have that name: write %[1]s%[1]s%[2]s for the plain text.", sigil, u.name)
	}
	gives := func(step *ir.Step) bool { return step.Result == u.name }
	_, inParallel := pipe.Body.(*ir.Parallel)
	for _, step := range pipe.Steps() {
		if step.Call == nil || step.Call.Pipe == nil {
			continue
		}
		callee := step.Call.Pipe
		if step.Call.Src == u.node {
			if inParallel {
				continue
			}
			break
		}
		switch parallel, callsParallel := callee.Body.(*ir.Parallel); {
		case inParallel && gives(step):
			return fmt.Sprintf("%s reads %q, the result of another branch, but branches run at the same time: call it in a sequence, after the pipe that gives it.", u.reader, u.name)
		case inParallel:
		case step.Result == "" && callee.Code == u.name:
			return fmt.Sprintf("%s reads %q, but the step that calls %[2]s does not name its result: add result = %[2]q to that step.", u.reader, u.name)
		case callsParallel && !parallel.AddEachOutput && slices.ContainsFunc(parallel.Branches, gives):
			return fmt.Sprintf("%s reads %q, which %s keeps inside its output: add add_each_output = true to %[3]s.", u.reader, u.name, callee.Code)
		}
	}
	return ""
}

// insteadOfFunction returns how a template says what one of Python's functions does, or "".
func insteadOfFunction(name string) string {
	switch name {
	case "len":
		return "x | length"
	case "str":
		return "x | string"
	case "sorted":
		return "x | sort"
	case "reversed":
		return "x | reverse"
	case "enumerate":
		return "loop.index0 inside the loop"
	case "abs", "float", "int", "list", "max", "min", "round", "sum":
		return "x | " + name
	}
	return ""
}
