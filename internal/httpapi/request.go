package httpapi

import (
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"github.com/pipelain/pipelain-mcp/internal/runner/store"
	"github.com/pipelain/pipelain-mcp/internal/textfile"
	"github.com/pipelain/pipelain-mcp/spec"
)

const maxRepeats = 100

func invalid(field, format string, args ...any) *spec.Problem {
	return spec.Problemf(spec.RequestInvalid, format, args...).With("field", field).At(spec.Location{Field: field})
}

func unsupported(field string) *spec.Problem {
	return spec.Problemf(spec.RequestUnsupported, "This server does not support %s.", field).At(spec.Location{Field: field}).Next("Leave it out.")
}

func tooLarge(what string, limit int64) *spec.Problem {
	return spec.Problemf(spec.RequestTooLarge, "%s is larger than %d bytes.", what, limit).With("limit", limit).
		Next("Send less at a time. Large files go by POST /v1/upload/grant, and large methods by POST /v1/blobs/missing.")
}

// consume hands the request's body to read, which may take at most limit bytes of it.
func (c *call) consume(limit int64, read func(io.Reader) error) error {
	if c.request.ContentLength > limit {
		return tooLarge("The request", limit)
	}
	body := &watchedReader{Reader: http.MaxBytesReader(c.writer, c.request.Body, limit)}
	err := read(body)
	if _, over := errors.AsType[*http.MaxBytesError](body.err); over {
		return tooLarge("The request", limit)
	} else if body.err != nil {
		return spec.Problemf(spec.RequestMalformed, "The request's body did not arrive whole within %v.", transferTimeout).Next("Send it again.")
	}
	// The deadline would otherwise end a request that waits for its run.
	_ = http.NewResponseController(c.writer).SetReadDeadline(time.Time{})
	return err
}

// A watchedReader tells the client's failures from those of whoever reads it.
type watchedReader struct {
	io.Reader
	err error
}

func (r *watchedReader) Read(into []byte) (int, error) {
	n, err := r.Reader.Read(into)
	if err != io.EOF {
		r.err = err
	}
	return n, err
}

// decode reads the request's JSON object. It refuses the members that would be silently dropped.
func (c *call) decode(into any, unhonoured ...string) error {
	return c.decodeUpTo(maxBodyBytes, into, unhonoured...)
}

func (c *call) decodeUpTo(limit int64, into any, unhonoured ...string) error {
	var body []byte
	if err := c.consume(limit, func(from io.Reader) (err error) {
		body, err = io.ReadAll(from)
		return err
	}); err != nil {
		return err
	}
	text, err := textfile.Decode(body)
	if err == nil {
		err = json.Unmarshal([]byte(text), into)
	}
	_, syntax := errors.AsType[*json.SyntaxError](err)
	if mistyped, ok := errors.AsType[*json.UnmarshalTypeError](err); ok && mistyped.Field != "" {
		return invalid(mistyped.Field, "%.200s cannot be a JSON %.40s.", mistyped.Field, mistyped.Value)
	}
	switch object := gjson.Parse(text); {
	case syntax:
		return spec.Problemf(spec.RequestMalformed, "The request is not JSON: %v.", err)
	case !object.IsObject():
		return spec.Problemf(spec.RequestMalformed, "The request must be a JSON object, in UTF-8.")
	case err != nil:
		return spec.Problemf(spec.RequestInvalid, "The request cannot be read: %.300v.", err)
	default:
		for _, member := range unhonoured {
			if value := object.Get(member); value.Type > gjson.False && value.Raw != "{}" {
				return unsupported(member)
			}
		}
		return nil
	}
}

func (c *call) query(name string) string { return c.request.URL.Query().Get(name) }

// number reads a whole number from the query, or 0 if it is absent.
func (c *call) number(name string) (int, error) {
	if !c.request.URL.Query().Has(name) {
		return 0, nil
	}
	number, err := strconv.ParseInt(c.query(name), 10, 32)
	if err != nil || number < 1 {
		return 0, invalid(name, "%s must be a positive whole number.", name)
	}
	return int(number), nil
}

// paging also bounds the listing's filters.
func (c *call) paging() (spec.Paging, error) {
	for name, values := range c.request.URL.Query() {
		if len(values) > maxRepeats {
			return spec.Paging{}, invalid(name, "A filter may be given at most %d times.", maxRepeats)
		}
	}
	limit, err := c.number("limit")
	return spec.Paging{Limit: limit, Cursor: c.query("cursor")}, err
}

