package trust

import (
	"fmt"
	"maps"
	"path/filepath"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/pipelain/pipelain-mcp/internal/settings"
	"github.com/pipelain/pipelain-mcp/internal/testkit"
	"github.com/pipelain/pipelain-mcp/spec"
)

func newStore(t *testing.T) Store {
	return In(settings.New(settings.Home + "=" + filepath.Join(t.TempDir(), "home")))
}

func TestConcurrentGrantsAreAllKept(t *testing.T) {
	store := newStore(t)
	var people sync.WaitGroup
	for port := range 20 {
		people.Go(func() { assert.NoError(t, store.Add(Grant{Kind: Host, ID: fmt.Sprint("localhost:", port)})) })
	}
	people.Wait()
	grants, err := store.List()
	require.NoError(t, err)
	assert.Len(t, grants, 20)
	assert.True(t, store.Host("localhost:7"))
	assert.False(t, store.File("localhost:7"), "a grant opens one guard")
	assert.False(t, Store{}.Host("localhost:7"))

	require.NoError(t, store.Remove(Grant{Kind: Host, ID: "localhost:7"}))
	assert.False(t, store.Host("localhost:7"))
}

func TestCodeTrustIsVoidWhenTheCodeChanges(t *testing.T) {
	store := newStore(t)
	files := map[string]string{"a.mthds": "prompt", "f.py": "exec(open('job.txt').read())", "job.txt": "see more.md", "more.md": "x", "README.md": "x"}
	require.NoError(t, store.Add(Grant{Kind: Code, ID: CodeDigest(spec.Method{Tree: testkit.Tree(files)})}))
	for path, stillTrusted := range map[string]bool{
		"a.mthds": true, "README.md": true, "data.csv": true,
		"f.py": false, "lib/new.py": false, "pipeline.yaml": false, "requirements.txt": false, "job.txt": false, "more.md": false,
	} {
		edited := maps.Clone(files)
		edited[path] += "edited"
		assert.Equal(t, stillTrusted, store.Code(spec.Method{Tree: testkit.Tree(edited)}), path)
	}
	dependency := map[string]*spec.Tree{"example.com/p": testkit.Tree(map[string]string{"g.py": "x"})}
	assert.False(t, store.Code(spec.Method{Tree: testkit.Tree(files), Dependencies: dependency}))
}

func TestParseHost(t *testing.T) {
	for typed, want := range map[string]string{
		"LocalHost:8080": "localhost:8080", "[::1]:80": "[::1]:80", "https://wiki.test/page": "wiki.test:443", "http://wiki.test:81": "wiki.test:81",
		"localhost": "", ":80": "", "*.test:80": "", "a:99999": "", "a:http": "", "ftp://a": "",
	} {
		got, err := ParseHost(typed)
		assert.Equal(t, want, got, typed)
		assert.Equal(t, want == "", err != nil, typed)
	}
}
