package httpapi

import (
	"cmp"
	"encoding/json"
	"errors"
	"net/http"
	"slices"
	"strconv"
	"time"

	"github.com/pipelain/pipelain-mcp/internal/runner/catalog"
	"github.com/pipelain/pipelain-mcp/internal/runner/store"
	"github.com/pipelain/pipelain-mcp/spec"
)

const defaultVersions, mostVersions = 20, 100

// A savedMethod has the members that the protocol requires and a [spec.SavedMethod] does not need.
type savedMethod struct {
	*spec.SavedMethod
	Organization string `json:"org_id"`
}

func (c *call) saved(method *spec.SavedMethod, err error) (any, error) {
	if err != nil {
		return nil, err
	}
	c.linkTree(method.Files)
	return savedMethod{method, catalog.Organization}, nil
}

func (c *call) linkTree(files []spec.MethodFile) {
	for i, file := range files {
		files[i].URL, files[i].ExpiresAt = c.sign(http.MethodGet, link{Blob: spec.Blob{SHA256: file.SHA256, Size: file.Size}})
	}
}

// listMethods applies the published filter after the page is cut, as the protocol allows.
func (c *call) listMethods() (any, error) {
	paging, err := c.paging()
	if err != nil {
		return nil, err
	}
	published := c.query("published")
	if !slices.Contains([]string{"", "true", "false"}, published) {
		return nil, invalid("published", "published must be true or false.")
	}
	page, err := c.Backend.ListMethods(c.ctx, spec.MethodQuery{Text: c.query("q"), Paging: paging})
	if err == nil && published != "" {
		page.Items = slices.DeleteFunc(page.Items, func(row spec.MethodRow) bool { return (row.LatestVersion > 0) != (published == "true") })
	}
	return page, err
}

func (c *call) createMethod() (any, error) {
	var body struct {
		spec.MethodBody
		Form json.RawMessage `json:"input_data"`
	}
	if err := c.decode(&body); err != nil {
		return nil, err
	}
	method, err := c.method(spec.WireMethod{Files: body.Files})
	if err != nil {
		return nil, err
	}
	created, err := c.saved(c.Backend.CreateWithForm(c.ctx, body.Name, method.Tree, body.Form))
	return reply{http.StatusCreated, created}, err
}

func (c *call) getMethod() (any, error) { return c.saved(c.Backend.GetMethod(c.ctx, c.pathID())) }

func (c *call) renameMethod() (any, error) {
	var body spec.MethodBody
	if err := c.decode(&body, "files"); err != nil {
		return nil, err
	}
	return c.saved(c.Backend.RenameMethod(c.ctx, c.pathID(), body.Name))
}

// deleteMethod waits a while for the deletion, which goes on whether or not the client does.
func (c *call) deleteMethod() (any, error) {
	ended, methodID := make(chan error, 1), c.pathID()
	go func() {
		err := c.Backend.DeleteMethod(c.stopping, methodID)
		if err != nil && !errors.Is(err, spec.CatalogNotFound) {
			c.Logger.Error("a deletion was cut short", "request_id", c.id, "error", err)
		}
		ended <- err
	}()
	accepted := reply{http.StatusAccepted, map[string]string{"method_id": methodID, "deletion_state": "in_progress", "deletion_job_id": c.id}}
	select {
	case err := <-ended:
		return accepted, err
	case <-time.After(longestWait):
		return accepted, nil
	}
}

// A givenTree tells files: null, which empties a draft, from a request that forgot them.
type givenTree struct {
	files spec.WireTree
	given bool
}

func (t *givenTree) UnmarshalJSON(data []byte) error {
	t.given = true
	return json.Unmarshal(data, &t.files)
}

func (c *call) writeDraft() (any, error) {
	var body struct {
		spec.DraftBody
		Tree givenTree       `json:"files"`
		Form json.RawMessage `json:"input_data"`
	}
	if err := c.decode(&body); err != nil {
		return nil, err
	} else if !body.Tree.given {
		return nil, invalid("files", "files is required; null empties the draft.")
	}
	method, err := c.method(spec.WireMethod{Files: body.Tree.files})
	if err != nil {
		return nil, err
	}
	return c.saved(c.Backend.WriteDraftWithForm(c.ctx, c.pathID(), method.Tree, body.Form, body.ExpectedUpdatedAt))
}

