// Package secrets finds keys and tokens in files before they are sent anywhere.
// It says where and of what kind, and never returns what it found.
package secrets

import (
	"bytes"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/pipelain/pipelain-mcp/internal/textfile"
)

//go:generate go run ./internal/gen -o rules_gen.go

// maxFindings is where the search of one text stops.
const maxFindings = 20

// A Finding is something that looks like a secret.
type Finding struct {
	// Kind names the format, such as "GitHub token".
	Kind string
	// Line counts from 1. It is 0 where the whole file is at fault.
	Line int
	// Part is the member of an Office file or a PDF that holds it, in which Line counts.
	Part string
}

func (f Finding) String() string {
	switch {
	case f.Part != "":
		return fmt.Sprintf("%s, in its part %q", f.Kind, f.Part)
	case f.Line > 0:
		return fmt.Sprintf("%s, line %d", f.Kind, f.Line)
	}
	return f.Kind
}

// Scan returns the first findings in the file with this slash-separated name, one a line at most.
func Scan(name string, data []byte) []Finding {
	budget := archiveBudget{bytes: maxUnpackedBytes, parts: maxParts, depth: maxNesting}
	return scanFile(name, data, &budget)
}

func scanFile(name string, data []byte, budget *archiveBudget) []Finding {
	name = strings.ToLower(path.Base(name))
	if kind := kindByName(name, data); kind != "" {
		return []Finding{{Kind: kind}}
	}
	if isZip(data) {
		if findings := scanArchive(data, budget); len(findings) > 0 {
			return findings
		}
	}
	if isPDF(data) {
		if findings := scanPDF(data, budget); len(findings) > 0 {
			return findings
		}
	}
	findings := scanText(name, data)
	if len(findings) == 0 && bytes.IndexByte(data, 0) >= 0 {
		findings = scanText(name, narrow(data))
	}
	return findings
}

// narrow brings out the text of UTF-16 and UTF-32, with or without a byte order mark.
func narrow(data []byte) []byte {
	if text, err := textfile.Decode(data); err == nil {
		data = []byte(text)
	}
	narrowed := make([]byte, 0, len(data))
	for _, b := range data {
		if b != 0 {
			narrowed = append(narrowed, b)
		}
	}
	return narrowed
}

func kindByName(name string, data []byte) string {
	switch extension := path.Ext(name); {
	case slices.Contains([]string{".p12", ".pfx", ".jks", ".keystore", ".ppk", ".kdbx"}, extension):
		return "key store, by its name"
	case extension == ".key" && !isZip(data): // a Keynote deck is a zip
		return "private key, by its name"
	case name == "credentials", name == "credentials.json", strings.HasPrefix(name, "client_secret") && extension == ".json":
		return "credentials file, by its name"
	}
	for _, prefix := range []string{"id_rsa", "id_dsa", "id_ecdsa", "id_ed25519"} {
		if strings.HasPrefix(name, prefix) {
			return "SSH key, by its name"
		}
	}
	return ""
}

// A match is where in a text a rule found a secret.
type match struct {
	offset, rule int
}

// locate turns matches into findings. Of those on one line, the first rule's is kept.
func locate(text []byte, matches []match) []Finding {
	slices.SortFunc(matches, func(a, b match) int { return a.offset - b.offset })
	var findings []Finding
	line, counted, kept := 1, 0, 0
	for _, m := range matches {
		line += bytes.Count(text[counted:m.offset], []byte("\n"))
		counted = m.offset
		if len(findings) == 0 || findings[len(findings)-1].Line != line {
			findings, kept = append(findings, Finding{Line: line}), m.rule
		}
		kept = min(kept, m.rule)
		findings[len(findings)-1].Kind = rules[kept].kind
	}
	return findings
}
