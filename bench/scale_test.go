//go:build peers

package bench

import (
	"database/sql"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"
	_ "modernc.org/sqlite"

	"github.com/pipelain/pipelain-mcp/internal/testkit"
	"github.com/pipelain/pipelain-mcp/internal/testkit/growth"
	"github.com/pipelain/pipelain-mcp/internal/testkit/pdfs"
)

// once reports how long a single call takes. At these sizes, one is enough.
func (s *stdio) once(what, tool, arguments string, values ...any) (result gjson.Result) {
	report(what, timed(func() { result = s.call(tool, arguments, values...) })())
	return result
}

// runOnce reports the time of a run, which must complete, and the peak memory of its process. It returns the run's id.
func (s *stdio) runOnce(what, arguments string) (id string) {
	var peak mebibytes
	report(what, timed(func() {
		id = s.call("mthds_run", "%s", arguments).Get("run_id").Str
		pid := onlyChild(s.b, s.cmd.Process.Pid)
		for held, alive := heldAtMost(pid); alive; held, alive = heldAtMost(pid) {
			peak = held
			time.Sleep(10 * time.Millisecond)
		}
	})())
	run := s.call("mthds_run_status", `{"run_id":%q}`, id)
	require.Equal(s.b, "COMPLETED", run.Get("run_status").Str, run.Get("summary"))
	report("Peak memory of that run's process", peak)
	return id
}

func onlyChild(b *testing.B, parent int) (pid int) {
	lists, err := filepath.Glob(fmt.Sprintf("/proc/%d/task/*/children", parent))
	require.NoError(b, err)
	var children []string
	for _, list := range lists {
		text, _ := os.ReadFile(list) // a thread may have ended
		children = append(children, strings.Fields(string(text))...)
	}
	require.Len(b, children, 1)
	pid, err = strconv.Atoi(children[0])
	require.NoError(b, err)
	return pid
}

func BenchmarkScaleFiles(b *testing.B) {
	files := chainMethod(1)
	for i := len(files); i < 10_000; i++ {
		files[fmt.Sprintf("notes/%d/%d.md", i%100, i)] = strings.Repeat(fmt.Sprintf("Note %d. ", i), 100)
	}
	user := testkit.NewUser(b)
	testkit.WriteFiles(b, filepath.Join(user.Workspace, "method"), files)
	server := dial(b, user.Command())
	require.True(b, server.once("`mthds_validate`, 10,000 files", "mthds_validate", `{"method_dir":"method"}`).Get("is_valid").Bool())
	saved := server.once("`mthds_save_method`, 10,000 files", "mthds_save_method", `{"method_dir":"method","name":"notes"}`)
	server.once("`mthds_get_method` into a folder, 10,000 files", "mthds_get_method", `{"method_id":%s,"output_dir":"copy"}`, saved.Get("method_id").Raw)
}

func BenchmarkScalePipes(b *testing.B) {
	server := dial(b, testkit.NewUser(b).Write(reviewMethod(2000, 0)).Command())
	require.True(b, server.once("`mthds_validate` with the flowchart, 2,000 pipes", "mthds_validate", `{"method_dir":"."}`).Get("is_valid").Bool())
	server.once("`mthds_codegen` for Go, 2,000 pipes", "mthds_codegen", `{"method_dir":".","target":"go"}`)
	require.Equal(b, "completed", server.once("A dry run, 2,000 pipes", "mthds_run", `{"method_dir":".","dry_run":true}`).Get("state").Str)
}

func BenchmarkScaleFix(b *testing.B) {
	older := strings.NewReplacer("\ndescription =", "\ndefinition =", "\nprompt =", "\nprompt_template =").Replace(reviewMethod(2000, 0)["review.mthds"])
	server := dial(b, testkit.NewUser(b).Write(method{"review.mthds": older}).Command())
	require.True(b, server.once("`mthds_fix`, 2,000 pipes with retired keys", "mthds_fix", `{"method_dir":"."}`).Get("is_valid").Bool())
}

func BenchmarkScaleCases(b *testing.B) {
	files := onePipe("type = 'PipeCompose'\ninputs = { name = 'Text' }\noutput = 'Text'\ntemplate = 'Dear $name'")
	files["tests/cases.toml"] = growth.Repeat(10_000, "[[case]]\nname = 'c%[1]d'\ninputs = { name = 'n%[1]d' }\nexpect = 'Dear n%[1]d'\n")
	user := testkit.NewUser(b).Write(files)
	for _, command := range []string{"test", "log"} {
		report("`"+command+"`, 10,000 cases that call no model", timed(func() { require.Zero(b, user.Run(command).ExitCode) })())
	}
}

