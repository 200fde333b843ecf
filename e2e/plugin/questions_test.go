//go:build peers && linux

package plugin

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"

	"github.com/pipelain/pipelain-mcp/internal/testkit"
)

const yes = `"action":"accept","content":{"allow":true}`

// withDownload returns an agent who has the invoice method, and a PDF for it outside the project.
func withDownload(t *testing.T) agent {
	a := newAgent(t)
	method, _ := invoiceJob(t, a.User)
	a.Write(map[string]string{"invoice/main.mthds": method})
	a.goInstall()
	return a
}

// The person is played by a hook, which Claude Code asks in place of showing its dialog.
func TestPeerClaudeCodeAsksThePerson(t *testing.T) {
	offline(t, func() {
		a := withDownload(t)
		person := `cat >"$HOME/asked"; echo '{"hookSpecificOutput":{"hookEventName":"Elicitation",` + yes + `}}'`
		testkit.WriteFiles(t, a.Home, map[string]string{
			".claude/settings.json": `{"hooks":{"Elicitation":[{"hooks":[{"type":"command","command":` + quoted(person) + `}]}]}}`,
		})
		a.addToClaude(a.marketplace())
		assert.Contains(t, a.claude(claudeServer, step{tool: "mthds_run", arguments: runDownload})[1], "Zoë Paper Ltd")
		asked, err := os.ReadFile(filepath.Join(a.Home, "asked"))
		require.NoError(t, err)
		assert.Contains(t, gjson.GetBytes(asked, "message").Str, filepath.Join(a.Home, "Downloads", "invoice.pdf"))
	})
}

// The person is played through app-server, the protocol behind Codex's own screens.
func TestPeerCodexAsksThePerson(t *testing.T) {
	offline(t, func() {
		a := withDownload(t)
		a.addToCodex(a.marketplace())
		model, options := a.codexModel(step{tool: "mthds_run", arguments: runDownload})
		cmd := a.command(a.Home, append([]string{"codex", "app-server"}, options...)...)
		in, err := cmd.StdinPipe()
		require.NoError(t, err)
		out, err := cmd.StdoutPipe()
		require.NoError(t, err)
		require.NoError(t, cmd.Start())
		defer func() {
			_ = in.Close()
			_ = cmd.Wait()
		}()

		send := func(format string, args ...any) { fmt.Fprintf(in, format+"\n", args...) }
		send(`{"id":"hello","method":"initialize","params":{"clientInfo":{"name":"test","version":"1"}}}`)
		var asked string
		for messages, done := json.NewDecoder(out), false; !done; {
			var raw json.RawMessage
			require.NoError(t, messages.Decode(&raw))
			message := gjson.ParseBytes(raw)
			require.False(t, message.Get("error").Exists(), message.Raw)
			switch id, method := message.Get("id"), message.Get("method").Str; {
			case id.Str == "hello":
				send(`{"method":"initialized"}`)
				send(`{"id":"thread","method":"thread/start","params":{"cwd":%s}}`, quoted(a.Workspace))
			case id.Str == "thread":
				send(`{"id":"turn","method":"turn/start","params":{"threadId":%s,"input":[{"type":"text","text":"go"}]}}`, message.Get("result.thread.id").Raw)
			case method == "mcpServer/elicitation/request":
				asked += message.Get("params.message").Str
				send(`{"id":%s,"result":{%s}}`, id.Raw, yes)
			case method == "turn/completed":
				done = true
			}
		}
		assert.Contains(t, asked, filepath.Join(a.Home, "Downloads", "invoice.pdf"))
		assert.Contains(t, model.sent(t)[1], "Zoë Paper Ltd")
	})
}
