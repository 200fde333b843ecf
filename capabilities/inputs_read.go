package capabilities

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/pipelain/pipelain-mcp/bundle"
	"github.com/pipelain/pipelain-mcp/internal/clip"
	"github.com/pipelain/pipelain-mcp/internal/datafile"
	"github.com/pipelain/pipelain-mcp/internal/trust"
	"github.com/pipelain/pipelain-mcp/spec"
)

// InputsArguments give a run's inputs.
type InputsArguments struct {
	Inputs     json.RawMessage `json:"inputs,omitempty" type:"object" doc:"Values by input name. A file is a workspace path or a URL, a list of files may be a pattern, and a list of flat structures a .csv path. {from_file: path} is a file's text or data, and {from_run: run_id, path?} another run's output."`
	InputsPath *string         `json:"inputs_path,omitempty" doc:"A .json or .toml file in the workspace, in place of inputs."`
	// Overrides replace members of either, for a terminal's flags.
	Overrides []Override `json:"-"`
}

// An Override is an input as a person typed it. The input's type decides how the text is read.
type Override struct {
	Name, Text string
}

const (
	maxInputsFileBytes = 32 << 20
	maxInputsDepth     = 100
)

func (a InputsArguments) check() error {
	if a.Inputs != nil && a.InputsPath != nil {
		return exclusive("inputs_path", "inputs")
	}
	return notBlank("inputs_path", a.InputsPath)
}

// givenInputs are inputs as the caller wrote them, already scanned.
type givenInputs struct {
	values    gjson.Result
	overrides []Override
	// dir is the folder of their file, or "" if they were inline.
	dir string
	// tree is the method whose test case they are, or nil.
	tree *spec.Tree
}

func (g givenInputs) isEmpty() bool { return len(keysOf(g.values))+len(g.overrides) == 0 }

// overridden reports whether a person typed the input, in place of what their file gives.
func (g givenInputs) overridden(input string) bool {
	return slices.ContainsFunc(g.overrides, func(o Override) bool { return o.Name == input })
}

// readInputs reads and scans inputs, before any part of the call leaves the machine.
func (w *Workshop) readInputs(ctx context.Context, a InputsArguments) (givenInputs, error) {
	given := givenInputs{values: gjson.Parse("{}"), overrides: a.Overrides}
	argument, text, trusted := "inputs", []byte(a.Inputs), false
	if a.InputsPath != nil {
		file, converted, err := w.readInputsFile(ctx, *a.InputsPath)
		if err != nil {
			return given, err
		}
		argument, text, given.dir = "inputs_path", converted, filepath.Dir(file.Path)
		trusted = trust.In(w.Env).File(spec.NewFile(file.Path, file.Data).SHA256)
	}
	if text != nil {
		given.values = gjson.ParseBytes(bytes.TrimSpace(text))
		if !given.values.IsObject() {
			return given, spec.InvalidArgument(argument, "not_an_object", "The inputs are %s.", describeType(given.values)).
				Next("Write one object, with a member for each input; mthds_inputs_template shows it.")
		}
	}
	// Escapes are undone first, so that the scanner sees what a model would.
	for name, value := range given.values.ForEach {
		var plain bytes.Buffer
		if !collectText(&plain, value, maxInputsDepth) {
			return given, spec.InvalidArgument(argument, "too_deep", "The input %q is nested more than %d deep.", name.Str, maxInputsDepth).Next("Flatten it.")
		}
		if !trusted {
			if err := scanInput(name.Str, plain.Bytes()); err != nil {
				return given, err
			}
		}
	}
	for _, override := range a.Overrides {
		if err := scanInput(override.Name, []byte(override.Text)); err != nil {
			return given, err
		}
	}
	return given, nil
}

// scanInput needs no workspace, since a saved method can be run on inline inputs without one.
func scanInput(name string, data []byte) error {
	return new(bundle.Workspace).Scan("inputs", fmt.Sprintf("the input %q", clip.Ellipsis(name, 100)), data)
}

// collectText writes out the strings of a value, a line each. It fails beyond depth.
func collectText(out *bytes.Buffer, value gjson.Result, depth int) bool {
	switch value.Type {
	case gjson.String:
		out.WriteString(value.Str + "\n")
	case gjson.JSON:
		for key, member := range value.ForEach {
			if key.Str != "" {
				out.WriteString(key.Str + ": ")
			}
			if depth == 0 || !collectText(out, member, depth-1) {
				return false
			}
		}
	}
	return true
}

// readInputsFile returns a JSON or TOML file and its data as JSON.
func (w *Workshop) readInputsFile(ctx context.Context, path string) (*bundle.Input, []byte, error) {
	toJSON, reason := datafile.JSON, "not_json"
	switch strings.ToLower(filepath.Ext(path)) {
	case ".json":
	case ".toml":
		toJSON, reason = datafile.TOML, "not_toml"
	default:
		return nil, nil, spec.InvalidArgument("inputs_path", "wrong_extension", "%s is not a .json or .toml file.", path).
			Next("To pass a file to the method, give its path as the value of an input.")
	}
	file, err := inWorkspace(ctx, w, func(workspace *bundle.Workspace) (*bundle.Input, error) {
		return workspace.ReadInput("inputs_path", "", path, maxInputsFileBytes)
	})
	if err != nil {
		return nil, nil, err
	}
	data, err := toJSON(file.Data)
	if err != nil {
		return nil, nil, fileFault(spec.InvalidArgument("inputs_path", reason, "%s cannot be read: %v.", path, err), path, err)
	}
	return file, data, nil
}

// fileFault places a problem at the line of a data file that err names.
func fileFault(problem *spec.Problem, path string, err error) error {
	problem.Location.File = path
	if fault, ok := errors.AsType[*datafile.Error](err); ok {
		problem.Location.Line = fault.Line
	}
	return problem.Next("Correct %s and try again.", path)
}
