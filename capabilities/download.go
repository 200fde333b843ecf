package capabilities

import (
	"bytes"
	"context"
	"fmt"
	"html"
	"slices"
	"strings"
	"time"

	"github.com/pipelain/pipelain-mcp/internal/plural"

	"github.com/pipelain/pipelain-mcp/internal/plainjson"
	"github.com/pipelain/pipelain-mcp/spec"
)

const (
	maxDownloadFile int64 = 1 << 30
	maxDownloadCall int64 = 4 << 30
	downloadTime          = 120 * time.Second
	maxFoundAt            = 8
)

// DownloadRequest holds the arguments of mthds_download_artifacts.
type DownloadRequest struct {
	RunArgument
	Dir    *string `json:"dir,omitempty" doc:"A folder in the workspace; default runs/<run_id>."`
	Format string  `json:"format,omitempty" enum:"csv,xlsx,jsonl" doc:"Also save the output as a table: a row per item, nested fields as columns, a sheet or file per nested list."`
}

// A Download is the result of mthds_download_artifacts.
type Download struct {
	Outcome
	RunStanding
	Scope     string     `json:"scope,omitempty"`
	Output    *SavedFile `json:"output,omitempty"`
	Texts     []Artifact `json:"texts,omitempty"`
	Artifacts []Artifact `json:"artifacts,omitzero"`
	// Tables are the files of the format that was asked for, the main one first.
	Tables []SavedFile `json:"tables,omitempty"`
	// SavedPaths lists the tables, the output, then the texts, then the files.
	SavedPaths []string `json:"saved_paths,omitempty"`
	// The counts of what those lists have no room for. Entries that failed are the last to be left out.
	TextsOmitted      int           `json:"texts_omitted,omitempty"`
	ArtifactsOmitted  int           `json:"artifacts_omitted,omitempty"`
	SavedPathsOmitted int           `json:"saved_paths_omitted,omitempty"`
	AllSaved          *bool         `json:"all_saved,omitempty"`
	Report            *SavedFile    `json:"report,omitempty"`
	ReportError       *spec.Problem `json:"report_error,omitempty"`
}

// An Artifact says what became of one stored file or text of an output.
type Artifact struct {
	URI            string        `json:"uri"`
	FoundAt        []string      `json:"found_at"`
	FoundAtOmitted int           `json:"found_at_omitted,omitempty"`
	Path           string        `json:"path,omitempty"`
	ContentType    string        `json:"content_type,omitempty"`
	MimeType       *string       `json:"mime_type,omitempty"`
	Size           *int64        `json:"size,omitempty"`
	Error          *spec.Problem `json:"error,omitempty"`
}

// DownloadArtifacts saves a completed run's output and its files, and the report of any run that has ended.
func (w *Workshop) DownloadArtifacts(ctx context.Context, req DownloadRequest, res *Download) error {
	run, err := w.takeRunFor(ctx, req, res)
	if err != nil || res.State == StateRunning {
		return err
	}
	folder, err := w.openRunFolder(ctx, req.Dir, run.ID)
	if err != nil {
		return err
	}
	defer folder.close()
	soFar, err := run.takeItemsSoFar(ctx)
	if err != nil {
		return err
	}
	if ending := res.Outcome; run.output != nil {
		if err := w.saveOutput(ctx, folder, run, res); err != nil {
			res.State = ""
			return err
		}
		if err := w.saveTable(folder, run, req.Format, res); err != nil {
			return err
		}
		if soFar != nil {
			res.Summary, res.NextStep = ending.Summary+" Only the items that had ended have an output. "+res.Summary, strings.TrimSpace(res.NextStep+" "+ending.NextStep)
		}
	}
	if res.Report, err = w.saveReport(ctx, folder, run); err != nil {
		res.ReportError = w.trimProblem(spec.AsProblem(err))
	} else {
		res.Summary += fmt.Sprintf(" %s shows each step.", res.Report.Path)
	}
	return nil
}

// takeItemsSoFar gives a run of items that ended early the output that it had by then. For any other run it returns nil.
func (r *runInHand) takeItemsSoFar(ctx context.Context) (*spec.Results, error) {
	keeper, ok := r.runner.(spec.ItemKeeper)
	if !ok || r.output != nil {
		return nil, nil
	}
	results, err := keeper.ItemsSoFar(ctx, r.ID)
	if results != nil {
		results.MainStuff = plain(results.MainStuff)
		r.output, r.results = results.MainStuff, results
	}
	return results, err
}