func BenchmarkScaleItems(b *testing.B) {
	server := dial(b, testkit.NewUser(b).UseModel(testkit.StandInModel(b, 0).URL).Write(batchMethod()).Command())
	id := server.runOnce("A batch of 10,000 model calls", fmt.Sprintf(`{"method_dir":".","inputs":%s,"max_calls":10000}`, tickets(10_000)))
	server.once("`mthds_run_status`, 10,000 items", "mthds_run_status", `{"run_id":%q}`, id)
	server.once("`mthds_run_results` for a step, 10,000 items", "mthds_run_results", `{"run_id":%q,"step":"answer"}`, id)
	server.once("`mthds_download_artifacts` as xlsx, 10,000 items", "mthds_download_artifacts", `{"run_id":%q,"format":"xlsx"}`, id)
}

// onePipe is a method of one pipe, whose table ends with keys.
func onePipe(keys string) method {
	return method{"main.mthds": "domain = 'large'\nmain_pipe = 'main'\n[pipe.main]\ndescription = 'The only pipe'\n" + keys}
}

func BenchmarkScalePDF(b *testing.B) {
	page := pdfs.Text(slices.Repeat([]string{"The supplier shall deliver the goods within thirty days of the order."}, 30)...)
	files := onePipe("type = 'PipeExtract'\ninputs = { contract = 'Document' }\noutput = 'Page[]'")
	files["short.pdf"], files["long.pdf"] = string(pdfs.Make(b, page)), string(pdfs.Make(b, slices.Repeat([]pdfs.Page{page}, 500)...))
	user := testkit.NewUser(b).Write(files)
	require.Zero(b, user.Run("run", "-i", "contract=short.pdf").ExitCode) // compiles PDFium
	dial(b, user.Command()).runOnce("The text of a PDF of 500 pages, with 2,000 characters each", `{"method_dir":".","inputs":{"contract":"long.pdf"}}`)
}

// largeOutputMethod makes a megabyte of each ticket.
func largeOutputMethod() method {
	files := batchMethod()
	files["batch.mthds"] = strings.NewReplacer("PipeLLM", "PipeCompose", `prompt = "Answer this ticket: $ticket"`, `template = "{{ ticket.text * 40000 }}"`).Replace(files["batch.mthds"])
	return files
}

func BenchmarkScaleOutput(b *testing.B) {
	server := dial(b, testkit.NewUser(b).Write(largeOutputMethod()).Command())
	id := server.runOnce("A run with an output of 50 MB", fmt.Sprintf(`{"method_dir":".","inputs":%s}`, tickets(50)))
	server.once("`mthds_run_results` with a path, 50 MB", "mthds_run_results", `{"run_id":%q,"path":"items[49].text[900000:]"}`, id)
	server.once("`mthds_download_artifacts`, 50 MB", "mthds_download_artifacts", `{"run_id":%q}`, id)
}

func BenchmarkScaleRuns(b *testing.B) {
	user := testkit.NewUser(b).Write(chainMethod(1))
	require.Zero(b, user.Run("run", "--dry-run").ExitCode)
	// The other runs are copies of this one's rows in the index, and have no folders.
	index, err := sql.Open("sqlite", filepath.Join(user.Home, ".pipelain", "index.db")+"?_pragma=busy_timeout(10000)")
	require.NoError(b, err)
	for _, insert := range []string{
		`INSERT INTO runs (id, created, status, method_id, run) SELECT id || n, created - n, status, method_id, replace(run, id, id || n) FROM copies, runs`,
		`INSERT INTO run_orders (run_id, fingerprint, document) SELECT run_id || n, fingerprint, document FROM copies, run_orders`,
	} {
		_, err := index.Exec(`WITH RECURSIVE copies (n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM copies WHERE n < 99999) ` + insert)
		require.NoError(b, err)
	}
	require.NoError(b, index.Close())
	dial(b, user.Command()).once("`mthds_list_runs`, 100,000 runs", "mthds_list_runs", `{}`)
	report("`runs --prune` of 100,000 runs, the index alone", timed(func() {
		require.Contains(b, user.Run("runs", "--prune", "--older-than", "0").Stdout, "100000")
	})())
}
