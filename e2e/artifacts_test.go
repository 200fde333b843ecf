package e2e

import (
	"bytes"
	"context"
	"fmt"
	"image"
	"image/png"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"

	"github.com/pipelain/pipelain-mcp/internal/testkit"
	"github.com/pipelain/pipelain-mcp/internal/testkit/fakeapi"
)

func blankPNG(t *testing.T, width, height int) []byte {
	var encoded bytes.Buffer
	require.NoError(t, png.Encode(&encoded, image.NewGray(image.Rect(0, 0, width, height))))
	return encoded.Bytes()
}

// runGiving returns the id of a hosted run that completed with output.
func runGiving(session *testkit.Session, api *fakeapi.Server, output string) string {
	api.SetOutput(output)
	return session.OK("mthds_run", `{"method_dir":"greet","inputs":{"who":"Ada"},"wait_seconds":100}`).Get("run_id").Str
}

// membersOf reads a result's members from its text, since one with images has no structure.
func membersOf(result testkit.ToolResult) gjson.Result {
	return gjson.Parse(result.Text[strings.LastIndex(result.Text, "\n")+1:])
}

func TestOnlyWholeCommonImagesAreShown(t *testing.T) {
	user, api := newHostedAuthor(t)
	session, small := user.Connect(), blankPNG(t, 8, 8)
	uris := []string{
		api.PutFile("misnamed.jpg", "image/jpeg", small),
		api.PutFile("wide.png", "image/png", blankPNG(t, 9000, 90)),
		api.PutFile("drawing.png", "image/png", []byte(`<svg xmlns="http://www.w3.org/2000/svg"/>`)),
		api.PutFile("cut.png", "image/png", small[:len(small)-20]),
		api.PutFile("empty.png", "image/png", []byte{}),
		"pipelex-storage://gone.png",
		api.PutFile("seventh.png", "image/png", small),
		api.PutFile("paper.pdf", "application/pdf", []byte(smallPDF)),
	}
	id := runGiving(session, api, `{"items":[{"url":"`+strings.Join(uris, `"},{"url":"`)+`"}]}`)

	shown := session.OK("mthds_show_images", `{"run_id":%q}`, id)
	require.Len(t, shown.Content, 3)
	first := shown.Content[1].(*mcp.ImageContent)
	assert.Equal(t, []any{"image/png", small, uris[0]}, []any{first.MIMEType, first.Data, first.Meta["uri"]})
	scaled, err := png.DecodeConfig(bytes.NewReader(shown.Content[2].(*mcp.ImageContent).Data))
	require.NoError(t, err)
	assert.Equal(t, []int{2000, 20}, []int{scaled.Width, scaled.Height})
	assert.Equal(t, `[["type","type","empty","count"],true,"image/svg+xml","input.reference_not_found",false]`,
		membersOf(shown).Get("[images.#.withheld,images.1.scaled,images.2.mime_type,images.5.error.code,all_inlined]").Raw)
	assert.Contains(t, shown.Text, "from 6")

	picked := session.OK("mthds_show_images", `{"run_id":%q,"indices":[6,0,6]}`, id)
	assert.Equal(t, fmt.Sprintf("[%q,%q]", uris[6], uris[0]), membersOf(picked).Get("images.#.uri").Raw)
	for arguments, reason := range map[string]string{
		`"indices":[7]`: "out_of_range", `"images":["` + uris[7] + `"]`: "not_a_candidate", `"images":[]`: "empty", `"images":["a"],"indices":[0]`: "mutually_exclusive",
	} {
		requireProblem(t, session.Call("mthds_show_images", `{"run_id":%q,%s}`, id, arguments), "client.argument_invalid/"+reason)
	}
	none := session.OK("mthds_show_images", `{"run_id":%q}`, runGiving(session, api, `{"text":"words"}`))
	assert.Equal(t, `[[],true]`, none.Get("[images,all_inlined]").Raw)
}

func TestADownloadKeepsTheLayoutAndOverwritesNothing(t *testing.T) {
	user, api := newHostedAuthor(t)
	session, scan := user.Connect(), api.PutFile("scan", "image/png", blankPNG(t, 8, 8))
	id := runGiving(session, api, fmt.Sprintf(`{"pages":[{"scan":{"url":%q}},{"scan":{"url":%[1]q}}],"../nul":%q,"nul":%q,"lost":{"url":"pipelex-storage://gone.pdf"},
		"essay":{"url":%q,"size":4,"mime_type":"text/markdown","preview":"lo"},"total":12345678901234567890}`,
		scan, api.PutFile("a.pdf", "application/pdf", []byte("a")), api.PutFile("b.pdf", "application/pdf", []byte("b")), api.PutFile("c.txt", "text/plain", []byte("long"))))
	dir := "runs/" + id

	saved := session.OK("mthds_download_artifacts", `{"run_id":%q}`, id)
	assert.Equal(t, `["main_stuff.json","essay.md","pages-0-scan.png","___nul.pdf","nul_.pdf"]`, strings.ReplaceAll(saved.Get("saved_paths").Raw, dir+"/", ""))
	assert.Equal(t, `[false,["$.pages[0].scan.url","$.pages[1].scan.url"],"input.reference_not_found",4]`,
		saved.Get("[all_saved,artifacts.0.found_at,artifacts.3.error.code,texts.0.size]").Raw)
	assert.True(t, strings.HasSuffix(textAt(t, user, dir+"/main_stuff.json"), "\n  \"total\": 12345678901234567890\n}\n"))
	assert.Contains(t, textAt(t, user, saved.Get("report.path").Str), "data:image/png;base64,")
	assert.Equal(t, "*\n", textAt(t, user, "runs/.gitignore"))
	entries, err := os.ReadDir(filepath.Join(user.Workspace, dir))
	require.NoError(t, err)
	assert.Len(t, entries, 6)

	user.Write(map[string]string{dir + "/essay.md": "edited", dir + "/report.html": "mine"})
	again := session.OK("mthds_download_artifacts", `{"run_id":%q}`, id)
	assert.Equal(t, `["main_stuff-1.json","essay-1.md","report-1.html"]`, strings.ReplaceAll(again.Get("[output.path,texts.0.path,report.path]").Raw, dir+"/", ""))
	assert.Subset(t, visibleFiles(t, user, dir), map[string]string{"essay.md": "edited", "essay-1.md": "long", "report.html": "mine"})
	requireProblem(t, session.Call("mthds_download_artifacts", `{"run_id":%q,"dir":"../out"}`, id), "client.argument_invalid/outside_workspace")
}

