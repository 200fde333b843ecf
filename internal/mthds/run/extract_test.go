package run_test

import (
	"context"
	"fmt"
	"log"
	"os"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"

	"github.com/pipelain/pipelain-mcp/internal/kind"
	"github.com/pipelain/pipelain-mcp/internal/settings"
	"github.com/pipelain/pipelain-mcp/internal/testkit/pdfs"
	"github.com/pipelain/pipelain-mcp/pipeline/llm"
	"github.com/pipelain/pipelain-mcp/spec"
)

// TestMain keeps the PDF reader's cache out of the user's home.
func TestMain(m *testing.M) {
	home, err := os.MkdirTemp("", "home")
	if err != nil {
		log.Fatal(err)
	}
	defer os.RemoveAll(home)
	os.Setenv(settings.Home, home)
	m.Run()
}

const fileInput = `{"file":"` + spec.StorageScheme + `given"}`

// holding gives a host the file that fileInput names.
func holding(h *host, name string, data []byte) *host {
	h.files = map[string]kind.File{spec.StorageScheme + "given": {Name: name, Data: data}}
	return h
}

func extractPipe(keys ...string) string {
	return pipe("main", "PipeExtract", `file = "Document"`, "Page[]", keys...)
}

func pageTexts(result *kind.Result) (texts []string) {
	for _, text := range gjson.GetBytes(result.MainStuff, "items.#.text_and_images.text.text").Array() {
		texts = append(texts, text.Str)
	}
	return texts
}

func blind() *host {
	return &host{model: llm.ModelFunc(func(context.Context, llm.Request) (*llm.Response, error) {
		return nil, llm.Errorf(llm.ErrUnsupported, "image input is not supported")
	})}
}

func TestOnlyScannedPagesGoToTheModel(t *testing.T) {
	h := holding(replying("From the scan"), "a.pdf", pdfs.Make(t, pdfs.Text("Typed"), pdfs.Scan(""), nil))
	result := h.run(t, method(t, extractPipe("page_views = true", "page_views_dpi = 36")), fileInput)
	assert.Equal(t, []string{"Typed", "From the scan", "[This page is blank.]"}, pageTexts(result))
	assert.Len(t, h.requests, 1)
	assert.Equal(t, []int{1}, h.expected)
	pages := gjson.GetBytes(result.MainStuff, "items")
	assert.Equal(t, "[0,1,0]", pages.Get("#.text_and_images.images.#").Raw)
	assert.Equal(t, "[298,298,298]", pages.Get("#.page_view.width").Raw)
	assert.Equal(t, "image/png", h.files[pages.Get("0.page_view.url").Str].MediaType)
}

func TestImagesAreCaptionedOrLeftOut(t *testing.T) {
	h := holding(replying("A flag"), "a.pdf", pdfs.Make(t, pdfs.Picture(40, 40, 50, 90, 40)))
	assert.Equal(t, `["A flag"]`, gjson.GetBytes(h.run(t, method(t, extractPipe("page_image_captions = true")), fileInput).MainStuff, "items.0.text_and_images.images.#.caption").Raw)
	assert.Equal(t, `[]`, gjson.GetBytes(h.run(t, method(t, extractPipe("max_page_images = 0")), fileInput).MainStuff, "items.0.text_and_images.images").Raw)
}

func TestAScanIsNeverSilentlyEmpty(t *testing.T) {
	library := method(t, extractPipe())
	problem := holding(blind(), "mixed.pdf", pdfs.Make(t, pdfs.Text("Typed"), pdfs.Scan(""))).fail(t, library, fileInput, spec.ModelCapabilityUnsupported)
	assert.Contains(t, problem.Detail, "mixed.pdf has no text layer on page 2")

	stamped := holding(blind(), "a.pdf", pdfs.Make(t, pdfs.Scan("Page 1"))).run(t, library, fileInput)
	assert.Equal(t, []string{"Page 1\n\n[The rest of this page is an image, and was not read.]"}, pageTexts(stamped))
}

func TestEachKindOfDocumentGivesItsText(t *testing.T) {
	for name, c := range map[string]struct{ data, want string }{
		"plain":  {"Héllo\nworld", "Héllo\nworld"},
		"BOM":    {"\uFEFFHéllo\r\nworld", "Héllo\nworld"},
		"UTF-16": {"\xff\xfeH\x00\xe9\x00", "Hé"},
		"HTML":   {"<html><nav>Menu</nav><h1>Tea</h1><p>Is <b>hot</b>", "# Tea\n\nIs **hot**"},
		"image":  {string(pdfs.PNG(8, 8)), "Seen"},
	} {
		assert.Equal(t, []string{c.want}, pageTexts(holding(replying("Seen"), name, []byte(c.data)).run(t, method(t, extractPipe()), fileInput)), name)
	}
}

func TestAFileThatCannotBeReadIsNamed(t *testing.T) {
	for name, c := range map[string]struct {
		data []byte
		code spec.Code
		says string
	}{
		"locked.pdf": {pdfs.Make(t, pdfs.Locked("x")), spec.InputFileUnreadable, "is encrypted"},
		"cut.pdf":    {pdfs.Make(t, nil)[:200], spec.InputFileUnreadable, "is cut short"},
		"empty.txt":  {nil, spec.InputFileUnreadable, "is empty"},
		"huge.gif":   {[]byte("GIF89a\xff\xff\xff\xff\x00\x00\x00"), spec.InputTooLarge, "is 65535 by 65535 pixels"},
		"book.xlsx":  {[]byte("PK\x03\x04\x00\x00"), spec.InputFileTypeUnsupported, "holds application/zip"},
	} {
		problem := holding(new(host), name, c.data).fail(t, method(t, extractPipe()), fileInput, c.code)
		assert.Contains(t, problem.Detail, fmt.Sprint(name, " ", c.says))
	}
}

func TestAServerThatTakesNoPDFIsGivenItsText(t *testing.T) {
	h := &host{model: llm.ModelFunc(func(_ context.Context, request llm.Request) (*llm.Response, error) {
		file := request.Messages[0].Parts[1].Document
		if file.MIME == "application/pdf" {
			return nil, llm.Errorf(llm.ErrUnsupported, "unsupported content")
		}
		require.NotNil(t, request.Messages[0].Parts[2].Image)
		return &llm.Response{Message: llm.Assistant(string(file.Data)), Stop: llm.StopEnd}, nil
	})}
	holding(h, "a.pdf", pdfs.Make(t, pdfs.Text("Typed"), pdfs.Scan("")))
	result := h.run(t, method(t, pipe("main", "PipeLLM", `file = "Document"`, "Text", `prompt = "Read $file"`)), fileInput)
	assert.Equal(t, "Typed\n\n[Page 2 is a scan. Its image follows this document.]", gjson.GetBytes(result.MainStuff, "text").Str)
}
