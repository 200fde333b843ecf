package httpapi

import (
	"cmp"
	"errors"
	"net/http"
	"path"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/tidwall/gjson"

	"github.com/pipelain/pipelain-mcp/internal/runner/store"
	"github.com/pipelain/pipelain-mcp/spec"
)

// maxNewName bounds, in code points, a name that is given to a file or an archive.
const maxNewName = 512

func fileByID(tx store.Tx, id string) (store.FileRecord, error) {
	file, err := tx.FileByID(id)
	if errors.Is(err, store.ErrNotFound) {
		return file, spec.Problemf(spec.StorageNotFound, "The server has no file %.80q.", id).Next("Check the id against the list of files.")
	}
	return file, err
}

func (c *call) listFiles() (any, error) {
	paging, pagingErr := c.paging()
	creation, creationErr := c.creation()
	values := c.request.URL.Query()
	query := store.FileQuery{
		FileQuery: spec.FileQuery{Text: values.Get("q"), Kind: spec.FileKind(values.Get("kind")), Formats: values["format"], MethodID: values.Get("method_id"), Paging: paging},
		RunID:     values.Get("run_id"), MediaTypes: values["media_type"], Creation: creation,
	}
	switch query.Kind {
	case "", spec.FileUploaded, spec.FileGenerated, spec.FileTest:
	default:
		return nil, invalid("kind", "kind is uploaded, generated or test.")
	}
	if err := cmp.Or(pagingErr, creationErr, c.checkRun(query.RunID)); err != nil {
		return nil, err
	}
	return store.Within(c.ctx, c.store.Read, func(tx store.Tx) (*spec.Page[store.FileRecord], error) { return tx.ListFiles(query) })
}

// checkRun fails if there is an id, and no such run.
func (c *call) checkRun(runID string) (err error) {
	if runID != "" {
		_, err = c.Backend.Status(c.ctx, runID, 0)
	}
	return err
}

func (c *call) getFile() (any, error) {
	type detail struct {
		store.FileRecord
		Methods []string                  `json:"method_ids"`
		Uses    *spec.Page[store.FileUse] `json:"uses"`
	}
	limit, err := c.number("uses_limit")
	if err != nil {
		return nil, err
	}
	return store.Within(c.ctx, c.store.Read, func(tx store.Tx) (file detail, err error) {
		if file.FileRecord, err = fileByID(tx, c.pathID()); err != nil {
			return file, err
		} else if file.Methods, err = tx.FileMethods(file.FileID); err != nil {
			return file, err
		}
		file.Uses, err = tx.FileUses(file.FileRecord, spec.Paging{Limit: limit, Cursor: c.query("uses_cursor")})
		return file, err
	})
}

// filesAt lists at most one file, since no two share a URI here.
func (c *call) filesAt() (any, error) {
	if !strings.HasPrefix(c.query("uri"), spec.StorageScheme) {
		return nil, invalid("uri", "uri is required, and starts with %s.", spec.StorageScheme)
	} else if err := c.checkRun(c.query("run_id")); err != nil {
		return nil, err
	}
	return store.Within(c.ctx, c.store.Read, func(tx store.Tx) (spec.Page[store.FileRecord], error) {
		file, err := tx.File(c.query("uri"))
		if errors.Is(err, store.ErrNotFound) {
			return spec.Page[store.FileRecord]{Items: []store.FileRecord{}}, nil
		}
		return spec.Page[store.FileRecord]{Items: []store.FileRecord{file}}, err
	})
}

// showable drops the characters that no list or header can show, such as one that turns the writing round.
func showable(name string) string {
	return strings.TrimSpace(strings.Map(func(r rune) rune {
		if unicode.In(r, unicode.Cc, unicode.Cf) {
			return -1
		}
		return r
	}, name))
}

func withExtension(name, extension string) string {
	if strings.HasSuffix(strings.ToLower(name), strings.ToLower(extension)) {
		return name
	}
	return name + extension
}

func (c *call) renameFile() (any, error) {
	var body struct {
		Name string `json:"name"`
	}
	if err := c.decode(&body); err != nil {
		return nil, err
	} else if showable(body.Name) == "" || utf8.RuneCountInString(body.Name) > maxNewName {
		return nil, invalid("name", "A file's name is 1 to %d characters that can be shown.", maxNewName)
	}
	return store.Within(c.ctx, c.store.Write, func(tx store.Tx) (store.FileRecord, error) {
		file, err := fileByID(tx, c.pathID())
		if err == nil {
			err = tx.RenameFile(&file, withExtension(showable(body.Name), showable(path.Ext(file.OriginalName))))
		}
		return file, err
	})
}

// A fileLink has either its link or its Error. The protocol wants the other members as nulls.
type fileLink struct {
	FileID    *string    `json:"file_id"`
	URI       *string    `json:"uri"`
	Name      *string    `json:"name"`
	MediaType *string    `json:"media_type"`
	URL       *string    `json:"url"`
	ExpiresAt *string    `json:"expires_at"`
	Error     *spec.Item `json:"error"`
}

