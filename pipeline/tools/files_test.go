package tools_test

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/pipelain/pipelain-mcp/internal/testkit"
	"github.com/pipelain/pipelain-mcp/pipeline/tools"
)

// open returns a function that calls one of a source's tools, and gives its text or else "error: ...".
func open(t *testing.T, source tools.Source) func(name, arguments string, values ...any) string {
	t.Helper()
	list, release, err := tools.Open(t.Context(), source)
	require.NoError(t, err)
	t.Cleanup(release)
	return func(name, arguments string, values ...any) string {
		i := slices.IndexFunc(list, func(tool tools.Tool) bool { return tool.Name == name })
		if i < 0 {
			return "absent"
		}
		text, err := list[i].Call(t.Context(), fmt.Sprintf(arguments, values...))
		if err != nil {
			return "error: " + err.Error()
		}
		return text
	}
}

func project(t *testing.T, files map[string]string) string {
	t.Helper()
	dir := t.TempDir()
	testkit.WriteFiles(t, dir, files)
	return dir
}

func TestReadingFiles(t *testing.T) {
	call := open(t, tools.Files{Dir: project(t, map[string]string{
		"a.txt": "one\ntwo\nthree\n", "src/b.go": "\uFEFFtwo\r\n", "src/deep/c.go": "", "bin": "two\x00", "long": strings.Repeat("123456789\n", 10_001),
	})})
	assert.Equal(t, "two\nthree\n", call("read", `{"path":"./a.txt","start":2,"end":99}`))
	assert.Equal(t, "one\n", call("read", `{"path":"a.txt","start":null,"end":1}`))
	assert.Contains(t, call("read", `{"path":"a.txt","start":4}`), "has lines 1 to 3")
	assert.Contains(t, call("read", `{"path":"bin"}`), "not a text file")
	assert.Contains(t, call("read", `{"path":"long"}`), "call again with start 10001]")
	assert.Equal(t, "a.txt:2: two\nsrc/b.go:1: two", call("grep", `{"pattern":"^two"}`))
	assert.Equal(t, "src/b.go:1: two", call("grep", `{"pattern":"two$","include":"*.go"}`))
	assert.Equal(t, 50, strings.Count(call("grep", `{"pattern":"9","path":"long"}`), "long:"))
	assert.Equal(t, "src/b.go\nsrc/deep/c.go", call("glob", `{"pattern":"./src/**/*.go"}`))
	assert.Equal(t, "(none)", call("glob", `{"pattern":"none/*"}`))
	assert.Equal(t, "b.go\ndeep/", call("ls", `{"path":"src"}`))
	assert.Equal(t, "absent", call("write", ``))
}

func TestChangingFiles(t *testing.T) {
	dir := project(t, map[string]string{"dos.txt": "\uFEFFa\r\nb\r\nb\r\n"})
	call := open(t, tools.Files{Dir: dir, Write: true})
	assert.Contains(t, call("edit", `{"path":"dos.txt","replacements":[{"source":"a","target":"x"},{"source":"b","target":"y"}]}`), "replacement 2 occurs 2 times")
	assert.Equal(t, "Edited dos.txt", call("edit", `{"path":"dos.txt","replacements":[{"source":"a\nb","target":"x\ny"}]}`))
	saved, err := os.ReadFile(filepath.Join(dir, "dos.txt"))
	require.NoError(t, err)
	assert.Equal(t, "\uFEFFx\r\ny\r\nb\r\n", string(saved))

	assert.Equal(t, "Made a/b", call("mkdir", `{"path":"a/b"}`))
	assert.Equal(t, "Wrote a/c/d.txt", call("write", `{"path":"a/c/d.txt","content":"hi"}`))
	assert.Equal(t, "hi", call("read", `{"path":"a/c/d.txt"}`))
	assert.Contains(t, call("rm", `{"path":"a"}`), "error")
	assert.Contains(t, call("rm", `{"path":"a/..","recursive":true}`), "error")
	assert.Equal(t, "Removed a", call("rm", `{"path":"a/","recursive":true}`))
	assert.Equal(t, "dos.txt", call("ls", `{}`))
}

