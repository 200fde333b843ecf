package cli

import (
	_ "embed"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"unicode"

	"github.com/spf13/cobra"
	"golang.org/x/text/unicode/norm"

	"github.com/pipelain/pipelain-mcp/capabilities"
	"github.com/pipelain/pipelain-mcp/internal/confine"
	"github.com/pipelain/pipelain-mcp/spec"
)

//go:embed starter.mthds
var starterMethod string

const starterInputs = `{
  "text": "The library will stay open until nine on weekdays from March. The change follows a survey in which most readers asked for evening hours. Weekend hours stay the same."
}
`

func newCommand(app *app) *cobra.Command {
	return &cobra.Command{
		Use:   "new NAME",
		Short: "Start a method in a new folder",
		Args:  cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			dir := filepath.Clean(args[0])
			if strings.TrimSpace(args[0]) == "" {
				return usagef("NAME is blank")
			}
			files, err := writeStarter(dir)
			if err != nil {
				return err
			}
			result := &struct {
				capabilities.Outcome
				MethodDir string   `json:"method_dir"`
				Files     []string `json:"files"`
			}{capabilities.Outcome{Status: capabilities.OK, Runner: spec.Local, Summary: "Created " + strings.Join(files, " and ") + "."}, dir, files}
			result.NextStep = "pipelain-mcp run " + shellWord(dir) + " --inputs " + shellWord(files[1]) + " --dry-run"
			return app.report(cmd.Context(), result, true, func() {
				app.printf("%s Try it for free, then without --dry-run:\n  %s", result.Summary, result.NextStep)
			})
		},
	}
}

// writeStarter fills a folder that is new or holds only dot-named entries, and returns the paths of the method and its inputs.
func writeStarter(dir string) ([]string, error) {
	taken := spec.Problemf(spec.ClientTargetExists, "%s already exists and is not empty.", dir).With("path", dir).Next("Choose another name.")
	entries, err := os.ReadDir(dir)
	if _, statErr := os.Lstat(dir); (err != nil && statErr == nil) || slices.ContainsFunc(entries, func(e fs.DirEntry) bool { return e.Name()[0] != '.' }) {
		return nil, taken
	}
	absolute, err := filepath.Abs(dir)
	if err != nil {
		return nil, err
	}
	files := []string{filepath.Join(dir, "main.mthds"), filepath.Join(dir, "inputs.json")}
	method := strings.Replace(starterMethod, `"starter"`, `"`+domainOf(filepath.Base(absolute))+`"`, 1)
	err = os.MkdirAll(dir, 0o777)
	for i, content := range []string{method, starterInputs} {
		if err == nil {
			err = confine.WriteFile(files[i], []byte(content), confine.WriteOptions{Exclusive: true})
		}
	}
	switch {
	case errors.Is(err, fs.ErrExist):
		return nil, taken
	case err != nil:
		return nil, spec.Problemf(spec.ClientWriteFailed, "The method cannot be written: %v.", err).With("path", dir).Next("Choose a place where you can write.")
	}
	return files, nil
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
