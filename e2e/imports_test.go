package e2e

import (
	"os/exec"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/pipelain/pipelain-mcp/internal/testkit"
)

func TestImportsPointOneWay(t *testing.T) {
	t.Parallel()
	const module = "github.com/pipelain/pipelain-mcp/"
	list := exec.Command("go", "list", "-f", "{{.ImportPath}} {{join .Deps \" \"}}", "./...")
	list.Dir = testkit.Root(t)
	dependencies := map[string][]string{}
	for line := range strings.Lines(strings.ReplaceAll(testkit.Run(t, list), module, "./")) {
		paths := strings.Fields(line)
		dependencies[paths[0]] = paths[1:]
	}

	const (
		databases = "modernc.org/sqlite github.com/jackc/ github.com/dbos-inc/"
		providers = "github.com/openai/ github.com/anthropics/ google.golang.org/genai"
		protocol  = "github.com/modelcontextprotocol/"
	)
	for _, rule := range []struct{ packages, mustNotLink, because string }{
		{"./spec", "./", "every other package meets there"},
		{"./pipeline/...", databases + " github.com/zalando/go-keyring github.com/go-git/", "a program that uses the library pays only for the library"},
		{"./pipeline ./pipeline/llm ./pipeline/tools", providers + " " + protocol, "a program links only the providers that it imports"},
		{"./capabilities", protocol + " ./server ./internal/cli ./internal/runner ./apiclient " + databases, "a tool works without MCP, on any runner"},
		{"./server", "./internal/cli ./internal/runner ./apiclient", "it only adapts capabilities"},
		{"./apiclient", "./internal/runner " + databases, "it stores nothing"},
		{"./codegen ./internal/page", "./internal/mthds ./capabilities", "a description is all that they take"},
		{"./internal/mthds/check", "./internal/mthds/run " + providers + " " + databases, "checking runs nothing and opens no store"},
		{"./internal/runner/...", "./capabilities ./server ./internal/cli", "the runner is below the tools"},
		{"./internal/confine ./internal/netguard ./internal/clip ./internal/dataurl ./internal/pause", "./", "they are leaves"},
		{"./cmd/pipelain-mcp", "./internal/testkit github.com/stretchr/", "start-up is paid on every edit"},
	} {
		for pattern := range strings.FieldsSeq(rule.packages) {
			root, below := strings.CutSuffix(pattern, "/...")
			assert.NotNil(t, dependencies[root], "there is no package %s", root)
			for name, linked := range dependencies {
				if name != root && (!below || !strings.HasPrefix(name, root+"/")) {
					continue
				}
				for banned := range strings.FieldsSeq(rule.mustNotLink) {
					for _, path := range linked {
						assert.False(t, strings.HasPrefix(path+"/", strings.TrimSuffix(banned, "/")+"/"), "%s links %s, but %s", name, path, rule.because)
					}
				}
			}
		}
	}
}
