package hook

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"

	"github.com/pipelain/pipelain-mcp/internal/mthds"
	"github.com/pipelain/pipelain-mcp/internal/settings"
	"github.com/pipelain/pipelain-mcp/internal/testkit"
	"github.com/pipelain/pipelain-mcp/spec"
)

const (
	caller = `domain = "demo"
[pipe.main]
type = "PipeSequence"
description = "Write"
output = "Text"
steps = [{ pipe = "draft", result = "poem" }]
`
	signature = "[pipe.draft]\ndescription = \"Draft\"\noutput = \"Text\"\n"
	draft     = signature + "type = \"PipeLLM\"\nprompt = \"A haiku.\"\n"
	valid     = caller + draft
	function  = "domain = \"demo\"\n[pipe.f]\ntype = \"PipeFunc\"\ndescription = \"F\"\noutput = \"Text\"\nfunction_name = \"funcs.answer\"\n"
)

var misspelt = strings.Replace(valid, `"draft"`, `"drat"`, 1)

type files = map[string]string

type project struct {
	*testkit.User
	hook Hook
	t    *testing.T
}

func newProject(t *testing.T, content files) project {
	user := testkit.NewUser(t).Write(content)
	env := settings.New(user.Env...)
	return project{user, Hook{Env: env, Analyzer: mthds.Kind{Env: env}}, t}
}

// tell sends an event, and returns what the model would be told.
func (p project) tell(cwd, member, value string) string {
	p.t.Helper()
	message, err := json.Marshal(map[string]any{"cwd": cwd, "tool_input": map[string]string{member: value}})
	require.NoError(p.t, err)
	var out strings.Builder
	require.NoError(p.t, p.hook.Run(p.t.Context(), strings.NewReader(string(message)), &out))
	if out.Len() > 0 {
		require.Equal(p.t, "PostToolUse", gjson.Get(out.String(), "hookSpecificOutput.hookEventName").Str)
	}
	return gjson.Get(out.String(), "hookSpecificOutput.additionalContext").Str
}

func (p project) write(name string) string {
	return p.tell(p.Workspace, "file_path", filepath.Join(p.Workspace, name))
}

func (p project) patch(lines ...string) string {
	return p.tell(p.Workspace, "command", "*** Begin Patch\r\n"+strings.Join(lines, "\r\n")+"\r\n*** End Patch")
}

func TestOneEdit(t *testing.T) {
	leaked := "ghp" + "_" + "u8Jq2LmZx4Tb7VnR9cWd3KfY6hPs1AeG5oXi"
	for name, c := range map[string]struct {
		files        files
		edited, want string
	}{
		"valid":                  {files{"m/a.mthds": valid}, "m/a.mthds", ""},
		"half built":             {files{"m/a.mthds": caller + signature}, "m/a.mthds", ""},
		"a mistake":              {files{"my m/a.mthds": misspelt}, "my m/a.mthds", "- my m/a.mthds:6:19: "},
		"BOM and CRLF":           {files{"m/a.mthds": "\ufeff" + strings.ReplaceAll(misspelt, "\n", "\r\n")}, "m/a.mthds", "m/a.mthds:6:19: "},
		"at the project's top":   {files{"a.mthds": misspelt}, "a.mthds", "- a.mthds:6:19: "},
		"outside the project":    {files{"../other/a.mthds": misspelt}, "../other/a.mthds", "other/a.mthds:6:19: "},
		"two files":              {files{"m/a.mthds": caller, "m/b.mthds": "domain = \"demo\"\n" + draft}, "m/a.mthds", ""},
		"breaks its neighbour":   {files{"m/a.mthds": caller, "m/b.mthds": "domain = \"demo\"\n"}, "m/b.mthds", "m/a.mthds:6:"},
		"leans on those above":   {files{"m/sub/a.mthds": caller, "m/b.mthds": "domain = \"demo\"\n" + draft}, "m/sub/a.mthds", ""},
		"ignored by those above": {files{"m/sub/a.mthds": misspelt, "m/b.mthds": valid, "m/.gitignore": "sub"}, "m/sub/a.mthds", "m/sub/a.mthds:6:"},
		"its function":           {files{"m/a.mthds": function, "m/funcs.py": "x = 1\n"}, "m/funcs.py", "funcs.py has no def answer"},
		"notes beside a mistake": {files{"m/a.mthds": misspelt, "m/README.md": "Hi"}, "m/README.md", ""},
		"code below a mistake":   {files{"a.mthds": misspelt, "src/main.go": "package main", "compose.yml": "a: 1"}, "src/main.go", ""},
		"YAML beside a mistake":  {files{"a.mthds": misspelt, "compose.yml": "a: 1"}, "compose.yml", ""},
		"no method":              {files{"m/a.mthds": misspelt, "main.go": "package main"}, "main.go", ""},
		"no such folder":         {files{}, "gone/a.mthds", ""},
		"loose and valid":        {files{"a.mthds": valid, "Makefile": "all:"}, "a.mthds", ""},
		"loose with a mistake":   {files{"a.mthds": misspelt, "Makefile": "all:"}, "a.mthds", "- a.mthds:6:19: "},
		"empty":                  {files{"m/a.mthds": "\n"}, "m/a.mthds", "is empty"},
		"a secret":               {files{"m/a.mthds": valid + "# " + leaked}, "m/a.mthds", "m/a.mthds:12: There seems to be a secret"},
	} {
		t.Run(name, func(t *testing.T) {
			p := newProject(t, c.files)
			for _, told := range []string{p.write(c.edited), p.patch("*** Update File: "+c.edited, "@@", "+x")} {
				assert.Equal(t, c.want == "", told == "", told)
				assert.Contains(t, told, c.want)
				assert.NotContains(t, told, leaked)
			}
			assert.NoDirExists(t, filepath.Join(p.Home, ".pipelain"))
		})
	}
}

