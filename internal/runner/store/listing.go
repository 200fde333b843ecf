package store

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/pipelain/pipelain-mcp/spec"
)

const (
	defaultPageSize = 50
	maxPageSize     = 200
)

// Timestamp writes a time as the run API does. Timestamps sort as their times do.
func Timestamp(t time.Time) string { return t.UTC().Format("2006-01-02T15:04:05.000000Z") }

// A Filter builds the conditions of a query.
type Filter struct {
	conditions []string
	args       []any
}

// Add appends a condition in which each ? stands for one of args.
func (f *Filter) Add(condition string, args ...any) {
	for _, arg := range args {
		f.args = append(f.args, arg)
		condition = strings.Replace(condition, "?", "$"+strconv.Itoa(len(f.args)), 1)
	}
	f.conditions = append(f.conditions, condition)
}

// addOneOf requires column to be one of values, if there are any.
func addOneOf[T ~string](f *Filter, column string, values []T) {
	if len(values) == 0 {
		return
	}
	args := make([]any, len(values))
	for i, value := range values {
		args[i] = string(value)
	}
	f.Add(column+" IN (?"+strings.Repeat(", ?", len(values)-1)+")", args...)
}

// A Position is a row's place in a listing, which runs from the newest row.
type Position struct {
	// Created is in microseconds since 1970.
	Created int64
	ID      string
}

// ListPage returns one page of a query on a table with created and id columns.
// Its cost does not depend on how far into the listing the page is.
func ListPage[T any](tx Tx, query string, f Filter, paging spec.Paging, scan func(Row, *Position) (T, error)) (*spec.Page[T], error) {
	if paging.Limit < 0 {
		return nil, spec.Problemf(spec.RequestInvalid, "The limit must be positive.").At(spec.Location{Field: "limit"})
	}
	limit := min(cmp.Or(paging.Limit, defaultPageSize), maxPageSize)
	if paging.Cursor != "" {
		micros, id, found := strings.Cut(paging.Cursor, ".")
		created, err := strconv.ParseInt(micros, 10, 64)
		if err != nil || !found {
			return nil, spec.Problemf(spec.RequestInvalid, "The cursor is not one that this listing gave.").
				At(spec.Location{Field: "cursor"}).Next("Pass next_cursor as it came, or leave it out to start again.")
		}
		f.Add("(created, id) < (?, ?)", created, id)
	}
	if len(f.conditions) > 0 {
		query += " WHERE " + strings.Join(f.conditions, " AND ")
	}
	var positions []Position
	items, err := Collect(tx, func(row Row) (T, error) {
		var at Position
		item, err := scan(row, &at)
		positions = append(positions, at)
		return item, err
	}, fmt.Sprintf("%s ORDER BY created DESC, id DESC LIMIT %d", query, limit+1), f.args...)
	if err != nil || len(items) <= limit {
		return &spec.Page[T]{Items: items}, err
	}
	last := positions[limit-1]
	return &spec.Page[T]{Items: items[:limit], NextCursor: new(fmt.Sprintf("%d.%s", last.Created, last.ID))}, nil
}
