package catalog

import (
	"cmp"
	"context"
	"encoding/base64"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/cases"
	"golang.org/x/text/unicode/norm"

	"github.com/pipelain/pipelain-mcp/internal/runner/store"
	"github.com/pipelain/pipelain-mcp/spec"
)

const (
	defaultPageSize = 20
	maxPageSize     = 200
)

// listMethods walks the index by age from a cursor, so a page costs the same wherever it is.
const listMethods = selectMethods + `
	WHERE (m.created_at, m.id) < ($1, $2) AND m.search LIKE $3 ESCAPE '!'
	ORDER BY m.created_at DESC, m.id DESC LIMIT $4`

// ListMethods returns a page of the methods, newest first.
func (c *Catalog) ListMethods(ctx context.Context, query spec.MethodQuery) (*spec.Page[spec.MethodRow], error) {
	if utf8.RuneCountInString(query.Text) > maxTextLength {
		return nil, spec.Problemf(spec.RequestInvalid, "A search has at most %d characters.", maxTextLength).At(spec.Location{Field: "query"})
	}
	created, id := "9999", ""
	if query.Cursor != "" {
		position, err := base64.RawURLEncoding.DecodeString(query.Cursor)
		if created, id, _ = strings.Cut(string(position), " "); err != nil || !IsID(id) {
			return nil, spec.Problemf(spec.RequestInvalid, "The cursor is not from a listing of this catalog.").
				At(spec.Location{Field: "cursor"}).Next("Give the last page's next_cursor, or none.")
		}
	}
	size := min(cmp.Or(max(query.Limit, 0), defaultPageSize), maxPageSize)
	pattern := "%" + strings.NewReplacer("!", "!!", "%", "!%", "_", "!_").Replace(fold(query.Text)) + "%"
	methods, err := within(ctx, c.store.Read, func(tx store.Tx) ([]*spec.SavedMethod, error) {
		return store.Collect(tx, scanMethod, listMethods, created, id, pattern, size+1)
	})
	if err != nil {
		return nil, err
	}
	page := &spec.Page[spec.MethodRow]{Items: []spec.MethodRow{}}
	if len(methods) > size {
		methods = methods[:size]
		last := methods[size-1]
		page.NextCursor = new(base64.RawURLEncoding.EncodeToString([]byte(last.CreatedAt + " " + last.ID)))
	}
	for _, method := range methods {
		page.Items = append(page.Items, method.MethodRow)
	}
	return page, nil
}

func searchText(name string, description *string) string {
	if description == nil {
		return fold(name)
	}
	return fold(name + "\n" + *description)
}

// fold makes texts equal that differ only in case or in how accents are written.
func fold(text string) string { return norm.NFC.String(cases.Fold().String(text)) }
