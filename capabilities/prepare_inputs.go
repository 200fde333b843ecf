package capabilities

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"strings"

	"github.com/pipelain/pipelain-mcp/bundle"
	"github.com/pipelain/pipelain-mcp/internal/confine"
	"github.com/pipelain/pipelain-mcp/internal/plural"
	"github.com/pipelain/pipelain-mcp/spec"
)

// PrepareRequest holds the arguments of mthds_prepare_inputs.
type PrepareRequest struct {
	Selector
	PipeRef *string `json:"pipe_ref,omitempty" doc:"domain.pipe_code; default the entry pipe."`
	InputsArguments
	Kind spec.FileKind `json:"kind,omitempty" enum:"uploaded,test" doc:"test files the uploads under the saved method; default uploaded."`
}

// PreparedInputs is the result of mthds_prepare_inputs.
type PreparedInputs struct {
	Outcome
	IsValid bool `json:"is_valid"`
	// Inputs is left out if it is too large, since cut inputs could be run by mistake.
	Inputs         json.RawMessage `json:"inputs,omitempty" type:"object"`
	Truncated      bool            `json:"truncated,omitempty"`
	Uploads        []string        `json:"uploads"`
	UploadsOmitted int             `json:"uploads_omitted,omitempty"`
	PipeRef        string          `json:"pipe_ref,omitempty"`
	Kind           spec.FileKind   `json:"kind,omitempty"`
	TestMethodID   string          `json:"test_method_id,omitempty"`
	MethodVersion  spec.Version    `json:"method_version,omitempty"`
}

// PrepareInputs uploads the local files of some inputs, and returns the inputs with storage URIs in their place.
func (w *Workshop) PrepareInputs(ctx context.Context, req PrepareRequest, res *PreparedInputs) error {
	if err := req.check(); err != nil {
		return err
	}
	method, runner, err := w.openMethod(ctx, req.Selector)
	if err != nil {
		return err
	}
	given, err := w.readInputs(ctx, req.InputsArguments)
	if err != nil {
		return err
	}
	io, fields, err := w.inputForm(ctx, runner, method, valueOf(req.PipeRef))
	if err != nil {
		return err
	}
	p := &preparer{Workshop: w, target: runner, fields: fields, given: given, partial: true, keepsOthers: true}
	if req.Kind == spec.FileTest {
		p.testOf = func() (id string, err error) {
			res.TestMethodID, err = savedID(runner, req.Selector, method)
			return res.TestMethodID, err
		}
	}
	prepared, err := p.prepare(ctx)
	res.Uploads, res.UploadsOmitted = fitting(prepared.uploads, w.Bounds.share(4))
	if err != nil {
		return err
	}
	res.IsValid, res.PipeRef, res.Kind, res.MethodVersion = true, valueOf(req.PipeRef), req.Kind, req.versionNamed(io.MethodVersion)
	res.Summary = "The inputs are ready, with " + plural.Count(len(prepared.uploads), "file") + " uploaded."
	if res.Truncated = len(prepared.inputs) > w.Bounds.share(1)-len(marshal(res.Uploads)); res.Truncated {
		res.NextStep = "They are too large to show. Pass the same inputs or inputs_path to mthds_run, which prepares them itself."
	} else {
		res.Inputs, res.NextStep = prepared.inputs, "Pass inputs to mthds_run."
	}
	return nil
}

func (req PrepareRequest) check() error {
	if err := cmp.Or(req.Selector.check(), req.InputsArguments.check(), notBlank("pipe_ref", req.PipeRef)); err != nil {
		return err
	}
	switch ref := valueOf(req.PipeRef); {
	case req.Inputs == nil && req.InputsPath == nil:
		return spec.InvalidArgument("inputs", "missing", "There are no inputs to prepare.").Next("Give inputs or inputs_path.")
	case strings.Contains(ref, "->"):
		return spec.InvalidArgument("pipe_ref", "dependency_pipe", "%q is a pipe of another package.", ref).Next("Name a pipe of this method.")
	case ref != "" && !strings.Contains(ref, "."):
		return spec.InvalidArgument("pipe_ref", "not_qualified", "%q has no domain.", ref).Next("Write it as domain.%s.", ref)
	case req.Kind == spec.FileTest && strings.Contains(valueOf(req.MethodID), "@"):
		return spec.InvalidArgument("method_id", "version_suffix", "Test files belong to a method, not to one version.").Next("Drop the suffix.")
	}
	return nil
}

// savedID is the saved method that test files are filed under: the one named, or the folder's.
func savedID(runner spec.Runner, s Selector, method *bundle.Method) (string, error) {
	if s.MethodID != nil {
		return method.ID, nil
	}
	if s.MethodDir == nil {
		return "", spec.InvalidArgument("kind", "no_saved_method", "Test files belong to a saved method, and none is named.").
			Next("Give method_id, or the method_dir of a saved method; or leave kind out.")
	}
	return linkedID(runner, method)
}

// linkedID reads which method of the runner's catalog a folder is linked to.
func linkedID(runner spec.Runner, method *bundle.Method) (string, error) {
	refuse := func(reason, why string) (string, error) {
		return "", spec.InvalidArgument("kind", reason, "Test files belong to a saved method, but %s.", why).
			Next("Give the method_id in place of method_dir; or save the folder first; or leave kind out.")
	}
	dir, err := confine.Open(method.Dir)
	if err != nil {
		return "", err
	}
	link, err := bundle.ReadLink(dir)
	switch fault, unusable := errors.AsType[*bundle.LinkError](err); {
	case unusable:
		return refuse(fault.Reason, fault.Error())
	case link == nil:
		return refuse("unlinked", "this folder has not been saved")
	case !inCatalog(link, runner):
		return refuse("linked_elsewhere", "this folder is linked to another catalog")
	}
	return link.MethodID, nil
}
