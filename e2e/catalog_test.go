package e2e

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"

	"github.com/pipelain/pipelain-mcp/internal/testkit"
	"github.com/pipelain/pipelain-mcp/internal/testkit/fakeapi"
)

// inBothCatalogs runs a test on the local runner and on the fake hosted API.
func inBothCatalogs(t *testing.T, test func(t *testing.T, user *testkit.User)) {
	t.Parallel()
	t.Run("local", func(t *testing.T) { test(t, newAuthor(t)) })
	t.Run("hosted", func(t *testing.T) {
		user, _ := newHostedAuthor(t)
		test(t, user)
	})
}

func newHostedAuthor(t *testing.T) (*testkit.User, *fakeapi.Server) {
	user := newAuthor(t)
	api := fakeapi.New(t, fakeapi.Options{})
	return user.Setenv(api.Env()...), api
}

// visibleFiles reads a folder of the workspace, without its dot-named entries.
func visibleFiles(t *testing.T, user *testkit.User, dir string) map[string]string {
	t.Helper()
	files, root := map[string]string{}, os.DirFS(filepath.Join(user.Workspace, dir))
	_ = fs.WalkDir(root, ".", func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.Type().IsRegular() && !strings.Contains("/"+path, "/.") {
			files[path] = textAt(t, user, dir+"/"+path)
		}
		return nil
	})
	return files
}

func textAt(t *testing.T, user *testkit.User, path string) string {
	t.Helper()
	data, err := os.ReadFile(filepath.Join(user.Workspace, path))
	require.NoError(t, err)
	return string(data)
}

func greeting(word string) string { return strings.Replace(greetMethod, "Hello", word, 1) }

func TestSavePublishAndRunEachVersion(t *testing.T) {
	inBothCatalogs(t, func(t *testing.T, user *testkit.User) {
		session := user.Connect()
		requireProblem(t, session.Call("mthds_save_method", `{"method_dir":"greet"}`), "client.argument_invalid/required")
		saved := session.OK("mthds_save_method", `{"method_dir":"greet","name":"Greeter"}`)
		id := saved.Get("method_id").Str
		assert.JSONEq(t, `["created","never_published",null,true,true,"greet/.pipelex/method.json"]`,
			saved.Get(`[saved,publish_state,latest_version,is_valid,link_file.written,link_file.path]`).Raw)
		requireProblem(t, session.Call("mthds_validate", `{"method_id":%q}`, id), "pipelex.catalog.not_published")

		publish := func(token string) testkit.ToolResult {
			return session.Call("mthds_publish_method", `{"method_id":%q,"expected_draft_updated_at":%q}`, id, token)
		}
		save := func(method string) string {
			user.Write(map[string]string{"greet/main.mthds": method})
			return session.OK("mthds_save_method", `{"method_dir":"greet"}`).Get("updated_at").Str
		}
		first := saved.Get("updated_at").Str
		assert.JSONEq(t, `["published",1,"draft_unchanged",null]`, publish(first).Get("[outcome,version,publish_state,crate_fingerprint]").Raw)
		assert.JSONEq(t, `["unchanged",1]`, publish(first).Get("[outcome,version]").Raw)
		refused := publish(save(strings.Replace(greetMethod, `output = "Text"`, `output = "Nothing"`, 1)))
		assert.JSONEq(t, `["ok","refused","invalid",false]`, refused.Get("[status,outcome,reason,is_valid]").Raw)
		assert.NotEmpty(t, refused.Get("validation_errors").Array())
		second := save(greeting("Hi"))
		stale := publish(first)
		requireProblem(t, stale, "pipelex.catalog.update_conflict")
		assert.Contains(t, stale.Get("problem.message").Str, second)
		assert.EqualValues(t, 2, publish(second).Get("version").Int())
		save(greeting("Hey"))

		for suffix, want := range map[string]string{"": "Hi Ada", "@1": "Hello Ada", "@2": "Hi Ada", "@draft": "Hey Ada"} {
			assert.True(t, session.OK("mthds_validate", `{"method_id":%q}`, id+suffix).Get("is_runnable").Bool())
			run := session.OK("mthds_run", `{"method_id":%q,"inputs":{"who":"Ada"},"wait_seconds":100}`, id+suffix)
			assert.Equal(t, want, run.Get("main_stuff.text").Str, suffix)
		}
		requireProblem(t, session.Call("mthds_validate", `{"method_id":%q}`, id+"@3"), "pipelex.catalog.not_found")
		assert.Equal(t, greeting("Hey"), session.OK("mthds_get_method", `{"method_id":%q}`, id).Get("files.0.content").Str)
		assert.Equal(t, greetMethod, session.OK("mthds_get_method", `{"method_id":%q}`, id+"@1").Get("files.0.content").Str)
		requireProblem(t, session.Call("mthds_save_method", `{"method_dir":"greet","method_id":%q}`, id+"@1"), "client.argument_invalid/version_suffix")

		assert.Equal(t, "renamed", session.OK("mthds_save_method", `{"method_dir":"greet","name":"Welcomer"}`).Get("saved").Str)
		assert.JSONEq(t, fmt.Sprintf(`[%q]`, id), session.OK("mthds_list_methods", `{"query":" welCOM "}`).Get("methods.#.method_id").Raw)

		// A version is restored only on purpose.
		pulled := session.OK("mthds_get_method", `{"method_id":%q,"output_dir":"greet"}`, id+"@1")
		assert.EqualValues(t, 1, gjson.Get(textAt(t, user, "greet/.pipelex/method.json"), "synced_version").Int())
		requireProblem(t, session.Call("mthds_save_method", `{"method_dir":"greet"}`), "client.argument_invalid/required")
		session.OK("mthds_save_method", `{"method_dir":"greet","expected_updated_at":%s}`, pulled.Get("updated_at").Raw)
		assert.Equal(t, greetMethod, session.OK("mthds_get_method", `{"method_id":%q}`, id).Get("files.0.content").Str)
	})
}

