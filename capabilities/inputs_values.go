package capabilities

import (
	"bytes"
	"context"
	"encoding/json"
	"math"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/pipelain/pipelain-mcp/internal/clip"
	"github.com/pipelain/pipelain-mcp/internal/datafile"
	"github.com/pipelain/pipelain-mcp/internal/nearest"
	"github.com/pipelain/pipelain-mcp/internal/picture"
	"github.com/pipelain/pipelain-mcp/spec"
)

// values returns the given inputs in a form that every runner takes. What an
// input points to (a table, a text file, another run's output) is put in its
// place, and only files are left as paths.
func (p *preparer) values(ctx context.Context) (gjson.Result, error) {
	values := p.overridden()
	if err := p.checkNames(values); err != nil {
		return values, err
	}
	for _, field := range p.fields {
		if !p.partial && field.Required && valueOf(field.Gating) && !memberOf(values, field.Name).Exists() {
			return values, spec.InputProblem(spec.InputMissing, field.Name, "The input %q (%s) is missing.", field.Name, conceptSpec(field)).
				Next("Add it; mthds_inputs_template shows its shape.")
		}
	}
	resolved, err := mapMembers(values, func(name string, value gjson.Result) (string, error) {
		field, declared := fieldNamed(p.fields, name)
		if !declared {
			return value.Raw, nil
		}
		text, err := p.resolve(ctx, field, name, value)
		return asInput(field, gjson.Parse(text)), err
	})
	return gjson.Parse(resolved), err
}

// checkNames refuses a wrong name before any file is read or uploaded for nothing.
func (p *preparer) checkNames(values gjson.Result) error {
	names := make([]string, len(p.fields))
	for i, field := range p.fields {
		names[i] = field.Name
	}
	given := keysOf(values)
	for i, name := range given {
		if slices.Contains(given[:i], name) {
			return spec.InputProblem(spec.InputInvalid, name, "The input %q is given twice.", name).Next("Keep one of them.")
		}
		if slices.Contains(names, name) {
			continue
		}
		name = clip.Ellipsis(name, 100)
		problem := spec.InputProblem(spec.InputUnexpected, name, "The pipe has no input %q.", name)
		switch meant := nearest.Name(name, names); {
		case p.keepsOthers && (meant == "" || slices.Contains(given, meant)):
			continue
		case meant != "":
			return problem.Next("Did you mean %s? Its inputs are: %s.", meant, strings.Join(names, ", "))
		case len(names) == 0:
			return problem.Next("It takes no inputs: leave them out.")
		}
		return problem.Next("Its inputs are: %s.", strings.Join(names, ", "))
	}
	return nil
}

// overridden returns the given values with those that a person typed.
func (p *preparer) overridden() gjson.Result {
	typed := map[string][]string{}
	var names []string
	for _, override := range p.given.overrides {
		if typed[override.Name] == nil {
			names = append(names, override.Name)
		}
		field, _ := fieldNamed(p.fields, override.Name)
		typed[override.Name] = append(typed[override.Name], typedValue(field, override.Text))
	}
	var values object
	for name, value := range p.given.values.ForEach {
		if typed[name.Str] == nil {
			values.add(name.Str, value.Raw)
		}
	}
	for _, name := range names {
		if len(typed[name]) == 1 {
			values.add(name, typed[name][0])
		} else {
			values.add(name, arrayOf(typed[name]))
		}
	}
	return gjson.Parse(values.String())
}

// typedValue reads what a person typed for an input. A text input takes it as it is, even if it looks like JSON.
func typedValue(field spec.Node, text string) string {
	if rest, ok := strings.CutPrefix(text, "@"); ok && strings.HasPrefix(rest, "@") {
		text = rest
	} else if ok {
		return objectOf(fromFile, quote(rest))
	}
	isList := field.Kind == spec.NodeList && strings.HasPrefix(text, "[")
	switch key := contentKey(element(field)); {
	case json.Valid([]byte(text)) && (isList || key == "" || key == "number"):
		return strings.TrimSpace(text)
	case key == "yes_no":
		if value, err := datafile.Boolean(text); err == nil {
			return value
		}
	}
	return quote(text)
}

