package httpapi

import (
	"cmp"
	"encoding/json"
	"net/http"
	"slices"
	"strconv"

	"github.com/pipelain/pipelain-mcp/spec"
)

const (
	// team stands for the organization and its members: all of a server's keys share one catalog.
	team = "team"

	defaultVersions, mostVersions = 20, 100
)

// A savedMethod has the members that the protocol requires and a [spec.SavedMethod] does not need.
type savedMethod struct {
	*spec.SavedMethod
	Organization string `json:"org_id"`
	Creator      string `json:"created_by_user_id"`
}

func (c *call) saved(method *spec.SavedMethod, err error) (any, error) {
	if err != nil {
		return nil, err
	}
	c.linkFiles(method.Files)
	return savedMethod{method, team, team}, nil
}

func (c *call) linkFiles(files []spec.MethodFile) {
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
	var body spec.MethodBody
	if err := c.decode(&body, "input_data"); err != nil {
		return nil, err
	}
	method, err := c.method(spec.WireMethod{Files: body.Files})
	if err != nil {
		return nil, err
	}
	created, err := c.saved(c.Backend.CreateMethod(c.ctx, body.Name, method.Tree))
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

// deleteMethod answers as for a deletion that has begun, though this one has ended.
func (c *call) deleteMethod() (any, error) {
	return reply{http.StatusAccepted, map[string]string{"method_id": c.pathID(), "deletion_state": "in_progress", "deletion_job_id": c.id}},
		c.Backend.DeleteMethod(c.ctx, c.pathID())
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
		Tree givenTree `json:"files"`
	}
	if err := c.decode(&body, "input_data"); err != nil {
		return nil, err
	} else if !body.Tree.given {
		return nil, invalid("files", "files is required; null empties the draft.")
	}
	method, err := c.method(spec.WireMethod{Files: body.Tree.files})
	if err != nil {
		return nil, err
	}
	return c.saved(c.Backend.WriteDraft(c.ctx, c.pathID(), method.Tree, body.ExpectedUpdatedAt))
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
	}{publication, savedMethod{&publication.Method, team, team}, verdictOf(publication.Validation)}, nil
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
	c.linkFiles(version.Files)
	return struct {
		*spec.MethodVersion
		MethodID string `json:"method_id"`
	}{version, c.pathID()}, nil
}

// listVersions counts down from the newest. Its cursor is the number of the next.
func (c *call) listVersions() (any, error) {
	limit, limitErr := c.number("limit")
	from, cursorErr := c.number("cursor")
	method, err := c.Backend.GetMethod(c.ctx, c.pathID())
	if err = cmp.Or(limitErr, cursorErr, err); err != nil {
		return nil, err
	}
	page := spec.Page[spec.MethodVersion]{Items: []spec.MethodVersion{}}
	for number := min(cmp.Or(from, method.LatestVersion), method.LatestVersion); number > 0; number-- {
		if len(page.Items) == min(cmp.Or(limit, defaultVersions), mostVersions) {
			page.NextCursor = new(strconv.Itoa(number))
			break
		}
		version, err := c.Backend.GetVersion(c.ctx, method.ID, number)
		if err != nil {
			return nil, err
		}
		version.Files = nil
		page.Items = append(page.Items, *version)
	}
	return page, nil
}
