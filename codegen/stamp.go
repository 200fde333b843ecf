package codegen

import (
	"crypto/sha256"
	"encoding/hex"
	"path"
	"strings"

	"github.com/pipelain/pipelain-mcp/spec"
)

const (
	stampOpen  = ">>> pipelex-codegen-stamp >>>"
	stampClose = "<<< pipelex-codegen-stamp <<<"
)

// A stamp is what the first lines of a generated file say of it.
type stamp struct {
	projection string
	hash       string
	// intact reports that the rest of the file still has that hash.
	intact bool
}

// commentPrefix starts a comment in the file, or is empty if no such file is ever generated.
func commentPrefix(name string) string {
	switch path.Ext(name) {
	case ".ts", ".go":
		return "// "
	case ".py":
		return "# "
	}
	return ""
}

func projectionOf(code *spec.GeneratedCode) string { return code.Kind + " / " + code.Target }

func stamped(file spec.GeneratedFile, code *spec.GeneratedCode) spec.GeneratedFile {
	body := "\n" + file.Content
	var head strings.Builder
	for _, line := range []string{
		stampOpen,
		"crate_fingerprint: " + code.Fingerprint,
		"engine_version: " + code.EngineVersion,
		"projection: " + projectionOf(code),
		"options: {}",
		"content_hash: " + contentHash(body),
		stampClose,
	} {
		head.WriteString(commentPrefix(file.Path) + line + "\n")
	}
	return spec.GeneratedFile{Path: file.Path, Content: head.String() + body}
}

// readStamp returns a file's stamp, or false if it does not start with one.
// Line ends do not count, since git may have changed them.
func readStamp(name, content string) (stamp, bool) {
	prefix := commentPrefix(name)
	rest, found := strings.CutPrefix(withLF(content), prefix+stampOpen+"\n")
	if prefix == "" || !found {
		return stamp{}, false
	}
	head, body, closed := strings.Cut(rest, prefix+stampClose+"\n")
	var s stamp
	for line := range strings.Lines(head) {
		entry, isComment := strings.CutPrefix(strings.TrimSpace(line), prefix)
		closed = closed && isComment
		switch key, value, _ := strings.Cut(entry, ": "); key {
		case "projection":
			s.projection = value
		case "content_hash":
			s.hash = value
		}
	}
	s.intact = closed && s.hash == contentHash(body)
	return s, true
}

func withLF(text string) string { return strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(text) }

func contentHash(body string) string {
	sum := sha256.Sum256([]byte(body))
	return hex.EncodeToString(sum[:])
}