func TestACopiedFolderMustSayWhatItIs(t *testing.T) {
	inBothCatalogs(t, func(t *testing.T, user *testkit.User) {
		session := user.Connect()
		id := session.OK("mthds_save_method", `{"method_dir":"greet","name":"Greeter"}`).Get("method_id").Str
		user.Copy("copy", filepath.Join(user.Workspace, "greet")).Copy("fork", filepath.Join(user.Workspace, "greet"))
		requireProblem(t, session.Call("mthds_save_method", `{"method_dir":"copy","name":"Other"}`), "client.target_exists")
		fork := session.OK("mthds_save_method", `{"method_dir":"fork","as_new":true,"name":"Greeter"}`).Get("method_id").Str
		assert.NotEqual(t, id, fork)
		assert.Equal(t, fork, session.OK("mthds_save_method", `{"method_dir":"fork"}`).Get("method_id").Str)
		requireProblem(t, session.Call("mthds_save_method", `{"method_dir":"copy","method_id":%q}`, fork), "client.argument_invalid/linked_elsewhere")
		session.OK("mthds_save_method", `{"method_dir":"copy","method_id":%q}`, id)
		session.OK("mthds_save_method", `{"method_dir":"copy"}`)

		// Those saves changed no file, so the first folder has still seen the draft.
		user.Write(map[string]string{"greet/main.mthds": greeting("Hi")})
		session.OK("mthds_save_method", `{"method_dir":"greet"}`)

		blind := session.Call("mthds_save_method", `{"method_dir":"chain","method_id":%q}`, id)
		requireProblem(t, blind, "pipelex.catalog.update_conflict")
		assert.Equal(t, `["main.mthds"]`, blind.Get("problem.params.differing").Raw)
		session.OK("mthds_save_method", `{"method_dir":"chain","method_id":%q,"expected_updated_at":%s}`, id, blind.Get("problem.params.updated_at").Raw)
	})
}

