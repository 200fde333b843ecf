package capabilities

import (
	"context"
	"fmt"
	"path/filepath"
	"strings"

	"github.com/pipelain/pipelain-mcp/bundle"
	"github.com/pipelain/pipelain-mcp/internal/dataurl"
	"github.com/pipelain/pipelain-mcp/spec"
)

func isPattern(source string) bool { return strings.ContainsAny(source, "*?{") }

// mayNameSeveral reports whether what stands at a file's place looks like a pattern or a folder.
func mayNameSeveral(source string) bool {
	return strings.TrimSpace(source) != "" && !isRemote(source) && !dataurl.Is(source) && (isPattern(source) || filepath.Ext(source) == "")
}

// matchingFiles gives a list of files those of a pattern or a folder, in the order of their names.
// A source that turns out to be neither is left for the reading of files to judge.
func (p *preparer) matchingFiles(ctx context.Context, node spec.Node, input, source string) (string, error) {
	workshop := *p.Workshop
	if node.Kind != spec.NodeList || !isPattern(source) {
		workshop.Host = unasking{p.Host} // reading it will ask
	}
	paths, err := inWorkspace(ctx, &workshop, func(workspace *bundle.Workspace) ([]string, error) {
		// As with one file, what lies beside an inputs file is meant first.
		if p.given.dir != "" && !filepath.IsAbs(source) && !p.given.overridden(input) {
			if paths, err := workspace.FindInputs("inputs", filepath.Join(p.given.dir, source), maxItems); err == nil && !isPlain(paths, filepath.Join(p.given.dir, source)) {
				return paths, nil
			}
		}
		return workspace.FindInputs("inputs", source, maxItems)
	})
	switch {
	case err != nil && node.Kind == spec.NodeList && (isPattern(source) || spec.AsProblem(err).Params.Text("reason") == "too_many"):
		return "", inputFault(err, fileSource{source, input})
	case err != nil || isPlain(paths, source):
		return quote(source), nil
	case node.Kind != spec.NodeList:
		return "", spec.InputProblem(spec.InputWrongMultiplicity, input, "The input %q takes one file, and %s is a pattern or a folder.", input, source).
			Next("Name one file or, to run the method once for each, give it under each in place of inputs (--each in a terminal).")
	}
	for i, path := range paths {
		paths[i] = quote(path)
	}
	return arrayOf(paths), nil
}

// isPlain reports whether source named one file outright.
func isPlain(found []string, source string) bool { return len(found) == 1 && found[0] == source }

// textsThatNameFiles says which text inputs are the path of a file in the workspace. Either may be meant, so they are sent as written.
func (p *preparer) textsThatNameFiles(ctx context.Context) (doubts string) {
	const maxPathBytes = 1024
	for name, value := range p.overridden().ForEach {
		field, _ := fieldNamed(p.fields, name.Str)
		if contentKey(element(field)) != "text" || len(value.Str) > maxPathBytes || len(filepath.Ext(value.Str)) < 2 || strings.Contains(filepath.Ext(value.Str), " ") {
			continue
		}
		workspace, err := p.workspace(ctx)
		if err != nil {
			break
		}
		if dir, rel, err := workspace.Locate("inputs", value.Str); err == nil {
			if info, err := dir.Stat(rel); err == nil && info.Mode().IsRegular() {
				doubts += fmt.Sprintf(` The input %q was given the text %q, and not what that file holds: for that, write {"from_file": %[2]q}, or @%[2]s in a terminal.`, name.Str, value.Str)
			}
		}
	}
	return doubts
}
