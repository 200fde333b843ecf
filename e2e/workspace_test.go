package e2e

import (
	"context"
	"net/url"
	"os"
	"path/filepath"
	"sync"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/pipelain/pipelain-mcp/internal/testkit"
)

func fileURI(path string) string {
	return (&url.URL{Scheme: "file", Path: filepath.ToSlash(path)}).String()
}

const validateGreet = `{"method_dir":"greet"}`

func TestStartedInTheHomeFolder(t *testing.T) {
	inBothGenerations(t, func(t *testing.T, options *mcp.ClientSessionOptions) {
		user := newAuthor(t).Write(map[string]string{"../home/greet/main.mthds": greetMethod, "../my work/second/main.mthds": greetMethod})
		start := func(host *mcp.Client, args ...string) *testkit.Session {
			cmd := user.Command(args...)
			cmd.Dir = user.Home
			return testkit.Connect(t, host, options, cmd)
		}
		lost := start(newHost(nil), "--workspace", "${workspaceFolder}")
		refusal := lost.Call("mthds_validate", validateGreet)
		requireProblem(t, refusal, "client.not_configured")
		assert.Contains(t, refusal.Text, user.Home)
		assert.Contains(t, refusal.Text, "--workspace")
		lost.OK("mthds_run", `{"files":[{"content":%q}],"inputs":{"who":"a"},"wait_seconds":120}`, greetMethod)

		start(newHost(nil), "--workspace", user.Workspace).OK("mthds_validate", `{"method_dir":"chain"}`)

		host, added := newHost(nil), filepath.Join(user.Workspace, "..", "my work")
		host.AddRoots(&mcp.Root{URI: fileURI(user.Workspace)}, &mcp.Root{URI: fileURI(added)}) //nolint:staticcheck // hosts still send roots
		rooted := start(host)
		rooted.OK("mthds_validate", `{"method_dir":%q}`, filepath.Join(user.Workspace, "chain"))
		rooted.OK("mthds_validate", `{"method_dir":%q}`, filepath.Join(added, "second"))
		requireProblem(t, rooted.Call("mthds_validate", `{"method_dir":"~/greet"}`), invalid+"outside_workspace")
	})
}

func TestStartedInThePluginsFolderByCodex(t *testing.T) {
	user := newAuthor(t).Write(map[string]string{"../home/.codex/plugins/cache/p/chain/main.mthds": "not a method"})
	cmd := user.Command()
	cmd.Dir = filepath.Join(user.Home, ".codex", "plugins", "cache", "p")
	session := testkit.Connect(t, newHost(&mcp.ClientOptions{Capabilities: &mcp.ClientCapabilities{}}), nil, cmd)
	assert.Contains(t, session.InitializeResult().Capabilities.Experimental, "codex/sandbox-state-meta")
	requireProblem(t, session.Call("mthds_validate", `{"method_dir":"chain"}`), "client.not_configured")

	result, err := session.CallTool(t.Context(), &mcp.CallToolParams{
		Name: "mthds_validate", Arguments: map[string]string{"method_dir": "chain"},
		Meta: mcp.Meta{"codex/sandbox-state-meta": map[string]string{"sandboxCwd": fileURI(user.Workspace)}},
	})
	require.NoError(t, err)
	assert.Contains(t, result.Content[0].(*mcp.TextContent).Text, "The method is valid")
}

func TestAWorkspaceBehindALinkWorksInBothSpellings(t *testing.T) {
	user := newAuthor(t).Write(map[string]string{"../library/main.mthds": greetMethod})
	link, library := filepath.Join(user.Workspace, "..", "link"), filepath.Join(user.Workspace, "..", "library")
	require.NoError(t, os.Symlink(user.Workspace, link))
	session := user.Connect("--workspace", link, "--allow-dir", library)
	for _, dir := range []string{filepath.Join(link, "greet"), filepath.Join(user.Workspace, "greet"), library} {
		assert.True(t, session.OK("mthds_validate", `{"method_dir":%q}`, dir).Get("is_valid").Bool())
	}
}

// A person answers the host's questions in turn, and remembers them.
type person struct {
	mu        sync.Mutex
	answers   []*mcp.ElicitResult
	questions []string
}

func (p *person) host() *mcp.Client {
	return newHost(&mcp.ClientOptions{ElicitationHandler: func(_ context.Context, request *mcp.ElicitRequest) (*mcp.ElicitResult, error) {
		p.mu.Lock()
		defer p.mu.Unlock()
		p.questions = append(p.questions, request.Params.Message)
		return p.answers[min(len(p.questions), len(p.answers))-1], nil
	}})
}

func (p *person) asked() []string {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.questions
}

func allows(allow bool) *mcp.ElicitResult {
	return &mcp.ElicitResult{Action: "accept", Content: map[string]any{"allow": allow}}
}

