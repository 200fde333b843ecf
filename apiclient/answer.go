package apiclient

import (
	"cmp"
	"encoding/json"
	"net/http"

	"github.com/tidwall/gjson"
	"github.com/tidwall/sjson"

	"github.com/pipelain/pipelain-mcp/spec"
)

// An answer is a response with its body read.
type answer struct {
	status int
	header http.Header
	body   []byte
}

// decode reads the answer into value, provided that it is an object with the given members.
func (a *answer) decode(value any, members ...string) *spec.Problem {
	if a.isWebPage() {
		return a.unreadable("it is a web page, perhaps from a proxy or a sign-in portal")
	}
	if err := json.Unmarshal(a.body, value); err != nil {
		return a.unreadable("it is not the JSON of this route")
	}
	return a.require(gjson.ParseBytes(a.body), members...)
}

// salvage is decode for an answer with details that the caller can do without. Those that
// are malformed are dropped, so that they do not cost the caller a verdict or a paid run.
func salvage[T any](a *answer, value *T, details []string, members ...string) *spec.Problem {
	before := *value
	if a.decode(value, members...) == nil {
		return nil
	}
	for _, path := range details {
		alone, _ := sjson.SetRawBytes(nil, path, []byte(cmp.Or(gjson.GetBytes(a.body, path).Raw, "null")))
		if json.Unmarshal(alone, new(T)) != nil {
			if rest, err := sjson.DeleteBytes(a.body, path); err == nil {
				a.body = rest
			}
		}
	}
	*value = before
	return a.decode(value, members...)
}

func ioMapNames() []string { return []string{"pipe_io_contracts", "input_form", "output_form"} }

// require checks that object has a value for each of members.
func (a *answer) require(object gjson.Result, members ...string) *spec.Problem {
	for _, member := range members {
		if value := object.Get(member); value.Type == gjson.Null {
			return a.unreadable("it lacks " + member)
		}
	}
	return nil
}
