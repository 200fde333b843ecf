//go:build peers

package folder

import (
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/tidwall/sjson"

	"github.com/pipelain/pipelain-mcp/internal/testkit"
)

// written returns the files below a pipeline's output/, but for the records that hold times and prices.
func written(t *testing.T, dir string) files {
	found, output := files{}, os.DirFS(filepath.Join(dir, "output"))
	require.NoError(t, fs.WalkDir(output, ".", func(name string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() && name[0] != '.' {
			data, _ := fs.ReadFile(output, name)
			found[name] = string(data)
		}
		return err
	}))
	for _, name := range []string{"run.log", "cost_summary.json"} {
		assert.NotEmpty(t, found[name])
		delete(found, name)
	}
	return found
}

func TestPeerFolpipeLeavesTheSameStateAndFiles(t *testing.T) {
	b := newBench(t, nil, func(t turn) reply {
		switch system := t.system(); {
		case !t.Get("tools").Exists():
			return say("{}")
		case t.cue() == "shout":
			return inOrder(call("write_file", `{"path":"loud.txt","content":"É!"}`, "write_state", `{"key":"shouted","value":true}`))(t)
		case strings.Contains(system, "output/step-01-ingest/`"):
			return inOrder(call("read_file", `{"path":"input/a.txt"}`, "write_state", `{"key":"items","value":[1,{"b":"<é>"}]}`, "write_state", `{"key":"handoff","value":"read"}`))(t)
		case strings.Contains(system, "output/step-02-process/`") && !strings.Contains(system, "### shouted"):
			return inOrder(call("write_file", `{"path":"n/log.txt","content":"one\n","mode":"append"}`, "dispatch_task", `{"task":"shout","name":"Loud One"}`), say(`{"next":"step-02-process"}`))(t)
		case strings.Contains(system, "output/step-02-process/`"):
			return inOrder(call("write_file", `{"path":"n/log.txt","content":"two\n","mode":"append"}`), say("```json\n{\"next\":\"step-03-output\"}\n```"))(t)
		}
		return inOrder(call("write_file", `{"path":"result.md","content":"# Result"}`, "write_state", `{"key":"handoff","value":"written"}`))(t)
	})
	folpipe := b.Folpipe("theirs", b.model.URL)
	b.Write(files{"theirs/input/a.txt": "a"}).Copy("ours", b.path("theirs"))
	testkit.Run(t, folpipe("run", "theirs", "--input", "hello"))
	calls := len(b.model.Requests())
	b.ok("run", "ours", "--input", "hello")
	assert.Len(t, b.model.Requests(), 2*calls)

	theirFiles, ourFiles := written(t, b.path("theirs")), written(t, b.path("ours"))
	state := func(found files) string {
		timeless, err := sjson.Delete(found["state.json"], "_meta.started")
		require.NoError(t, err)
		delete(found, "state.json")
		return timeless
	}
	assert.JSONEq(t, state(theirFiles), state(ourFiles))
	assert.Equal(t, theirFiles, ourFiles)
	assert.Len(t, ourFiles, 3)
}

func TestPeerTheCVExampleInstallsItsDepsAndEndsInAPDF(t *testing.T) {
	wheels := t.TempDir()
	b := newBench(t, nil, func(t turn) reply {
		switch system := t.system(); {
		case strings.Contains(system, "# Read the posting"):
			return inOrder(call("fetch_page", `{"url":"file:///no-such-file"}`, "write_state", `{"key":"job","value":"Go developer"}`))(t)
		case strings.Contains(system, "# Draft the CV"):
			return inOrder(call("read_file", `{"path":"input/profile.md"}`, "write_file", `{"path":"output/cv.md","content":"# Zoë <Name>\n## Work\n- **Go** & SQL"}`))(t)
		}
		return inOrder(call("render_pdf", `{"path":"output/cv.md"}`))(t)
	})
	testkit.Wheels(t, wheels, "reportlab>=4,<5")
	b.Setenv("PIP_NO_INDEX=1", "PIP_FIND_LINKS="+wheels).Copy("cv", testkit.Root(t, "examples", "tailored-cv"))
	b.ok("trust", "cv")
	run := b.ok("run", "cv", "--input", "We need a Go developer.")
	assert.Contains(t, run.Stdout, "application/pdf")
	assert.Contains(t, b.read("cv/output/run.log"), "must start with http")
	assert.Regexp(t, `(?s)^%PDF-.*%%EOF`, b.read("cv/output/cv.pdf"))
	assert.Contains(t, b.ok("tools", "install", "cv").Stdout, "reportlab")
}
