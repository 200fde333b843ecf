package droptool_test

import (
	"fmt"
	"os/exec"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/pipelain/pipelain-mcp/internal/droptool"
	"github.com/pipelain/pipelain-mcp/spec"
)

func treeOf(manifest, script string) *spec.Tree {
	return spec.NewTree(spec.NewFile("tools/a/tool.json", []byte(manifest)), spec.NewFile("tools/a/run.sh", []byte(script)),
		spec.NewFile("tools/_off/tool.json", []byte("{")))
}

func TestMistakesArePlaced(t *testing.T) {
	for manifest, want := range map[string]string{
		"{\n  \"name\": \"a\",\n}":              "3:1 This is not valid JSON",
		"\n {\"name\": \"a b\"}":                "2:11 The name",
		`{"inputSchem": {}}`:                    `1:2 There is no key "inputSchem". Did you mean "inputSchema"`,
		`{"inputSchema": {"type": "array"}}`:    "1:17 This is not a usable",
		`{"deps": "requests"}`:                  "1:10 deps must be a list",
		`{"deps": ["--index-url=http://x/"]}`:   "1:10 \"--index-url",
		`[]`:                                    "1:1 The file must be",
		"\uFEFF{\"name\":\"a\",\"name\":\"b\"}": "1:13 The key \"name\" is given twice",
	} {
		specs, mistakes, _ := droptool.Read(treeOf(manifest, ""), "tools")
		assert.Empty(t, specs)
		require.Len(t, mistakes, 1, manifest)
		assert.Contains(t, fmt.Sprintf("%d:%d %s", mistakes[0].Location.Line, mistakes[0].Location.Column, mistakes[0].Detail), want)
	}
}

func TestCall(t *testing.T) {
	if _, err := exec.LookPath("sh"); err != nil {
		t.Skip("no shell")
	}
	t.Setenv("PROCESS_TOKEN", "leaked")
	for script, want := range map[string]string{
		"cat":                              `{"n":1}`,
		"echo 42":                          "42",
		"echo one\r\necho \"two\"\r\n":     `{"output":"one\ntwo"}`,
		`echo "[$PROCESS_TOKEN] $GIVEN"`:   `{"output":"[] yes"}`,
		`echo '{"ok":true}'; exit 3`:       `a failed (exit status 3): {"ok":true}`,
		`echo '{"error":"no"}'; exit 1`:    `a failed (exit status 1): no`,
		`test -f tools/a/tool.json && cat`: `{"n":1}`,
	} {
		tree := treeOf(`{"name":"a"}`, script)
		specs, _, _ := droptool.Read(tree, "tools")
		require.Len(t, specs, 1)
		shed := &droptool.Shed{Tree: tree, Specs: specs, Variables: func(droptool.Spec) []string { return []string{"GIVEN=yes"} }}
		got, err := shed.Tool(specs[0]).Call(t.Context(), `{"n":1}`)
		if shed.Close(); err != nil {
			got = err.Error()
		}
		assert.Equal(t, want, got, script)
	}
}