func (c *call) addToDraft() (any, error) {
	var body struct {
		FileID            string `json:"file_id"`
		Path              string `json:"path"`
		ExpectedUpdatedAt string `json:"expected_updated_at"`
	}
	if err := c.decode(&body); err != nil {
		return nil, err
	}
	file, err := store.Within(c.ctx, c.store.Read, func(tx store.Tx) (spec.File, error) {
		record, err := fileByID(tx, body.FileID)
		if limit := c.Backend.Limits(c.ctx).MaxFileBytes; err != nil {
			return spec.File{}, err
		} else if record.Size > limit {
			return spec.File{}, spec.Problemf(spec.MethodPackageInvalid, "A method's file is at most %d bytes.", limit).
				With("reason", "too_large").With("limit", limit).Next("Give it as an input instead.")
		}
		data, err := tx.Blob(record.SHA256)
		return spec.File{Path: body.Path, Data: data, SHA256: record.SHA256}, err
	})
	if err != nil {
		return nil, err
	}
	type added struct {
		Path string `json:"path"`
		spec.Blob
	}
	method, err := c.Backend.AddToDraft(c.ctx, c.pathID(), file, body.ExpectedUpdatedAt)
	return struct {
		Blob   string      `json:"blob"`
		File   added       `json:"file"`
		Method savedMethod `json:"method"`
	}{"already_held", added{file.Path, file.Blob()}, savedMethod{method, catalog.Organization}}, err // files and methods share their bytes
}

func (c *call) copyMethod() (any, error) {
	var body struct {
		catalog.CopyRequest
		Destination string `json:"destination_org_id"`
	}
	err := c.decode(&body)
	if err != nil {
		return nil, err
	} else if body.Destination != catalog.Organization {
		return nil, spec.Problemf(spec.OrganizationNotFound, "This server is one organization, whose id is %s.", catalog.Organization).
			At(spec.Location{Field: "destination_org_id"}).Next("Give that id. To copy a method to another server, get it from this one and save it there.")
	} else if body.IdempotencyKey, err = c.idempotencyKey(); err != nil {
		return nil, err
	}
	method, examples, err := c.Backend.CopyMethod(c.ctx, c.pathID(), body.CopyRequest)
	return struct {
		Outcome  string      `json:"outcome"`
		Method   savedMethod `json:"method"`
		Examples int         `json:"examples_copied"`
		Files    int         `json:"stored_files_copied"` // none, since both name the same
	}{"copied", savedMethod{method, catalog.Organization}, examples, 0}, err
}

func (c *call) listCopies() (any, error) {
	paging, err := c.paging()
	if err != nil {
		return nil, err
	}
	return c.Backend.ListCopies(c.ctx, c.pathID(), paging)
}

func (c *call) publish() (any, error) {
	var body spec.PublishBody
	if err := c.decode(&body); err != nil {
		return nil, err
	}
	publication, err := c.Backend.Publish(c.ctx, c.pathID(), body.ExpectedUpdatedAt)
	if err != nil {
		return nil, err
	}
	return struct {
		*spec.Publication
		Method     savedMethod `json:"method"`
		Validation *verdict    `json:"validation,omitempty"`
	}{publication, savedMethod{&publication.Method, catalog.Organization}, verdictOf(publication.Validation)}, nil
}

func (c *call) getVersion() (any, error) {
	number, err := strconv.Atoi(c.request.PathValue("n"))
	if err != nil {
		return nil, invalid("version", "A version is a whole number, from 1.")
	}
	version, err := c.Backend.GetVersion(c.ctx, c.pathID(), number)
	if err != nil {
		return nil, err
	}
	c.linkTree(version.Files)
	return struct {
		*spec.MethodVersion
		MethodID string `json:"method_id"`
	}{version, c.pathID()}, nil
}

// listVersions counts down from the newest. Its cursor is the number of the next.
func (c *call) listVersions() (any, error) {
	limit, limitErr := c.number("limit")
	from, cursorErr := c.number("cursor")
	if err := cmp.Or(limitErr, cursorErr); err != nil {
		return nil, err
	}
	versions, err := c.Backend.ListVersions(c.ctx, c.pathID(), from, min(cmp.Or(limit, defaultVersions), mostVersions))
	page := spec.Page[spec.MethodVersion]{Items: versions}
	if n := len(versions); n > 0 && versions[n-1].Version > 1 {
		page.NextCursor = new(strconv.Itoa(versions[n-1].Version - 1))
	}
	return page, err
}
