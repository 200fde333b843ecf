//go:build peers

package run_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"

	"github.com/pipelain/pipelain-mcp/internal/mthds/ir"
	"github.com/pipelain/pipelain-mcp/internal/mthds/value"
	"github.com/pipelain/pipelain-mcp/internal/testkit"
	"github.com/pipelain/pipelain-mcp/spec"
)

type reference struct{ *testkit.Server }

func TestPeerReference(t *testing.T) {
	ref := reference{testkit.Reference(t, testkit.ReferenceOptions{})}
	t.Run("offline conformance cases", ref.conformance)
	t.Run("renderings", ref.renderings)
	t.Run("forms and contracts", ref.forms)
}

func (r reference) post(t *testing.T, route string, files []spec.File, request map[string]any) gjson.Result {
	request["files"] = testkit.Texts(files)
	status, answer := r.Post(t, "/v1/"+route, request)
	require.Equal(t, http.StatusOK, status, "%s", answer)
	return gjson.ParseBytes(answer)
}

// agree compares the main output, with the order of its fields and the kind of its numbers.
func (r reference) agree(t *testing.T, files []spec.File, inputs string) {
	answer := r.post(t, "execute", files, map[string]any{"inputs": json.RawMessage(inputs)})
	var want, got bytes.Buffer
	if content := answer.Get("pipe_output.working_memory.root." + answer.Get("main_stuff_name").Str + ".content"); content.Exists() {
		json.HTMLEscape(&want, []byte(content.Get("@ugly").Raw))
	} else {
		want.WriteString("null")
	}
	json.HTMLEscape(&got, new(host).run(t, load(t, files...), inputs).MainStuff)
	stored := regexp.MustCompile(`"pipelex-storage://[^"]+","public_url":[^,]+`) // each runner has its own addresses
	assert.Equal(t, stored.ReplaceAllString(want.String(), ""), stored.ReplaceAllString(got.String(), ""))
}

func (r reference) conformance(t *testing.T) {
	entries, err := filepath.Glob(testkit.ReferenceCorpus(t) + "/*/entry.toml")
	require.NoError(t, err)
	compared := 0
	for _, path := range entries {
		entry, err := os.ReadFile(path)
		require.NoError(t, err)
		if !bytes.Contains(entry, []byte(`tier = "offline"`)) {
			continue
		}
		compared++
		t.Run(filepath.Base(filepath.Dir(path)), func(t *testing.T) {
			inputs, err := os.ReadFile(filepath.Join(filepath.Dir(path), "inputs.json"))
			require.NoError(t, err)
			r.agree(t, filesIn(t, filepath.Dir(path)), string(inputs))
		})
	}
	assert.NotZero(t, compared)
}

func (r reference) renderings(t *testing.T) {
	const document = `{"url":"https://a.invalid/d'","title":"T<'","snippet":"s"}`
	const source = `template = '{% for f in ["plain", "markdown", "html", "json"] %}<{{ f }}>{{ x|format(f) }}{% endfor %}'`
	for _, c := range []struct{ input, content string }{
		{"Text", `{"text":"é<\n\""}`}, {"Markdown", `{"text":"# A\n*b* <i>"}`}, {"Html", `{"inner_html":"<b>x</b>","css_class":"k\""}`},
		{"Number", `{"number":1e16}`}, {"YesNo", `{"yes_no":false,"probability":0}`}, {"Choice", `{"choice":"a<"}`}, {"Rating", `{"level":1}`},
		{"Date", `{"date":"2026-01-02"}`}, {"Date", `{"date":"2026-01-02","time":"03:04:05.5Z"}`}, {"Time", `{"time":"10:00-02:30"}`},
		{"JSON", `{"json_obj":{"a":"é<😀","b":[1,{"c":null},[2.0]],"d":{"e":true}}}`},
		{"Image", `{"url":"https://a.invalid/i"}`}, {"Document", document}, {"TextAndImages", `{"text":{"text":"t<"}}`},
		{"SearchResult", `{"answer":"A<"}`}, {"Composite", `{"a":{"text":"x"},"b":{"k":1}}`},
		{"Order", `{"note":"a\n\nb<","lines":[{"sku":"k","price":2},{"sku":"j"}]}`}, {"Order", `{"lines":[]}`},
		{"Line[]", `[{"sku":"a"},{"sku":"b"}]`}, {"Text[]", `["a<","b"]`}, {"Text[]", `[]`}, {"Markdown[]", `[{"text":"*a*"}]`}, {"Document[]", "[" + document + "]"},
	} {
		t.Run(c.input, func(t *testing.T) {
			r.agree(t, []spec.File{bundle(pipe("main", "PipeCompose", fmt.Sprintf("x = %q", c.input), "Text", source))},
				fmt.Sprintf(`{"x":{"concept":%q,"content":%s}}`, strings.TrimSuffix(c.input, "[]"), c.content))
		})
	}
}

func (r reference) forms(t *testing.T) {
	everyKind, err := os.ReadFile(filepath.Join("testdata", "kinds.mthds"))
	require.NoError(t, err)
	methods := map[string][]spec.File{"kinds": {spec.NewFile("kinds.mthds", everyKind)}}
	for i, dir := range runnableCorpus(t) {
		if i%6 == 0 {
			methods[filepath.Base(filepath.Dir(dir))] = filesIn(t, dir)
		}
	}
	for name, files := range methods {
		t.Run(name, func(t *testing.T) {
			encoded, err := json.Marshal(value.IOMaps(load(t, files...).Pipes...))
			require.NoError(t, err)
			answer := r.post(t, "pipe-io", files, map[string]any{"all_pipes": true})
			for key, ours := range gjson.ParseBytes(encoded).ForEach {
				assertSame(t, key.Str, answer.Get(key.Str), ours)
			}
		})
	}
}

// assertSame compares two JSON values, apart from the wording of native concepts, which is our own.
func assertSame(t *testing.T, path string, theirs, ours gjson.Result) {
	switch {
	case theirs.IsObject() && ours.IsObject():
		left, right := theirs.Map(), ours.Map()
		for key := range left {
			assert.True(t, right[key].Exists(), "%s lacks %s", path, key)
		}
		for key, member := range right {
			if key != "description" || !isNativeWording(member.Str) {
				assertSame(t, path+"/"+key, left[key], member)
			}
		}
	case theirs.IsArray() && len(theirs.Array()) == len(ours.Array()):
		for i, item := range ours.Array() {
			assertSame(t, fmt.Sprintf("%s/%d", path, i), theirs.Array()[i], item)
		}
	default:
		assert.Equal(t, theirs.Value(), ours.Value(), path)
	}
}

func isNativeWording(text string) bool {
	for _, native := range ir.Natives() {
		for _, field := range native.Fields {
			if field.Description == text {
				return true
			}
		}
		if native.Description == text {
			return true
		}
	}
	return false
}
