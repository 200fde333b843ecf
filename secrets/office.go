package secrets

import (
	"archive/zip"
	"bytes"
	"io"
	"path"
	"slices"
	"strings"
)

// The most that is unpacked from one file. One that holds more is itself a finding.
const (
	maxUnpackedBytes = 256 << 20
	maxParts         = 20_000
	maxNesting       = 3
)

// An archiveBudget is what is left of those limits.
type archiveBudget struct {
	bytes        uint64
	parts, depth int
}

func isZip(data []byte) bool { return bytes.HasPrefix(data, []byte("PK\x03\x04")) }

// Unscanned is the kind of finding for a file that is too large to look through.
const Unscanned = "more packed data than can be scanned"

// scanArchive scans the parts of an Office file, or of any other zip.
func scanArchive(data []byte, budget *archiveBudget) []Finding {
	archive, _ := zip.NewReader(bytes.NewReader(data), int64(len(data)))
	if archive == nil {
		return nil
	}
	// The sizes can be believed: the reader gives no more of a part than it declared.
	for _, part := range archive.File {
		if budget.depth == 0 || budget.parts == 0 || part.UncompressedSize64 > budget.bytes {
			return []Finding{{Kind: Unscanned}}
		}
		budget.parts--
		budget.bytes -= part.UncompressedSize64
	}
	budget.depth--
	defer func() { budget.depth++ }()
	for _, part := range archive.File {
		content := unpack(part)
		findings := scanFile(part.Name, content, budget)
		if len(findings) == 0 && strings.EqualFold(path.Ext(part.Name), ".xml") {
			findings = scanText("", withoutMarkup(content))
		}
		for i := range findings {
			findings[i].Part = path.Join(part.Name, findings[i].Part)
		}
		if len(findings) > 0 {
			return findings
		}
	}
	return nil
}

// unpack returns as much of a part as can be read.
func unpack(part *zip.File) []byte {
	reader, err := part.Open()
	if err != nil {
		return nil
	}
	defer reader.Close()
	content := make([]byte, part.UncompressedSize64)
	n, _ := io.ReadFull(reader, content)
	return content[:n]
}

// withoutMarkup rewrites a document's XML, in place, as the text that a reader
// sees: a word processor splits a pasted key over several runs.
func withoutMarkup(xml []byte) []byte {
	breaks := []string{"p", "h", "br", "cr", "tab", "s", "line-break", "si", "c", "comment"}
	text := xml[:0]
	for {
		before, rest, _ := bytes.Cut(xml, []byte("<"))
		text = append(text, before...)
		tag, rest, closed := bytes.Cut(rest, []byte(">"))
		if !closed {
			return bytes.ReplaceAll(text, []byte("&quot;"), []byte(`"`))
		}
		name, _, _ := bytes.Cut(bytes.Trim(tag, "/"), []byte(" "))
		name = name[bytes.IndexByte(name, ':')+1:]
		if slices.ContainsFunc(breaks, func(b string) bool { return b == string(name) }) {
			text = append(text, '\n')
		}
		xml = rest
	}
}
