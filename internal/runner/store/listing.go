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

// A Sorting names the columns that hold a row's [Position]. The zero Sorting is by created and id, newest first.
type Sorting struct {
	// Created is empty where rows are sorted by their ID alone.
	Created, ID string
	Ascending   bool
}

// A Filter builds the conditions of a query.
type Filter struct {
	Sorting
	conditions []string
	args       []any
	// alternatives are conditions of which a row meets one. Each is looked up apart, so that each can use an index.
	alternatives []string
}

// Add appends a condition in which each ? stands for one of args.
func (f *Filter) Add(condition string, args ...any) {
	f.conditions = append(f.conditions, f.bind(condition, args...))
}

func (f *Filter) bind(condition string, args ...any) string {
	for _, arg := range args {
		f.args = append(f.args, arg)
		condition = strings.Replace(condition, "?", "$"+strconv.Itoa(len(f.args)), 1)
	}
	return condition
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

// A Creation selects rows by who made them and when. Its bounds are inclusive, and nil where there is none.
type Creation struct {
	By       string
	From, To *time.Time
}

func (f *Filter) addCreation(c Creation) {
	if c.By != "" {
		f.Add("created_by <> '' AND created_by = ?", c.By) // the index has only such rows
	}
	created := cmp.Or(f.Created, "created")
	if c.From != nil {
		f.Add(created+" >= ?", c.From.Add(time.Microsecond-1).UnixMicro())
	}
	if c.To != nil {
		f.Add(created+" <= ?", c.To.UnixMicro())
	}
}

// A Position is a row's place in a listing.
type Position struct {
	// Created is in microseconds since 1970.
	Created int64
	ID      string
}

// planAfresh has PostgreSQL plan each statement for its arguments until the transaction ends. The plan
// that it keeps would pass over the index for a rare value, or scan a table that was small then.
func (tx Tx) planAfresh() (err error) {
	if tx.onPostgres {
		_, err = tx.Exec(`SET LOCAL plan_cache_mode = force_custom_plan`)
	}
	return err
}

// readPaging returns how many rows a page has at most, and the position that it follows.
func readPaging(paging spec.Paging) (limit int, after Position, err error) {
	if paging.Limit < 0 {
		return 0, after, spec.Problemf(spec.RequestInvalid, "The limit must be positive.").At(spec.Location{Field: "limit"})
	}
	if paging.Cursor != "" {
		micros, id, found := strings.Cut(paging.Cursor, ".")
		if after.Created, err = strconv.ParseInt(micros, 10, 64); err != nil || !found {
			return 0, after, spec.Problemf(spec.RequestInvalid, "The cursor is not one that this listing gave.").
				At(spec.Location{Field: "cursor"}).Next("Pass next_cursor as it came, or leave it out to start again.")
		}
		after.ID = id
	}
	return min(cmp.Or(paging.Limit, defaultPageSize), maxPageSize), after, nil
}

// pageOf cuts items to limit. If there were more, the page has a cursor.
func pageOf[T any](items []T, limit int, position func(i int) Position) *spec.Page[T] {
	if len(items) <= limit {
		return &spec.Page[T]{Items: items}
	}
	last := position(limit - 1)
	return &spec.Page[T]{Items: items[:limit], NextCursor: new(fmt.Sprintf("%d.%s", last.Created, last.ID))}
}

// ListPage returns one page of a query. Its cost does not depend on how far into the listing the page is.
func ListPage[T any](tx Tx, query string, f Filter, paging spec.Paging, scan func(Row, *Position) (T, error)) (*spec.Page[T], error) {
	limit, after, err := readPaging(paging)
	if err != nil {
		return nil, err
	}
	if f.ID == "" {
		f.Created, f.ID = "created", "id"
	}
	beyond, direction := " < ", " DESC"
	if f.Ascending {
		beyond, direction = " > ", ""
	}
	order, following, bound := f.ID+direction, f.ID+beyond+"?", []any{after.ID}
	if f.Created != "" {
		order, following, bound = f.Created+direction+", "+order, "("+f.Created+", "+f.ID+")"+beyond+"(?, ?)", []any{after.Created, after.ID}
	}
	if paging.Cursor != "" {
		f.Add(following, bound...)
	}
	tail := fmt.Sprintf(" ORDER BY %s LIMIT %d", order, limit+1)
	query += " WHERE " + strings.Join(append(f.conditions, "TRUE"), " AND ")
	if len(f.alternatives) > 0 {
		var pages []string
		for _, condition := range f.alternatives {
			pages = append(pages, "SELECT * FROM ("+query+" AND "+condition+tail+") AS page")
		}
		query = strings.Join(pages, " UNION ALL ")
	}
	if len(f.args) > 0 {
		if err := tx.planAfresh(); err != nil {
			return nil, err
		}
	}
	var positions []Position
	items, err := Collect(tx, func(row Row) (T, error) {
		var at Position
		item, err := scan(row, &at)
		positions = append(positions, at)
		return item, err
	}, query+tail, f.args...)
	return pageOf(items, limit, func(i int) Position { return positions[i] }), err
}
