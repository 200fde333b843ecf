package contract

import (
	"bytes"
	"crypto/rand"
	"io"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/pipelain/pipelain-mcp/spec"
)

func (s suite) fileTests() []test {
	return []test{
		{"a file comes back as it was stored", s.fileRoundTrip},
		{"each URI resolves or fails by itself", s.resolveMany},
		{"files are listed newest first", s.listFiles},
	}
}

func (s suite) upload(t *testing.T, name, contentType string, data []byte) string {
	t.Helper()
	stored, err := s.runner.Upload(t.Context(), spec.Upload{Filename: name, ContentType: contentType, Data: data})
	require.NoError(t, err)
	require.Contains(t, stored.URI, spec.StorageScheme)
	return stored.URI
}

func (s suite) fileRoundTrip(t *testing.T) {
	const pastInlineUploads = 8 << 20
	for _, size := range []int{0, 9, pastInlineUploads} {
		data := bytes.Repeat([]byte{0xff, 0, '\r'}, size/3)
		files, err := s.runner.Resolve(t.Context(), []string{s.upload(t, "scan.pdf", "application/pdf", data)})
		require.NoError(t, err)
		require.Len(t, files, 1)
		assert.Equal(t, "application/pdf", files[0].ContentType)

		body, err := s.runner.Open(t.Context(), files[0])
		require.NoError(t, err)
		got, err := io.ReadAll(body)
		require.NoError(t, err)
		require.NoError(t, body.Close())
		assert.True(t, bytes.Equal(data, got), "a file of %d bytes", size)
	}
}

func (s suite) resolveMany(t *testing.T) {
	known, unknown := s.upload(t, "a.txt", "text/plain", []byte("a")), spec.StorageScheme+"nobody/nothing.png"
	uris := slices.Repeat([]string{known, unknown}, 60)
	files, err := s.runner.Resolve(t.Context(), uris)
	require.NoError(t, err)
	require.Len(t, files, len(uris))
	for i, file := range files {
		require.Equal(t, uris[i], file.URI)
		require.Equal(t, file.URI == unknown, file.Problem != nil)
	}
	refused(t, files[1].Problem, spec.InputReferenceNotFound)
}

func (s suite) listFiles(t *testing.T) {
	mark := rand.Text()
	report := s.upload(t, mark+"-report.pdf", "application/pdf", []byte("%PDF-1"))
	photo := s.upload(t, mark+"-photo.png", "image/png", []byte("\x89PNG\r\n\x1a\n"))
	letter := s.upload(t, mark+"-letter.pdf", "application/pdf", []byte("%PDF-2"))
	list := func(query spec.FileQuery) []string {
		return all(t, func(row spec.FileRow) string { return row.URI }, func(paging spec.Paging) (*spec.Page[spec.FileRow], error) {
			query.Text, query.Paging = mark, paging
			return s.runner.ListFiles(t.Context(), query)
		})
	}
	assert.Equal(t, []string{letter, photo, report}, list(spec.FileQuery{}))
	assert.Equal(t, []string{photo}, list(spec.FileQuery{Formats: []string{"image", "docx"}}))
	assert.Empty(t, list(spec.FileQuery{Kind: spec.FileGenerated}))
}