func TestNeitherSideOfAConflictIsLost(t *testing.T) {
	inBothCatalogs(t, func(t *testing.T, user *testkit.User) {
		user.Write(map[string]string{"greet/mine.md": "0", "greet/theirs.md": "0", "greet/both.md": "0", "greet/old/gone.md": "0"})
		session := user.Connect()
		id := session.OK("mthds_save_method", `{"method_dir":"greet","name":"Greeter"}`).Get("method_id").Str
		pull := func(dir string, overwrite bool) testkit.ToolResult {
			return session.Call("mthds_get_method", `{"method_id":%q,"output_dir":%q,"overwrite":%t}`, id, dir, overwrite)
		}
		assert.Equal(t, "peer/both.md", pull("peer", false).Get("files.0.written_to").Str)
		require.Equal(t, visibleFiles(t, user, "greet"), visibleFiles(t, user, "peer"))
		requireProblem(t, pull("chain", true), "client.target_exists")

		user.Write(map[string]string{"greet/mine.md": "mine", "greet/both.md": "mine", "greet/new.md": "mine"})
		edited := visibleFiles(t, user, "greet")
		requireProblem(t, pull("greet", true), "client.target_exists")
		user.Write(map[string]string{"peer/theirs.md": "theirs", "peer/both.md": "theirs"})
		require.NoError(t, os.RemoveAll(filepath.Join(user.Workspace, "peer/old")))
		session.OK("mthds_save_method", `{"method_dir":"peer"}`)

		for code, refused := range map[string]testkit.ToolResult{
			"pipelex.catalog.update_conflict": session.Call("mthds_save_method", `{"method_dir":"greet"}`), "client.target_exists": pull("greet", false),
		} {
			requireProblem(t, refused, code)
			assert.Equal(t, `["both.md","mine.md","new.md"]`, refused.Get("problem.params.changed_locally").Raw)
			assert.Equal(t, `["both.md","old/gone.md","theirs.md"]`, refused.Get("problem.params.changed_in_catalog").Raw)
		}
		require.Equal(t, edited, visibleFiles(t, user, "greet"))

		merged := pull("greet", true)
		assert.JSONEq(t, `[["mine.md"],["both.md"],["old/gone.md"],["new.md"]]`, merged.Get("[kept,replaced,removed,unmanaged]").Raw, merged.Text)
		want := map[string]string{"main.mthds": greetMethod, "mine.md": "mine", "new.md": "mine", "theirs.md": "theirs", "both.md": "theirs"}
		assert.Equal(t, want, visibleFiles(t, user, "greet"))
		assert.Equal(t, map[string]string{"both.md": "mine", "old/gone.md": "0"}, visibleFiles(t, user, merged.Get("replaced_dir").Str))
		session.OK("mthds_save_method", `{"method_dir":"greet"}`)
		require.False(t, pull("peer", false).IsError)
		assert.Equal(t, want, visibleFiles(t, user, "peer"))
	})
}

func TestAFolderStaysWithItsCatalog(t *testing.T) {
	user := newAuthor(t)
	id := user.Connect().OK("mthds_save_method", `{"method_dir":"greet","name":"Greeter"}`).Get("method_id").Str
	first, second := fakeapi.New(t, fakeapi.Options{}), fakeapi.New(t, fakeapi.Options{})
	session := user.Setenv(first.Env()...).Connect()
	assert.Equal(t, `["local","`+id+`"]`, session.OK("mthds_save_method", `{"method_dir":"greet"}`).Get("[runner,method_id]").Raw)
	assert.Empty(t, first.Requests("POST /v1/validate"))
	hosted := session.OK("mthds_save_method", `{"method_dir":"greet","as_new":true,"name":"Greeter"}`).Get("method_id").Str

	session = user.Setenv(second.Env()...).Connect()
	requireProblem(t, session.Call("mthds_save_method", `{"method_dir":"greet","method_id":%q}`, hosted), "client.argument_invalid/linked_elsewhere")
	assert.Empty(t, second.Requests("POST /v1/validate"))
	require.Equal(t, hosted, session.OK("mthds_save_method", `{"method_dir":"chain","name":"Same id"}`).Get("method_id").Str)
	requireProblem(t, session.Call("mthds_get_method", `{"method_id":%q,"output_dir":"greet"}`, hosted), "client.target_exists")
}

func TestALinkThatCannotBeUsedStillClaimsItsFolder(t *testing.T) {
	user := newAuthor(t).Write(map[string]string{"chain/.pipelex/method.json": "<<<<<<< HEAD", "people/pipelex-method.json": "{}"})
	session := user.Connect()
	id := session.OK("mthds_save_method", `{"method_dir":"greet","name":"Greeter"}`).Get("method_id").Str
	requireProblem(t, session.Call("mthds_save_method", `{"method_dir":"chain","as_new":true,"name":"x"}`), "client.file_unreadable")
	requireProblem(t, session.Call("mthds_get_method", `{"method_id":%q,"output_dir":"chain"}`, id), "client.target_exists")
	requireProblem(t, session.Call("mthds_save_method", `{"method_dir":"people","name":"x"}`), "client.argument_invalid/legacy_link")
	assert.Equal(t, "<<<<<<< HEAD", textAt(t, user, "chain/.pipelex/method.json"))
	requireProblem(t, session.Call("mthds_get_method", `{"method_id":%q,"output_dir":"../out"}`, id), "client.argument_invalid/outside_workspace")
	requireProblem(t, session.Call("mthds_get_method", `{"method_id":"mt_local_none","output_dir":"none"}`), "pipelex.catalog.not_found")
	assert.NoDirExists(t, filepath.Join(user.Workspace, "none"))
}

