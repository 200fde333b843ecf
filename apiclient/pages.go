package apiclient

import (
	"context"
	"net/http"
	"net/url"
	"slices"
	"strconv"

	"github.com/tidwall/gjson"

	"github.com/pipelain/pipelain-mcp/spec"
)

// list reads one page, each of whose rows must have the given members.
func list[T any](ctx context.Context, c *Client, path string, filters url.Values, paging spec.Paging, members ...string) (*spec.Page[T], error) {
	filters.Set("cursor", paging.Cursor)
	filters.Set("limit", count(paging.Limit))
	var page spec.Page[T]
	err := c.do(ctx, call{method: http.MethodGet, path: path, query: withoutBlanks(filters)}, func(a *answer) *spec.Problem {
		if problem := a.decode(&page, "items"); problem != nil {
			return problem
		}
		for _, row := range gjson.GetBytes(a.body, "items").Array() {
			if problem := a.require(row, members...); problem != nil {
				return problem
			}
		}
		switch {
		case !gjson.GetBytes(a.body, "next_cursor").Exists():
			return a.unreadable("it lacks next_cursor")
		case page.NextCursor != nil && *page.NextCursor == "":
			page.NextCursor = nil
		case page.NextCursor != nil && *page.NextCursor == paging.Cursor:
			return a.unreadable("it repeats the cursor that it was given, so the listing would never end").
				Next("Stop paging here; narrow the listing with a filter to see the rest.")
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	return &page, nil
}

// count writes a limit for a query, where zero means none.
func count(limit int) string {
	if limit <= 0 {
		return ""
	}
	return strconv.Itoa(limit)
}

func withoutBlanks(query url.Values) url.Values {
	for name, values := range query {
		if len(values) == 0 || slices.Equal(values, []string{""}) {
			delete(query, name)
		}
	}
	return query
}

func texts[T ~string](values []T) []string {
	plain := make([]string, len(values))
	for i, value := range values {
		plain[i] = string(value)
	}
	return plain
}
