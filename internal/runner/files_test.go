package runner

import (
	"crypto/rand"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/pipelain/pipelain-mcp/internal/testkit"
	"github.com/pipelain/pipelain-mcp/internal/trust"
	"github.com/pipelain/pipelain-mcp/spec"
)

func (w *world) upload(name, text string) string {
	file, err := w.Upload(w.t.Context(), spec.Upload{Filename: name, Data: []byte(text)})
	require.NoError(w.t, err)
	return file.URI
}

func (w *world) fileNames(query spec.FileQuery) (names []string) {
	page, err := w.ListFiles(w.t.Context(), query)
	require.NoError(w.t, err)
	for _, file := range page.Items {
		names = append(names, file.Name)
	}
	return names
}

func TestRunReadsAndWritesStoredFiles(t *testing.T) {
	w := newWorld(t, testkit.Echo)
	uri := w.upload("Été 100%.txt", "hello")
	assert.Equal(t, uri, w.upload("Été 100%.txt", "hello"))
	id := w.start(requestOn([]string{uri}, "read", "write", "read", "{}!", "write"))

	resolved, err := w.Resolve(t.Context(), append(w.output(id), spec.StorageScheme+"absent"))
	require.NoError(t, err)
	assert.ErrorIs(t, resolved[1].Problem, spec.InputReferenceNotFound)
	body, err := w.Open(t.Context(), resolved[0])
	require.NoError(t, err)
	data, _ := io.ReadAll(body)
	assert.Equal(t, "hello!", string(data))

	assert.Equal(t, []string{"out.txt", "Été 100%.txt"}, w.fileNames(spec.FileQuery{}), "the intermediate file is not listed")
	assert.Equal(t, []string{"Été 100%.txt"}, w.fileNames(spec.FileQuery{Text: "ÉTÉ"}))
	assert.Equal(t, []string{"Été 100%.txt"}, w.fileNames(spec.FileQuery{Text: "%"}))
	assert.Equal(t, []string{"out.txt"}, w.fileNames(spec.FileQuery{Kind: spec.FileGenerated, Formats: []string{"txt", "pdf"}}))
}

func TestRunReadsOnlyWhatItMay(t *testing.T) {
	w := newWorld(t, testkit.Echo)
	mux := http.NewServeMux()
	mux.HandleFunc("/page", func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, "a page") })
	site := httptest.NewServer(mux)
	defer site.Close()
	read := func(url string) string { return w.start(requestOn([]string{url}, "read")) }

	testkit.WriteFiles(t, w.home, map[string]string{"note.txt": "private"})
	w.failure(read(filepath.Join(w.home, "note.txt")), spec.InputFileUnreadable)
	w.failure(read(site.URL+"/page"), spec.SecurityAddressRefused)

	require.NoError(t, trust.In(w.env).Add(trust.Grant{Kind: trust.Host, ID: site.Listener.Addr().String()}))
	assert.Equal(t, []string{"a page"}, w.output(read(site.URL+"/page")))
	detail := w.failure(read(site.URL+"/absent?token=abc"), spec.InputURLUnreachable).Detail
	assert.Contains(t, detail, "404")
	assert.NotContains(t, detail, "abc")
	assert.Equal(t, []string{"hi"}, w.output(read("data:text/plain;base64,aGk=")))
}

func TestPruneFreesOnlyWhatOldRunsAloneHold(t *testing.T) {
	w := newWorld(t, newGate(0).reply)
	large := make([]byte, 2<<20)
	_, _ = rand.Read(large)
	shared := w.upload("shared", "kept")
	w.upload("unused", "kept too")
	req := requestOn([]string{shared, w.upload("own", string(large))}, "write")
	saved, err := w.CreateMethod(t.Context(), "saved", req.Method.Tree)
	require.NoError(t, err)
	old, donor := w.start(req), w.start(requestOn([]string{"data:,x"}, "read"))
	w.output(old)
	w.output(donor)
	req = requestOn([]string{shared}, "{}")
	req.ReuseRunID = donor
	live := w.start(req)
	w.awaitCalls(1)

	pruned, err := w.Prune(t.Context(), time.Hour)
	require.NoError(t, err)
	assert.Equal(t, &spec.Pruned{}, pruned)

	pruned, err = w.Prune(t.Context(), 0)
	require.NoError(t, err)
	assert.Equal(t, 1, pruned.Runs)
	assert.Equal(t, 3, pruned.Files, "its own upload and its two outputs")
	assert.Greater(t, pruned.Bytes, int64(len(large)))
	index, err := os.Stat(filepath.Join(w.home, "index.db"))
	require.NoError(t, err)
	assert.Less(t, index.Size(), int64(len(large)))

	_, err = w.Status(t.Context(), old, 0)
	assert.ErrorIs(t, err, spec.RunNotFound)
	assert.NoDirExists(t, string(w.dir(old)))
	assert.Equal(t, []string{"x"}, w.output(donor))
	assert.True(t, w.dir(live).Working())
	assert.Equal(t, []string{"unused", "shared"}, w.fileNames(spec.FileQuery{}))
	_, _, err = w.Catalog.Resolve(t.Context(), saved.ID+"@draft")
	assert.NoError(t, err)
}

func TestPruneTakesTheNotesOfOldRuns(t *testing.T) {
	w := newWorld(t, newGate(1).reply)
	ended := w.start(requestOn([]string{"data:,x"}, "read"))
	w.output(ended)
	require.NoError(t, os.Mkdir(filepath.Join(w.home, notesDir), 0o700))
	const day = 24 * time.Hour
	for runID, age := range map[string]time.Duration{ended: 0, "run_new": 0, "run_recent": 2 * day, "run_old": 40 * day} {
		require.NoError(t, os.WriteFile(w.notePath(runID), nil, 0o600))
		require.NoError(t, os.Chtimes(w.notePath(runID), time.Time{}, time.Now().Add(-age)))
	}
	left := func(olderThan time.Duration) []string {
		_, err := w.Prune(t.Context(), olderThan)
		require.NoError(t, err)
		notes, err := filepath.Glob(filepath.Join(w.home, notesDir, "*"))
		require.NoError(t, err)
		return notes
	}
	assert.ElementsMatch(t, []string{w.notePath(ended), w.notePath("run_new"), w.notePath("run_recent")}, left(30*day))
	assert.Equal(t, []string{w.notePath("run_new")}, left(0), "a hosted run may still be under way")
}

func TestPruneTakesAnInterruptedRunOnlyWhenItIsTooLateToResume(t *testing.T) {
	w := newWorld(t, newGate(1).reply)
	id := w.start(request(1, "a", "b"))
	w.awaitCalls(2)
	w.kill()
	for want := range 2 {
		pruned, err := w.Prune(t.Context(), 0)
		require.NoError(t, err)
		if assert.Equal(t, want, pruned.Runs); want == 0 {
			w.age(id)
		}
	}
}
