package capabilities

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/pipelain/pipelain-mcp/internal/plural"

	"github.com/tidwall/gjson"

	"github.com/pipelain/pipelain-mcp/bundle"
	"github.com/pipelain/pipelain-mcp/internal/plainjson"
	"github.com/pipelain/pipelain-mcp/internal/score"
	"github.com/pipelain/pipelain-mcp/internal/textfile"
	"github.com/pipelain/pipelain-mcp/spec"
)

// AcceptRequest names a method, and a run of it whose outputs are to become its test cases.
type AcceptRequest struct {
	RunArgument
	MethodDir string `json:"method_dir"`
}

// Accepted is the result of [Workshop.Accept].
type Accepted struct {
	Outcome
	Cases []string `json:"cases"`
	// Skipped names the items that gave no output, or that have a case already.
	Skipped []string `json:"skipped,omitempty"`
}

// Accept adds a case, marked as labelled by a model, for each output of a run. It changes no case that is there.
func (w *Workshop) Accept(ctx context.Context, req AcceptRequest, res *Accepted) error {
	method, err := w.readMethod(ctx, Selector{MethodDir: &req.MethodDir})
	if err != nil {
		return err
	}
	runner, id, err := w.runnerOf(ctx, req.RunArgument)
	if err != nil {
		return err
	}
	suite, described, err := w.readSuite(ctx, runner, method, score.Existing)
	if err != nil {
		return err
	}
	items, inputs, err := acceptable(ctx, runner, id, described)
	if err != nil {
		return err
	}
	d := &drafter{Workshop: w, runner: runner, method: method, fields: described.InputForm[described.PipeRef].Fields}
	present, _ := method.Tree.File(score.CasesFile)
	text, _ := textfile.Decode(present.Data) // it has been read as cases
	if _, err := os.Lstat(filepath.Join(method.Dir, score.CasesFile)); err == nil && present.Path == "" {
		return spec.InvalidArgument("method_dir", "excluded_name", "%s is there, but an ignore file leaves it out of the method.", score.CasesFile).Next("Stop ignoring it.")
	}
	for i, item := range items {
		name := caseName(cmp.Or(item.Source, id))
		given := ""
		if item.Problem == nil && gjson.ParseBytes(item.Output).IsObject() {
			if given, err = d.inputs(ctx, name, inputs[i]); err != nil {
				return err
			}
		}
		if given == "" || slices.ContainsFunc(suite.Cases, func(c score.Case) bool { return string(c.Inputs) == given }) {
			res.Skipped = append(res.Skipped, cmp.Or(item.Source, id))
			continue
		}
		for n, stem := 2, name; slices.ContainsFunc(suite.Cases, func(c score.Case) bool { return c.Name == name }); n++ {
			name = fmt.Sprintf("%s-%d", stem, n)
		}
		suite.Cases, res.Cases = append(suite.Cases, score.Case{Name: name, Inputs: json.RawMessage(given)}), append(res.Cases, name)
		text = strings.TrimLeft(strings.TrimRight(text, "\r\n")+"\n\n", "\n") + score.Draft(name, json.RawMessage(given), item.Output)
	}
	shown := filepath.ToSlash(filepath.Join(req.MethodDir, score.CasesFile))
	if res.Summary = fmt.Sprintf("Added %s to %s.", plural.Count(len(res.Cases), "case"), shown); len(res.Skipped) > 0 {
		res.Summary += fmt.Sprintf(" Left out %s with no output, or with a case already.", plural.Count(len(res.Skipped), "item"))
	}
	if len(res.Cases) == 0 {
		return nil
	}
	res.NextStep = `They expect what a model answered. Check each against its input, correct it, and remove its labelled = "model".`
	return d.save(ctx, req.MethodDir, described, []byte(text))
}

// acceptable returns a run's items and their inputs.
func acceptable(ctx context.Context, runner spec.Runner, id string, described *spec.PipeIO) ([]spec.ItemResult, []json.RawMessage, error) {
	run, err := runner.Status(ctx, id, 0)
	if err != nil {
		return nil, nil, err
	} else if run.DryRun {
		return nil, nil, spec.InvalidArgument("run_id", "dry_run", "Run %s was a dry run, whose outputs are samples.", id).Next("Give a real run.")
	} else if !strings.HasSuffix("."+described.PipeRef, "."+run.PipeCode) && run.PipeCode != "" {
		return nil, nil, spec.InvalidArgument("run_id", "other_pipe", "Run %s is of the pipe %s, and the cases are of %s.", id, run.PipeCode, described.PipeRef).Next("Give a run of that pipe.")
	}
	results, err := runner.Results(ctx, id, spec.ArtifactMainStuff, spec.ArtifactWorkingMemory)
	if err != nil {
		return nil, nil, err
	}
	items, err := itemsOf(results)
	if results.Each != nil {
		for i, own := range results.Each.Inputs {
			results.Each.Inputs[i] = plainjson.Join(own, results.Each.Shared)
		}
		return items, results.Each.Inputs, err
	}
	var inputs object
	for _, field := range described.InputForm[described.PipeRef].Fields {
		if stuff, found := valueOf(results.WorkingMemory).Root[field.Name]; found {
			content := gjson.ParseBytes(stuff.Content)
			inputs.add(field.Name, bareInput(field, content))
			if isFile(field) {
				items[0].Source = cmp.Or(items[0].Source, memberOf(content, "filename").Str)
			}
		}
	}
	return items, []json.RawMessage{json.RawMessage(inputs.String())}, err
}

