package contract

import (
	"crypto/rand"
	"fmt"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/pipelain/pipelain-mcp/spec"
)

func (s suite) catalogTests() []test {
	return []test{
		{"a draft comes back byte for byte", s.draftRoundTrip},
		{"a stale token writes nothing", s.staleToken},
		{"one of several racing writes wins", s.racingWrites},
		{"a version never changes", s.versions},
		{"only a runnable draft is published", s.refusedPublish},
		{"an id selects what runs", s.runByID},
		{"methods are listed newest first", s.listMethods},
		{"an unknown method is not found", s.unknownMethod},
	}
}

func (s suite) create(t *testing.T, name string, tree *spec.Tree) *spec.SavedMethod {
	t.Helper()
	method, err := s.runner.CreateMethod(t.Context(), name, tree)
	require.NoError(t, err)
	return method
}

func (s suite) get(t *testing.T, id string) *spec.SavedMethod {
	t.Helper()
	method, err := s.runner.GetMethod(t.Context(), id)
	require.NoError(t, err)
	return method
}

func (s suite) write(t *testing.T, method *spec.SavedMethod, tree *spec.Tree) *spec.SavedMethod {
	t.Helper()
	written, err := s.runner.WriteDraft(t.Context(), method.ID, tree, method.UpdatedAt)
	require.NoError(t, err)
	require.NotEqual(t, method.UpdatedAt, written.UpdatedAt)
	return written
}

func (s suite) publish(t *testing.T, method *spec.SavedMethod, want spec.PublishOutcome) *spec.Publication {
	t.Helper()
	publication, err := s.runner.Publish(t.Context(), method.ID, method.UpdatedAt)
	require.NoError(t, err)
	require.Equal(t, want, publication.Outcome)
	assert.Equal(t, method.UpdatedAt, publication.Method.UpdatedAt, "a publish leaves the token alone")
	return publication
}

// digest downloads the listed files and returns the digest of their tree.
func (s suite) digest(t *testing.T, listed []spec.MethodFile) string {
	t.Helper()
	var files []spec.File
	for _, file := range listed {
		data, err := s.runner.ReadMethodFile(t.Context(), file)
		require.NoError(t, err)
		files = append(files, spec.NewFile(file.Path, data))
	}
	return spec.NewTree(files...).Digest()
}

func (s suite) draftRoundTrip(t *testing.T) {
	inline := Greeter("Hello", Bulky("").Files()[:3]...)
	method := s.create(t, "Greeter", inline)
	assert.Equal(t, inline.Digest(), method.DraftDigest)
	assert.Equal(t, inline.Digest(), s.digest(t, s.get(t, method.ID).Files))
	assert.Equal(t, new("Greets a Guest"), method.Description)
	assert.Zero(t, method.LatestVersion)

	method = s.write(t, method, Bulky("Hello"))
	assert.Equal(t, Bulky("Hello").Digest(), s.digest(t, s.get(t, method.ID).Files))

	renamed, err := s.runner.RenameMethod(t.Context(), method.ID, "Welcomer")
	require.NoError(t, err)
	assert.Equal(t, method.UpdatedAt, renamed.UpdatedAt, "a rename leaves the token alone")
	assert.Equal(t, "Welcomer", s.get(t, method.ID).Name)

	emptied := s.write(t, method, spec.NewTree())
	assert.Empty(t, emptied.DraftDigest)
	assert.Empty(t, s.get(t, method.ID).Files)
	_, err = s.runner.Publish(t.Context(), method.ID, emptied.UpdatedAt)
	refused(t, err, spec.MethodPackageInvalid)
}

func (s suite) staleToken(t *testing.T) {
	stale := s.create(t, "Greeter", Greeter("Hello"))
	current := s.write(t, stale, Greeter("Hi"))

	_, err := s.runner.WriteDraft(t.Context(), stale.ID, Greeter("Lost"), stale.UpdatedAt)
	assert.Equal(t, spec.StepRefresh, refused(t, err, spec.CatalogUpdateConflict).NextStep.Kind)
	_, err = s.runner.Publish(t.Context(), stale.ID, stale.UpdatedAt)
	refused(t, err, spec.CatalogUpdateConflict)
	assert.Equal(t, current.MethodRow, s.get(t, stale.ID).MethodRow)

	forced, err := s.runner.WriteDraft(t.Context(), stale.ID, Greeter("Forced"), "")
	require.NoError(t, err)
	assert.Equal(t, Greeter("Forced").Digest(), forced.DraftDigest)
}

func (s suite) racingWrites(t *testing.T) {
	method := s.create(t, "Greeter", Greeter("Hello"))
	errs := make([]error, 8)
	var group sync.WaitGroup
	for i := range errs {
		group.Go(func() {
			_, errs[i] = s.runner.WriteDraft(t.Context(), method.ID, Greeter(fmt.Sprint(i)), method.UpdatedAt)
		})
	}
	group.Wait()
	var winners []string
	for i, err := range errs {
		if err == nil {
			winners = append(winners, Greeter(fmt.Sprint(i)).Digest())
		} else {
			refused(t, err, spec.CatalogUpdateConflict)
		}
	}
	assert.Equal(t, []string{s.get(t, method.ID).DraftDigest}, winners)
}

