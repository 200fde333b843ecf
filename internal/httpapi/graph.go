package httpapi

import (
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/pipelain/pipelain-mcp/spec"
)

// A graph shows which steps a run took, inside which others. What each took and gave is in the run's steps.
type graph struct {
	ID        string `json:"graph_id"`
	CreatedAt string `json:"created_at"`
	Pipeline  struct {
		Domain string `json:"domain,omitempty"`
		Pipe   string `json:"main_pipe"`
	} `json:"pipeline_ref"`
	Nodes []node            `json:"nodes"`
	Edges []edge            `json:"edges"`
	Meta  map[string]string `json:"meta"`
}

type node struct {
	ID         string          `json:"id"`
	Path       string          `json:"path"`
	Kind       string          `json:"kind"`
	PipeCode   string          `json:"pipe_code"`
	PipeType   string          `json:"pipe_type"`
	Domain     string          `json:"domain_code,omitempty"`
	Status     spec.StepStatus `json:"status"`
	SkipReason *string         `json:"skip_reason"`
	Timing     timing          `json:"timing"`
}

type timing struct {
	StartedAt *string `json:"started_at"`
	EndedAt   *string `json:"ended_at"`
	// Seconds is nil for a step that never ended.
	Seconds *float64 `json:"duration"`
}

type edge struct {
	ID     string `json:"id"`
	Source string `json:"source"`
	Target string `json:"target"`
	Kind   string `json:"kind"`
}

func (c *call) graphOf(run *spec.Run) (*graph, error) {
	progress, err := c.Backend.Progress(c.ctx, run.ID)
	if err != nil {
		return nil, err
	}
	g := &graph{ID: run.ID, CreatedAt: run.CreatedAt, Nodes: []node{}, Edges: []edge{}, Meta: map[string]string{"format": "mthds", "mode": "live"}}
	if g.Pipeline.Pipe = run.PipeCode; run.DryRun {
		g.Meta["mode"] = "dry"
	}
	ids := map[string]string{}
	for i, step := range progress.Invocations {
		n := nodeOf(run.ID+":node_"+strconv.Itoa(i), step)
		if parent, nested := ids[step.Path[:max(0, strings.LastIndexByte(step.Path, '/'))]]; nested {
			g.Edges = append(g.Edges, edge{run.ID + ":edge_" + strconv.Itoa(len(g.Edges)), parent, n.ID, "contains"})
		} else if i == 0 {
			g.Pipeline.Domain = n.Domain
		}
		g.Nodes, ids[step.Path] = append(g.Nodes, n), n.ID
	}
	return g, nil
}

func nodeOf(id string, step spec.Invocation) node {
	n := node{
		ID: id, Path: step.Path, Kind: "operator", PipeCode: step.PipeCode, PipeType: step.PipeType, Status: step.Status,
		Domain:     step.PipeRef[:max(0, strings.LastIndexByte(step.PipeRef, '.'))],
		SkipReason: orNull(step.SkipReason), Timing: timing{StartedAt: step.StartedAt, EndedAt: step.EndedAt},
	}
	if slices.Contains([]string{"PipeSequence", "PipeParallel", "PipeCondition", "PipeBatch"}, step.PipeType) {
		n.Kind = "controller"
	}
	if step.StartedAt != nil && step.EndedAt != nil {
		started, _ := time.Parse(time.RFC3339, *step.StartedAt) // the journal wrote both
		ended, _ := time.Parse(time.RFC3339, *step.EndedAt)
		n.Timing.Seconds = new(ended.Sub(started).Seconds())
	}
	return n
}
