package spec

import (
	"bytes"
	"encoding/base64"
	"encoding/json"
	"errors"
	"strings"
	"unicode/utf8"
)

// A WireTree is a [Tree] as it travels in a request, by path.
type WireTree map[string]WireFile

// A WireFile is a file's bytes or, if Blob is set, the name of bytes that the server holds.
type WireFile struct {
	Data []byte
	Blob *Blob
}

// A Blob names a file's bytes by their hash.
type Blob struct {
	SHA256 string `json:"sha256"`
	Size   int64  `json:"size"`
}

// Blob returns the name of the file's bytes.
func (f File) Blob() Blob { return Blob{SHA256: f.SHA256, Size: int64(len(f.Data))} }

// Wire returns the tree as it travels: every file by hash, or every file inline.
func (t *Tree) Wire(byHash bool) WireTree {
	wire := make(WireTree, len(t.files))
	for _, file := range t.files {
		if byHash {
			wire[file.Path] = WireFile{Blob: new(file.Blob())}
		} else {
			wire[file.Path] = WireFile{Data: file.Data}
		}
	}
	return wire
}

// Tree is the reverse of [Tree.Wire]; held gives the bytes of a file that came by hash.
// It does not check the paths.
func (w WireTree) Tree(held func(Blob) ([]byte, error)) (*Tree, error) {
	files := make([]File, 0, len(w))
	for path, file := range w {
		if file.Blob != nil {
			var err error
			if file.Data, err = held(*file.Blob); err != nil {
				return nil, err
			}
		}
		files = append(files, NewFile(path, file.Data))
	}
	return NewTree(files...), nil
}

// MarshalJSON writes a string for UTF-8 text, {base64} for other bytes, or {sha256, size}.
func (f WireFile) MarshalJSON() ([]byte, error) {
	switch {
	case f.Blob != nil:
		return json.Marshal(f.Blob)
	case utf8.Valid(f.Data):
		return json.Marshal(string(f.Data))
	}
	return json.Marshal(map[string][]byte{"base64": f.Data})
}

// UnmarshalJSON reads exactly the forms that MarshalJSON writes.
func (f *WireFile) UnmarshalJSON(data []byte) error {
	if bytes.HasPrefix(data, []byte(`"`)) {
		var text string
		err := json.Unmarshal(data, &text)
		*f = WireFile{Data: []byte(text)}
		return err
	}
	var entry struct {
		Base64 *string `json:"base64"`
		SHA256 *string `json:"sha256"`
		Size   *int64  `json:"size"`
	}
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.DisallowUnknownFields()
	if err := decoder.Decode(&entry); err != nil {
		return err
	}
	switch {
	case entry.Base64 != nil && entry.SHA256 == nil && entry.Size == nil:
		decoded, err := base64.StdEncoding.Strict().DecodeString(*entry.Base64)
		*f = WireFile{Data: decoded}
		return err
	case entry.Base64 == nil && entry.SHA256 != nil && IsSHA256(*entry.SHA256) && entry.Size != nil && *entry.Size >= 0:
		*f = WireFile{Blob: &Blob{SHA256: *entry.SHA256, Size: *entry.Size}}
		return nil
	}
	return errors.New("a file is a string, {base64} or {sha256, size}")
}

// IsSHA256 reports whether text is a SHA-256 hash in lowercase hex.
func IsSHA256(text string) bool {
	return len(text) == 64 && strings.Trim(text, "0123456789abcdef") == ""
}