func TestAPatchOfSeveralMethods(t *testing.T) {
	p := newProject(t, files{
		"added/a.mthds": misspelt, "added/b.mthds": `domain = "b"`, "moved/a.mthds": misspelt, "shrunk/a.mthds": caller, "good/a.mthds": valid, "quoted/a.mthds": misspelt,
	})
	told := p.patch("*** Add File: added/a.mthds", "+*** Add File: quoted/a.mthds", "*** Add File: ./added/b.mthds",
		"*** Update File: old/a.mthds", "*** Move to: "+filepath.Join(p.Workspace, "moved", "a.mthds"),
		"*** Delete File: shrunk/b.mthds", "*** Update File: good/a.mthds")
	for dir, times := range map[string]int{"added": 1, "moved": 1, "shrunk": 1, "good": 0, "quoted": 0} {
		assert.Equal(t, times, strings.Count(told, dir+"/a.mthds:6:"), told)
	}
}

func TestTheAgentMayBeInASubfolderOrBehindALink(t *testing.T) {
	p := newProject(t, files{"m/sub/a.mthds": caller, "m/b.mthds": "domain = \"demo\"\n" + draft, "bad/a.mthds": misspelt})
	link := filepath.Join(p.Home, "link")
	require.NoError(t, os.Symlink(p.Workspace, link))
	assert.Contains(t, p.tell(link, "file_path", filepath.Join(link, "bad", "a.mthds")), "- bad/a.mthds:6:")
	p.hook.Env = p.hook.Env.With("CLAUDE_PROJECT_DIR=" + p.Workspace)
	assert.Empty(t, p.tell(filepath.Join(p.Workspace, "m", "sub"), "file_path", "a.mthds"))
}

// An analyzer stands for a kind of method that the hook knows nothing of.
type analyzer struct {
	spec.Analyzer
	errors func(*spec.Tree) []spec.Item
}

func (a analyzer) Check(_ context.Context, method spec.Method) (*spec.Verdict, error) {
	return &spec.Verdict{Errors: a.errors(method.Tree)}, nil
}

func TestAnyKindIsCoveredWithinTheHostsLimits(t *testing.T) {
	content, headers := files{"above.mthds": valid, "m0/steps/one.md": "Do it", ".buildkite/pipeline.yml": "steps:"}, []string{}
	for i := range 40 {
		content[fmt.Sprintf("m%d/pipeline.yaml", i)] = "steps:"
		headers = append(headers, fmt.Sprintf("*** Add File: m%d/pipeline.yaml", i))
	}
	p := newProject(t, content)
	p.hook.Analyzer = analyzer{errors: func(tree *spec.Tree) (items []spec.Item) {
		if _, found := tree.File("pipeline.yaml"); !found {
			return nil
		}
		for line := range 500 {
			items = append(items, spec.Item{Detail: strings.Repeat("é", 5000), Location: &spec.Location{File: "steps/one.md", Line: line + 1}})
		}
		return items
	}}
	assert.Empty(t, p.write(".buildkite/pipeline.yml"))
	for _, told := range []string{p.write("m0/steps/one.md"), p.patch(headers...)} {
		assert.LessOrEqual(t, len(told), maxBytes)
		assert.NotContains(t, told, string(utf8.RuneError))
		assert.Contains(t, told, "m0/steps/one.md:1: ")
		assert.Contains(t, told, "more, which mthds_validate lists")
	}
	assert.Contains(t, p.patch(headers...), "Other invalid methods (35)")
}

func TestAPanicIsAnErrorThatTheModelNeverSees(t *testing.T) {
	p := newProject(t, files{"a.mthds": valid})
	p.hook.Analyzer = analyzer{errors: func(*spec.Tree) []spec.Item { panic("oops") }}
	var out strings.Builder
	event := fmt.Sprintf(`{"cwd":%q,"tool_input":{"file_path":"a.mthds"}}`, p.Workspace)
	assert.ErrorContains(t, p.hook.Run(t.Context(), strings.NewReader(event), &out), "oops")
	assert.Empty(t, out.String())
}

func TestTheCommandNeverObjectsToAnEdit(t *testing.T) {
	p := newProject(t, files{"a.mthds": misspelt}).Setenv("PIPELEX_API_KEY=dummy", "PIPELEX_BASE_URL=http://127.0.0.1:9")
	run := func(event string, args ...string) string {
		cmd := p.Command(append([]string{"hook"}, args...)...)
		cmd.Stdin = strings.NewReader(event)
		return testkit.Run(t, cmd)
	}
	for _, event := range []string{"", "{", "null", "\xff", `{"cwd":3,"tool_input":{"file_path":["a"],"command":{}}}`, `{"tool_input":{"file_path":"a\u0000"}}`} {
		assert.Empty(t, run(event, "--unknown", "x", "y"))
	}
	assert.Contains(t, run(`{"tool_input":{"file_path":"a.mthds"}}`), "a.mthds:6:19", "the check is local even with a key")
}
