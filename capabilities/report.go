package capabilities

import (
	"context"
	"errors"
	"io"
	"net/http"
	"slices"

	"github.com/tidwall/gjson"

	"github.com/pipelain/pipelain-mcp/internal/page"
	"github.com/pipelain/pipelain-mcp/spec"
)

const (
	reportName = "report.html"
	// A report embeds this many of the output's images, of at most this size each.
	maxReportImages     = 24
	maxReportImageBytes = 4 << 20
)

// reportOf returns the page that shows a run in any state. output is nil unless it completed.
func (w *Workshop) reportOf(ctx context.Context, runner spec.Runner, run *spec.Run, output []byte) ([]byte, error) {
	steps, err := stepsOrProgress(ctx, runner, run.ID)
	if err != nil {
		return nil, err
	}
	report := page.Run{Run: *run, Steps: steps, Output: output, Images: reportImages(ctx, runner, gjson.ParseBytes(output))}
	if keeper, ok := runner.(spec.RunSource); ok {
		method, err := keeper.Source(ctx, run.ID)
		if err != nil {
			return nil, err
		}
		analysis, err := w.Analyzer.Check(ctx, method)
		if err != nil {
			return nil, err
		}
		report.Method = analysis.Describe()
	}
	return page.Report(report), nil
}

// stepsOrProgress makes do with states and times where the runner keeps no prompts, and with nothing where it keeps neither.
func stepsOrProgress(ctx context.Context, runner spec.Runner, id string) ([]spec.Step, error) {
	steps, err := runner.Steps(ctx, id, spec.StepQuery{})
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
	refs := slices.DeleteFunc(storedRefs(output), func(ref *storedRef) bool { return !ref.mayBeImage() })
	var images []page.Image
	for _, ref := range refs[:min(len(refs), maxReportImages)] {
		resolved, err := runner.Resolve(ctx, []string{ref.uri})
		if err != nil || resolved[0].Problem != nil {
			continue
		}
		file, err := runner.Open(ctx, resolved[0])
		if err != nil {
			continue
		}
		data, err := io.ReadAll(io.LimitReader(file, maxReportImageBytes+1))
		file.Close()
		mediaType := http.DetectContentType(data)
		if err == nil && len(data) <= maxReportImageBytes && slices.Contains([]string{"image/png", "image/jpeg", "image/gif", "image/webp"}, mediaType) {
			images = append(images, page.Image{Name: ref.foundAt[0], MediaType: mediaType, Data: data})
		}
	}
	return images
}
