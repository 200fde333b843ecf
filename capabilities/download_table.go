package capabilities

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/pipelain/pipelain-mcp/internal/plural"

	"github.com/tidwall/gjson"

	"github.com/pipelain/pipelain-mcp/internal/score/table"
	"github.com/pipelain/pipelain-mcp/spec"
)

// saveTable adds the output to what a download has saved, as a table, if a format is given.
func (w *Workshop) saveTable(folder *runFolder, run *runInHand, format string, res *Download) error {
	if format == "" {
		return nil
	}
	results := run.results
	items, err := itemsOf(results)
	if err != nil {
		return err
	}
	laidOut := table.Table{Items: items, Output: results.OutputForm[pipeOf(run.Run, results)].Field}
	if results.Each != nil {
		laidOut.Inputs = rowValues(results.Each.Inputs)
	}
	files, rows, err := laidOut.Write(table.Format(format))
	if err != nil {
		return err
	}
	var paths []string
	for _, file := range files {
		saved, err := folder.write(file.Name, file.Data, nil)
		if err != nil {
			return err
		}
		res.Tables, paths = append(res.Tables, *saved), append(paths, saved.Path)
	}
	res.Tables, _ = fitting(res.Tables, w.Bounds.share(8))
	res.SavedPaths = append(paths[:len(res.Tables)], res.SavedPaths...)
	var verdicts Outcome
	err = w.reportVerdicts(results, &Verdicts{}, &verdicts)
	res.Summary = fmt.Sprintf("Wrote %s, with %s.%s %s", paths[0], plural.Count(rows, "row"), verdicts.Summary, res.Summary)
	return err
}

// pipeOf returns the ref under which results describe the pipe that ran, or "".
func pipeOf(run *spec.Run, results *spec.Results) string {
	for ref := range results.OutputForm {
		if len(results.OutputForm) == 1 || ref == run.PipeCode || strings.HasSuffix(ref, "."+run.PipeCode) {
			return ref
		}
	}
	return ""
}

// rowValues keeps the inputs that tell one item from another, apart from files, which an item's source names.
func rowValues(inputs []json.RawMessage) []json.RawMessage {
	first, varies := map[string]string{}, map[string]bool{}
	given := slices.DeleteFunc(slices.Clone(inputs), func(one json.RawMessage) bool { return !gjson.ParseBytes(one).IsObject() })
	for i, one := range given {
		for name, value := range gjson.ParseBytes(one).ForEach {
			if i == 0 {
				first[name.Str] = value.Raw
			}
			varies[name.Str] = varies[name.Str] || first[name.Str] != value.Raw
		}
	}
	values := make([]json.RawMessage, len(inputs))
	for i, one := range inputs {
		var kept object
		for name, value := range gjson.ParseBytes(one).ForEach {
			if varies[name.Str] && len(storedRefs(value)) == 0 {
				kept.add(name.Str, value.Raw)
			}
		}
		values[i] = json.RawMessage(kept.String())
	}
	return values
}
