package capabilities

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path"
	"path/filepath"
	"strings"

	"github.com/pipelain/pipelain-mcp/bundle"
	"github.com/pipelain/pipelain-mcp/internal/clip"
	"github.com/pipelain/pipelain-mcp/internal/plural"
	"github.com/pipelain/pipelain-mcp/spec"
)

// SaveRequest holds the arguments of mthds_save_method.
type SaveRequest struct {
	MethodDir         string  `json:"method_dir" doc:"The method's folder in the workspace."`
	MethodID          *string `json:"method_id,omitempty" doc:"The saved method to update. Not needed for the folder that last saved or pulled it."`
	Name              *string `json:"name,omitempty" doc:"Required for a new method; for a saved one, a different name renames it."`
	AsNew             bool    `json:"as_new,omitempty" doc:"Save a linked or copied folder as a new method, and link it to that."`
	ExpectedUpdatedAt *string `json:"expected_updated_at,omitempty" doc:"The updated_at of the draft to replace, where the folder has not seen that draft."`
	// NameByFolder lets a new method take its folder's name.
	NameByFolder bool `json:"-"`
}

// A Save is the result of mthds_save_method.
type Save struct {
	Outcome
	// Saved is created, updated or renamed.
	Saved string `json:"saved"`
	CatalogEntry
	// DraftVerdict is nil if the runner refused to check the method, as ValidationRefused says.
	*DraftVerdict
	ValidationRefused *spec.Problem `json:"validation_refused,omitempty"`
	RenameError       *spec.Problem `json:"rename_error,omitempty"`
	LinkFile          *LinkFile     `json:"link_file,omitempty"`
}

// A DraftVerdict says whether a draft could be published.
type DraftVerdict struct {
	IsValid                   bool        `json:"is_valid"`
	IsRunnable                bool        `json:"is_runnable"`
	PendingSignatures         []string    `json:"pending_signatures"`
	ValidationErrors          []spec.Item `json:"validation_errors,omitempty"`
	ValidationErrorsOmitted   int         `json:"validation_errors_omitted,omitempty"`
	ValidationWarnings        []spec.Item `json:"validation_warnings,omitempty"`
	ValidationWarningsOmitted int         `json:"validation_warnings_omitted,omitempty"`
}

func (w *Workshop) draftVerdict(verdict *spec.Verdict) *DraftVerdict {
	if verdict == nil {
		return nil
	}
	draft := &DraftVerdict{IsValid: verdict.IsValid, IsRunnable: verdict.IsRunnable}
	draft.PendingSignatures, _ = fitting(verdict.PendingSignatures, w.Bounds.share(8))
	draft.ValidationErrors, draft.ValidationErrorsOmitted = w.trimItems(verdict.Errors, w.Bounds.share(2))
	draft.ValidationWarnings, draft.ValidationWarningsOmitted = w.trimItems(verdict.Warnings, w.Bounds.share(4))
	return draft
}

// SaveMethod saves a folder as a method's draft, valid or not, and links the folder to it. It never publishes.
func (w *Workshop) SaveMethod(ctx context.Context, req SaveRequest, res *Save) error {
	id, err := req.check()
	if err != nil {
		return err
	}
	workspace, err := w.workspace(ctx)
	if err != nil {
		return err
	}
	dir, err := workspace.Folder("method_dir", req.MethodDir)
	if err != nil {
		return err
	}
	folder, err := workspace.Checkout(ctx, dir)
	if err != nil {
		return linkRefusal(err)
	}
	defer folder.Close()
	method, err := inWorkspace(ctx, w, func(workspace *bundle.Workspace) (*bundle.Method, error) {
		return workspace.ReadDraft("method_dir", req.MethodDir, spec.DefaultTreeLimits())
	})
	if err != nil {
		return err
	}
	name, known := strings.TrimSpace(valueOf(req.Name)), valueOf(folder.Link)
	if err := workspace.Scan("name", "the method's name", []byte(name)); err != nil {
		return err
	}
	created, err := w.finishSave(ctx, folder)
	if err != nil {
		return err
	}
	subject := spec.Subject{MethodID: id, Tree: method.Tree}
	if folder.Link != nil && (!req.AsNew || created) {
		if id, err = linkedTarget(folder, id, req); err != nil {
			return err
		}
		subject = spec.Subject{LinkHost: folder.Link.Host}
	}
	if id == "" && name == "" {
		if name = filepath.Base(dir.Path()); !req.NameByFolder {
			return spec.InvalidArgument("name", "required", "A new method needs a name.").Next("Give name, or method_id to update a saved method.")
		}
	}
	runner, err := w.choose(ctx, subject)
	if err != nil {
		return err
	}
	verdict, refusal := runner.Validate(ctx, w.send(method))
	if refusal != nil && !onlyRefusesPython(refusal) {
		return refusal
	}

	draft := draftWrite{runner, folder, method.Tree, bundle.HashesOf(method.Tree), valueOf(folder.Link).Token != known.Token}
	var saved *spec.SavedMethod
	if id == "" {
		saved, err = draft.create(ctx, name)
	} else {
		saved, err = draft.update(ctx, id, valueOf(req.ExpectedUpdatedAt))
	}
	if err != nil {
		return err
	}
	switch res.Saved = "updated"; {
	case id == "" || created && name == saved.Name:
		res.Saved = "created"
	case name != "" && name != saved.Name && name != known.Name: // the link's name may be one from before a rename
		if renamed, err := runner.RenameMethod(ctx, id, name); err != nil {
			res.RenameError = w.trimProblem(spec.AsProblem(err))
		} else {
			res.Saved, saved.Name = "renamed", renamed.Name
		}
	}
	res.LinkFile = &LinkFile{Path: path.Join(filepath.ToSlash(req.MethodDir), bundle.LinkPath), Written: true}
	if err := folder.Commit(linkTo(runner, saved), draft.files); err != nil {
		res.LinkFile.Written, res.LinkFile.Reason = false, spec.AsProblem(err).Detail
	}
	res.CatalogEntry, res.DraftVerdict = entryOf(runner, saved), w.draftVerdict(verdict)
	if refusal != nil {
		res.ValidationRefused = w.trimProblem(spec.AsProblem(refusal))
	}
	res.word()
	return nil
}