func TestAFailedFetchLeavesNoPartOfAFile(t *testing.T) {
	user, api := newHostedAuthor(t)
	session := user.Connect()
	id := runGiving(session, api, fmt.Sprintf(`{"url":%q}`, api.PutFile("a.pdf", "application/pdf", []byte(smallPDF))))
	api.Inject("GET /storage", fakeapi.Answer(200, "%PDF", "Content-Length", "100"))
	cut := session.OK("mthds_download_artifacts", `{"run_id":%q,"dir":"cut"}`, id)
	assert.Equal(t, `[false,["cut/main_stuff.json"]]`, cut.Get("[all_saved,saved_paths]").Raw)
	assert.Len(t, visibleFiles(t, user, "cut"), 2)

	api.Inject("POST /v1/resolve-storage-url/bulk", fakeapi.Problem(403, "auth.forbidden", nil))
	refused := session.Call("mthds_download_artifacts", `{"run_id":%q,"dir":"refused"}`, id)
	requireProblem(t, refused, "auth.forbidden")
	assert.Equal(t, `["refused/main_stuff.json"]`, refused.Get("[output.path,state,all_saved]").Raw)
}

func TestALocalRunsImageIsShownAndSaved(t *testing.T) {
	photo := blankPNG(t, 8, 8)
	user := newAuthor(t).Write(map[string]string{"photo.png": string(photo), "pass/main.mthds": `domain = "demo"
main_pipe = "frame"

[concept.Framed]
description = "A framed photo"
structure = { photo = { type = "concept", concept_ref = "Image", description = "The photo", required = true } }

[pipe.frame]
type = "PipeCompose"
description = "Frame a photo"
inputs = { photo = "Image" }
output = "Framed"
construct = { photo = { from = "photo" } }
`})
	session := user.Connect()
	id := session.OK("mthds_run", `{"method_dir":"pass","inputs":{"photo":"photo.png"},"wait_seconds":100}`).Get("run_id").Str
	shown := session.OK("mthds_show_images", `{"run_id":%q}`, id)
	require.Len(t, shown.Content, 2, shown.Text)
	assert.Equal(t, photo, shown.Content[1].(*mcp.ImageContent).Data)
	assert.Equal(t, "../out/main_stuff.json\n../out/photo.png\n", succeed(t, user, "runs", "download", id, "../out").Stdout)
	assert.Equal(t, string(photo), textAt(t, user, "../out/photo.png"))
}

func TestARunInAnyStateHasAReport(t *testing.T) {
	user := newAuthor(t)
	asked, refuse := make(chan struct{}, 1), make(chan struct{})
	model := testkit.ScriptedModel(t, func(ctx context.Context, _ testkit.ModelRequest) testkit.ModelReply {
		asked <- struct{}{}
		select {
		case <-refuse:
		case <-ctx.Done():
		}
		return testkit.ModelReply{Status: http.StatusUnauthorized, Text: "no"}
	})
	session := user.UseModel(model.URL).Connect()
	id := session.OK("mthds_run", `{"method_dir":"chain","inputs":{"topic":"<b>rain"}}`).Get("run_id").Str
	<-asked
	assert.Equal(t, "running", session.OK("mthds_download_artifacts", `{"run_id":%q}`, id).Get("state").Str)
	assert.NoDirExists(t, filepath.Join(user.Workspace, "runs"))
	assert.Contains(t, succeed(t, user, "log", "--html").Stdout, "runs/"+id+"/report.html")

	close(refuse)
	session.OK("mthds_run_status", `{"run_id":%q,"wait_seconds":100}`, id)
	failed := session.OK("mthds_download_artifacts", `{"run_id":%q}`, id)
	assert.Equal(t, `["failed","provider.credential_refused"]`, failed.Get("[state,run_error.code,output]").Raw)
	files := visibleFiles(t, user, "runs/"+id)
	require.Len(t, files, 1)
	assert.Contains(t, files["report.html"], `class="badge failed"`)
	assert.Contains(t, files["report.html"], "Draft &lt;b&gt;rain")
}