func (s suite) versions(t *testing.T) {
	method := s.create(t, "Greeter", Greeter("One"))
	assert.Equal(t, 1, s.publish(t, method, spec.Published).Version.Version)
	assert.Equal(t, 1, s.publish(t, method, spec.Unchanged).Version.Version)
	method = s.write(t, method, Greeter("Two"))
	assert.Equal(t, 2, s.publish(t, method, spec.Published).Method.LatestVersion)
	s.write(t, method, Greeter("Three"))

	for i, word := range []string{"One", "Two"} {
		version, err := s.runner.GetVersion(t.Context(), method.ID, i+1)
		require.NoError(t, err)
		assert.Equal(t, Greeter(word).Digest(), version.TreeDigest)
		assert.Equal(t, version.TreeDigest, s.digest(t, version.Files))
	}
	assert.Equal(t, Greeter("Two").Digest(), s.get(t, method.ID).LatestPublished.TreeDigest)
	_, err := s.runner.GetVersion(t.Context(), method.ID, 3)
	assert.Equal(t, "version", refused(t, err, spec.CatalogNotFound).Params.Text("resource"))
}

func (s suite) refusedPublish(t *testing.T) {
	for reason, tree := range map[string]*spec.Tree{"invalid": Misspelt(), "not_runnable": unfinished()} {
		method := s.create(t, "Greeter", tree)
		publication := s.publish(t, method, spec.Refused)
		assert.Equal(t, reason, publication.Reason)
		assert.NotEmpty(t, publication.Message)
		require.NotNil(t, publication.Validation)
		assert.False(t, publication.Validation.IsRunnable)
		assert.Zero(t, s.get(t, method.ID).LatestVersion)
	}
}

func (s suite) runByID(t *testing.T) {
	method := s.create(t, "Greeter", Greeter("One"))
	_, err := s.runner.Validate(t.Context(), spec.Method{ID: method.ID})
	refused(t, err, spec.CatalogNotPublished)
	s.publish(t, method, spec.Published)
	method = s.write(t, method, Greeter("Two"))
	s.publish(t, method, spec.Published)
	s.write(t, method, Greeter("Three"))

	first := s.greets(t, spec.Method{ID: method.ID + "@1"}, "One Ada")
	latest := s.greets(t, spec.Method{ID: method.ID}, "Two Ada")
	draft := s.greets(t, spec.Method{ID: method.ID + "@draft"}, "Three Ada")
	filed := s.greets(t, spec.Method{ID: method.ID, Tree: Greeter("Four")}, "Four Ada")
	assert.Equal(t, []spec.Version{1, 2, spec.Draft}, []spec.Version{first.MethodVersion, latest.MethodVersion, draft.MethodVersion})
	assert.Equal(t, spec.Draft, s.validate(t, spec.Method{ID: method.ID + "@draft"}).MethodVersion)

	list := func(statuses ...spec.RunStatus) []string {
		return all(t, func(run spec.Run) string { return run.ID }, func(paging spec.Paging) (*spec.Page[spec.Run], error) {
			return s.runner.ListRuns(t.Context(), spec.RunQuery{MethodID: method.ID, Statuses: statuses, Paging: paging})
		})
	}
	assert.Equal(t, []string{filed.ID, draft.ID, latest.ID, first.ID}, list())
	assert.Empty(t, list(spec.Failed, spec.Running))

	_, err = s.runner.Start(t.Context(), Greeting(spec.Method{ID: method.ID + "@9"}))
	refused(t, err, spec.CatalogNotFound)
}

func (s suite) listMethods(t *testing.T) {
	mark := rand.Text()
	described := treeOf(strings.Replace(greeter, "a Guest", "Élise "+mark, 1))
	ids := []string{s.create(t, mark+" 100%", Greeter("Hello")).ID, s.create(t, "Other", described).ID, s.create(t, mark+" 1000", nil).ID}
	search := func(text string) []string {
		return all(t, func(row spec.MethodRow) string { return row.ID }, func(paging spec.Paging) (*spec.Page[spec.MethodRow], error) {
			return s.runner.ListMethods(t.Context(), spec.MethodQuery{Text: text, Paging: paging})
		})
	}
	assert.Equal(t, []string{ids[2], ids[1], ids[0]}, search(strings.ToLower(mark)))
	assert.Equal(t, ids[:1], search(mark+" 100%"))
	assert.Equal(t, ids[1:2], search("éLISE "+mark))
	assert.Empty(t, search(mark+"_100"))
}

func (s suite) unknownMethod(t *testing.T) {
	for _, id := range []string{"mt_unknown", "../me"} {
		_, err := s.runner.GetMethod(t.Context(), id)
		refused(t, err, spec.CatalogNotFound)
		_, err = s.runner.WriteDraft(t.Context(), id, Greeter("Hello"), "")
		refused(t, err, spec.CatalogNotFound)
		_, err = s.runner.Publish(t.Context(), id, "token")
		refused(t, err, spec.CatalogNotFound)
	}
}