// The members by which an input points to its value.
const (
	fromFile = "from_file"
	fromRun  = "from_run"
)

// resolve follows an input, or each item of one, to the value that it points to.
func (p *preparer) resolve(ctx context.Context, node spec.Node, input string, value gjson.Result) (string, error) {
	points := func(member string) bool {
		_, declared := fieldNamed(element(node).Fields, member)
		return !declared && memberOf(value, member).Type == gjson.String
	}
	switch {
	case points(fromRun) && (hasOnly(value, fromRun) || hasOnly(value, fromRun, "path")):
		return p.runOutput(ctx, memberOf(value, fromRun).Str, memberOf(value, "path").Str)
	case points(fromFile) && hasOnly(value, fromFile):
		return p.fileValue(ctx, node, input, memberOf(value, fromFile).Str)
	case isEnvelope(value) && tablePath(node, memberOf(value, "content")) != "":
		rows, err := p.fileValue(ctx, node, input, tablePath(node, memberOf(value, "content")))
		return envelope(memberOf(value, "concept").Str, rows), err
	case tablePath(node, value) != "":
		return p.fileValue(ctx, node, input, tablePath(node, value))
	case node.Kind == spec.NodeList && element(node).Kind == spec.NodeObject && isWorkbook(value.Str):
		return "", unreadWorkbook(spec.InputProblem(spec.InputInvalid, input, ""), value.Str)
	case isFile(element(node)) && p.given.tree == nil && mayNameSeveral(value.Str):
		return p.matchingFiles(ctx, node, input, value.Str)
	case node.Kind == spec.NodeList && node.Item != nil && value.IsArray():
		return mapItems(value, func(_ int, item gjson.Result) (string, error) { return p.resolve(ctx, *node.Item, input, item) })
	}
	return value.Raw, nil
}

// tablePath returns the path of the table that stands for a list of structures, or "".
func tablePath(node spec.Node, value gjson.Result) string {
	if _, declared := fieldNamed(element(node).Fields, "url"); !declared && hasOnly(value, "url") {
		value = memberOf(value, "url")
	}
	if node.Kind != spec.NodeList || element(node).Kind != spec.NodeObject || !isTable(value.Str) || isRemote(value.Str) {
		return ""
	}
	return value.Str
}

func isTable(path string) bool {
	return slices.Contains([]string{".csv", ".tsv"}, strings.ToLower(filepath.Ext(path)))
}

func isWorkbook(path string) bool {
	return slices.Contains([]string{".xlsx", ".xls", ".ods", ".numbers"}, strings.ToLower(filepath.Ext(path)))
}

// unreadWorkbook words a problem as the refusal of a workbook's rows.
func unreadWorkbook(problem *spec.Problem, path string) *spec.Problem {
	problem.Detail = "The rows of a " + strings.ToLower(filepath.Ext(path)) + " file cannot be read."
	return problem.Next("Save the sheet as CSV, and give that.")
}

// isDocument reports whether a file's bytes are a PDF, a picture or an Office file, and so no text in any encoding.
func isDocument(data []byte) bool {
	mediaType := picture.Sniff(data)
	return strings.HasPrefix(mediaType, "image/") || mediaType == "application/pdf" || mediaType == "application/zip"
}