// bareInput writes a content as a person would write the input.
func bareInput(field spec.Node, content gjson.Result) string {
	if items := memberOf(content, "items"); field.Kind == spec.NodeList && items.IsArray() {
		bare, _ := mapItems(items, func(_ int, item gjson.Result) (string, error) { return bareInput(element(field), item), nil })
		return bare
	}
	return cmp.Or(memberOf(content, contentKey(field)).Raw, content.Raw)
}

// caseName turns invoices/acme.pdf into acme, and tickets.csv:3 into tickets-3.
func caseName(source string) string {
	name, line, isRow := strings.Cut(path.Base(source), ":")
	if name = cmp.Or(strings.TrimSuffix(name, path.Ext(name)), name); isRow {
		return name + "-" + line
	}
	return name
}

// A drafter finds the files of drafted cases a place in the method.
type drafter struct {
	*Workshop
	runner spec.Runner
	method *bundle.Method
	fields []spec.Node
	added  []spec.File
}

// inputs returns an item's inputs with each stored file named by its path from the cases.
func (d *drafter) inputs(ctx context.Context, caseName string, inputs json.RawMessage) (string, error) {
	text := string(plain(inputs))
	for _, ref := range storedRefs(gjson.Parse(text)) {
		name, err := d.place(ctx, caseName, ref.uri)
		if err != nil {
			return "", err
		}
		text = strings.ReplaceAll(strings.ReplaceAll(text, objectOf("url", quote(ref.uri)), quote(name)), quote(ref.uri), quote(name))
	}
	return text, nil
}

func (d *drafter) place(ctx context.Context, caseName, uri string) (string, error) {
	resolved, err := d.runner.Resolve(ctx, []string{uri})
	if err != nil {
		return "", err
	}
	body, err := openStored(ctx, d.runner, resolved[0])
	if err != nil {
		return "", err
	}
	defer body.Close()
	data, err := io.ReadAll(io.LimitReader(body, maxInputFileBytes))
	if err != nil {
		return "", err
	}
	extension := (&storedRef{uri: uri}).extension(resolved[0].ContentType)
	stem := path.Join(score.TestsDir, stemOf(strings.Split(caseName, "-")))
	file, known := spec.NewFile(stem+extension, data), slices.Concat(d.method.Tree.Files(), d.added)
	if i := slices.IndexFunc(known, func(f spec.File) bool { return f.SHA256 == file.SHA256 }); i >= 0 {
		file = known[i]
	} else if !bundle.FitsInFolder(file.Path) {
		return "", spec.InvalidArgument("run_id", "wrong_extension", "A method's folder cannot hold a file such as %s.", file.Path).Next("Write that case by hand, with the path of the file where it is.")
	} else {
		for n := 2; d.isTaken(file.Path); n++ {
			file.Path = fmt.Sprintf("%s-%d%s", stem, n, extension)
		}
		d.added = append(d.added, file)
	}
	if name, inside := strings.CutPrefix(file.Path, score.TestsDir+"/"); inside {
		return name, nil
	}
	return "../" + file.Path, nil
}

func (d *drafter) isTaken(name string) bool {
	_, err := os.Lstat(filepath.Join(d.method.Dir, name))
	return err == nil || slices.ContainsFunc(d.added, func(f spec.File) bool { return strings.EqualFold(f.Path, name) })
}

// save writes nothing that would leave the method invalid, too large, or refused by the scanner.
func (d *drafter) save(ctx context.Context, methodDir string, described *spec.PipeIO, cases []byte) error {
	files := append(d.added, spec.NewFile(score.CasesFile, cases))
	kept := slices.DeleteFunc(slices.Clone(d.method.Tree.Files()), func(f spec.File) bool { return f.Path == score.CasesFile })
	tree, limits, total := spec.NewTree(slices.Concat(kept, files)...), spec.DefaultTreeLimits(), int64(0)
	for _, file := range tree.Files() {
		if total += int64(len(file.Data)); total > limits.MaxTotalBytes || int64(len(file.Data)) > limits.MaxFileBytes || len(tree.Files()) > limits.MaxFiles {
			return spec.InvalidArgument("run_id", "too_large", "The run's input files would make the method's folder too large.").Next("Accept a run of fewer or smaller files.")
		}
	}
	if _, err := score.SuiteOf(tree, func(string) (*spec.PipeIO, error) { return described, nil }); err != nil {
		return spec.InvalidArgument("run_id", "other_method", "The run's inputs or outputs do not fit the method as it is now, so no case was added. %s", spec.AsProblem(err).Detail).Next("Run the method again, and accept that run.")
	}
	if err := scanInput(score.CasesFile, files[len(files)-1].Data); err != nil {
		return err
	}
	for _, file := range files {
		if err := d.writeInMethod(ctx, methodDir, file.Path, file.Data); err != nil {
			return err
		}
	}
	return nil
}
