package cli

import (
	"embed"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"
	"unicode"

	"github.com/spf13/cobra"
	"golang.org/x/text/unicode/norm"

	"github.com/pipelain/pipelain-mcp/capabilities"
	"github.com/pipelain/pipelain-mcp/internal/confine"
	"github.com/pipelain/pipelain-mcp/spec"
)

// starters has a folder for each kind of method. In its files, "starter" stands for the method's name and "today" for the date.
//
//go:embed all:starters
var starters embed.FS

// starterKinds names the folders of starters.
var starterKinds = []string{"mthds", "pipeline", "agents", "layers"}

func newCommand(app *app) *cobra.Command {
	var kind string
	cmd := &cobra.Command{
		Use:   "new NAME",
		Short: "Start a method in a new folder",
		Args:  cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			dir := filepath.Clean(args[0])
			if strings.TrimSpace(args[0]) == "" {
				return usagef("NAME is blank")
			}
			if !slices.Contains(starterKinds, kind) {
				return usagef("--kind must be one of %s", strings.Join(starterKinds, ", "))
			}
			files, err := writeStarter(dir, kind)
			if err != nil {
				return err
			}
			result := &struct {
				capabilities.Outcome
				MethodDir string   `json:"method_dir"`
				Files     []string `json:"files"`
			}{capabilities.Outcome{Status: capabilities.OK, Runner: spec.Local, Summary: "Created " + strings.Join(files, " and ") + "."}, dir, files}
			result.NextStep = "pipelain-mcp run " + shellWord(dir) + " --inputs " + shellWord(filepath.Join(dir, starterInputs)) + " --dry-run"
			return app.report(cmd.Context(), result, true, func() {
				app.printf("%s Try it for free, then without --dry-run:\n  %s", result.Summary, result.NextStep)
			})
		},
	}
	cmd.Flags().StringVar(&kind, "kind", starterKinds[0], "the `KIND` of method: "+strings.Join(starterKinds, ", "))
	cmd.AddCommand(newPartCommands(app)...)
	return cmd
}

const starterInputs = "inputs.json"

// writeStarter fills a folder that is new or holds only dot-named entries, and returns the paths of the method's files and then its inputs.
func writeStarter(dir, kind string) (files []string, _ error) {
	taken := spec.Problemf(spec.ClientTargetExists, "%s already exists and is not empty.", dir).With("path", dir).Next("Choose another name.")
	entries, err := os.ReadDir(dir)
	if _, statErr := os.Lstat(dir); (err != nil && statErr == nil) || slices.ContainsFunc(entries, func(e fs.DirEntry) bool { return e.Name()[0] != '.' }) {
		return nil, taken
	}
	absolute, err := filepath.Abs(dir)
	if err != nil {
		return nil, err
	}
	fill := strings.NewReplacer(`"starter"`, `"`+domainOf(filepath.Base(absolute))+`"`, `"today"`, `"`+time.Now().Format(time.DateOnly)+`"`)
	var inputs []string
	err = fs.WalkDir(starters, "starters/"+kind, func(name string, entry fs.DirEntry, err error) error {
		target := filepath.Join(dir, filepath.FromSlash(strings.TrimPrefix(name, "starters/"+kind)))
		switch {
		case err != nil:
			return err
		case entry.IsDir():
			return os.MkdirAll(target, 0o777)
		case entry.Name() == ".gitignore" && slices.ContainsFunc(entries, func(e fs.DirEntry) bool { return e.Name() == ".gitignore" }):
			return nil
		case entry.Name() == starterInputs:
			inputs = append(inputs, target)
		default:
			files = append(files, target)
		}
		content, _ := starters.ReadFile(name) // what is embedded can be read
		return confine.WriteFile(target, []byte(fill.Replace(string(content))), confine.WriteOptions{Exclusive: true})
	})
	switch {
	case errors.Is(err, fs.ErrExist):
		return nil, taken
	case err != nil:
		return nil, spec.Problemf(spec.ClientWriteFailed, "The method cannot be written: %v.", err).With("path", dir).Next("Choose a place where you can write.")
	}
	return append(files, inputs...), nil
}

// domainOf makes a domain code of a folder's name: "Café Menu" gives cafe_menu.
func domainOf(name string) string {
	letters := strings.Map(func(r rune) rune {
		if unicode.Is(unicode.Mn, r) {
			return -1
		}
		return unicode.ToLower(r)
	}, norm.NFD.String(name))
	domain := strings.Join(strings.FieldsFunc(letters, func(r rune) bool { return (r < 'a' || r > 'z') && (r < '0' || r > '9') }), "_")
	if domain == "" || domain[0] <= '9' || slices.Contains([]string{"native", "mthds", "pipelex"}, domain) {
		return strings.TrimSuffix("my_"+domain, "_")
	}
	return domain
}

// shellWord quotes a path for a command that is meant to be pasted.
func shellWord(path string) string {
	if strings.ContainsFunc(path, func(r rune) bool {
		return !unicode.IsLetter(r) && !unicode.IsDigit(r) && !strings.ContainsRune("_-./", r)
	}) {
		return "'" + strings.ReplaceAll(path, "'", `'\''`) + "'"
	}
	return path
}
