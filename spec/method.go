package spec

import (
	"encoding/json"
	"fmt"
	"strconv"
)

// Method names a method by one of Tree, Ref and ID. A run may give a bare ID
// beside a Tree: the tree runs, and the run is filed under the id.
type Method struct {
	Tree *Tree
	// Dependencies are the packages that travel with Tree, by address.
	Dependencies map[string]*Tree
	// Folder is the absolute path from which Tree was read on this machine, if any. A kind
	// may keep its variables and its output there. It is never sent to a server, nor taken from a request.
	Folder string
	// Ref is an address: github.com/owner/repo[/selector][@tag].
	Ref string
	// ID is a catalog id: mt_x, mt_x@draft or mt_x@3.
	ID string
}

// A Version is a published version's number, from 1, or one of the constants
// below. Zero means unknown.
type Version int

// The versions that have a name in place of a number.
const (
	Draft  Version = -1
	Latest Version = -2
)

func (v Version) String() string {
	switch v {
	case Draft:
		return "draft"
	case Latest:
		return "latest"
	}
	return strconv.Itoa(int(v))
}

// MarshalJSON writes a number, "draft" or "latest".
func (v Version) MarshalJSON() ([]byte, error) {
	if v < 0 {
		return json.Marshal(v.String())
	}
	return json.Marshal(int(v))
}

// UnmarshalJSON reads what MarshalJSON writes.
func (v *Version) UnmarshalJSON(data []byte) error {
	switch text := string(data); text {
	case "null":
	case `"draft"`:
		*v = Draft
	case `"latest"`:
		*v = Latest
	default:
		number, err := strconv.Atoi(text)
		if err != nil || number < 1 {
			return fmt.Errorf("%s is not a method version", text)
		}
		*v = Version(number)
	}
	return nil
}

// Provenance says which commit a method's address led to.
type Provenance struct {
	Address   string  `json:"address"`
	Tag       *string `json:"tag"`
	CommitSHA string  `json:"commit_sha"`
}
