//go:build peers

package e2e

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/pipelain/pipelain-mcp/internal/testkit"
)

var clashes = testkit.CorpusCase{Name: "clashes", Dir: "testdata/clashes"}

// A generatedCase is a valid method in a user's workspace, and a value of its output type if it has one.
type generatedCase struct {
	// ID is an identifier in every language; the method is in methods/ID.
	ID string `json:"id"`
	// Type is the output's concept code, and Sample a dry run's output, or its first item.
	Type   string          `json:"type,omitempty"`
	Sample json.RawMessage `json:"sample,omitempty"`
}

// generatedCases copies the valid corpus methods and the one with clashing names, and dry-runs each.
func generatedCases(t *testing.T, user *testkit.User, session *testkit.Session) (cases []generatedCase) {
	for _, c := range append(testkit.Corpus(t, "is_valid"), clashes) {
		generated := generatedCase{ID: "m_" + strings.ReplaceAll(c.Name, "-", "_")}
		user.Copy("methods/"+generated.ID, c.Dir)
		verdict := session.OK("mthds_validate", `{"method_dir":"methods/%s","graph_page":false}`, generated.ID)
		require.True(t, verdict.Get("is_valid").Bool(), verdict.Text)
		if output := verdict.Get("main_pipe.output"); output.Exists() {
			run := session.OK("mthds_run", `{"method_dir":"methods/%s","dry_run":true,"wait_seconds":120}`, generated.ID)
			require.Equal(t, "COMPLETED", run.Get("run_status").Str, run.Text)
			sample := run.Get("main_stuff")
			if output.Get("multiplicity").Str != "single" {
				sample = sample.Get("items.0")
			}
			ref := output.Get("concept_ref").Str
			if open := regexp.MustCompile(`^native\.(Anything|Composite|Dynamic)$`); sample.IsObject() && !open.MatchString(ref) {
				generated.Type, generated.Sample = ref[strings.LastIndex(ref, ".")+1:], json.RawMessage(sample.Raw)
			}
		}
		cases = append(cases, generated)
	}
	return cases
}

func TestPeerGeneratedCode(t *testing.T) {
	user := testkit.NewUser(t)
	session := user.Connect()
	cases := generatedCases(t, user, session)
	manifest, err := json.Marshal(cases)
	require.NoError(t, err)

	// generate writes each method's code to target/ID, with the cases beside them.
	generate := func(t *testing.T, target string) (run func(name string, args ...string) string) {
		for _, c := range cases {
			session.OK("mthds_codegen", `{"method_dir":"methods/%s","target":%q,"output_dir":"%[2]s/%[1]s"}`, c.ID, target)
		}
		user.Write(map[string]string{target + "/cases.json": string(manifest)})
		return func(name string, args ...string) string {
			cmd := exec.Command(name, args...)
			cmd.Dir = filepath.Join(user.Workspace, target)
			return testkit.Run(t, cmd)
		}
	}
	script := func(name string) string { return testkit.Root(t, "e2e", "testdata", "generated", name) }

	t.Run("go", func(t *testing.T) {
		run := generate(t, "go")
		var imports, checks strings.Builder
		for _, c := range cases {
			if c.Type != "" {
				fmt.Fprintf(&imports, "\t%s \"app/%[1]s\"\n", c.ID)
				fmt.Fprintf(&checks, "\tcheck[%s.%s](%q)\n", c.ID, c.Type, c.Sample)
			}
		}
		main, err := os.ReadFile(script("main.go.txt"))
		require.NoError(t, err)
		user.Write(map[string]string{
			"go/go.mod":  "module app\n\ngo 1.24\n",
			"go/main.go": strings.NewReplacer("\t// IMPORTS\n", imports.String(), "\t// CHECKS\n", checks.String()).Replace(string(main)),
		})
		run("go", "vet", "./...")
		assert.Empty(t, run("gofmt", "-l", "m_clashes"))

		// The typed function runs the method on the reference server.
		reference := testkit.Reference(t, testkit.ReferenceOptions{Model: testkit.StandInModel(t, 0)})
		assert.Equal(t, "2 out sample\n", run("go", "run", ".", reference.URL))
	})

	t.Run("ts-zod", func(t *testing.T) {
		run := generate(t, "ts-zod")
		bin := testkit.Npm(t, "typescript@5", "zod@4")
		require.NoError(t, os.Symlink(filepath.Dir(bin), filepath.Join(user.Workspace, "ts-zod", "node_modules")))
		user.Write(map[string]string{"ts-zod/tsconfig.json": `{"compilerOptions":{"module":"commonjs","target":"es2022","skipLibCheck":true,"types":[]}}`})
		run(filepath.Join(bin, "tsc"), "--strict")
		run(filepath.Join(bin, "node"), script("parse.js"))
		assertOfficialCheckAccepts(t, filepath.Join(user.Workspace, "ts-zod", "m_clashes"))
	})

	t.Run("python", func(t *testing.T) {
		python := strings.TrimSpace(testkit.Run(t, testkit.ReferenceCommand(t, "exec", "sh", "-c", "command -v python")))
		bin := testkit.Pip(t, "mypy", "pydantic")
		for target, module := range map[string]string{"python-pydantic": "models", "python-structures": "structures"} {
			run := generate(t, target)
			dir := filepath.Join(user.Workspace, target)
			testkit.Run(t, testkit.ReferenceCommand(t, "exec", "python", "-B", script("parse.py"), dir, module))
			run(filepath.Join(bin, "mypy"), "--python-executable", python, "--explicit-package-bases", "--follow-imports=silent", ".")
			assertOfficialCheckAccepts(t, filepath.Join(dir, "m_clashes"))
		}
	})
}

func assertOfficialCheckAccepts(t *testing.T, dir string) {
	t.Helper()
	testkit.Run(t, testkit.ReferenceCommand(t, "exec", "pipelex", "codegen", "check", dir))
}

// The hosted runner's code is the reference's own, so this also checks that we verify and pass on a server's answer.
func TestPeerGeneratedCodeHasTheReferencesNames(t *testing.T) {
	user := testkit.NewUser(t)
	local := user.Connect()
	hosted := user.Setenv("PIPELEX_BASE_URL=" + testkit.Reference(t, testkit.ReferenceOptions{}).URL).Connect()
	declared := regexp.MustCompile(`(?m)^(?:class|export (?:const|type|function)) ([^\s(]+)`)
	names := func(session *testkit.Session, method, target string) (names []string) {
		result := session.OK("mthds_codegen", `{"method_dir":%q,"target":%q,"output_dir":"out/%[1]s/%[2]s"}`, method, target)
		require.True(t, result.Get("is_current").Bool(), result.Text)
		for _, path := range result.Get("artifacts.#.written_to").Array() {
			code, err := os.ReadFile(filepath.Join(user.Workspace, path.Str))
			require.NoError(t, err)
			for _, match := range declared.FindAllStringSubmatch(string(code), -1) {
				names = append(names, match[1])
			}
		}
		return names
	}
	for i, c := range append([]testkit.CorpusCase{clashes}, testkit.Corpus(t, "is_valid")...) {
		if i%12 != 0 { // the reference takes a second for each
			continue
		}
		user.Copy(c.Name, c.Dir)
		for _, target := range []string{"ts-zod", "python-pydantic", "python-structures"} {
			if c.Name != clashes.Name || target == "ts-zod" { // Python has no class named None
				assert.Subset(t, names(local, c.Name, target), names(hosted, c.Name, target), "%s, %s", c.Name, target)
			}
		}
	}
}