// SaveReport writes only the report, of a run in any state.
func (w *Workshop) SaveReport(ctx context.Context, req DownloadRequest, res *Download) error {
	run, err := w.takeRunFor(ctx, req, res)
	if err != nil {
		return err
	}
	folder, err := w.openRunFolder(ctx, req.Dir, run.ID)
	if err != nil {
		return err
	}
	defer folder.close()
	if res.Report, err = w.saveReport(ctx, folder, run); err == nil {
		res.Summary, res.NextStep = fmt.Sprintf("Wrote %s.", res.Report.Path), "Open it in a browser."
	}
	return err
}

// takeRunFor refuses a bad dir before it reads the run.
func (w *Workshop) takeRunFor(ctx context.Context, req DownloadRequest, res *Download) (*runInHand, error) {
	if err := notBlank("dir", req.Dir); err != nil {
		return nil, err
	}
	workspace, err := w.workspace(ctx)
	if err != nil {
		return nil, err
	}
	if _, _, err := workspace.Destination("dir", valueOf(req.Dir)); err != nil {
		return nil, err
	}
	var more []spec.Artifact
	if req.Format != "" {
		more = append(more, spec.ArtifactOutputForm)
	}
	return w.takeRun(ctx, req.RunArgument, &res.RunStanding, &res.Outcome, more...)
}

// saveReport replaces only an earlier report of the same run.
func (w *Workshop) saveReport(ctx context.Context, folder *runFolder, run *runInHand) (*SavedFile, error) {
	report, err := w.reportOf(ctx, run.runner, run.Run, run.output)
	if err != nil {
		return nil, err
	}
	return folder.write(reportName, report, func(present []byte) bool {
		return bytes.Contains(present, []byte(`<meta name="generator" content="pipelain-mcp report">`)) &&
			bytes.Contains(present, []byte(" "+html.EscapeString(run.ID)+"</title>"))
	})
}

func (w *Workshop) saveOutput(ctx context.Context, folder *runFolder, run *runInHand, res *Download) (err error) {
	if res.Output, err = folder.write(outputStem+".json", plainjson.Indent(run.output), nil); err != nil {
		return err
	}
	res.Scope, res.SavedPaths = outputStem, []string{res.Output.Path}

	var texts, files []*storedRef
	for _, ref := range storedRefs(plainjson.Parse(run.output)) {
		if ref.text != nil {
			texts = append(texts, ref)
		} else {
			files = append(files, ref)
		}
	}
	entries, err := saveStored(ctx, folder, run.runner, slices.Concat(texts, files))
	if err != nil {
		return err
	}
	for i, entry := range entries {
		if entries[i].Error = w.trimProblem(entry.Error); entry.Error == nil {
			res.SavedPaths = append(res.SavedPaths, entry.Path)
		}
	}
	saved := len(res.SavedPaths) - 1
	res.AllSaved = new(saved == len(entries))
	res.Texts, res.TextsOmitted = fittingArtifacts(entries[:len(texts)], w.Bounds.share(4))
	res.Artifacts, res.ArtifactsOmitted = fittingArtifacts(entries[len(texts):], w.Bounds.share(2))
	res.SavedPaths, res.SavedPathsOmitted = fitting(res.SavedPaths, w.Bounds.share(4))

	res.Summary, res.NextStep = fmt.Sprintf("Saved the output of run %s as %s", run.ID, res.Output.Path), ""
	if saved > 0 {
		res.Summary += ", with " + plural.Count(saved, "file") + " beside it"
	}
	if res.Summary += "."; !*res.AllSaved {
		res.Summary += fmt.Sprintf(" %s could not be saved.", plural.Count(len(entries)-saved, "file"))
		res.NextStep = "See the error of each entry that has no path."
	}
	return nil
}

func fittingArtifacts(entries []Artifact, room int) ([]Artifact, int) {
	if _, omitted := fitting(entries, room); omitted == 0 {
		return entries, 0
	}
	var failed, saved []Artifact
	for _, entry := range entries {
		if entry.Error != nil {
			failed = append(failed, entry)
		} else {
			saved = append(saved, entry)
		}
	}
	return fitting(slices.Concat(failed, saved), room)
}
