package cli

import (
	"fmt"
	"os"
	"strings"

	"golang.org/x/term"

	"github.com/pipelain/pipelain-mcp/capabilities"
	"github.com/pipelain/pipelain-mcp/spec"
)

// watch makes the workshop's waits show a run's progress on standard error, if on is set.
// A terminal gets a picture that is redrawn, which stop removes; a log gets a line for each change.
func (a *app) watch(workshop *capabilities.Workshop, on bool) (stop func()) {
	view := &progressView{out: a.stderr, seen: map[string]string{}}
	if on && isTerminal(a.stderr) && a.env.Get("TERM") != "dumb" {
		workshop.Watch = view.redraw
	} else if on {
		workshop.Watch = view.logChanges
	}
	return view.erase
}

type progressView struct {
	out *os.File
	// drawn counts the lines on the screen, and seen holds the last line logged for each step.
	drawn int
	seen  map[string]string
}

func (v *progressView) logChanges(progress *spec.Progress) {
	for _, step := range outline(progress) {
		if line := stepLine(step); line != v.seen[step.Path] && step.Status != spec.StepPending {
			v.seen[step.Path] = line
			writeLine(v.out, line)
		}
	}
}

func (v *progressView) redraw(progress *spec.Progress) {
	columns, rows, err := term.GetSize(int(v.out.Fd()))
	if err != nil || columns < 2 || rows < 4 {
		columns, rows = 80, 24
	}
	steps := outline(progress)
	for len(steps) > rows-3 && steps[1].Status != spec.StepRunning {
		steps = append(steps[:1], steps[2:]...)
	}
	lines := []string{progress.RunID + ": " + progress.Summary}
	for _, step := range steps[:min(len(steps), rows-3)] {
		lines = append(lines, stepLine(step))
	}
	v.erase()
	for _, line := range lines {
		// A line that wrapped would be miscounted at the next erase.
		fmt.Fprintf(v.out, "%.*s\n", columns-1, strings.ReplaceAll(printable(line), "\n", " "))
	}
	v.drawn = len(lines)
}

func (v *progressView) erase() {
	if v.drawn > 0 {
		fmt.Fprintf(v.out, "\r\x1b[%dA\x1b[J", v.drawn)
		v.drawn = 0
	}
}

// outline leaves out the items of batches that have not failed, which the batch's own line counts.
func outline(progress *spec.Progress) []spec.Invocation {
	var steps []spec.Invocation
	for _, step := range progress.Invocations {
		if !strings.Contains(step.Path, "/item_") || step.Status == spec.StepFailed {
			steps = append(steps, step)
		}
	}
	return steps
}

func stepLine(step spec.Invocation) string {
	line := fmt.Sprintf("%-9s %s%s", step.Status, strings.Repeat("  ", strings.Count(step.Path, "/")), step.PipeCode)
	if batch := step.Batch; batch != nil {
		line += fmt.Sprintf(" %d/%d", batch.Done, batch.Total)
	}
	if step.Condition != nil && step.Condition.Outcome != nil {
		line += " -> " + *step.Condition.Outcome
	}
	if step.Attempts > 1 {
		line += fmt.Sprintf(" (attempt %d)", step.Attempts)
	}
	return line
}
