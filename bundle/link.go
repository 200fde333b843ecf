package bundle

import (
	"encoding/json"
	"errors"
	"io/fs"
	"os"

	"github.com/pipelain/pipelain-mcp/internal/confine"
	"github.com/pipelain/pipelain-mcp/internal/plainjson"
	"github.com/pipelain/pipelain-mcp/spec"
)

const (
	linkDir = ".pipelex"
	// LinkPath is the file that ties a folder to a saved method. It is meant to be committed.
	LinkPath       = linkDir + "/method.json"
	legacyLinkPath = "pipelex-method.json"
	maxLinkBytes   = 1 << 20
)

// A Link says which saved method a folder is a copy of, in the form that the Pipelex workshop reads and writes.
type Link struct {
	Host     string `json:"api_host"`
	MethodID string `json:"method_id"`
	Name     string `json:"name"`
	// Token is the draft's updated_at at the last save or pull.
	Token string `json:"synced_updated_at"`
	// Version is set while the folder holds a published version that differs from the draft.
	Version int `json:"synced_version,omitempty"`
	// Partial is set from the start of a pull to its end.
	Partial bool `json:"partial_pull,omitempty"`
}

func (l Link) encode() []byte {
	encoded, _ := plainjson.MarshalIndent(struct { // strings and numbers always encode
		Comment   string `json:"comment"`
		Generator string `json:"generator"`
		Link
	}{"Ties this folder to a saved method. Commit it, and do not edit it.", "pipelex-mcp", l}, "", "  ")
	return append(encoded, '\n')
}

// A LinkError says why a folder's link cannot be used. Such a link still claims the folder.
type LinkError struct {
	// Reason is legacy_link, link_unreadable or link_damaged.
	Reason string
	detail string
	// Remedy is what the user can do about it.
	Remedy string
}

func (e *LinkError) Error() string { return e.detail }

// ReadLink returns the link of a folder, nil if it has none, or a [*LinkError].
func ReadLink(dir confine.Dir) (*Link, error) {
	root, err := dir.Root()
	if err != nil {
		return nil, unreadableLink(cause(err).Error())
	}
	defer root.Close()
	return readLink(root)
}

func readLink(root *os.Root) (*Link, error) {
	if _, err := root.Lstat(legacyLinkPath); err == nil {
		return nil, &LinkError{"legacy_link", "the folder's link has its old name, " + legacyLinkPath, "Move it to " + LinkPath + "."}
	}
	for _, name := range []string{linkDir, LinkPath} {
		if info, err := root.Lstat(name); errors.Is(err, fs.ErrNotExist) {
			return nil, nil
		} else if err == nil && info.Mode()&fs.ModeSymlink != 0 {
			return nil, unreadableLink(name + " is a symbolic link")
		}
	}
	data, err := confine.Read(root, LinkPath, maxLinkBytes)
	if err != nil {
		return nil, unreadableLink(cause(err).Error())
	}
	var link Link
	if json.Unmarshal(text(data), &link) != nil {
		return nil, unreadableLink("it is not the JSON of a link, as after a merge conflict")
	}
	if _, version, err := spec.ParseMethodID(link.MethodID); err != nil || version != spec.Latest || link.Host == "" || link.Version < 0 {
		return nil, &LinkError{"link_damaged", LinkPath + " names no catalog and method", restoreLink}
	}
	return &link, nil
}

const restoreLink = "Restore " + LinkPath + " from version control, or delete it to unlink the folder."

func unreadableLink(why string) error {
	return &LinkError{"link_unreadable", LinkPath + " cannot be read (" + why + ")", restoreLink}
}

func sameLink(a, b *Link) bool { return a == b || a != nil && b != nil && *a == *b }
