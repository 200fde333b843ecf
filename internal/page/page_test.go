package page

import (
	"fmt"
	"math/rand/v2"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/pipelain/pipelain-mcp/spec"
)

func operator(ref string) spec.Pipe { return spec.Pipe{Ref: ref, Type: "PipeLLM"} }

func controller(ref string, arrangement spec.Arrangement, children ...string) spec.Pipe {
	pipe := spec.Pipe{Ref: ref, Type: "PipeSequence", Arrangement: arrangement}
	for i, child := range children {
		pipe.Children = append(pipe.Children, spec.Child{Segment: fmt.Sprint("step_", i+1), PipeRef: child})
	}
	return pipe
}

// randomMethod has pipes that call each other at random: shared, in circles, and missing.
func randomMethod(random *rand.Rand) *spec.Description {
	method := &spec.Description{Entry: "d.p0"}
	pipes := 1 + random.IntN(60)
	for i := range pipes {
		var children []string
		for range random.IntN(3) * random.IntN(5) {
			children = append(children, fmt.Sprint("d.p", random.IntN(pipes+1)))
		}
		arrangements := []spec.Arrangement{spec.InSequence, spec.InParallel, spec.ByChoice}
		method.Pipes = append(method.Pipes, controller(fmt.Sprint("d.p", i), arrangements[random.IntN(3)], children...))
	}
	return method
}

func TestEveryPipeIsDrawnAndEveryLinkLeadsSomewhere(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	ids, links := regexp.MustCompile(` id="(\w+)"`), regexp.MustCompile(`href="#(\w+)"`)
	for range 40 {
		method := randomMethod(random)
		page := string(Flowchart(method, &spec.Verdict{}))
		known := map[string]bool{"close": true}
		for _, id := range ids.FindAllStringSubmatch(page, -1) {
			require.False(t, known[id[1]], "%s is there twice", id[1])
			known[id[1]] = true
		}
		for _, link := range links.FindAllStringSubmatch(page, -1) {
			require.True(t, known[link[1]], "nothing has the id %s", link[1])
		}
		for _, pipe := range method.Pipes {
			require.Contains(t, page, `y="36">`+shortName(pipe.Ref)+"<")
		}
	}
}

func TestSharedControllersDoNotMultiply(t *testing.T) {
	method := &spec.Description{Entry: "d.p0"}
	const depth = 40
	for i := range depth {
		next := fmt.Sprint("d.p", i+1)
		method.Pipes = append(method.Pipes, controller(fmt.Sprint("d.p", i), spec.InSequence, next, next))
	}
	assert.Less(t, len(newGraph(method, method.Entry).all), repeatBudget+3*depth)
}

func TestAFoldedControllerShowsTheErrorsInsideIt(t *testing.T) {
	method := &spec.Description{Entry: "d.main", Pipes: []spec.Pipe{controller("d.main", spec.InSequence, "d.big")}}
	var leaves []string
	for i := range sheetNodes {
		leaf := operator(fmt.Sprint("d.leaf", i))
		leaf.Span = spec.Span{File: "a.mthds", Line: 10 * (i + 1), EndLine: 10*(i+1) + 5}
		method.Pipes, leaves = append(method.Pipes, leaf), append(leaves, leaf.Ref)
	}
	method.Pipes = append(method.Pipes, controller("d.big", spec.InSequence, leaves...))
	page := string(Flowchart(method, &spec.Verdict{Errors: []spec.Item{{Detail: "Wrong.", Location: &spec.Location{File: "a.mthds", Line: 32}}}}))
	assert.Contains(t, page, "Errors inside")
	assert.Regexp(t, `>leaf2</text><text class="note"[^>]*>1 error<`, page)
}

func TestARunsStepsAddUpOnTheChart(t *testing.T) {
	method := &spec.Description{Pipes: []spec.Pipe{controller("d.main", spec.InSequence, "d.ask", "d.last"), operator("d.ask"), operator("d.last")}}
	method.Pipes[0].Children[0].BatchOver = "items"
	step := func(path string, status spec.StepStatus, cost ...*float64) spec.Step {
		s := spec.Step{Invocation: spec.Invocation{Path: path, Status: status, StartedAt: new("2026-01-01T00:00:00Z"), EndedAt: new("2026-01-01T00:00:02Z")}}
		for _, c := range cost {
			s.Calls = append(s.Calls, spec.Call{Usage: spec.Usage{Tokens: map[string]int{"input": 10, "output": 5}, Cost: c}})
		}
		return s
	}
	entry := newGraph(method, "d.main").entry
	markRun(entry, []spec.Step{
		step("d.main", spec.StepFailed), step("d.main/step_1", spec.StepFailed),
		step("d.main/step_1/item_1", spec.StepSucceeded, new(0.5)), step("d.main/step_1/item_2", spec.StepFailed, nil),
	})
	want := mark{"failed", "failed · 2.0 s · 2 calls · 30 tokens · ≥ $0.5000"}
	assert.Equal(t, []mark{want, want, {state: "idle"}}, []mark{entry.mark, entry.children[0].mark, entry.children[1].mark})
}

func TestTextStaysText(t *testing.T) {
	const hostile = `"></script><img src=x> % end`
	pipe := controller("d.main", spec.ByChoice, "d.missing")
	pipe.Description, pipe.Texts, pipe.Children[0].Outcome = hostile, []spec.Text{{Key: "expression", Source: hostile}}, hostile
	method := &spec.Description{Name: hostile, Entry: pipe.Ref, Pipes: []spec.Pipe{pipe}}

	page := string(Flowchart(method, &spec.Verdict{Errors: []spec.Item{{Detail: hostile}}}))
	assert.NotContains(t, page, "<img")
	assert.Equal(t, 1, strings.Count(page, "</script>"))
	assert.Contains(t, Mermaid(method), `"#34;#62;#60;#47;script#62;`)
}

func TestLongTextIsWrappedAndClippedByItsWidth(t *testing.T) {
	first, second := twoLines("one two three four five six", 10)
	assert.Equal(t, []string{"one two", "three fou…"}, []string{first, second})
	assert.Equal(t, "請求書…", clip("請求書を読む", 8))
}
