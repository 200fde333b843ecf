package bundle

import (
	"encoding/json"
	"fmt"
	"io/fs"
	"net"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/pipelain/pipelain-mcp/internal/testkit"
	"github.com/pipelain/pipelain-mcp/internal/trust"
	"github.com/pipelain/pipelain-mcp/spec"
)

func TestTreeRule(t *testing.T) {
	files := map[string]string{
		"m/.gitignore":        "\ufeff*.txt\r\n!keep.txt\r\n!.env\r\n!inputs.json\r\n!drafts/back.md\r\n",
		"m/METHODS.toml":      "[package]\nexclude = ['drafts/*', 'keep.txt']",
		"m/sub/.gitignore":    "!deep.txt",
		"m/method-graph.html": flowchartMark,
		".gitignore":          "*.md",
	}
	kept := strings.Fields("LICENSE-MIT METHODS.toml a.MTHDS drafts/back.md keep.txt sub/cafe\u0301.md sub/deep.txt sub/inputs.json/a.md sub/method-graph.html")
	for _, name := range append(strings.Fields(`.env .git/config __pycache__/a.pyc sub/node_modules/a.js venv/pyvenv.cfg venv/a.py repo/.git repo/a.md
		nested/METHODS.toml nested/a.mthds inputs.json sub/inputs.toml notes.txt drafts/a.md`), kept...) {
		if files["m/"+name] == "" {
			files["m/"+name] = pipelexFlowchartMark
		}
	}
	f := newFixture(t, files)
	f.link("m/ignored.txt", "..")
	kept[5] = "sub/café.md"
	assert.Equal(t, kept, f.paths("m"))

	read, err := f.read("./m/")
	require.NoError(t, err)
	assert.Equal(t, "m/LICENSE-MIT", read.Sent[0])
	assert.Equal(t, f.abs("m"), read.Dir)
}

func TestKindsOfMethod(t *testing.T) {
	for name, content := range map[string]string{"old.plx": method, "pipeline.yaml": "", "agents.yaml": "", "talk.yml": `msm_version: "1.0"`} {
		assert.Equal(t, []string{name}, newFixture(t, map[string]string{name: content}).paths("."))
	}
	_, err := newFixture(t, map[string]string{"ci.yaml": "a: 1", ".gitignore": "old.mthds", "old.mthds": method, "triage/a.mthds": method}).read(".")
	assert.Contains(t, refused(t, err, "no_method_file").NextStep.Detail, "such as triage.")
}

func TestFolderRefusals(t *testing.T) {
	cases := map[string]map[string]string{
		"virtual_environment": {"pyvenv.cfg": ""},
		"empty_bundle":        {"b.mthds": "\ufeff \r\n"},
		"gitignore_not_utf8":  {".gitignore": "caf\xe9"},
		"wrong_extension":     {"dump.sqlite": "x"},
		"secret_suspected":    {"id_rsa": "x"},
		"several_faults":      {"a.exe": "x", "b.mthds": ""},
	}
	if runtime.GOOS == "linux" {
		cases["invalid_tree_path"] = map[string]string{"caf\xe9/a.md": "x"}
		cases["path_collision"] = map[string]string{"A.mthds": method}
		cases["normalization_collision"] = map[string]string{"é.md": "x", "e\u0301.md": "x"}
	}
	for reason, files := range cases {
		files["a.mthds"] = method
		_, err := newFixture(t, files).read(".")
		assert.Equal(t, "method_dir", refused(t, err, reason).Location.Field)
	}

	f := newFixture(t, map[string]string{"m/a.mthds": method, "s/a.mthds": method, "bad/a.mthds": method, "bad/METHODS.toml": "[package]\nexclude = 'private'"})
	f.link("m/b.mthds", "m/a.mthds")
	for dir, reason := range map[string]string{"m": "symbolic_link", "m/a.mthds": "not_a_directory", "none": "not_found", "bad": ""} {
		_, err := f.read(dir)
		refused(t, err, reason)
	}
	t.Chdir(f.abs("s")) // a socket's path must be short
	socket, err := net.Listen("unix", "a.txt")
	require.NoError(t, err)
	defer socket.Close()
	_, err = f.read("s")
	refused(t, err, "special_file")
}

func TestLimitsAreCheckedBeforeReading(t *testing.T) {
	f := newFixture(t, map[string]string{"a.mthds": method, "b.txt": newKey()})
	for reason, limits := range map[string]spec.TreeLimits{
		"too_many_files": {MaxFiles: 1, MaxFileBytes: 99, MaxTotalBytes: 99},
		"file_too_large": {MaxFiles: 2, MaxFileBytes: 39, MaxTotalBytes: 99},
		"tree_too_large": {MaxFiles: 2, MaxFileBytes: 40, MaxTotalBytes: 54},
	} {
		_, err := f.ReadDir("method_dir", ".", limits)
		refused(t, err, reason)
	}
}

func TestAFileThatChangesAfterListingIsBusy(t *testing.T) {
	for _, content := range []string{"", method + " and more"} {
		f := newFixture(t, map[string]string{"a.mthds": method})
		listed, done, err := list("method_dir", ".", f.root, spec.DefaultTreeLimits(), true)
		require.NoError(t, err)
		testkit.WriteFiles(t, f.Root(), map[string]string{"a.mthds": content})
		_, err = f.guard(listed)
		done()
		assert.ErrorIs(t, err, spec.ClientWorkspaceBusy)
	}
}

func TestAWorkersPanicFailsOnlyTheRead(t *testing.T) {
	_, err := load(make([]pending, 100), func(int, spec.File) { panic("a fault of ours") })
	assert.Equal(t, spec.RuntimeUnexpected, spec.AsProblem(err).Errors[0].Code)
}

