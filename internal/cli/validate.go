package cli

import (
	"cmp"
	"os"
	"path/filepath"
	"runtime/debug"
	"slices"
	"strings"
	"sync"

	"github.com/spf13/cobra"
	"golang.org/x/text/width"

	"github.com/pipelain/pipelain-mcp/bundle"
	"github.com/pipelain/pipelain-mcp/capabilities"
	"github.com/pipelain/pipelain-mcp/internal/confine"
	"github.com/pipelain/pipelain-mcp/internal/datafile"
	"github.com/pipelain/pipelain-mcp/spec"
)

func validateCommand(app *app) *cobra.Command {
	var graph, mermaid bool
	cmd := &cobra.Command{
		Use:   "validate [METHOD...]",
		Short: "Check methods and show each mistake in its line",
		Long: "Check methods and show each mistake in its line.\n\n" + methodHelp +
			"\nSeveral folders are checked one by one; several .mthds files are one method.",
		RunE: func(cmd *cobra.Command, args []string) error {
			// The process is about to end, and most checks fit in the first 16 MiB with no collection.
			debug.SetGCPercent(400)
			if mermaid {
				result := capabilities.Call(cmd.Context(), app.workshop(args...), (*capabilities.Workshop).Mermaid, selectorOf(args...))
				return app.report(cmd.Context(), result, result.IsValid, func() { app.printf("%s", result.Mermaid) })
			}
			methods := [][]string{args}
			if slices.ContainsFunc(args, func(arg string) bool { return !isSource(arg) }) {
				methods = slices.Collect(slices.Chunk(args, 1))
			}
			var failure error
			for _, paths := range methods {
				if len(methods) > 1 && !app.json {
					app.printf("# %s", paths[0])
				}
				request := capabilities.ValidateRequest{Selector: selectorOf(paths...), GraphPage: &graph}
				result := capabilities.Call(cmd.Context(), app.workshop(paths...), (*capabilities.Workshop).Validate, request)
				failure = cmp.Or(app.report(cmd.Context(), result, result.IsValid, func() {
					app.showFindings(result.Findings, result.Method)
					app.printf("%s", forPerson(result.Summary))
				}), failure)
			}
			return failure
		},
	}
	cmd.Flags().BoolVar(&graph, "graph", false, "also write the flowchart "+bundle.FlowchartName)
	cmd.Flags().BoolVar(&mermaid, "mermaid", false, "print the flowchart as Mermaid text, for a README")
	cmd.MarkFlagsMutuallyExclusive("graph", "mermaid")
	return cmd
}

const methodHelp = "METHOD is a folder (default: this one), a .mthds file, a saved method's id (mt_x, mt_x@draft, mt_x@3)\nor an address (github.com/owner/repo)."

// showFindings prints each finding as a compiler would, above its source line if method has it.
func (a *app) showFindings(findings capabilities.Findings, method *bundle.Method) {
	var shown []string
	sources := map[string]sourceFile{}
	for i, item := range slices.Concat(findings.Errors, findings.Warnings) {
		severity := "error: "
		if i >= len(findings.Errors) {
			severity = "warning: "
		}
		item.Detail = severity + item.Detail
		quoted := ""
		if at := item.Location; at != nil && at.File != "" && method != nil && method.Tree != nil {
			source, read := sources[at.File]
			if !read {
				source = readSourceFile(method, at.File)
				sources[at.File] = source
			}
			quoted = source.quote(*at)
			item.Location = new(*at)
			item.Location.File = source.path
		}
		shown = append(shown, capabilities.ItemText(item)+quoted)
	}
	if shown != nil {
		a.printf("%s", strings.Join(shown, "\n"))
	}
}

// A sourceFile is a method's file as findings show it. It has no lines if it cannot be read.
type sourceFile struct {
	path  string
	lines []string
	// decoded holds the lines that have been quoted, by number.
	decoded map[int][]rune
}

func readSourceFile(method *bundle.Method, path string) sourceFile {
	source := sourceFile{path: nearPath(filepath.Join(method.Dir, filepath.FromSlash(path)))}
	file, _ := method.Tree.File(path)
	if text, err := datafile.Text(file.Data); err == nil && text != "" {
		source.lines, source.decoded = strings.Split(text, "\n"), map[int][]rune{}
	}
	return source
}

var workingDir = sync.OnceValues(func() (string, error) {
	dir, err := os.Getwd()
	if err != nil {
		return "", err
	}
	return filepath.EvalSymlinks(dir)
})

// nearPath spells a path from the working directory, if it is below it.
func nearPath(path string) string {
	if dir, err := workingDir(); err == nil {
		if rel, ok := confine.Below(dir, path); ok {
			return rel
		}
	}
	return path
}

// quote returns the line at a location and a caret below its column, or "".
func (s sourceFile) quote(at spec.Location) string {
	const reach = 80 // characters shown on each side of the caret
	if at.Line < 1 || at.Line > len(s.lines) {
		return ""
	}
	if s.decoded[at.Line] == nil {
		s.decoded[at.Line] = []rune(s.lines[at.Line-1])
	}
	line := s.decoded[at.Line]
	column := min(max(at.Column-1, 0), len(line))
	from := max(0, column-reach)
	var indent strings.Builder
	for _, r := range line[from:column] {
		switch kind := width.LookupRune(r).Kind(); {
		case r == '\t':
			indent.WriteRune(r)
		case kind == width.EastAsianWide || kind == width.EastAsianFullwidth:
			indent.WriteString("  ")
		default:
			indent.WriteByte(' ')
		}
	}
	return "\n    " + string(line[from:min(len(line), column+reach)]) + "\n    " + indent.String() + "^"
}
