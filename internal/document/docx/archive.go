// Package docx reads the text of Word documents, fills Word templates and writes new documents.
package docx

import (
	"archive/zip"
	"bytes"
	"io"
	"path"
	"slices"
	"strings"

	"github.com/pipelain/pipelain-mcp/internal/document"
)

// MediaType is that of a .docx file.
const MediaType = "application/vnd.openxmlformats-officedocument.wordprocessingml.document"

// maxXML bounds all that is unpacked from one file.
const maxXML = 32 << 20

// An archive is a .docx file.
type archive struct {
	*zip.Reader
	unpacked int
}

// Is reports whether data is a Word document.
func Is(data []byte) bool {
	_, err := open(data)
	return err == nil
}

func open(data []byte) (*archive, error) {
	reader, err := zip.NewReader(bytes.NewReader(data), int64(len(data)))
	if err != nil || !slices.ContainsFunc(reader.File, func(f *zip.File) bool { return role(f.Name) == "document" }) {
		return nil, damaged("it is not a whole .docx file, or it has a password")
	}
	return &archive{Reader: reader}, nil
}

func damaged(reason string) error {
	return document.Errorf(document.ErrDamaged, "cannot be read as a Word document: %s", reason).Next("Save it again from Word as .docx, without a password.")
}

// role returns "header" for word/header2.xml, and so on.
func role(name string) string {
	dir, base := path.Split(name)
	if stem, isXML := strings.CutSuffix(base, ".xml"); isXML && dir == "word/" {
		return strings.TrimRight(stem, "0123456789")
	}
	return ""
}

// A part is one XML file of an archive.
type part struct {
	file *zip.File
	root *node
}

// textRoles are those of the parts that hold text, in reading order.
var textRoles = []string{"header", "document", "footnotes", "endnotes", "footer"}

// parts parses the parts of the given roles, in that order.
func (a *archive) parts(roles ...string) (parts []part, _ error) {
	for _, wanted := range roles {
		for _, file := range a.File {
			if role(file.Name) != wanted {
				continue
			}
			data, err := a.unpack(file)
			if err != nil {
				return nil, err
			}
			root, err := parse(data)
			if err != nil {
				return nil, damaged(file.Name + ": " + err.Error())
			}
			if !strings.HasPrefix(root.name, "w:") {
				return nil, damaged(file.Name + " is not written as Word writes it")
			}
			parts = append(parts, part{file, root})
		}
	}
	return parts, nil
}

func (a *archive) unpack(file *zip.File) ([]byte, error) {
	// The reader refuses data past the size that is declared.
	if file.UncompressedSize64 > uint64(maxXML-a.unpacked) {
		return nil, document.Errorf(document.ErrTooLarge, "unpacks to more than %d MiB of text and formatting", maxXML>>20).Next("Split it into smaller files.")
	}
	a.unpacked += int(file.UncompressedSize64)
	reader, err := file.Open()
	if err != nil {
		return nil, damaged(err.Error())
	}
	defer reader.Close()
	data, err := io.ReadAll(reader)
	if err != nil {
		return nil, damaged(err.Error())
	}
	return data, nil
}

// styles returns the document's styles by id.
func (a *archive) styles() (map[string]*node, error) {
	parts, err := a.parts("styles")
	styles := map[string]*node{}
	for _, p := range parts {
		for style := range p.root.all("w:style") {
			styles[style.attr("w:styleId")] = style
		}
	}
	return styles, err
}

// headingLevel returns the level of a heading's style, or 0. Ids differ by language, and names do not.
func headingLevel(style *node) int {
	name := strings.ToLower(style.child("w:name").attr("w:val"))
	if level, ok := strings.CutPrefix(name, "heading "); ok && len(level) == 1 && level >= "1" && level <= "6" {
		return int(level[0] - '0')
	}
	return 0
}
