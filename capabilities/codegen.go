package capabilities

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"path"
	"path/filepath"
	"strings"

	"github.com/pipelain/pipelain-mcp/bundle"
	"github.com/pipelain/pipelain-mcp/codegen"
	"github.com/pipelain/pipelain-mcp/internal/plural"
	"github.com/pipelain/pipelain-mcp/internal/score"
	"github.com/pipelain/pipelain-mcp/spec"
)

// CodegenRequest holds the arguments of mthds_codegen.
type CodegenRequest struct {
	Selector
	Target    string  `json:"target" enum:"ts-zod,python-pydantic,python-structures,go" doc:"go adds a function that runs the method; python-structures is for a PipeFunc's own code."`
	OutputDir *string `json:"output_dir,omitempty" doc:"A folder in the workspace to write to. Without it the code is returned."`
	Overwrite bool    `json:"overwrite,omitempty" doc:"Replace generated files that were edited by hand."`
	Check     bool    `json:"check,omitempty" doc:"Write nothing; only say whether output_dir is current."`
}

// Generated is the result of mthds_codegen.
type Generated struct {
	Outcome
	IsValid bool `json:"is_valid"`
	Findings
	Target        string          `json:"target,omitempty"`
	Kind          string          `json:"kind,omitempty"`
	Fingerprint   string          `json:"crate_fingerprint,omitempty"`
	EngineVersion string          `json:"engine_version,omitempty"`
	Artifacts     []GeneratedFile `json:"artifacts,omitempty"`
	Lock          *GeneratedLock  `json:"lock,omitempty"`
	Truncated     bool            `json:"truncated"`
	OutputDir     string          `json:"output_dir,omitempty"`
	*codegen.Standing
	MethodVersion spec.Version `json:"method_version,omitempty"`
}

// A GeneratedFile is a file of code.
type GeneratedFile struct {
	Path string `json:"path"`
	Delivery
}

// A GeneratedLock is the list of the generated files.
type GeneratedLock struct {
	Filename string `json:"filename"`
	Delivery
}

// A Delivery holds a file's text, or else says where it is.
type Delivery struct {
	Bytes     int    `json:"bytes"`
	Content   string `json:"content,omitempty"`
	WrittenTo string `json:"written_to,omitempty"`
}

// Codegen writes a method's types as code.
func (w *Workshop) Codegen(ctx context.Context, req CodegenRequest, res *Generated) error {
	if err := notBlank("output_dir", req.OutputDir); err != nil {
		return err
	}
	if req.Check && req.OutputDir == nil {
		return spec.InvalidArgument("output_dir", "required", "There is no folder to check.").Next("Give output_dir with check.")
	}
	method, runner, err := w.openMethod(ctx, req.Selector)
	if err != nil {
		return err
	}
	code, err := w.generate(ctx, runner, method, req)
	if err != nil {
		return err
	}
	if res.IsValid, res.MethodVersion = code.IsValid, req.versionNamed(code.MethodVersion); !code.IsValid {
		w.reportInvalid(&spec.Verdict{Errors: code.Errors}, &res.Findings, &res.Outcome)
		return nil
	}
	if req.OutputDir != nil {
		if res.Standing, err = w.placeCode(ctx, code, req); err != nil {
			return err
		}
		res.OutputDir = *req.OutputDir
	}
	res.Target, res.Kind, res.Fingerprint, res.EngineVersion = code.Target, code.Kind, code.Fingerprint, code.EngineVersion

	room := w.Bounds.share(1)
	deliver := func(name, content string) Delivery {
		delivery := Delivery{Bytes: len(content)}
		if room -= len(quote(content)); req.OutputDir == nil && room >= 0 {
			delivery.Content = content
		} else if req.OutputDir == nil {
			res.Truncated = true
		} else if !req.Check {
			delivery.WrittenTo = path.Join(filepath.ToSlash(res.OutputDir), name)
		}
		return delivery
	}
	res.Lock = &GeneratedLock{code.LockFilename, deliver(code.LockFilename, code.Lock)}
	for _, file := range code.Artifacts {
		res.Artifacts = append(res.Artifacts, GeneratedFile{file.Path, deliver(file.Path, file.Content)})
	}
	res.Summary, res.NextStep = res.words(req.Check)
	return nil
}

