//go:build peers

package template_test

import (
	"cmp"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"

	"github.com/pipelain/pipelain-mcp/internal/mthds/template"
	"github.com/pipelain/pipelain-mcp/internal/testkit"
)

func TestPeerJinja2StillGivesTheRecordedOutput(t *testing.T) {
	recorder, err := filepath.Abs("testdata/record.py")
	require.NoError(t, err)
	recorded, err := os.ReadFile("testdata/recorded.jsonl")
	require.NoError(t, err)
	assert.Equal(t, string(recorded), testkit.Run(t, testkit.ReferenceCommand(t, "exec", "python", recorder)))
}

// compose has the reference run a PipeCompose. It returns the text, or the codes of the failure.
func compose(t *testing.T, reference *testkit.Server, c mthdsCase, declared []string, values map[string]json.RawMessage) (text, codes string) {
	source, err := json.Marshal(c.source)
	require.NoError(t, err)
	_, body := reference.Post(t, "/v1/execute", struct {
		Contents []string                   `json:"mthds_contents"`
		Inputs   map[string]json.RawMessage `json:"inputs"`
	}{[]string{fmt.Sprintf(`domain = "demo"
main_pipe = "compose"
[pipe.compose]
type = "PipeCompose"
description = "Render"
output = "Text"
inputs = { %s }
template = { template = %s, category = %q, templating_style = { tag_style = %q, text_format = %q } }
`, strings.Join(declared, ", "), source, cmp.Or(c.category, template.Basic), cmp.Or(c.tags, template.TagXML), cmp.Or(c.format, template.FormatPlain))}, values})
	return gjson.GetBytes(body, "pipe_output.working_memory.root.main_stuff.content.text").Str,
		gjson.GetBytes(body, "code").Str + gjson.GetBytes(body, "errors.#.code").Raw
}

func TestPeerReferenceAgrees(t *testing.T) {
	reference := testkit.Reference(t, testkit.ReferenceOptions{})

	t.Run("on output", func(t *testing.T) {
		wantCodes := map[template.Kind]string{
			template.KindUnknownFilter: "method.template_invalid",
			template.KindUnknownTest:   "method.template_invalid",
			template.KindInclude:       "method.template_invalid",
			template.KindRender:        "pipe.template_render_failed",
			template.KindSandbox:       "security.template_refused",
			template.KindBudget:        "pipe.template_budget_exceeded",
		}
		given := map[string][2]string{"who": {"Text", `"A<b>"`}, "notes": {"Text[]", `["x", "y"]`}}
		for _, c := range mthdsCases {
			// The reference wants exactly the names read to be declared, so this checks Analyze too.
			var declared []string
			values := map[string]json.RawMessage{}
			for _, read := range analyze(t, c.source).Reads {
				if values[read.Root] == nil {
					declared = append(declared, fmt.Sprintf("%s = %q", read.Root, given[read.Root][0]))
					values[read.Root] = json.RawMessage(given[read.Root][1])
				}
			}
			text, codes := compose(t, reference, c, declared, values)
			assert.Equal(t, c.want, text, c.source)
			assert.Equal(t, wantCodes[c.kind], codes, c.source)
		}
	})

	t.Run("on guards", func(t *testing.T) {
		for source, guarded := range guardCases {
			_, codes := compose(t, reference, mthdsCase{source: source + "\n."}, []string{`x = "Text?"`}, map[string]json.RawMessage{})
			assert.Equal(t, guarded, !strings.Contains(codes, "optional_unhandled"), "%s: %s", source, codes)
		}
	})
}