func TestNoToolLeavesTheFolderOrReachesAKey(t *testing.T) {
	outside := project(t, map[string]string{"private.txt": "hidden"})
	keys := []string{".env", ".env.local", "sub/.ENV.production", "prod.env", "tls.pem", "id_ed25519", ".git/config", ".ssh/known", "secrets.yaml", ".npmrc"}
	files := map[string]string{"secrets.go": "fine", ".env.example": "fine", "account.json": "hidden -----BEGIN " + "PRIVATE KEY-----\n" + strings.Repeat("MIIEvQIBADANBgkqhkiG9w0BAQEFAASCBKcwggSjAgEAAoIBAQC7VJTUt9Us8cKj\n", 3)}
	for _, name := range keys {
		files[name] = "hidden"
	}
	dir := project(t, files)
	for link, target := range map[string]string{"out": outside, "out.txt": filepath.Join(outside, "private.txt"), "alias.txt": ".env.local"} {
		require.NoError(t, os.Symlink(target, filepath.Join(dir, link)))
	}
	call := open(t, tools.Files{Dir: dir, Write: true})

	unreachable := append(keys, "out/private.txt", filepath.Join(outside, "private.txt"), "../"+filepath.Base(outside)+"/private.txt", "~/private.txt")
	for _, path := range append(unreachable, "out.txt", "alias.txt") {
		for tool, more := range map[string]string{"read": "", "ls": "", "mkdir": "", "grep": `,"pattern":"h"`, "write": `,"content":"x"`, "edit": `,"replacements":[]`} {
			assert.Regexp(t, "^error: .*(outside|may hold keys)", call(tool, `{"path":%q%s}`, path, more), tool+" "+path)
		}
	}
	for _, path := range unreachable {
		assert.Regexp(t, "^error: .*(outside|may hold keys)", call("rm", `{"path":%q}`, path), path)
	}
	assert.Contains(t, call("read", `{"path":"account.json"}`), "private key")
	assert.Equal(t, ".env.example:1: fine\nsecrets.go:1: fine", call("grep", `{"pattern":"hidden|fine"}`))
	assert.Equal(t, ".env.example\naccount.json\nsecrets.go", call("glob", `{"pattern":"**"}`))
	assert.Contains(t, call("rm", `{"path":"sub","recursive":true}`), "nothing was removed")
	assert.Equal(t, "Removed out", call("rm", `{"path":"out","recursive":true}`))
	assert.FileExists(t, filepath.Join(outside, "private.txt"))
}

func TestAllowPatterns(t *testing.T) {
	dir := project(t, map[string]string{"src/a.go": "x", "notes.txt": "x", "temp/a/b": ""})
	require.NoError(t, os.Symlink("../notes.txt", filepath.Join(dir, "src/link.go")))
	call := open(t, tools.Files{Dir: dir, Write: true, Allow: map[string][]string{"read": {"src/**"}, "write": {"./src/*.go"}, "rm": {"temp/**/*"}, "edit": {}}})
	for _, path := range []string{"notes.txt", "src/../notes.txt", "src/link.go"} {
		assert.Contains(t, call("read", `{"path":%q}`, path), "not allowed")
		assert.Contains(t, call("write", `{"path":%q,"content":""}`, path), "not allowed")
	}
	assert.Equal(t, "src/a.go:1: x", call("grep", `{"pattern":"x"}`))
	assert.Equal(t, "Wrote src/b.go", call("write", `{"path":"src/b.go","content":""}`))
	assert.Equal(t, "Removed temp/a", call("rm", `{"path":"temp/a","recursive":true}`))
	assert.Equal(t, "absent", call("edit", ``))

	for _, allow := range []map[string][]string{{"wrte": {"*"}}, {"read": {"["}}} {
		_, _, err := tools.Open(t.Context(), tools.Files{Dir: dir, Write: true, Allow: allow})
		assert.ErrorContains(t, err, "in Files.Allow")
	}
}

func TestCommands(t *testing.T) {
	t.Setenv("OPENAI_API_KEY", "hidden")
	call := open(t, tools.Commands{Allow: []string{"echo first", "env", "ls"}, Env: []string{"GIVEN=yes"}, Dir: project(t, map[string]string{"a.txt": ""})})
	assert.Equal(t, "first * $(ls); a\n", call("echo_first", `{"args":["*","$(ls); a"]}`))
	assert.Equal(t, "a.txt\n", call("ls", `{}`))
	assert.Regexp(t, "^error: exit status \\d\n.*missing", call("ls", `{"args":["missing"]}`))
	assert.Contains(t, call("env", `{}`), "GIVEN=yes")
	assert.NotContains(t, call("env", `{}`), "hidden")
	assert.Contains(t, open(t, tools.Commands{Allow: []string{"sleep"}, Timeout: 50 * time.Millisecond})("sleep", `{"args":["120"]}`), "stopped after 50ms")
	_, _, err := tools.Open(t.Context(), tools.Commands{Allow: []string{"no-such-program"}})
	assert.ErrorContains(t, err, "allowed command no-such-program")
}