func TestSecretsAreNamedByPlaceAndTrustedByHash(t *testing.T) {
	key := newKey()
	files := map[string]string{"m/a.mthds": method + "\n# " + key, "m/it's.md": key, "m/model.bin": "weights"}
	f := newFixture(t, files)
	allow := func(name string) {
		require.NoError(t, f.trust.Add(trust.Grant{Kind: trust.File, ID: spec.NewFile("", []byte(files[name])).SHA256}))
	}
	allow("m/model.bin")
	_, err := f.read("m")
	problem := refused(t, err, "secret_suspected")
	assert.Contains(t, problem.Detail, "m/a.mthds (GitHub token, line 2); m/it's.md (GitHub token, line 1)")
	assert.Equal(t, &spec.Location{Field: "method_dir", File: "a.mthds", Line: 2}, problem.Location)
	encoded, err := json.Marshal(problem)
	require.NoError(t, err)
	assert.NotContains(t, string(encoded), key[4:12])

	allow("m/a.mthds")
	_, err = f.read("m")
	assert.Contains(t, refused(t, err, "secret_suspected").NextStep.Detail, `trust --file 'm/it'\''s.md'`)
	allow("m/it's.md")
	assert.Len(t, f.paths("m"), 3)

	testkit.WriteFiles(t, f.Root(), map[string]string{"m/it's.md": key + "\n"})
	_, err = f.read("m")
	refused(t, err, "secret_suspected")
}

func TestMethodOf(t *testing.T) {
	f := newFixture(t, map[string]string{
		"loose/a.mthds": method, "loose/inner/b.mthds": method, "loose/templates/t.html": "", "loose/.cache/c.txt": "", "loose/repo/.git": "", "loose/repo/r.md": "",
		"pkg/METHODS.toml": "", "pkg/a.mthds": method, "pkg/parts/b.mthds": method, "other/notes.md": "", "../a.mthds": method,
	})
	for file, want := range map[string]string{
		"loose/a.mthds": "loose", "loose/inner/b.mthds": "loose/inner", "loose/templates/t.html": "loose", "pkg/parts/b.mthds": "pkg",
		"loose/.cache/c.txt": "", "loose/repo/r.md": "", "other/notes.md": "", "../a.mthds": "",
	} {
		dir, found := f.MethodOf(file)
		if assert.Equal(t, want != "", found, file) && found {
			assert.Equal(t, f.abs(want), dir)
		}
	}
}

func TestPackagesComeFromTheNearestPlace(t *testing.T) {
	files := map[string]string{"team/m/a.mthds": `steps = ["example.com/Acme/near@v1->d.p", 'example.com/acme/above->p', "example.com/acme/home->p", "example.com/acme/none->p"]`}
	for _, place := range []string{"team/m near", ". near", ". above", ".. above", ".. home", ". unused"} {
		dir, name, _ := strings.Cut(place, " ")
		files[dir+"/.mthds/methods/"+name+"/METHODS.toml"] = fmt.Sprintf("[package]\naddress = 'example.com/acme'\nname = %q", name)
		files[dir+"/.mthds/methods/"+name+"/b.mthds"] = "# " + dir
	}
	f := newFixture(t, files)
	read, err := f.read("team/m")
	require.NoError(t, err)
	from := map[string]string{}
	for address, tree := range read.Dependencies {
		file, _ := tree.File("b.mthds")
		from[address] = string(file.Data)
	}
	assert.Equal(t, map[string]string{"example.com/Acme/near": "# team/m", "example.com/acme/above": "# .", "example.com/acme/home": "# .."}, from)

	testkit.WriteFiles(t, f.home, map[string]string{".mthds/methods/home/notes.md": newKey()})
	_, err = f.read("team/m")
	refused(t, err, "secret_suspected")
}

func TestEveryRealMethodIsRead(t *testing.T) {
	corpus, err := filepath.EvalSymlinks(testkit.Shared(t, "corpus"))
	require.NoError(t, err)
	workspace := newFixture(t, nil).Allow(corpus)
	folders := map[string]bool{}
	require.NoError(t, filepath.WalkDir(corpus, func(path string, _ fs.DirEntry, err error) error {
		if dir, found := workspace.MethodOf(path); found {
			folders[dir] = true
		}
		return err
	}))
	assert.Greater(t, len(folders), 100)
	for dir := range folders {
		_, err := workspace.ReadDir("method_dir", dir, spec.DefaultTreeLimits())
		assert.NoError(t, err)
	}
}

func TestDocsListEveryAllowedName(t *testing.T) {
	page, err := os.ReadFile(testkit.Root(t, "docs", "trust.md"))
	require.NoError(t, err)
	for _, name := range append(folderNames, folderExtensions...) {
		assert.Contains(t, string(page), "`"+name+"`")
	}
}

func BenchmarkReadDir(b *testing.B) {
	prose, err := os.ReadFile(testkit.Root(b, "docs", "trust.md"))
	require.NoError(b, err)
	for count, size := range map[int]int{3: 2_000, 1000: 20_000} {
		b.Run(fmt.Sprint(count, " files"), func(b *testing.B) {
			content := strings.Repeat(string(prose), 20)[:size]
			files := map[string]string{"m/a.mthds": content}
			for i := 1; i < count; i++ {
				files[fmt.Sprintf("m/%s/%d.md", strings.Repeat("d", i/50), i)] = content
			}
			f := newFixture(b, files)
			b.SetBytes(int64(count * size))
			b.ReportAllocs()
			for b.Loop() {
				_, err := f.read("m")
				require.NoError(b, err)
			}
		})
	}
}
