package e2e

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/pipelain/pipelain-mcp/internal/testkit"
	"github.com/pipelain/pipelain-mcp/spec/contract"
)

func TestServeNamesEachLimitThatARequestPasses(t *testing.T) {
	t.Parallel()
	s := newTeam(t, testkit.NewUser(t))
	method, err := s.CreateMethod(t.Context(), "Greeter", contract.Greeter("Hi"))
	require.NoError(t, err)
	examples, file := "POST /v1/methods/"+method.ID+"/examples", s.upload("a.txt", "a")
	many := func(count int, format string) string {
		items := make([]string, count)
		for i := range items {
			items[i] = fmt.Sprintf(format, i)
		}
		return "[" + strings.Join(items, ",") + "]"
	}
	for _, test := range []struct {
		route, body string
		status      int
		limit       string
	}{
		{"POST /v1/start", strings.Repeat(" ", 100<<20+1), http.StatusRequestEntityTooLarge, fmt.Sprint(100 << 20)},
		{"POST /v1/upload/grant", fmt.Sprintf(`{"filename":"a","size":%d}`, 256<<20+1), http.StatusRequestEntityTooLarge, fmt.Sprint(256 << 20)},
		{"POST /v1/resolve-storage-url/bulk", `{"uris":` + many(101, `"pipelex-storage://local/fl_%d"`) + `}`, http.StatusUnprocessableEntity, "100"},
		{"POST /v1/files/links", `{"files":` + many(101, `{"file_id":"fl_%d"}`) + `}`, http.StatusUnprocessableEntity, "100"},
		{"POST /v1/files/archives", `{"file_ids":` + many(501, `"fl_%d"`) + `}`, http.StatusUnprocessableEntity, "500"},
		{examples, `{"name":"a","inputs":{"who":"` + strings.Repeat("x", 256<<10) + `"}}`, http.StatusRequestEntityTooLarge, "256"},
		{examples, `{"name":"` + strings.Repeat("x", 201) + `","inputs":{}}`, http.StatusUnprocessableEntity, "200"},
		{"PATCH /v1/files/" + file.FileID, `{"name":"` + strings.Repeat("x", 513) + `"}`, http.StatusUnprocessableEntity, "512"},
	} {
		status, problem := s.send(s.key, test.route, test.body)
		assert.Equal(t, test.status, status, test.route)
		assert.Contains(t, problem.Get("detail").Str, test.limit, test.route)
	}
}
