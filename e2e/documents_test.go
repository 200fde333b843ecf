package e2e

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"regexp"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"
	"github.com/tidwall/sjson"

	"github.com/pipelain/pipelain-mcp/internal/settings"
	"github.com/pipelain/pipelain-mcp/internal/testkit"
	"github.com/pipelain/pipelain-mcp/internal/testkit/pdfs"
	"github.com/pipelain/pipelain-mcp/internal/testkit/providers"
	"github.com/pipelain/pipelain-mcp/internal/trust"
)

// A reader is a user with sample files, whose every model is a strict stand-in. The tests
// that read PDFs share one, since each new home compiles the PDF reader.
type reader struct {
	*testkit.User
	session *testkit.Session
	servers []*providers.Server
}

// agreeable gives a real sentiment where one is free text, since a method may branch on it and refuse any other.
func agreeable(ctx context.Context, call providers.Call) providers.Reply {
	reply := providers.Echo(ctx, call)
	if sentiment := call.Schema.Get("properties.sentiment"); sentiment.Get("type").Str == "string" && !sentiment.Get("enum").Exists() {
		reply.Text, _ = sjson.Set(reply.Text, "sentiment", "positive")
	}
	return reply
}

func newReader(t *testing.T) *reader {
	r := &reader{User: testkit.NewUser(t).Setenv("STAND_IN_KEY=" + providers.Key)}
	// The default provider answers presets and aliases. The other two answer the names in the corpus.
	config := `provider = "openai"` + "\n"
	for name, server := range map[string]*providers.Server{
		"openai": providers.OpenAI(t, agreeable), "anthropic": providers.Anthropic(t, nil), "gemini": providers.Gemini(t, nil), "linkup": providers.Linkup(t, nil),
	} {
		config += fmt.Sprintf("[providers.%s]\nurl = %q\nkey_variable = 'STAND_IN_KEY'\n", name, server.URL)
		r.servers = append(r.servers, server)
	}
	home := filepath.Join(r.Home, ".pipelain")
	testkit.WriteFiles(t, home, map[string]string{"models.toml": config + `[llm]
"base-claude" = "anthropic/claude-sonnet-5-5"
"llm_for_testing_gen_text" = "gemini/gemini-flash-latest"
"llm_for_creative_writing" = "gemini/gemini-pro-latest"
"ollama/gemma4:e2b" = "gemini/gemini-flash-lite-latest"
`})
	r.Setenv("PIPELAIN_HOME=" + home).Write(map[string]string{
		"sample.pdf": string(pdfs.Make(t, pdfs.Text("A typed page"), pdfs.Scan(""))),
		"sample.png": string(providers.Picture()),
	})
	r.session = r.Connect()
	return r
}

// inputsFor fills a pipe's inputs template with the sample files, so that no placeholder is fetched.
// Each input gets the PDF, unless it is refused for not being an image.
func (r *reader) inputsFor(dir string) string {
	template := r.session.Call("mthds_inputs_template", `{"method_dir":%q}`, dir).Get("inputs").Raw
	inputs := regexp.MustCompile(`https://mock\.invalid/[^"]*`).ReplaceAllString(template, "sample.pdf")
	wantsImage := regexp.MustCompile(`The input "(\w+)" cannot be used. sample.pdf is not an image`)
	for strings.Contains(inputs, "sample.pdf") {
		refused := wantsImage.FindStringSubmatch(r.session.Call("mthds_run", `{"method_dir":%q,"inputs":%s,"dry_run":true}`, dir, inputs).Text)
		if refused == nil {
			break
		}
		inputs, _ = sjson.SetRaw(inputs, refused[1], strings.ReplaceAll(gjson.Get(inputs, refused[1]).Raw, "sample.pdf", "sample.png"))
	}
	return inputs
}

// completes runs a method dry and for real.
func (r *reader) completes(t *testing.T, dir, inputs string) {
	for _, dry := range []bool{true, false} {
		run := r.session.Call("mthds_run", `{"method_dir":%q,"inputs":%s,"dry_run":%t,"wait_seconds":240}`, dir, inputs, dry)
		assert.Equal(t, "COMPLETED", run.Get("run_status").Str, "%s, dry: %t: %.600s", dir, dry, run.Text)
	}
}

