package capabilities

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/pipelain/pipelain-mcp/internal/plural"
	"github.com/pipelain/pipelain-mcp/spec"
)

// maxInlineMethod is the most content that a result carries, where the caller's bounds allow as much.
const maxInlineMethod = 256 << 10

// GetRequest holds the arguments of mthds_get_method.
type GetRequest struct {
	MethodID  string  `json:"method_id" doc:"mt_x or mt_x@draft for the draft, mt_x@3 for a published version."`
	OutputDir *string `json:"output_dir,omitempty" doc:"A new or empty folder, or one linked to this method, to pull into. Without it the files are returned."`
	Overwrite bool    `json:"overwrite,omitempty" doc:"Take the catalog's side of files changed on both. The local edits are kept in replaced_dir."`
}

// A MethodCopy is the result of mthds_get_method.
type MethodCopy struct {
	Outcome
	CatalogEntry
	Version      spec.Version `json:"version,omitempty"`
	Files        []CopiedFile `json:"files"`
	FilesOmitted int          `json:"files_omitted,omitempty"`
	Truncated    bool         `json:"truncated"`
	Pulled
}

// A CopiedFile is a file of a saved method.
type CopiedFile struct {
	Path      string  `json:"path"`
	Bytes     int64   `json:"bytes"`
	Content   *string `json:"content,omitempty"`
	Binary    bool    `json:"binary,omitempty"`
	WrittenTo string  `json:"written_to,omitempty"`
}

// GetMethod returns the files of a draft or version, or pulls them into a folder.
func (w *Workshop) GetMethod(ctx context.Context, req GetRequest, res *MethodCopy) error {
	bare, _, err := parseID(req.MethodID)
	if err := cmp.Or(err, notBlank("output_dir", req.OutputDir)); err != nil {
		return err
	}
	if req.Overwrite && req.OutputDir == nil {
		return spec.InvalidArgument("output_dir", "required", "There is no folder to overwrite in.").Next("Give output_dir with overwrite.")
	}
	runner, err := w.choose(ctx, spec.Subject{MethodID: bare})
	if err != nil {
		return err
	}
	if req.OutputDir != nil {
		return w.pull(ctx, runner, req, res)
	}
	saved, err := listOwn(ctx, runner, req.MethodID)
	if err != nil {
		return err
	}
	w.describeCopy(runner, saved, res)
	room := min(maxInlineMethod, w.Bounds.share(1)-len(marshal(res.Files)))
	wanted, left := 0, int64(room)
	for ; wanted < len(res.Files) && saved.files[wanted].Size <= left; wanted++ {
		left -= saved.files[wanted].Size
	}
	tree, err := savedTree(ctx, runner, saved.files[:wanted])
	if err != nil {
		return err
	}
	res.Truncated = wanted < len(saved.files)
	for i, file := range tree.Files() {
		if res.Files[i].Binary = !utf8.Valid(file.Data); res.Files[i].Binary {
			continue
		}
		if room -= len(quote(string(file.Data))); room < 0 {
			res.Truncated = true
			break
		}
		res.Files[i].Content = new(string(file.Data))
	}
	res.Summary = fmt.Sprintf("%s has %s.", res.title(), plural.Count(len(saved.files), "file"))
	if res.NextStep = "To edit it, get it again with output_dir."; res.Truncated {
		res.NextStep = "Not every file fits here. Get it again with output_dir to have them all."
	}
	return nil
}

// PullLinked pulls the draft of the method that the folder at OutputDir is linked to.
func (w *Workshop) PullLinked(ctx context.Context, req GetRequest, res *MethodCopy) error {
	link, runner, err := w.linkOf(ctx, valueOf(req.OutputDir))
	if err != nil {
		return err
	}
	req.MethodID = link.MethodID
	return w.pull(ctx, runner, req, res)
}

// listOwn lists a draft or version of the user's own catalog, in path order.
func listOwn(ctx context.Context, runner spec.Runner, id string) (*listing, error) {
	saved, err := listSaved(ctx, runner, strings.TrimSpace(id), spec.Draft)
	switch {
	case err != nil:
		return nil, err
	case saved.method.UpdatedAt == "":
		return nil, foreignMethod(saved.method.ID)
	case len(saved.files) == 0:
		return nil, spec.Problemf(spec.MethodPackageInvalid, "%s has no files.", saved.method.ID).With("reason", "empty_tree").Next("Save a folder to it first.")
	}
	slices.SortFunc(saved.files, func(a, b spec.MethodFile) int { return strings.Compare(a.Path, b.Path) })
	return saved, nil
}

func (w *Workshop) describeCopy(runner spec.Runner, saved *listing, res *MethodCopy) {
	res.CatalogEntry, res.Version = entryOf(runner, saved.method), saved.version
	files := make([]CopiedFile, len(saved.files))
	for i, file := range saved.files {
		files[i] = CopiedFile{Path: file.Path, Bytes: file.Size, WrittenTo: res.placeOf(file.Path)}
	}
	res.Files, res.FilesOmitted = fitting(files, w.Bounds.share(2))
}

func (c *MethodCopy) title() string {
	return fmt.Sprintf("%s@%s (%.200q)", c.MethodID, c.Version, c.Name)
}
