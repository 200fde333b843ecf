package capabilities

import (
	"context"
	"errors"

	"github.com/tidwall/gjson"

	"github.com/pipelain/pipelain-mcp/internal/page"
	"github.com/pipelain/pipelain-mcp/internal/plainjson"
	"github.com/pipelain/pipelain-mcp/spec"
)

const (
	reportName = "report.html"
	// A report embeds this many of the output's images, of at most this size each.
	maxReportImages     = 24
	maxReportImageBytes = 2 << 20
)

// reportOf returns the page that shows a run in any state. output is nil unless it completed.
func (w *Workshop) reportOf(ctx context.Context, runner spec.Runner, run *spec.Run, output []byte) ([]byte, error) {
	report := page.Run{Run: *run, Output: output, Images: reportImages(ctx, runner, plainjson.Parse(output))}
	if keeper, ok := runner.(spec.RunSource); ok {
		method, err := keeper.Source(ctx, run.ID)
		if err != nil {
			return nil, err
		}
		verdict, err := w.Analyzer.Check(ctx, method)
		if err != nil {
			return nil, err
		}
		report.Method = verdict.Describe()
	}
	var err error
	report.Steps, err = stepsOrProgress(ctx, runner, run.ID, spec.StepQuery{Pick: func(outline []spec.Step) map[string]bool {
		return page.Run{Method: report.Method, Steps: outline}.Quoted()
	}})
	if err != nil {
		return nil, err
	}
	return page.Report(report), nil
}

// stepsOrProgress makes do with states and times where the runner keeps no prompts, and with nothing where it keeps neither.
func stepsOrProgress(ctx context.Context, runner spec.Runner, id string, query spec.StepQuery) ([]spec.Step, error) {
	steps, err := runner.Steps(ctx, id, query)
	if !errors.Is(err, spec.RuntimeUnsupported) {
		return steps, err
	}
	if progress, err := runner.Progress(ctx, id); err == nil {
		for _, invocation := range progress.Invocations {
			steps = append(steps, spec.Step{Invocation: invocation})
		}
	}
	return steps, nil
}

// reportImages fetches the pictures of an output. One that cannot be had is left to its URI in the output.
func reportImages(ctx context.Context, runner spec.Runner, output gjson.Result) []page.Image {
	refs := imageCandidates(output)
	refs = refs[:min(len(refs), maxReportImages)]
	fetched, _ := fetchPictures(ctx, runner, refs, maxReportImageBytes)
	var images []page.Image
	for i, image := range fetched {
		if image.Inlined {
			images = append(images, page.Image{Name: refs[i].foundAt[0], MediaType: image.MimeType, Data: image.data})
		}
	}
	return images
}
