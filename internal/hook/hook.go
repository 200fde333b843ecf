// Package hook checks the methods that a coding agent has just edited, and words their errors for its model.
package hook

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/pipelain/pipelain-mcp/bundle"
	"github.com/pipelain/pipelain-mcp/internal/confine"
	"github.com/pipelain/pipelain-mcp/internal/plainjson"
	"github.com/pipelain/pipelain-mcp/internal/settings"
	"github.com/pipelain/pipelain-mcp/internal/textfile"
	"github.com/pipelain/pipelain-mcp/spec"
)

// maxEventBytes leaves room for a method's largest file, which an event can hold several times.
const maxEventBytes = 256 << 20

// A Hook answers the PostToolUse events of Claude Code and Codex.
type Hook struct {
	Env      settings.Env
	Analyzer spec.Analyzer
}

// Run reads one event from in. It writes to out only if an edited method has errors.
func (h Hook) Run(ctx context.Context, in io.Reader, out io.Writer) (err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("checking the edit: %v", cause)
		}
	}()
	data, err := io.ReadAll(io.LimitReader(in, maxEventBytes))
	if err != nil {
		return fmt.Errorf("reading the event: %w", err)
	}
	message, err := textfile.Decode(data)
	if err != nil {
		return fmt.Errorf("reading the event: %w", err)
	}
	workingDir, _ := os.Getwd() // the event names one too
	event := parseEvent(message, workingDir)

	var reports []report
	for _, edit := range h.edits(event) {
		found := h.review(ctx, edit)
		if len(found.errors) > 0 && !slices.ContainsFunc(reports, func(r report) bool { return r.dir == found.dir }) {
			reports = append(reports, found)
		}
	}
	if len(reports) == 0 {
		return nil
	}
	// Context is added to the tool's result. A "block" would replace it in Codex, and fail the model's script.
	type output struct {
		Event   string `json:"hookEventName"`
		Context string `json:"additionalContext"`
	}
	return plainjson.NewEncoder(out).Encode(map[string]output{"hookSpecificOutput": {"PostToolUse", describe(reports, resolved(event.dir))}})
}

// An edit is what one event did to one method.
type edit struct {
	workspace *bundle.Workspace
	dir       string
	// files are absolute, with links resolved.
	files []string
	// defining is set if one of them is the method's own source.
	defining bool
}

// edits groups an event's files by method, and drops those that belong to none.
func (h Hook) edits(e event) []*edit {
	var edits []*edit
	for _, file := range e.files {
		workspace := h.workspaceOf(file, e)
		if workspace == nil {
			continue
		}
		dir, found := workspace.MethodOf(file)
		// A dot-named folder in the project is some tool's own, such as .buildkite with its pipeline.yml.
		if !found || dir != workspace.Root() && strings.HasPrefix(filepath.Base(dir), ".") {
			continue
		}
		i := slices.IndexFunc(edits, func(e *edit) bool { return e.dir == dir })
		if i < 0 {
			i, edits = len(edits), append(edits, &edit{workspace: workspace, dir: dir})
		}
		edits[i].files = append(edits[i].files, resolved(file))
		edits[i].defining = edits[i].defining || workspace.Defines(file)
	}
	return edits
}

// workspaceOf returns the project if it holds file. Otherwise the host has let
// the agent write elsewhere, which opens that file's own folder and no more.
func (h Hook) workspaceOf(file string, e event) *bundle.Workspace {
	for _, root := range []string{cmp.Or(h.Env.Get("CLAUDE_PROJECT_DIR"), e.dir), e.dir, filepath.Dir(file)} {
		if workspace, err := bundle.Open(h.Env, root); err == nil {
			if _, _, err := workspace.Locate("", file); err == nil {
				return workspace
			}
		}
	}
	return nil
}

func resolved(path string) string {
	target, _ := confine.Resolve(path)
	return cmp.Or(target, path)
}
