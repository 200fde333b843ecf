package folder

import (
	"bytes"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/pipelain/pipelain-mcp/internal/confine"
	"github.com/pipelain/pipelain-mcp/internal/textfile"
	"github.com/pipelain/pipelain-mcp/internal/yamlfile"
	"github.com/pipelain/pipelain-mcp/pipeline/tools"
	"github.com/pipelain/pipelain-mcp/spec"
)

const stepStarter = `# NAME

## Task

Say here what this step does, which files it reads, and what it writes.
Finish by saving a short note for the next step under the state key "handoff".

## When things go wrong

Say here what to skip, and when to stop.
`

const toolStarter = `{
  "name": "NAME",
  "description": "Say what this tool does, and when a step should call it.",
  "inputSchema": {
    "type": "object",
    "properties": {"text": {"type": "string", "description": "The text to measure."}},
    "required": ["text"]
  },
  "deps": []
}
`

const scriptStarter = `"""Takes one JSON object on standard input, and prints one. An exit code other than 0 is a failure."""
import json
import sys

arguments = json.load(sys.stdin)
json.dump({"words": len(arguments["text"].split())}, sys.stdout)
`

// NewTool makes a drop-in tool in a tools folder, and returns its files. It overwrites nothing.
func NewTool(toolsDir, name string) ([]string, error) {
	if !tools.ValidName(name) || name[0] == '_' {
		return nil, spec.InvalidArgument("name", "not_a_name", "%q is not a tool's name.", name).Next("Use up to 64 letters, digits, _ and -, and no _ first.")
	}
	dir := filepath.Join(toolsDir, name)
	files := []string{filepath.Join(dir, "tool.json"), filepath.Join(dir, "run.py")}
	if entries, _ := os.ReadDir(dir); len(entries) > 0 {
		return nil, exists(dir)
	}
	if err := create(files[0], strings.Replace(toolStarter, "NAME", name, 1)); err != nil {
		return nil, err
	}
	return files, create(files[1], scriptStarter)
}

// NewStep adds a step to the pipeline whose pipeline.yaml is at file: at the end of the list, or else above
// the terminal steps that end it. It keeps the step's SKILL.md if there is one, and reports whether a run can reach the step.
func NewStep(file, id string) (skillPath string, reachable bool, err error) {
	if err := checkStepID(id); err != nil {
		return "", false, spec.InvalidArgument("id", "not_a_name", "%v", err).Next("Choose one such as step-02-review.")
	}
	data, err := os.ReadFile(file)
	if err != nil {
		return "", false, err
	}
	before := readAlone(data)
	if before.step(id) != nil {
		return "", false, exists(filepath.Join(filepath.Dir(file), id))
	}
	edited := withStep(before, data, id)
	after := readAlone(edited)
	if len(after.steps) != len(before.steps)+1 || after.step(id) == nil {
		return "", false, spec.Problemf(spec.MethodInvalid, "The step cannot be added to the steps in %s, and nothing was changed.", file).
			Next("Correct what `pipelain-mcp validate` reports, and write each step on a line that starts with \"- id:\".")
	}
	skillPath = filepath.Join(filepath.Dir(file), id, skillName)
	if err := create(skillPath, strings.Replace(stepStarter, "NAME", id, 1)); err != nil && !errors.Is(err, spec.ClientTargetExists) {
		return "", false, err
	}
	return skillPath, after.reached()[id], confine.WriteFile(file, edited, confine.WriteOptions{})
}

func readAlone(data []byte) *pipeline { return read(spec.NewTree(spec.NewFile("pipeline.yaml", data))) }

// withStep inserts a step's line, and leaves the rest of the file as it was saved.
func withStep(p *pipeline, data []byte, id string) []byte {
	text, _ := textfile.Decode(data)
	if len(p.steps) == 0 {
		return data
	}
	ending := "\n"
	if bytes.ContainsRune(data, '\r') {
		ending = "\r\n"
	}
	lines := slices.Collect(strings.Lines(strings.TrimSuffix(text, ending) + ending))
	place := len(p.steps)
	for place > 0 && p.steps[place-1].terminal {
		place--
	}
	dash := func(s *step) int {
		line := min(s.source.Line, len(lines)) - 1
		for line > 0 && !strings.HasPrefix(strings.TrimSpace(lines[line]), "-") {
			line--
		}
		return line
	}
	indent, _, _ := strings.Cut(lines[dash(p.steps[0])], "-")
	at := dash(p.steps[0])
	if place > 0 {
		// A step ends where the lines that are indented below its dash do.
		at = dash(p.steps[place-1]) + 1
		for next := at; next < len(lines) && (strings.HasPrefix(lines[next], indent+" ") || strings.TrimSpace(lines[next]) == ""); next++ {
			if strings.TrimSpace(lines[next]) != "" {
				at = next + 1
			}
		}
	}
	if yamlfile.Parse("", []byte("id: "+id)).Root.Get("id").Text() != id {
		id = strconv.Quote(id)
	}
	edited, _ := textfile.Reencode(data, strings.Join(slices.Insert(lines, at, indent+"- id: "+id+ending), "")) // the caller checks it
	return edited
}

func exists(path string) *spec.Problem {
	return spec.Problemf(spec.ClientTargetExists, "%s already exists.", path).With("path", path).Next("Choose another name.")
}

func create(path, content string) error {
	err := os.MkdirAll(filepath.Dir(path), 0o777)
	if err == nil {
		err = confine.WriteFile(path, []byte(content), confine.WriteOptions{Exclusive: true})
	}
	if errors.Is(err, fs.ErrExist) {
		return exists(path)
	} else if err != nil {
		return spec.Problemf(spec.ClientWriteFailed, "%s cannot be written: %v.", path, err).Next("Choose a place where you can write.")
	}
	return nil
}
