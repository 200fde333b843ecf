// Package page draws methods and runs: as self-contained HTML pages that use no
// network, and as Mermaid text.
package page

import (
	"crypto/sha256"
	_ "embed"
	"encoding/base64"
	"strconv"
	"sync"

	"github.com/pipelain/pipelain-mcp/spec"
)

var (
	//go:embed page.css
	style string
	//go:embed page.js
	script string
)

// policy lets the page load nothing, and run no script but its own.
var policy = sync.OnceValue(func() string {
	sum := sha256.Sum256([]byte(script))
	return "default-src 'none'; img-src data:; style-src 'unsafe-inline'; script-src 'sha256-" + base64.StdEncoding.EncodeToString(sum[:]) + "'"
})

// begin starts a page. Its generator says which files are ours to replace.
func begin(generator, title string, sizeHint int) *markup {
	m := &markup{}
	m.Grow(len(style) + len(script) + sizeHint)
	m.put(`<!doctype html>
<html lang="en"><meta charset="utf-8"><meta name="generator" content="%">
<meta http-equiv="Content-Security-Policy" content="%">
<meta name="viewport" content="width=device-width,initial-scale=1"><link rel="icon" href="data:,"><title>%</title><style>`, generator, policy(), title)
	m.WriteString(style)
	m.put(`</style><main>`)
	return m
}

func (m *markup) end() []byte {
	m.put(`<script>`)
	m.WriteString(script)
	m.put("</script></html>\n")
	return m.Bytes()
}

// beginPanel starts the panel that a node opens, with what the source says of its pipe.
func (m *markup) beginPanel(id int, pipe *spec.Pipe) {
	m.put(`<aside id="p%" tabindex="-1"><a class="close" href="#close" aria-label="Close">×</a><h2>%</h2><p>%</p><dl>`, id, shortName(pipe.Ref), pipe.Description)
	m.fact("Type", pipe.Type)
	m.fact("Source", place(pipe.Span.File, pipe.Span.Line))
	m.fact("Model", pipe.Model)
	for _, input := range pipe.Inputs {
		m.fact("Reads", labelOf(input))
	}
	m.fact("Gives", typeOf(pipe.Output))
	m.put(`</dl>`)
}

func (m *markup) fact(name, value string) {
	if value != "" {
		m.put(`<dt>%<dd>%`, name, value)
	}
}

// quote shows text exactly as it is. HTML drops one line break after <pre>, so one is given.
func (m *markup) quote(heading, text string) {
	if text != "" {
		m.put("<h3>%</h3><pre>\n%</pre>", heading, text)
	}
}

func place(file string, line int) string {
	if line == 0 {
		return file
	}
	return file + ":" + strconv.Itoa(line)
}
