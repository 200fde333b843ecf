package e2e

import (
	"context"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/ast"
	"github.com/yuin/goldmark/extension"
	"github.com/yuin/goldmark/text"

	"github.com/pipelain/pipelain-mcp/internal/testkit"
)

// A manualPage is what a reader can follow or type in a Markdown file.
type manualPage struct {
	text                     string
	links, anchors, commands []string
}

func readManualPage(t *testing.T, path string) manualPage {
	t.Helper()
	source, err := os.ReadFile(path)
	require.NoError(t, err)
	page := manualPage{text: string(source)}
	unnamed := regexp.MustCompile(`\]\([^)]*\)|[^\pL\pN _-]`) // a link's target, and punctuation
	seen := map[string]int{}
	document := goldmark.New(goldmark.WithExtensions(extension.Table)).Parser().Parse(text.NewReader(source))
	require.NoError(t, ast.Walk(document, func(node ast.Node, entering bool) (ast.WalkStatus, error) {
		if !entering {
			return ast.WalkContinue, nil
		}
		switch node := node.(type) {
		case *ast.Link:
			page.links = append(page.links, string(node.Destination))
		case *ast.Image:
			page.links = append(page.links, string(node.Destination))
		case *ast.Heading: // named as GitHub names it
			anchor := strings.ReplaceAll(unnamed.ReplaceAllString(strings.ToLower(string(node.Lines().Value(source))), ""), " ", "-")
			if seen[anchor]++; seen[anchor] > 1 {
				anchor += "-" + strconv.Itoa(seen[anchor]-1)
			}
			page.anchors = append(page.anchors, anchor)
		case *ast.FencedCodeBlock:
			if string(node.Language(source)) == "sh" {
				for line := range strings.Lines(string(node.Lines().Value(source))) {
					command, _, _ := strings.Cut(line, " # ")
					page.commands = append(page.commands, strings.TrimSpace(command))
				}
			}
		}
		return ast.WalkContinue, nil
	}))
	return page
}

func TestEveryLinkInTheManualResolves(t *testing.T) {
	t.Parallel()
	paths, err := filepath.Glob(testkit.Root(t, "docs", "*.md"))
	require.NoError(t, err)
	require.NotEmpty(t, paths)
	for _, path := range append(paths, testkit.Root(t, "README.md"), testkit.Root(t, "CHANGELOG.md")) {
		for _, link := range readManualPage(t, path).links {
			address, err := url.Parse(link)
			require.NoError(t, err, path)
			if address.IsAbs() {
				continue
			}
			target := path
			if address.Path != "" {
				target = filepath.Join(filepath.Dir(path), address.Path)
			}
			_, err = os.Stat(target)
			if assert.NoError(t, err, "%s links to %s", path, link) && address.Fragment != "" {
				assert.Contains(t, readManualPage(t, target).anchors, address.Fragment, "%s links to %s", path, link)
			}
		}
	}
}

// The commands that install something, or ask for a key, are only checked to exist with those flags.
func TestTheReadmesCommandsRun(t *testing.T) {
	t.Parallel()
	user := testkit.NewUser(t).Copy("examples", testkit.Root(t, "examples"))
	ran := 0
	for _, command := range readManualPage(t, testkit.Root(t, "README.md")).commands {
		if args, ok := strings.CutPrefix(command, "go run ./cmd/pipelain-mcp "); ok {
			assert.NotEmpty(t, succeed(t, user, strings.Fields(args)...).Stdout, command)
			ran++
		} else if args, ok := strings.CutPrefix(command, "pipelain-mcp "); ok {
			words := strings.Fields(args)
			assert.Contains(t, succeed(t, user, "help", words[0]).Stdout, "pipelain-mcp "+words[0])
			succeed(t, user, append(words, "--help")...)
		}
	}
	assert.NotZero(t, ran)
}

func TestTheCommandLinePagesExampleRuns(t *testing.T) {
	t.Parallel()
	model := testkit.ScriptedModel(t, func(context.Context, testkit.ModelRequest) testkit.ModelReply {
		return testkit.ModelReply{Text: `{"headline":"Minutes","key_points":["We met."]}`}
	})
	user := testkit.NewUser(t).UseModel(model.URL).Write(map[string]string{"minutes.txt": "We met."})
	for _, command := range readManualPage(t, testkit.Root(t, "docs", "cli.md")).commands {
		succeed(t, user, strings.Fields(command)[1:]...)
	}
	assert.NotEmpty(t, model.Requests())
}

func TestTheCommandLinePageListsEveryCommand(t *testing.T) {
	t.Parallel()
	user := testkit.NewUser(t)
	page := readManualPage(t, testkit.Root(t, "docs", "cli.md")).text
	var visit func(path ...string)
	visit = func(path ...string) {
		_, listed, _ := strings.Cut(succeed(t, user, append([]string{"help"}, path...)...).Stdout, "Available Commands:\n")
		listed, _, _ = strings.Cut(listed, "\n\n")
		if len(path) == 0 {
			require.NotEmpty(t, listed)
		} else {
			assert.True(t, regexp.MustCompile("(?m)^\\|[^|]*`"+strings.Join(path, " ")+"[ `]").MatchString(page), "no row has %v", path)
		}
		for line := range strings.Lines(listed) {
			visit(slices.Concat(path, strings.Fields(line)[:1])...)
		}
	}
	visit()
}

func TestTheVariablesPageListsEveryVariable(t *testing.T) {
	t.Parallel()
	page := readManualPage(t, testkit.Root(t, "docs", "variables.md")).text
	variable := regexp.MustCompile(`"(PIPEL(?:AIN|EX)_[A-Z_]*[A-Z]|[A-Z_]+_(?:API_KEY|URL))"`)
	project := os.DirFS(testkit.Root(t))
	require.NoError(t, fs.WalkDir(project, ".", func(path string, _ fs.DirEntry, err error) error {
		if path == "internal/testkit" {
			return fs.SkipDir
		}
		if err != nil || !strings.HasSuffix(path, ".go") || strings.HasSuffix(path, "_test.go") {
			return err
		}
		source, err := fs.ReadFile(project, path)
		for _, match := range variable.FindAllStringSubmatch(string(source), -1) {
			assert.Contains(t, page, "`"+match[1]+"`", path)
		}
		return err
	}))
}