// creation reads a listing's filters by key and by time.
func (c *call) creation() (creation store.Creation, err error) {
	if creation.By = c.query("created_by"); creation.By == "me" {
		creation.By = c.key.Name
	}
	if creation.From, err = c.instant("created_from"); err == nil {
		creation.To, err = c.instant("created_to")
	}
	if creation.From != nil && creation.To != nil && creation.From.After(*creation.To) {
		return creation, invalid("created_from", "created_from is after created_to.")
	}
	return creation, err
}

// instant reads a time from the query, or nil if it is absent.
func (c *call) instant(name string) (*time.Time, error) {
	if !c.request.URL.Query().Has(name) {
		return nil, nil
	}
	// A + that was not escaped arrives as a space.
	text := c.query(name)
	if at := strings.LastIndexByte(text, ' '); at > len(time.DateOnly) {
		text = text[:at] + "+" + text[at+1:]
	}
	instant, err := time.Parse(time.RFC3339, strings.Replace(text, " ", "T", 1))
	if err != nil {
		return nil, invalid(name, "%s is a time with its offset, such as 2026-01-02T15:04:05Z.", name)
	}
	return &instant, nil
}

// idempotencyKey reads the header, which may be absent. Two callers may choose the same, so it has the key's name too.
func (c *call) idempotencyKey() (string, error) {
	key := c.request.Header.Get("Idempotency-Key")
	if len(key) > 255 || strings.ContainsFunc(key, func(r rune) bool { return r <= ' ' || r > '~' }) {
		return "", invalid("Idempotency-Key", "An idempotency key is 1 to 255 visible ASCII characters.")
	} else if key != "" {
		key = c.key.Name + " " + key
	}
	return key, nil
}

// method gives the trees of a request their bytes. Nothing in a request names a path on the server.
func (c *call) method(wire spec.WireMethod) (method spec.Method, err error) {
	method = spec.Method{Ref: wire.Ref, ID: wire.ID}
	all := []spec.WireTree{wire.Files}
	for _, files := range wire.Dependencies {
		all = append(all, files)
	}
	held, err := c.blobsOf(all)
	if err != nil {
		return method, err
	}
	if wire.Files == nil && len(wire.Dependencies) > 0 {
		return method, invalid("dependencies", "dependencies go only with files.")
	} else if wire.Files == nil {
		return method, nil
	}
	bytesOf := func(blob spec.Blob) ([]byte, error) { return held[blob], nil }
	for address, files := range wire.Dependencies {
		if method.Dependencies == nil {
			method.Dependencies = map[string]*spec.Tree{}
		}
		if method.Dependencies[address], err = files.Tree(bytesOf); err != nil {
			return method, err
		}
	}
	method.Tree, err = wire.Files.Tree(bytesOf)
	return method, err
}

// blobsOf reads the files that came by hash, once their stated sizes are known to be within the limits.
func (c *call) blobsOf(trees []spec.WireTree) (map[spec.Blob][]byte, error) {
	held, limits := map[spec.Blob][]byte{}, c.Backend.Limits(c.ctx)
	var count int
	var size int64
	for _, tree := range trees {
		for _, file := range tree {
			count, size = count+1, size+int64(len(file.Data))
			if file.Blob != nil {
				held[*file.Blob], size = nil, size+min(file.Blob.Size, limits.MaxTotalBytes+1)
			}
		}
	}
	if fault, ok := errors.AsType[*spec.TreeError](limits.CheckTotal(count, size)); ok {
		return nil, spec.Problemf(spec.MethodPackageInvalid, "%s", fault.Detail).With("reason", fault.Reason)
	}
	if len(held) == 0 {
		return nil, nil
	}
	return held, c.store.Read(c.ctx, func(tx store.Tx) (err error) {
		var missing []string
		for blob := range held {
			has, err := tx.HasBlob(blob)
			if has {
				held[blob], err = tx.Blob(blob.SHA256)
			} else {
				missing = append(missing, blob.SHA256)
			}
			if err != nil {
				return err
			}
		}
		if slices.Sort(missing); missing != nil {
			return spec.Problemf(spec.RequestBlobsMissing, "The server lacks %d of the files, by their hash and size.", len(missing)).
				With("missing_blobs", missing).Next("Send them by way of POST /v1/blobs/missing.")
		}
		return nil
	})
}