// check returns the bare method_id, if one is given.
func (req SaveRequest) check() (string, error) {
	err := cmp.Or(notBlank("method_dir", &req.MethodDir), notBlank("name", req.Name), notBlank("expected_updated_at", req.ExpectedUpdatedAt))
	switch {
	case err != nil || req.MethodID == nil:
		return "", err
	case req.AsNew:
		return "", exclusive("as_new", "method_id")
	}
	return draftID(*req.MethodID)
}

// linkedTarget returns the method that a linked folder may be saved to.
func linkedTarget(folder *bundle.Checkout, id string, req SaveRequest) (string, error) {
	switch link := folder.Link; {
	case id == "" && !folder.Synced():
		return "", spec.Problemf(spec.ClientTargetExists, "%s is linked to %s (%.200q), but was copied, moved or cloned from the folder that synced it.",
			req.MethodDir, link.MethodID, link.Name).With("path", bundle.LinkPath).With("method_id", link.MethodID).At(spec.Location{Field: "method_id"}).
			Next("Give method_id %s to update that method, or as_new with a name to save another.", link.MethodID)
	case id != "" && id != link.MethodID:
		return "", spec.InvalidArgument("method_id", "linked_elsewhere", "%s is linked to %s at %.200q, not to %s.", req.MethodDir, link.MethodID, link.Host, id).
			Next("Give method_id %s, or as_new to save another method.", link.MethodID)
	case link.Partial || link.Token == "":
		return "", spec.InvalidArgument("method_dir", "partial_pull", "A pull into %s did not finish, so it may mix old and new files.", req.MethodDir).
			Next("Pull %s into it again with mthds_get_method, then save.", link.MethodID)
	case link.Version > 0 && req.ExpectedUpdatedAt == nil:
		return "", spec.InvalidArgument("expected_updated_at", "required", "%s holds version %d, and saving it would replace a draft that differs.", req.MethodDir, link.Version).
			Next("To restore that version as the draft, give expected_updated_at %s. To go back to the draft, pull it with mthds_get_method.", link.Token)
	}
	return folder.Link.MethodID, nil
}

// onlyRefusesPython reports whether a runner would not check a method for its code, which does not stop a save.
func onlyRefusesPython(err error) bool {
	return errors.Is(err, spec.Code("pipelex.deployment.custom_code_requires_sandbox")) ||
		errors.Is(err, spec.Code("pipelex.deployment.python_structures_refused"))
}

func (s *Save) word() {
	s.Summary = fmt.Sprintf("Saved the draft of %.200q, %s (%s).", s.Name, s.MethodID, s.Saved)
	s.NextStep = fmt.Sprintf("It runs as %s@draft. Publish only if the user asks: mthds_publish_method, with updated_at as expected_draft_updated_at.", s.MethodID)
	switch {
	case s.DraftVerdict == nil:
		s.Summary += " The runner would not check its Python."
	case !s.IsValid:
		s.Summary += fmt.Sprintf(" It is invalid: %s.", plural.Count(len(s.ValidationErrors)+s.ValidationErrorsOmitted, "error"))
		s.NextStep = "Correct the errors and save again; an invalid draft cannot be run or published."
	case !s.IsRunnable:
		s.Summary += " It cannot run yet."
		s.NextStep = "Write its pending signatures and save again."
	}
	if s.RenameError != nil {
		s.Summary += " It was not renamed: " + clip.Ellipsis(s.RenameError.Detail, 300)
	}
	if !s.LinkFile.Written {
		s.Summary += " The folder is not linked to this draft: " + s.LinkFile.Reason
	}
}
