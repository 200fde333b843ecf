package capabilities

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/pipelain/pipelain-mcp/bundle"
	"github.com/pipelain/pipelain-mcp/internal/clip"
	"github.com/pipelain/pipelain-mcp/spec"
)

// PublishRequest holds the arguments of mthds_publish_method.
type PublishRequest struct {
	MethodID               string `json:"method_id" doc:"The saved method."`
	ExpectedDraftUpdatedAt string `json:"expected_draft_updated_at" doc:"The updated_at that the last save or get returned, so that only that draft is published."`
}

// A Publication is the result of mthds_publish_method.
type Publication struct {
	Outcome
	Result spec.PublishOutcome `json:"outcome"`
	CatalogEntry
	Version int `json:"version,omitempty"`
	*NewVersion
	Reason  string `json:"reason,omitempty"`
	Message string `json:"message,omitempty"`
	*DraftVerdict
}

// A NewVersion is what a publish made.
type NewVersion struct {
	PublishedAt string  `json:"published_at"`
	Fingerprint *string `json:"crate_fingerprint"`
}

// PublishMethod makes a draft the method's next version. A refusal is an answer, not an error.
func (w *Workshop) PublishMethod(ctx context.Context, req PublishRequest, res *Publication) error {
	id, err := draftID(req.MethodID)
	if err := cmp.Or(err, notBlank("expected_draft_updated_at", &req.ExpectedDraftUpdatedAt)); err != nil {
		return err
	}
	runner, err := w.choose(ctx, spec.Subject{MethodID: id})
	if err != nil {
		return err
	}
	return w.publish(ctx, runner, id, req.ExpectedDraftUpdatedAt, res)
}

// PublishCurrent publishes a draft as it stands: the one that an id names, or
// that of a linked folder, provided that it holds exactly the folder's files.
func (w *Workshop) PublishCurrent(ctx context.Context, s Selector, res *Publication) error {
	id, runner, err := w.draftOf(ctx, s)
	if err != nil {
		return err
	}
	draft, err := runner.GetMethod(ctx, id)
	if err != nil {
		return err
	}
	if s.MethodDir != nil {
		method, err := w.readMethod(ctx, s)
		if err != nil {
			return err
		}
		if differing := bundle.HashesOf(method.Tree).Diff(bundle.Listed(draft.Files)); len(differing) > 0 {
			return spec.Problemf(spec.CatalogUpdateConflict, "Nothing was published: the folder and the draft of %s differ in %s.", id, nameFiles(differing)).
				Next("Save the folder with mthds_save_method, or pull the draft with mthds_get_method; then publish.")
		}
	}
	return w.publish(ctx, runner, id, draft.UpdatedAt, res)
}

func (w *Workshop) draftOf(ctx context.Context, s Selector) (id string, runner spec.Runner, err error) {
	if s.MethodDir != nil {
		link, runner, err := w.linkOf(ctx, *s.MethodDir)
		return valueOf(link).MethodID, runner, err
	}
	if id, err = draftID(valueOf(s.MethodID)); err == nil {
		runner, err = w.choose(ctx, spec.Subject{MethodID: id})
	}
	return id, runner, err
}

func (w *Workshop) publish(ctx context.Context, runner spec.Runner, id, token string, res *Publication) error {
	done, err := runner.Publish(ctx, id, token)
	if errors.Is(err, spec.CatalogUpdateConflict) {
		if current, lookErr := runner.GetMethod(ctx, id); lookErr == nil {
			spec.AsProblem(err).Message = fmt.Sprintf("The draft's updated_at is now %s. Look at that draft before you publish it.", current.UpdatedAt)
		}
	}
	if err != nil {
		return err
	}
	version := valueOf(done.Version)
	res.Result, res.CatalogEntry, res.Version = done.Outcome, entryOf(runner, &done.Method), version.Version
	res.NextStep = fmt.Sprintf("%s now names this version, and %[1]s@%d always will.", id, res.Version)
	switch done.Outcome {
	case spec.Published:
		res.NewVersion = &NewVersion{PublishedAt: version.PublishedAt}
		if version.Fingerprint != "" {
			res.Fingerprint = &version.Fingerprint
		}
		res.Summary = fmt.Sprintf("Published %.200q as %s@%d.", res.Name, id, res.Version)
	case spec.Unchanged:
		res.Summary = fmt.Sprintf("The draft of %.200q is already published, as %s@%d.", res.Name, id, res.Version)
	default:
		res.Reason, res.Message, res.DraftVerdict = done.Reason, clip.Ellipsis(done.Message, 2000), w.draftVerdict(done.Validation)
		res.Summary = fmt.Sprintf("%s was not published (%s). %s", id, done.Reason, clip.Ellipsis(done.Message, 400))
		res.NextStep = "Correct the method and save it, then publish again."
	}
	return nil
}
