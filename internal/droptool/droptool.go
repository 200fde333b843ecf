// Package droptool reads and runs drop-in tools: folders that hold a tool.json
// and a script, which takes JSON on its standard input and prints its result.
package droptool

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/tidwall/gjson"

	"github.com/pipelain/pipelain-mcp/internal/nearest"
	"github.com/pipelain/pipelain-mcp/internal/textfile"
	"github.com/pipelain/pipelain-mcp/pipeline/tools"
	"github.com/pipelain/pipelain-mcp/spec"
)

const manifestName = "tool.json"

// A Spec is a tool as its folder describes it.
type Spec struct {
	Name        string `json:"name"`
	Description string `json:"description"`
	// Dir is the tool's folder in the tree, and Script the path of what is run, if there is one.
	Dir    string `json:"dir"`
	Script string `json:"script,omitempty"`
	// Deps are pip requirements.
	Deps   []string        `json:"deps,omitempty"`
	Schema json.RawMessage `json:"-"`
}

// Read returns the sound tools in the folders directly below dir, such as "tools",
// and what is wrong with the others. A folder whose name starts with _ is skipped.
func Read(tree *spec.Tree, dir string) (specs []Spec, mistakes, warnings []spec.Item) {
	for _, file := range tree.Files() {
		rest, inside := strings.CutPrefix(file.Path, dir+"/")
		folder, name, _ := strings.Cut(rest, "/")
		if !inside || strings.HasPrefix(folder, "_") {
			continue
		}
		m := manifest{file: file.Path}
		if name == manifestName {
			if tool := m.read(tree, file.Data, specs); len(m.mistakes) == 0 {
				specs = append(specs, tool)
			}
		} else if _, described := tree.File(path.Join(dir, folder, manifestName)); !described && slices.Contains(scriptNames(), name) {
			m.note(&m.warnings, spec.MethodResourceMissing, 0, "There is no %s beside this script, so it is not a tool.", manifestName)
		}
		mistakes, warnings = append(mistakes, m.mistakes...), append(warnings, m.warnings...)
	}
	return specs, mistakes, warnings
}

func scriptNames() []string { return []string{"run.py", "run.sh", "run.js"} }

// A manifest is a tool.json that is being read.
type manifest struct {
	file, text         string
	mistakes, warnings []spec.Item
}

func (m *manifest) note(list *[]spec.Item, code spec.Code, offset int, format string, args ...any) {
	before := m.text[:min(max(offset, 0), len(m.text))]
	at := &spec.Location{File: m.file, Line: strings.Count(before, "\n") + 1, Column: utf8.RuneCountInString(before[strings.LastIndexByte(before, '\n')+1:]) + 1}
	*list = append(*list, spec.Item{Code: code, Detail: fmt.Sprintf(format, args...), Location: at})
}

func (m *manifest) fault(at gjson.Result, format string, args ...any) {
	m.note(&m.mistakes, spec.MethodSchemaViolation, at.Index, format, args...)
}

// parse returns the members of the file's object, or nil.
func (m *manifest) parse(data []byte) map[string]gjson.Result {
	var err error
	if m.text, err = textfile.Decode(data); err != nil {
		m.note(&m.mistakes, spec.MethodSyntax, 0, "The file cannot be read: %v.", err)
		return nil
	}
	if bad, ok := errors.AsType[*json.SyntaxError](json.Unmarshal([]byte(m.text), new(json.RawMessage))); ok {
		m.note(&m.mistakes, spec.MethodSyntax, int(bad.Offset)-1, "This is not valid JSON: %v.", bad)
		return nil
	}
	top := gjson.Parse(m.text)
	if !top.IsObject() {
		m.fault(top, "The file must be a JSON object with name, description and inputSchema.")
		return nil
	}
	known := []string{"name", "description", "inputSchema", "parameters", "deps", "env", "run", "title", "version", "annotations", "outputSchema", "$schema"}
	members := map[string]gjson.Result{}
	for key, value := range top.ForEach {
		if near := nearest.Name(key.Str, known); !slices.Contains(known, key.Str) && near != "" {
			m.fault(key, "There is no key %q. Did you mean %q?", key.Str, near)
		} else if !slices.Contains(known, key.Str) {
			m.note(&m.warnings, spec.MethodSchemaViolation, key.Index, "The key %q has no effect.", key.Str)
		} else if members[key.Str].Exists() {
			m.fault(key, "The key %q is given twice. Keep one.", key.Str)
		}
		members[key.Str] = value
	}
	return members
}

func (m *manifest) read(tree *spec.Tree, data []byte, earlier []Spec) Spec {
	members := m.parse(data)
	if members == nil {
		return Spec{}
	}
	name, schema := members["name"], members["parameters"]
	if !schema.Exists() {
		schema = members["inputSchema"]
	}
	tool := Spec{Dir: path.Dir(m.file), Description: members["description"].String(), Schema: json.RawMessage(schema.Raw)}
	tool.Name = cmp.Or(name.String(), path.Base(tool.Dir))
	if !tools.ValidName(tool.Name) {
		m.fault(name, "The name %q must be 1 to 64 letters, digits, _ and -.", tool.Name)
	} else if i := slices.IndexFunc(earlier, func(other Spec) bool { return other.Name == tool.Name }); i >= 0 {
		m.note(&m.mistakes, spec.MethodNameConflict, name.Index, "%s is also named %q. Rename one.", earlier[i].Dir, tool.Name)
	}
	if _, err := tools.Raw(tool.Name, "", tool.Schema, nil); err != nil {
		m.fault(schema, "This is not a usable JSON Schema: %v.", err)
	}
	tool.Deps = m.requirements(members["deps"])
	for _, script := range scriptNames() {
		if file, ok := tree.File(path.Join(tool.Dir, script)); ok {
			tool.Script = file.Path
			return tool
		}
	}
	m.note(&m.warnings, spec.MethodResourceMissing, name.Index, "The tool %s has no run.py, run.sh or run.js, so a call of it fails.", tool.Name)
	return tool
}

func (m *manifest) requirements(deps gjson.Result) (list []string) {
	if deps.Type != gjson.Null && !deps.IsArray() {
		m.fault(deps, `deps must be a list of pip requirements, such as ["requests>=2"].`)
		return nil
	}
	for _, dep := range deps.Array() {
		requirement := strings.TrimSpace(dep.Str)
		if requirement == "" || requirement[0] == '-' {
			m.fault(deps, `%s is not a pip requirement, such as "requests>=2".`, dep.Raw)
		}
		list = append(list, requirement)
	}
	return list
}
