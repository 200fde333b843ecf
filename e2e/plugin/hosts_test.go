//go:build peers && linux

package plugin

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/pipelain/pipelain-mcp/internal/testkit"
	"github.com/pipelain/pipelain-mcp/internal/testkit/pdfs"
)

const (
	pluginID     = "pipelain@pipelain"
	claudeServer = "plugin_pipelain_pipelain"
	runDownload  = `{"method_dir":"invoice","inputs":{"invoice":"~/Downloads/invoice.pdf"},"wait_seconds":120}`
)

// marketplace copies what a clone offers the hosts to a path with a space.
func (a agent) marketplace() string {
	for _, dir := range []string{"plugin", ".claude-plugin", ".agents"} {
		a.Copy("../my clone/"+dir, testkit.Root(a.t, dir))
	}
	return filepath.Join(a.Workspace, "..", "my clone")
}

// goInstall puts the program where `go install` would, which is not on PATH.
func (a agent) goInstall() string {
	program := filepath.Join(a.Home, "go", "bin", "pipelain-mcp")
	require.NoError(a.t, os.MkdirAll(filepath.Dir(program), 0o755))
	require.NoError(a.t, os.Symlink(testkit.Binary(a.t), program))
	return program
}

func (a agent) addToClaude(marketplace string, options ...string) {
	a.exec(a.Home, "claude", "plugin", "marketplace", "add", marketplace)
	a.exec(a.Home, append([]string{"claude", "plugin", "install", pluginID}, options...)...)
}

// addToCodex also approves the tools beforehand, since nobody is there to be asked.
func (a agent) addToCodex(marketplace string) {
	testkit.WriteFiles(a.t, a.Home, map[string]string{
		".codex/config.toml": `[plugins."` + pluginID + "\".mcp_servers.pipelain]\ndefault_tools_approval_mode = \"approve\"\n",
	})
	a.exec(a.Home, "codex", "plugin", "marketplace", "add", marketplace)
	a.exec(a.Home, "codex", "plugin", "add", pluginID)
}

// invoiceJob gives the user an invoice, in the project and outside it, and a model that can read it.
// The method is the design skill's.
func invoiceJob(t *testing.T, user *testkit.User) (method string, reader *testkit.Model) {
	t.Helper()
	reader = testkit.ScriptedModel(t, func(context.Context, testkit.ModelRequest) testkit.ModelReply {
		return testkit.ModelReply{Text: `{"supplier":"Zoë Paper Ltd","total":41.5,"currency":"EUR","line_items":[{"label":"Reams","quantity":5,"amount":41.5}]}`}
	})
	invoicePDF := string(pdfs.Make(t, pdfs.Text("Invoice 17", "5 reams", "Total due: EUR 41.50")))
	user.UseModel(reader.URL).Setenv("PIPELAIN_MODEL=gpt-5.6-terra") // one that takes the PDF as it is
	user.Write(map[string]string{"scans/invoice.pdf": invoicePDF})
	testkit.WriteFiles(t, user.Home, map[string]string{"Downloads/invoice.pdf": invoicePDF})
	return fence.FindStringSubmatch(skills(t)["design-method"])[3], reader
}

// mainJob writes the invoice method with a mistake, mends it, runs it on a PDF and saves it.
func (a agent) mainJob(host func(...step) []string) {
	t := a.t
	method, reader := invoiceJob(t, a.User)
	const right, wrong = `output      = "Invoice"`, `output      = "Invoyce"`
	above, _, _ := strings.Cut(method, right)

	sent := host(
		step{path: "notes.md", text: "An unrelated file.\n"},
		step{path: "invoice/main.mthds", text: strings.Replace(method, right, wrong, 1)},
		step{path: "invoice/main.mthds", old: wrong, text: right},
		step{tool: "mthds_run", arguments: runDownload},
		step{tool: "mthds_run", arguments: `{"method_dir":"invoice","inputs":{"invoice":"scans/invoice.pdf"},"wait_seconds":120}`},
		step{tool: "mthds_save_method", arguments: `{"method_dir":"invoice","name":"Invoice reader"}`},
	)
	opening, unrelated, mistaken, mended, outside, ran, saved := sent[0], sent[1], sent[2], sent[3], sent[4], sent[5], sent[6]
	for name := range skills(t) {
		assert.Contains(t, opening, "pipelain:"+name)
	}
	assert.NotContains(t, opening, "cannot find the program")
	assert.Contains(t, mistaken, fmt.Sprintf("- invoice/main.mthds:%d:15: ", 1+strings.Count(above, "\n")))
	assert.NotContains(t, unrelated+mended, "pipelain-mcp then found")
	assert.Contains(t, outside, "Copy it into the workspace", "with nobody to ask, the refusal says what to do")
	assert.Contains(t, ran, `"supplier":"Zoë Paper Ltd"`)
	require.Len(t, reader.Requests(), 1)
	assert.Contains(t, reader.Requests()[0].Raw, "data:application/pdf;base64,")
	assert.Contains(t, saved, `"saved":"created"`)
	assert.Equal(t, "Invoice reader", a.Connect().OK("mthds_list_methods", `{}`).Get("methods.0.name").Str)
}

func TestPeerClaudeCodeDoesTheMainJob(t *testing.T) {
	offline(t, func() {
		a := newAgent(t)
		marketplace := a.marketplace()
		a.exec(a.Home, "claude", "plugin", "validate", "--strict", marketplace)
		a.exec(a.Home, "claude", "plugin", "validate", "--strict", filepath.Join(marketplace, "plugin"))
		a.addToClaude(marketplace)
		a.goInstall()
		a.mainJob(func(steps ...step) []string { return a.claude(claudeServer, steps...) })
	})
}

func TestPeerCodexDoesTheMainJob(t *testing.T) {
	offline(t, func() {
		a := newAgent(t)
		a.addToCodex(a.marketplace())
		a.goInstall()
		a.mainJob(a.codex)
	})
}

func TestPeerHostsStartTheServerAfterInstall(t *testing.T) {
	offline(t, func() {
		a := newAgent(t)
		program := a.goInstall()
		a.exec(a.Workspace, program, "new", "notes")
		validate := step{tool: "mthds_validate", arguments: `{"method_dir":"notes"}`}
		a.exec(a.Home, program, "install", "claude")
		assert.Contains(t, a.claude("pipelain", validate)[1], `"is_valid":true`)
		a.exec(a.Home, program, "install", "codex")
		assert.Contains(t, a.codex(validate)[1], `"is_valid":true`)
	})
}

func TestPeerHostsTellOfAMissingProgram(t *testing.T) {
	offline(t, func() {
		a := newAgent(t)
		marketplace := a.marketplace()
		a.addToClaude(marketplace)
		assert.Contains(t, a.claude(claudeServer)[0], "go install ./cmd/pipelain-mcp")
		a.addToCodex(marketplace)
		assert.Contains(t, a.codex()[0], "go install ./cmd/pipelain-mcp")
	})
}

func TestPeerClaudeCodePassesTheKeySetting(t *testing.T) {
	offline(t, func() {
		a := newAgent(t)
		origin, lastKey := keyTaker(t)
		a.Setenv("PIPELEX_BASE_URL="+origin, "PIPELEX_API_KEY=of-the-shell")
		a.addToClaude(a.marketplace(), "--config", "api_key=of-the-plugin")
		a.goInstall()
		assert.NotContains(t, strings.Join(a.claude(claudeServer, step{tool: "mthds_models", arguments: `{}`}), ""), "of-the-plugin")
		assert.Equal(t, "of-the-plugin", lastKey())
	})
}
