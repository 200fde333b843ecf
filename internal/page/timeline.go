package page

import (
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/pipelain/pipelain-mcp/internal/plural"
	"github.com/pipelain/pipelain-mcp/spec"
)

// maxBars bounds the timeline. Failed steps are shown past it.
const maxBars = 200

// timeline draws a bar for each step that started.
func (m *markup) timeline(steps []spec.Step) {
	steps = slices.DeleteFunc(slices.Clone(steps), func(step spec.Step) bool { return step.StartedAt == nil })
	if len(steps) == 0 {
		return
	}
	origin, last, _ := spanOf(steps[0])
	for _, step := range steps {
		if _, end, _ := spanOf(step); end.After(last) {
			last = end
		}
	}
	percent := func(d time.Duration) string {
		return strconv.FormatFloat(100*float64(d)/float64(max(last.Sub(origin), 1)), 'f', 2, 64) + "%"
	}
	m.put(`<h2>Timeline</h2><table class="timeline">`)
	shown := 0
	for _, step := range steps {
		if shown >= maxBars && (step.Status != spec.StepFailed || shown >= 2*maxBars) {
			continue
		}
		shown++
		start, end, _ := spanOf(step)
		m.put(`<tr class="%"><th style="padding-left:%px">% <small>%</small><td><i style="margin-left:%;width:%"></i><td>%`,
			string(step.Status), 12*min(strings.Count(step.Path, "/"), 8), step.PipeCode, itemOf(step.Path),
			percent(start.Sub(origin)), percent(end.Sub(start)), showDuration(end.Sub(start)))
	}
	m.put(`</table>`)
	if shown < len(steps) {
		m.put(`<p>And %.</p>`, plural.Count(len(steps)-shown, "more step"))
	}
}

// itemOf names the batch item that a path ends in, if it does.
func itemOf(path string) string {
	if number, ok := strings.CutPrefix(path[strings.LastIndexByte(path, '/')+1:], "item_"); ok {
		return "item " + number
	}
	return ""
}
