package catalog

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"github.com/pipelain/pipelain-mcp/internal/runner/store"
	"github.com/pipelain/pipelain-mcp/spec"
	"github.com/pipelain/pipelain-mcp/spec/contract"
)

// What every catalog does is tested by the contract suite, on the local runner.

func accept(context.Context, spec.Method) (*spec.Verdict, error) {
	return &spec.Verdict{IsValid: true, IsRunnable: true}, nil
}

func open(t testing.TB, home string) *Catalog {
	s := store.New(home)
	t.Cleanup(func() { assert.NoError(t, s.Close()) })
	return New(s, accept)
}

func create(t testing.TB, c *Catalog, tree *spec.Tree) *spec.SavedMethod {
	t.Helper()
	method, err := c.CreateMethod(t.Context(), "Greeter", tree)
	require.NoError(t, err)
	return method
}

// addFile adds a file to the draft as a careful client does, reading again after each conflict.
func addFile(ctx context.Context, c *Catalog, id, name string) error {
	for {
		method, err := c.GetMethod(ctx, id)
		if err != nil {
			return err
		}
		files := []spec.File{spec.NewFile(name, []byte(name))}
		for _, listed := range method.Files {
			data, err := c.ReadMethodFile(ctx, listed)
			if err != nil {
				return err
			}
			files = append(files, spec.NewFile(listed.Path, data))
		}
		if _, err = c.WriteDraft(ctx, id, spec.NewTree(files...), method.UpdatedAt); !errors.Is(err, spec.CatalogUpdateConflict) {
			return err
		}
	}
}

// TestMain is also a second process: given a job, it adds that many files at once, or adds them for ever.
func TestMain(m *testing.M) {
	job := strings.Split(os.Getenv("CATALOG_TEST_JOB"), "|")
	if len(job) != 3 {
		os.Exit(m.Run())
	}
	c, id, ctx := New(store.New(job[0]), accept), job[1], context.Background()
	for i := 0; job[2] == "for ever" && addFile(ctx, c, id, fmt.Sprint(i)) == nil; i++ {
		fmt.Println(i)
	}
	var group errgroup.Group
	for i := range 10 {
		group.Go(func() error { return addFile(ctx, c, id, fmt.Sprint(job[2], i)) })
	}
	if err := group.Wait(); err != nil {
		panic(err)
	}
}

func writer(t *testing.T, home, id, job string) *exec.Cmd {
	cmd := exec.CommandContext(t.Context(), os.Args[0])
	cmd.Env, cmd.Stderr = []string{"CATALOG_TEST_JOB=" + home + "|" + id + "|" + job}, os.Stderr
	return cmd
}

func TestTwentyWritesFromTwoProcessesLoseNothing(t *testing.T) {
	home := t.TempDir()
	c := open(t, home)
	id := create(t, c, nil).ID
	var group errgroup.Group
	group.Go(writer(t, home, id, "a").Run)
	group.Go(writer(t, home, id, "b").Run)
	require.NoError(t, group.Wait())
	method, err := c.GetMethod(t.Context(), id)
	require.NoError(t, err)
	assert.Len(t, method.Files, 20)
}

func TestAcknowledgedWriteSurvivesAKill(t *testing.T) {
	home := t.TempDir()
	c := open(t, home)
	id := create(t, c, nil).ID
	cmd := writer(t, home, id, "for ever")
	out, err := cmd.StdoutPipe()
	require.NoError(t, err)
	require.NoError(t, cmd.Start())
	acknowledged := 0
	for lines := bufio.NewScanner(out); lines.Scan(); {
		if acknowledged++; acknowledged == 10 {
			require.NoError(t, cmd.Process.Kill())
		}
	}
	require.Error(t, cmd.Wait())

	tree, _, err := c.Resolve(t.Context(), id+"@draft")
	require.NoError(t, err)
	assert.Contains(t, []int{acknowledged, acknowledged + 1}, len(tree.Files()))
}

func TestDraftThatChangesDuringAPublishIsNotPublished(t *testing.T) {
	c := open(t, t.TempDir())
	method := create(t, c, contract.Greeter("One"))
	c.validate = func(ctx context.Context, checked spec.Method) (*spec.Verdict, error) {
		_, err := c.WriteDraft(ctx, method.ID, contract.Misspelt(), "")
		require.NoError(t, err)
		return accept(ctx, checked)
	}
	_, err := c.Publish(t.Context(), method.ID, method.UpdatedAt)
	assert.ErrorIs(t, err, spec.CatalogUpdateConflict)
	_, _, err = c.Resolve(t.Context(), method.ID)
	assert.ErrorIs(t, err, spec.CatalogNotPublished)
}

