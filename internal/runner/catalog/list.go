package catalog

import (
	"cmp"
	"context"

	"golang.org/x/text/cases"
	"golang.org/x/text/unicode/norm"

	"github.com/pipelain/pipelain-mcp/internal/runner/store"
	"github.com/pipelain/pipelain-mcp/spec"
)

// ListMethods returns a page of the methods, newest first.
func (c *Catalog) ListMethods(ctx context.Context, query spec.MethodQuery) (*spec.Page[spec.MethodRow], error) {
	var filter store.Filter
	if query.Text != "" {
		filter.Add("replace(m.search, ?, '') <> m.search", fold(query.Text))
	}
	return store.Within(ctx, c.store.Read, func(tx store.Tx) (*spec.Page[spec.MethodRow], error) {
		return store.ListPage(tx, `SELECT `+methodColumns+methodTables, filter, query.Paging, func(row store.Row, at *store.Position) (spec.MethodRow, error) {
			method, err := scanMethod(row, at)
			return method.MethodRow, err
		})
	})
}

// ListVersions returns up to limit versions without their files, counting down from a number, or from the newest if it is 0.
func (c *Catalog) ListVersions(ctx context.Context, methodID string, from, limit int) ([]spec.MethodVersion, error) {
	return about(ctx, c, methodID, func(tx store.Tx, method *spec.SavedMethod) ([]spec.MethodVersion, error) {
		versions := []spec.MethodVersion{}
		for number := min(cmp.Or(from, method.LatestVersion), method.LatestVersion); number > 0 && len(versions) < limit; number-- {
			version, err := readVersion(tx, method, number)
			if err != nil {
				return nil, err
			}
			versions = append(versions, *version)
		}
		return versions, nil
	})
}

func searchText(name string, description *string) string {
	if description == nil {
		return fold(name)
	}
	return fold(name + "\n" + *description)
}

// fold makes texts equal that differ only in case or in how accents are written.
func fold(text string) string { return norm.NFC.String(cases.Fold().String(text)) }
