package page

import (
	"cmp"
	"encoding/json"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/pipelain/pipelain-mcp/internal/dataurl"
	"github.com/pipelain/pipelain-mcp/internal/plainjson"
	"github.com/pipelain/pipelain-mcp/spec"
)

const (
	// A pipe's panel shows this many of its invocations, failed ones first.
	maxShownSteps = 20
	// A prompt, reply or output is cut at this many cells.
	maxShownText = 40_000
)

// A Run is what a report shows.
type Run struct {
	spec.Run
	// Method is nil if the runner does not keep it; the report then has no chart.
	Method *spec.Description
	Steps  []spec.Step
	Output json.RawMessage
	Images []Image
}

// An Image is a picture that a run produced, in a format that browsers show.
type Image struct {
	Name      string
	MediaType string
	Data      []byte
}

// Report returns the page that shows what a run did.
func Report(run Run) []byte {
	title := cmp.Or(shortName(run.PipeCode), "Run")
	m := begin("pipelain-mcp report", title+" "+run.ID, 0)
	m.put(`<header><h1>%</h1><span class="badge %">%</span><p><code>%</code> · % · %</p></header>`,
		title, runState(run.Status), strings.ToLower(string(run.Status)), run.ID,
		parseTime(run.CreatedAt).UTC().Format("2006-01-02 15:04 UTC"), tallyOf(run.Steps).between(run.CreatedAt, run.FinishedAt))
	m.problem(run.Error)

	g, stepsOf := run.graph()
	if g != nil {
		(&chart{markup: m, panel: func(n *node) int {
			if n.pipe == nil {
				return -1
			}
			return n.id
		}}).draw(g)
	}
	m.timeline(run.Steps)
	if len(run.Images) > 0 {
		m.put(`<h2>Images</h2><div class="images">`)
		for _, image := range run.Images {
			m.put(`<figure><img alt="%" src="%"><figcaption>%</figcaption></figure>`, image.Name, dataurl.Encode(image.MediaType, image.Data), image.Name)
		}
		m.put(`</div>`)
	}
	m.quote("Output", showJSON(run.Output))
	m.put(`</main>`)

	if g != nil {
		for _, n := range g.all {
			if n.pipe != nil && n.mark.state != "" {
				m.beginPanel(n.id, n.pipe)
				m.steps(stepsOf[n])
				m.put(`</aside>`)
			}
		}
	}
	return m.end()
}

// graph returns the run's chart, or nil, and the steps of each of its nodes.
func (run Run) graph() (g *graph, stepsOf map[*node][]spec.Step) {
	if run.Method == nil || len(run.Steps) == 0 {
		return nil, nil
	}
	g = newGraph(run.Method, run.Steps[0].PipeRef)
	g.others = nil
	if g.entry != nil {
		stepsOf = markRun(g.entry, run.Steps)
	}
	return g, stepsOf
}

// Quoted returns the paths of the steps whose prompts, replies and outputs the run's report shows.
func (run Run) Quoted() map[string]bool {
	paths := map[string]bool{}
	_, stepsOf := run.graph()
	for _, steps := range stepsOf {
		for _, step := range worstFirst(steps) {
			paths[step.Path] = true
		}
	}
	return paths
}

// worstFirst sorts steps, and returns as many as a panel shows.
func worstFirst(steps []spec.Step) []spec.Step {
	slices.SortStableFunc(steps, func(a, b spec.Step) int { return cmp.Compare(severity(b), severity(a)) })
	return steps[:min(len(steps), maxShownSteps)]
}

func runState(status spec.RunStatus) string {
	switch {
	case status == spec.Completed:
		return "succeeded"
	case status.IsTerminal():
		return "failed"
	}
	return "running"
}

// severity orders states by how much they need a look.
func severity(step spec.Step) int {
	return slices.Index([]spec.StepStatus{spec.StepSkipped, spec.StepSucceeded, spec.StepCanceled, spec.StepRunning, spec.StepFailed}, step.Status)
}

func worstState(steps []spec.Step) string {
	return string(slices.MaxFunc(steps, func(a, b spec.Step) int { return cmp.Compare(severity(a), severity(b)) }).Status)
}

func (m *markup) steps(steps []spec.Step) {
	if len(steps) == 0 {
		m.put(`<p>This step did not run.</p>`)
	}
	for i, step := range worstFirst(steps) {
		m.put(`<details class="%"`, string(step.Status))
		if i == 0 {
			m.put(` open`)
		}
		one := []spec.Step{step}
		m.put(`><summary><b>%</b> % · %</summary>`, shortPath(step.Path), string(step.Status), tallyOf(one).describe(one))
		if step.LastFailure != nil {
			m.problem(step.LastFailure.Problem)
		}
		m.quote("Skipped because", step.SkipReason)
		for _, call := range step.Calls {
			m.quote("System", clip(call.System, maxShownText))
			m.quote("Prompt", clip(call.Prompt, maxShownText))
			m.quote("Reply from "+call.Usage.Model, clip(call.Reply, maxShownText))
			m.quote("Error", call.Error)
		}
		m.quote("Output", showJSON(step.Output))
		m.put(`</details>`)
	}
	if len(steps) > maxShownSteps {
		m.put(`<p>And % more, which <code>pipelain-mcp log</code> shows.</p>`, len(steps)-maxShownSteps)
	}
}

func (m *markup) problem(problem *spec.Problem) {
	if problem != nil {
		m.findings("failed", []spec.Item{problem.Item()})
	}
}

// shortPath drops the entry pipe from the path of any other step.
func shortPath(path string) string {
	entry, rest, _ := strings.Cut(path, "/")
	return cmp.Or(rest, shortName(entry))
}

func showJSON(value json.RawMessage) string {
	const enough = (maxShownText + 1) * utf8.UTFMax
	return clip(strings.TrimSpace(string(plainjson.Indent(value[:min(len(value), enough)]))), maxShownText)
}