func TestRacingPublishesMakeOneVersionThatASweepKeeps(t *testing.T) {
	c := open(t, t.TempDir())
	method := create(t, c, contract.Greeter("One"))
	var group errgroup.Group
	for range 5 {
		group.Go(func() error {
			_, err := c.Publish(t.Context(), method.ID, method.UpdatedAt)
			return err
		})
	}
	require.NoError(t, group.Wait())
	for _, word := range []string{"Two", "Three"} {
		_, err := c.WriteDraft(t.Context(), method.ID, contract.Greeter(word), "")
		require.NoError(t, err)
	}
	freed, err := c.store.Sweep(t.Context())
	require.NoError(t, err)
	assert.EqualValues(t, len(contract.Greeter("Two").Files()[0].Data), freed)

	tree, version, err := c.Resolve(t.Context(), method.ID)
	require.NoError(t, err)
	assert.Equal(t, spec.Version(1), version)
	assert.Equal(t, contract.Greeter("One"), tree)
}

func TestTokenMovesWhenTheClockDoesNot(t *testing.T) {
	assert.Equal(t, "2999-01-01T00:00:00.000001Z", timeAfter("2999-01-01T00:00:00.000000Z"))
}

func TestBadRequestsAreRefused(t *testing.T) {
	c := open(t, t.TempDir())
	for _, name := range []string{"", " \n", "a\x00", "\xff", strings.Repeat("é", maxTextLength+1)} {
		_, err := c.CreateMethod(t.Context(), name, nil)
		assert.ErrorIs(t, err, spec.RequestInvalid)
	}
	for _, path := range []string{"../out.txt", "MAIN.mthds"} {
		_, err := c.CreateMethod(t.Context(), "Greeter", contract.Greeter("Hello", spec.NewFile(path, nil)))
		assert.ErrorIs(t, err, spec.MethodPackageInvalid)
	}
	_, err := c.ListMethods(t.Context(), spec.MethodQuery{Paging: spec.Paging{Cursor: "next"}})
	assert.ErrorIs(t, err, spec.RequestInvalid)
	page, err := c.ListMethods(t.Context(), spec.MethodQuery{})
	require.NoError(t, err)
	assert.Empty(t, page.Items)
}

func TestDescription(t *testing.T) {
	for source, want := range map[string]*string{
		"\ufeffdescription = \"Café\"\r\n":      new("Café"),
		"[pipe.a]\ndescription = \"A pipe's\"":  nil,
		"description = [":                       nil,
		"a = " + strings.Repeat("[", 5_000_000): nil,
	} {
		assert.Equal(t, want, describe(spec.NewTree(spec.NewFile("a.mthds", []byte(source)))))
	}
}

// fill adds methods in one transaction, since each save waits for the disk.
func fill(t testing.TB, c *Catalog, count int) {
	require.NoError(t, c.store.Write(t.Context(), func(tx store.Tx) error {
		_, err := tx.Exec(`
			WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < $1)
			INSERT INTO methods (id, name, search, created, updated_at) SELECT $2 || i, 'Method ' || i, 'method ' || i, i, '' FROM n`, count, idPrefix)
		return err
	}))
}

func TestListingWalksTheIndexWithoutSorting(t *testing.T) {
	c := open(t, t.TempDir())
	fill(t, c, 10_000)
	var filter store.Filter
	var plan []string
	require.NoError(t, c.store.Read(t.Context(), func(tx store.Tx) error {
		page, err := store.ListPage(tx, "EXPLAIN QUERY PLAN "+`SELECT `+methodColumns+methodTables, filter, spec.Paging{Cursor: "50.x"},
			func(row store.Row, _ *store.Position) (step string, err error) {
				err = row.Scan(new(int), new(int), new(int), &step)
				return step, err
			})
		plan = page.Items
		return err
	}))
	require.Len(t, plan, 2)
	assert.Contains(t, plan[0], "SEARCH m USING INDEX methods_by_age")
	assert.Contains(t, plan[1], "SEARCH v USING INDEX")
}

func BenchmarkListMethods(b *testing.B) {
	for _, count := range []int{100, 10_000} {
		c := open(b, b.TempDir())
		fill(b, c, count)
		for name, query := range map[string]spec.MethodQuery{"first": {}, "last": {Paging: spec.Paging{Cursor: "60.x"}}, "search": {Text: "absent"}} {
			b.Run(fmt.Sprint(count, "/", name), func(b *testing.B) {
				for b.Loop() {
					_, err := c.ListMethods(b.Context(), query)
					require.NoError(b, err)
				}
			})
		}
	}
}