func TestASaveWhoseAnswerWasLostIsNotMadeTwice(t *testing.T) {
	user, api := newHostedAuthor(t)
	session := user.Copy("twin", filepath.Join(user.Workspace, "greet")).Connect()
	twin := session.OK("mthds_save_method", `{"method_dir":"twin","name":"Greeter"}`).Get("method_id").Str
	api.Inject("POST /v1/methods", fakeapi.Drop, fakeapi.AfterServing(fakeapi.Drop))
	for range 2 {
		requireProblem(t, session.Call("mthds_save_method", `{"method_dir":"greet","name":"Greeter"}`), "client.outcome_unknown")
	}
	saved := session.OK("mthds_save_method", `{"method_dir":"greet","name":"Greeter"}`)
	assert.Equal(t, "created", saved.Get("saved").Str)
	assert.NotEqual(t, twin, saved.Get("method_id").Str)
	assert.EqualValues(t, 2, session.OK("mthds_list_methods", `{}`).Get("returned_count").Int())

	api.Inject("PUT /v1/methods/{id}/draft", fakeapi.AfterServing(fakeapi.Drop))
	user.Write(map[string]string{"greet/main.mthds": greeting("Hi")})
	requireProblem(t, session.Call("mthds_save_method", `{"method_dir":"greet"}`), "client.outcome_unknown")
	user.Write(map[string]string{"greet/main.mthds": greeting("Hey")})
	session.OK("mthds_save_method", `{"method_dir":"greet"}`)
}

func TestWhatStopsASaveAndWhatDoesNot(t *testing.T) {
	user, api := newHostedAuthor(t)
	session := user.Connect()
	api.Inject("POST /v1/validate", fakeapi.Problem(403, "auth.forbidden", nil), fakeapi.Problem(501, "pipelex.deployment.custom_code_requires_sandbox", nil))
	requireProblem(t, session.Call("mthds_save_method", `{"method_dir":"greet","name":"Greeter"}`), "auth.forbidden")
	assert.Empty(t, api.Requests("POST /v1/methods"))
	unchecked := session.OK("mthds_save_method", `{"method_dir":"greet","name":"Greeter"}`)
	assert.Equal(t, `[501,["greet/main.mthds"]]`, unchecked.Get("[validation_refused.status,is_valid,files_sent]").Raw)
	api.Inject("PATCH /v1/methods/{id}", fakeapi.Problem(403, "auth.forbidden", nil))
	unnamed := session.OK("mthds_save_method", `{"method_dir":"greet","name":"Other"}`)
	assert.Equal(t, `["updated","Greeter","auth.forbidden"]`, unnamed.Get("[saved,name,rename_error.code]").Raw)
}

func TestASavedPathCannotLeaveItsFolderOrHideInIt(t *testing.T) {
	user, api := newHostedAuthor(t)
	session := user.Connect()
	for _, paths := range [][]string{{"../up.md"}, {".git/config"}, {"a/.env"}, {"A.md", "a.md"}} {
		var files []string
		for _, path := range paths {
			files = append(files, fmt.Sprintf(`{"path":%q,"sha256":%q,"size":1,"url":%q}`, path, strings.Repeat("0", 64), api.URL+"/storage"))
		}
		api.Inject("GET /v1/methods/{id}", fakeapi.Answer(200, `{"method_id":"mt_1","updated_at":"t","files":[`+strings.Join(files, ",")+`]}`))
		refused := session.Call("mthds_get_method", `{"method_id":"mt_1","output_dir":"pulled"}`)
		requireProblem(t, refused, "method.package_invalid")
		assert.Equal(t, paths[len(paths)-1], refused.Get("problem.location.file").Str)
	}
	assert.NoDirExists(t, filepath.Join(user.Workspace, "pulled"))
	assert.Empty(t, api.Requests("GET /storage"))
}