func (c *call) linkFiles() (any, error) {
	var body struct {
		Files []struct {
			FileID string `json:"file_id"`
			URI    string `json:"uri"`
		} `json:"files"`
	}
	if err := c.decode(&body); err != nil {
		return nil, err
	} else if len(body.Files) > maxURIs {
		return nil, invalid("files", "At most %d files can be linked at a time.", maxURIs)
	}
	return store.Within(c.ctx, c.store.Read, func(tx store.Tx) (spec.Page[fileLink], error) {
		links := spec.Page[fileLink]{Items: make([]fileLink, len(body.Files))}
		for i, target := range body.Files {
			find, name := tx.FileByID, target.FileID
			if (target.FileID == "") == (target.URI == "") {
				return links, invalid("files", "Name each file by exactly one of file_id and uri.")
			} else if target.URI != "" {
				find, name = tx.File, target.URI
			}
			switch file, err := find(name); {
			case errors.Is(err, store.ErrNotFound):
				links.Items[i] = fileLink{FileID: orNull(target.FileID), URI: orNull(target.URI), Error: &spec.Item{Code: "not_found", Detail: "No such file is stored."}}
			case err != nil:
				return links, err
			default:
				url, expires := c.linkTo(file)
				links.Items[i] = fileLink{FileID: &file.FileID, URI: &file.URI, Name: &file.Name, MediaType: &file.MediaType, URL: &url, ExpiresAt: &expires}
			}
		}
		return links, nil
	})
}

func (c *call) linkTo(file store.FileRecord) (url, expiresAt string) {
	return c.sign(http.MethodGet, link{Blob: file.Blob(), Name: file.Name, ContentType: file.MediaType})
}

type runFile struct {
	Mark  string           `json:"mark"`
	Input string           `json:"input_name,omitempty"`
	URI   string           `json:"uri"`
	File  store.FileRecord `json:"file"`
}

type webInput struct {
	Input   string `json:"input_name"`
	URL     string `json:"url"`
	Warning string `json:"warning"`
}

type runFiles struct {
	RunID         string     `json:"pipeline_run_id"`
	State         string     `json:"state"`
	Inputs        []runFile  `json:"inputs"`
	Outputs       []runFile  `json:"outputs"`
	Intermediates []runFile  `json:"intermediates"`
	Links         []webInput `json:"links"`
	NextCursor    *string    `json:"next_cursor"`
}

// runFiles pages the run's own files. Those that it was given by URI or link come on the first page.
func (c *call) runFiles() (any, error) {
	paging, err := c.paging()
	if err != nil {
		return nil, err
	}
	run, err := c.await(c.pathID(), 0)
	if err != nil {
		return nil, err
	}
	answer := &runFiles{RunID: run.ID, State: "listing", Inputs: []runFile{}, Outputs: []runFile{}, Intermediates: []runFile{}, Links: []webInput{}}
	if run.Status.IsTerminal() {
		answer.State = "listed"
	}
	return answer, c.store.Read(c.ctx, func(tx store.Tx) error {
		if paging.Cursor == "" {
			if err := answer.addGiven(tx); err != nil {
				return err
			}
		}
		page, err := tx.RunFiles(run.ID, paging)
		if err != nil {
			return err
		}
		for _, file := range page.Items {
			if file.Input != nil && *file.Input == "" {
				answer.Inputs = append(answer.Inputs, runFile{"input", "", file.URI, file.FileRecord})
			}
			if file.IsOutput {
				answer.Outputs = append(answer.Outputs, runFile{"final", "", file.URI, file.FileRecord})
			} else if file.Input == nil {
				answer.Intermediates = append(answer.Intermediates, runFile{"intermediate", "", file.URI, file.FileRecord})
			}
		}
		answer.NextCursor = page.NextCursor
		return nil
	})
}

func (r *runFiles) addGiven(tx store.Tx) error {
	given, err := tx.RunInputs(r.RunID)
	if err != nil {
		return err
	}
	for _, file := range given {
		r.Inputs = append(r.Inputs, runFile{"input", *file.Input, file.URI, file.FileRecord})
	}
	inputs, err := tx.OrderInputs(r.RunID)
	for name, value := range gjson.ParseBytes(inputs).ForEach {
		r.addLinks(name.Str, value)
	}
	return err
}

// addLinks notes the strings in an input that are wholly a web address.
func (r *runFiles) addLinks(input string, value gjson.Result) {
	if value.Type == gjson.JSON {
		for _, inner := range value.ForEach {
			r.addLinks(input, inner)
		}
	} else if scheme, _, found := strings.Cut(value.Str, "://"); found && (strings.EqualFold(scheme, "http") || strings.EqualFold(scheme, "https")) && !strings.ContainsAny(value.Str, " \n") {
		r.Links = append(r.Links, webInput{input, value.Str, "To run it again, this address must still serve the same content."})
	}
}