func (r *reader) refusals() (all []string) {
	for _, server := range r.servers {
		all = append(all, server.Refusals()...)
	}
	return all
}

const readingMethod = `domain = "demo"
main_pipe = "read"
[pipe.read]
type = "PipeExtract"
description = "Read a document"
inputs = { file = "Document" }
output = "Page[]"
`

func (r *reader) read(file string) testkit.ToolResult {
	return r.session.Call("mthds_run", `{"method_dir":"read","inputs":{"file":%q},"wait_seconds":240}`, file)
}

func TestDocuments(t *testing.T) {
	t.Parallel()
	r := newReader(t)
	r.Write(map[string]string{"read/main.mthds": readingMethod})

	t.Run("a scanned page is read by the model, and counted", func(t *testing.T) {
		run := r.read("sample.pdf")
		assert.Equal(t, "A typed page", run.Get("main_stuff.items.0.text_and_images.text.text").Str, run.Text)
		assert.EqualValues(t, 1, run.Get("usage.calls").Int())
	})

	t.Run("2,000 pages are read", func(t *testing.T) {
		pages := make([]pdfs.Page, 2000)
		for i := range pages {
			pages[i] = pdfs.Text(fmt.Sprint("Page ", i+1))
		}
		r.Write(map[string]string{"long.pdf": string(pdfs.Make(t, pages...))})
		last := r.session.Call("mthds_run_results", `{"run_id":%q,"path":"items.1999.text_and_images.text.text"}`, r.read("long.pdf").Get("run_id").Str)
		assert.Equal(t, "Page 2000", last.Get("main_stuff").Str, last.Text)
	})

	t.Run("a file that cannot be read is named", func(t *testing.T) {
		for name, c := range map[string]struct{ data, says string }{
			"locked.pdf": {string(pdfs.Make(t, pdfs.Locked("x"))), "is encrypted"},
			"cut.pdf":    {string(pdfs.Make(t, nil)[:300]), "is cut short"},
			"huge.gif":   {"GIF89a\xff\xff\xff\xff\x00\x00\x00", "is 65535 by 65535 pixels"},
		} {
			r.Write(map[string]string{name: c.data})
			assert.Contains(t, r.read(name).Text, name+" "+c.says)
		}
	})

	t.Run("a page on loopback is read only once its host is trusted", func(t *testing.T) {
		var reached atomic.Int32
		site := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
			reached.Add(1)
			w.Header().Set("Content-Type", "text/html; charset=windows-1251")
			fmt.Fprint(w, "<title>\xd7\xe0\xe9</title><nav>Menu</nav><p>See <a href=/prices>prices</a>")
		}))
		defer site.Close()
		refused := r.read(site.URL + "/tea")
		assert.Contains(t, refused.Text, "security.address_refused")
		assert.Contains(t, refused.Text, site.Listener.Addr().String())
		assert.Zero(t, reached.Load())

		require.NoError(t, trust.In(settings.New(r.Env...)).Add(trust.Grant{Kind: trust.Host, ID: site.Listener.Addr().String()}))
		run := r.read(site.URL + "/tea")
		assert.Equal(t, "# Чай\n\nSee [prices]("+site.URL+"/prices)", run.Get("main_stuff.items.0.text_and_images.text.text").Str, run.Text)
	})

	t.Run("the invoice example shows the model each row on one line", func(t *testing.T) {
		r.Copy("invoice", testkit.Root(t, "examples", "invoice"))
		run := r.session.Call("mthds_run", `{"method_dir":"invoice","inputs":{"document":"invoice/sample.pdf"},"wait_seconds":240}`)
		prompt := r.session.Call("mthds_run_results", `{"run_id":%q,"step":"read_summary"}`, run.Get("run_id").Str).Get("steps.0.calls.0.prompt").Str
		assert.Regexp(t, `(?s)Supplier +Harbour Timber Ltd\n.*\nOak shelf +4 +45.00 +180.00\n.*\nFitting +3 +40.00 +120.00\n.*Total due +456.00`, prompt)
	})

	t.Run("every runnable corpus method completes", func(t *testing.T) {
		for _, c := range testkit.Corpus(t, "is_runnable", "main_pipe") {
			r.Copy(c.Name, c.Dir)
			r.completes(t, c.Name, r.inputsFor(c.Name))
		}
		assert.Empty(t, r.refusals())
	})
}