// fileValue reads a file as the value of a node: as its rows, as data, or as text.
func (p *preparer) fileValue(ctx context.Context, node spec.Node, input, path string) (string, error) {
	item, extension := element(node), strings.ToLower(filepath.Ext(path))
	if isFile(item) && extension != ".json" {
		return quote(path), nil
	}
	read := func(data []byte) ([]byte, error) {
		text, err := datafile.Text(data)
		return marshal(text), err
	}
	switch {
	case isTable(path) && node.Kind == spec.NodeList && item.Kind == spec.NodeObject:
		if i := slices.IndexFunc(item.Fields, func(f spec.Node) bool { return f.Required && contentKey(f) == "" }); i >= 0 {
			return "", spec.InputProblem(spec.InputInvalid, input, "A table cannot give the input %q, whose field %s holds more than one value.", input, item.Fields[i].Name).
				Next("Give the list as JSON.")
		}
		read = func(data []byte) ([]byte, error) { return datafile.CSV(data, item.Fields) }
	case contentKey(node) == "text":
	case extension == ".json":
		read = datafile.JSON
	case extension == ".toml":
		read = datafile.TOML
	}
	files, err := p.readFiles(ctx, []fileSource{{text: path, input: input}})
	if err != nil {
		return "", err
	}
	switch {
	case isWorkbook(path):
		return "", unreadWorkbook(spec.InputProblem(spec.InputInvalid, input, ""), path)
	case isDocument(files[0].Data):
		return "", spec.InputProblem(spec.InputInvalid, input, "%s is not a text file, and the input %q is a %s.", path, input, conceptSpec(node)).
			Next("Declare the input as a Document in the method, or give a text file.")
	}
	value, err := read(files[0].Data)
	if err != nil {
		return "", fileFault(spec.InputProblem(spec.InputInvalid, input, "%s cannot be read: %v.", path, err), path, err)
	}
	return string(value), nil
}

// runOutput returns a part of a completed run's output, with its files where this call's runner can read them.
func (p *preparer) runOutput(ctx context.Context, id, pathText string) (string, error) {
	path, err := parseOutputPath(pathText)
	if err != nil {
		return "", err
	}
	origin, err := p.Router.Choose(ctx, spec.Subject{RunID: id})
	if err != nil {
		return "", err
	}
	results, err := readOutput(ctx, origin, id)
	if err != nil {
		return "", err
	}
	part, _, err := path.pick(gjson.ParseBytes(results.MainStuff))
	if err != nil {
		return "", err
	}
	if origin.Identity() != p.target.Identity() && len(storedRefs(part)) > 0 {
		return "", spec.Problemf(spec.InputReferenceNotFound, "The output of run %s has files that only the %s runner can read.", id, origin.Identity().Name).
			Next("Save them with mthds_download_artifacts, and give their paths.")
	}
	var plain bytes.Buffer
	collectText(&plain, part, math.MaxInt)
	return part.Raw, scanInput(fromRun, plain.Bytes())
}

// asInput accepts an input in the shape that outputs have: {"text": …} for a
// text, {"items": […]} for a list. Runners want those bare or in an envelope.
func asInput(field spec.Node, value gjson.Result) string {
	concept, enveloped := conceptOf(field), isEnvelope(value) && !declares(element(field), "concept", "content")
	if enveloped {
		concept, value = memberOf(value, "concept").String(), memberOf(value, "content")
	}
	item := element(field)
	if field.Kind == spec.NodeList && hasOnly(value, "items") && memberOf(value, "items").IsArray() && !declares(item, "items") {
		value = memberOf(value, "items")
	}
	values := []gjson.Result{value}
	if value.IsArray() {
		values = value.Array()
	}
	if !enveloped && (len(values) == 0 || slices.ContainsFunc(values, func(v gjson.Result) bool { return !isContent(item, v) })) {
		return value.Raw
	}
	if !enveloped && field.Kind == spec.NodeList && !value.IsArray() {
		return envelope(concept, arrayOf([]string{value.Raw}))
	}
	return envelope(concept, value.Raw)
}

func declares(node spec.Node, names ...string) bool {
	return !slices.ContainsFunc(names, func(name string) bool {
		_, declared := fieldNamed(node.Fields, name)
		return !declared
	})
}

// isContent reports whether value is a content object that a runner takes only in an envelope.
func isContent(node spec.Node, value gjson.Result) bool {
	switch key := contentKey(node); {
	case !value.IsObject() || isFile(node) || isEnvelope(value):
		return false
	case memberOf(value, "preview").Exists() && strings.HasPrefix(memberOf(value, "url").Str, spec.StorageScheme):
		return true
	case key != "":
		return memberOf(value, key).Exists()
	case nativeOf(node) == "JSON":
		return hasOnly(value, "json_obj")
	}
	return node.Kind == spec.NodeObject && needsEnvelope(node)
}