func TestOnlyThePersonsYesOpensAFileOutside(t *testing.T) {
	inBothGenerations(t, func(t *testing.T, options *mcp.ClientSessionOptions) {
		user := newAuthor(t).Write(map[string]string{"../home/Downloads/a.pdf": smallPDF, "../home/Downloads/b.pdf": smallPDF, "../home/Downloads/c.pdf": smallPDF})
		const run = `{"method_dir":"documents","inputs":{"documents":["~/Downloads/a.pdf","~/Downloads/b.pdf"]},"wait_seconds":120}`
		owner := &person{answers: []*mcp.ElicitResult{{Action: "cancel"}, {Action: "decline"}, allows(false), allows(true), {Action: "decline"}}}
		session := testkit.Connect(t, owner.host(), options, user.Command())

		for _, says := range []string{"Copy it into the workspace", "said no", "said no"} {
			refusal := session.Call("mthds_run", run)
			requireProblem(t, refusal, invalid+"several_faults")
			assert.Contains(t, refusal.Text, says)
		}
		for range 2 {
			assert.Equal(t, "2 documents", session.OK("mthds_run", run).Get("main_stuff.text").Str)
		}
		require.Len(t, owner.asked(), 4, "one question covers both files, and a yes is not asked for again")
		assert.Contains(t, owner.asked()[3], filepath.Join(user.Home, "Downloads", "b.pdf"))
		assert.EqualValues(t, 2, session.OK("mthds_list_runs", `{}`).Get("returned_count").Int())

		requireProblem(t, session.Call("mthds_run", `{"method_dir":"documents","inputs":{"documents":"~/Downloads/c.pdf"}}`), invalid+"outside_workspace")
	})
}

func TestAnAnswerCountsOnlyForTheQuestionThatWasPut(t *testing.T) {
	user := newAuthor(t).Write(map[string]string{"../a/main.mthds": greetMethod, "../b/main.mthds": greetMethod})
	session := testkit.Connect(t, newHost(&mcp.ClientOptions{
		MultiRoundTrip: &mcp.MultiRoundTripOptions{Disabled: true},
		Capabilities:   &mcp.ClientCapabilities{Elicitation: &mcp.ElicitationCapabilities{}},
	}), nil, user.Command())
	validate := func(dir, ticket string) *mcp.CallToolResult {
		result, err := session.CallTool(t.Context(), &mcp.CallToolParams{
			Name: "mthds_validate", Arguments: map[string]string{"method_dir": dir},
			RequestState: ticket, InputResponses: mcp.InputResponseMap{"answer": allows(true)},
		})
		require.NoError(t, err)
		return result
	}
	unasked := validate("../a", "")
	require.True(t, unasked.NeedsInput())
	aboutB := validate("../b", unasked.RequestState)
	require.True(t, aboutB.NeedsInput())
	assert.False(t, validate("../b", aboutB.RequestState).NeedsInput())
}

const answerFunction = `from pipelex.system.registries.func_registry import pipe_func

@pipe_func()
def answer(working_memory: WorkingMemory) -> TextContent:
    return "42"
`

const answerMethod = `domain = "demo"
main_pipe = "answer"
[pipe.answer]
type = "PipeFunc"
description = "Answer"
output = "Text"
function_name = "funcs.answer"
`

func TestOnlyThePersonsYesRunsAMethodsCode(t *testing.T) {
	inBothGenerations(t, func(t *testing.T, options *mcp.ClientSessionOptions) {
		user := newAuthor(t).Write(map[string]string{"code/funcs.py": answerFunction, "code/main.mthds": answerMethod})
		const run, untrusted = `{"method_dir":"code","wait_seconds":120}`, "security.code_untrusted"
		cannotAsk := testkit.Connect(t, newHost(nil), options, user.Command())
		refusal := cannotAsk.Call("mthds_run", run)
		requireProblem(t, refusal, untrusted)
		assert.Contains(t, refusal.Text, "pipelain-mcp trust")

		owner := &person{answers: []*mcp.ElicitResult{{Action: "decline"}, allows(true), {Action: "decline"}}}
		session := testkit.Connect(t, owner.host(), options, user.Command())
		requireProblem(t, session.Call("mthds_run", run), untrusted)
		assert.NotEqual(t, untrusted, session.Call("mthds_run", run).Get("problem.code").Str)
		assert.NotEqual(t, untrusted, cannotAsk.Call("mthds_run", run).Get("problem.code").Str, "trust outlasts the session")

		user.Write(map[string]string{"code/funcs.py": answerFunction + "# changed\n"})
		requireProblem(t, session.Call("mthds_run", run), untrusted)
		require.Len(t, owner.asked(), 3)
		assert.Contains(t, owner.asked()[1], "funcs.py")
	})
}