func TestLargeListingsAndMethodsStayBoundedAndSkipNothing(t *testing.T) {
	inBothCatalogs(t, func(t *testing.T, user *testkit.User) {
		const methods = 24
		user.Write(map[string]string{"greet/main.mthds": "description = \"" + strings.Repeat("long ", 200) + "\"\n" + greetMethod})
		session := user.Connect()
		for i := range methods {
			session.OK("mthds_save_method", `{"method_dir":"greet","as_new":true,"name":"%d %s"}`, i, strings.Repeat("n", 300))
		}
		seen, pages := map[string]bool{}, 0
		for cursor := "null"; pages == 0 || cursor != "null"; pages++ {
			page := session.OK("mthds_list_methods", `{"limit":50,"cursor":%s}`, cursor)
			assert.Less(t, len(page.Text)+len(page.Raw), 35_000)
			for _, row := range page.Get("methods").Array() {
				assert.Equal(t, "[true,true]", row.Get("[name_truncated,description_truncated]").Raw)
				seen[row.Get("method_id").Str] = true
			}
			cursor = page.Get("next_cursor").Raw
		}
		assert.Len(t, seen, methods)
		assert.Greater(t, pages, 1)

		user.Write(map[string]string{"greet/logo.png": "\x89PNG\xff", "greet/notes.md": strings.Repeat("word ", 20_000), "greet/z.md": "z"})
		id := session.OK("mthds_save_method", `{"method_dir":"greet"}`).Get("method_id").Str
		got := session.OK("mthds_get_method", `{"method_id":%q}`, id)
		assert.Equal(t, `[true,true,100000]`, got.Get("[truncated,files.0.binary,files.2.bytes]").Raw)
		assert.Len(t, got.Get("files.#.content").Array(), 1)
	})
}

func TestStoredFilesAreListedAndFiltered(t *testing.T) {
	inBothCatalogs(t, func(t *testing.T, user *testkit.User) {
		session := user.Write(map[string]string{"Invoice.pdf": smallPDF}).Connect()
		uri := session.OK("mthds_prepare_inputs", `{"method_dir":"documents","inputs":{"documents":["Invoice.pdf"]}}`).Get("uploads.0").Str
		listed := session.OK("mthds_list_files", `{"query":"invoice","format":[" .PDF","pdf"],"kind":"uploaded"}`)
		assert.Equal(t, fmt.Sprintf(`[1,%q,"Invoice.pdf",false]`, uri), listed.Get("[returned_count,files.0.uri,files.0.name,files.0.name_truncated]").Raw)
		assert.Equal(t, "[]", session.OK("mthds_list_files", `{"format":["image"]}`).Get("files").Raw)
		for arguments, reason := range map[string]string{
			`{"format":["a b"]}`: "not_a_format", `{"format":[]}`: "out_of_range", `{"method_id":"mt_x@1"}`: "version_suffix",
			`{"method_id":"a/b"}`: "not_a_catalog_id", `{"query":"` + strings.Repeat("é", 201) + `"}`: "too_long",
		} {
			requireProblem(t, session.Call("mthds_list_files", arguments), "client.argument_invalid/"+reason)
		}
	})
}

func TestTheCatalogInATerminal(t *testing.T) {
	inBothCatalogs(t, func(t *testing.T, user *testkit.User) {
		id := gjson.Get(succeed(t, user, "save", "greet", "--json").Stdout, "method_id").Str
		assert.Regexp(t, id+` +greet`, succeed(t, user, "methods").Stdout)
		assert.Contains(t, succeed(t, user, "get", id).Stdout, greetMethod)
		succeed(t, user, "get", id, "../elsewhere")

		user.Write(map[string]string{"greet/main.mthds": greeting("Hi")})
		unsaved := user.Run("publish", "greet")
		assert.Equal(t, 1, unsaved.ExitCode)
		assert.Contains(t, unsaved.Stderr, "`pipelain-mcp save`")
		succeed(t, user, "save", "greet")
		assert.Contains(t, succeed(t, user, "publish", "greet").Stdout, id+"@1")
		assert.Contains(t, succeed(t, user, "publish", id).Stdout, "already published")
		succeed(t, user, "get", "../elsewhere")
		assert.Equal(t, greeting("Hi"), textAt(t, user, "../elsewhere/main.mthds"))

		user.Copy("copy", filepath.Join(user.Workspace, "greet"))
		assert.Contains(t, user.Run("save", "copy").Stderr, "--as-new")
		assert.Equal(t, 2, user.Run("save", "copy", "--as-new", "--method-id", id).ExitCode)
		assert.Contains(t, succeed(t, user, "save", "copy", "--as-new").Stdout, `"copy"`)
	})
}

func TestAKeyIsNoNameForAMethod(t *testing.T) {
	saved := newAuthor(t).Connect().Call("mthds_save_method", `{"method_dir":"greet","name":"ghp`+`_i0VpEBOWfbZAVaBSo63bbH6xnAbnBEoonCrb"}`)
	requireProblem(t, saved, "client.argument_invalid/secret_suspected")
}