func (g *Generated) words(checked bool) (summary, nextStep string) {
	files := plural.Count(len(g.Artifacts), g.Target+" file")
	switch {
	case g.Standing == nil && g.Truncated:
		return "Generated " + files + ", too long to return whole.", "Call again with output_dir, which writes them."
	case g.Standing == nil:
		return "Generated " + files + ".", "Call again with output_dir to write them; their stamps need the exact bytes."
	case len(g.Drifts) > 0:
		return g.OutputDir + " is out of date: " + plural.Count(len(g.Drifts), "file") + ".", "Generate the code again."
	case len(g.Orphans) > 0:
		return g.OutputDir + " holds " + files + ", and " + plural.Count(len(g.Orphans), "orphan") + " from an earlier generation.",
			"Delete the orphans if nothing uses them, or give each target a folder of its own."
	case checked:
		return g.OutputDir + " is current.", ""
	}
	return "Wrote " + files + " to " + g.OutputDir + ".", "Import them, commit them with " + codegen.LockName + ", and generate again when the method changes."
}

// generate has a server that can generate code do so, except for Go, which is always written here.
func (w *Workshop) generate(ctx context.Context, runner spec.Runner, method *bundle.Method, req CodegenRequest) (*spec.GeneratedCode, error) {
	target := codegen.Target(req.Target)
	if generator, ok := runner.(spec.CodeGenerator); ok && target != codegen.Go {
		code, err := generator.Codegen(ctx, w.sendToRun(method), req.Target)
		if err == nil && code.IsValid {
			err = codegen.Verify(code, target)
		}
		return code, err
	}
	verdict, err := w.readHere(ctx, runner, method.Method)
	if err != nil {
		return nil, err
	}
	if !verdict.IsValid {
		return &spec.GeneratedCode{Errors: verdict.Errors, MethodVersion: verdict.MethodVersion}, nil
	}
	description := verdict.Describe()
	folder := strings.Trim(filepath.Base(valueOf(req.OutputDir)), ".")
	source := score.WithoutTests(method.Method)
	if bare, _, _ := spec.ParseMethodID(source.ID); verdict.MethodVersion > 0 {
		source.ID = bare + "@" + verdict.MethodVersion.String() // a later version may have other types
	}
	code, err := codegen.Generate(codegen.Request{Target: target, Description: description, Method: source, Package: cmp.Or(folder, description.Name)})
	if err == nil {
		code.MethodVersion = verdict.MethodVersion
	}
	return code, err
}

// placeCode writes the code in the request's folder, unless that is only to be checked, and compares the two.
func (w *Workshop) placeCode(ctx context.Context, code *spec.GeneratedCode, req CodegenRequest) (*codegen.Standing, error) {
	workspace, err := w.workspace(ctx)
	if err != nil {
		return nil, err
	}
	parent, rel, err := workspace.Destination("output_dir", *req.OutputDir)
	if err != nil {
		return nil, err
	}
	open := parent.MkdirAll
	if req.Check {
		open = parent.Sub
	}
	dir, err := open(rel)
	if req.Check && errors.Is(err, fs.ErrNotExist) {
		return &codegen.Standing{Orphans: []string{}, Drifts: []codegen.Drift{{Path: ".", Category: "missing", Detail: "The folder does not exist."}}}, nil
	} else if err != nil {
		return nil, spec.Problemf(spec.ClientWriteFailed, "%s cannot be used as a folder: %v.", *req.OutputDir, err).
			With("path", *req.OutputDir).Next("Give another output_dir.")
	}
	root, err := dir.Root()
	if err != nil {
		return nil, err
	}
	defer root.Close()
	if !req.Check {
		if err := codegen.Write(root, code, req.Overwrite); err != nil {
			return nil, err
		}
	}
	return new(codegen.Compare(root, code)), nil
}
