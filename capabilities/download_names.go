package capabilities

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/pipelain/pipelain-mcp/spec"
)

const outputStem = "main_stuff"

// namingKeys are a file's keys, but for one that a pipeline wrote, which keeps its name: files, 0, url gives reply for reply.md.
func namingKeys(keys []string, holder gjson.Result) []string {
	name := memberOf(holder, "filename").Str
	if at := len(keys) - 3; at >= 0 && keys[at] == "files" && keys[at+2] == "url" && name != "" {
		return slices.Concat(keys[:at], strings.FieldsFunc(strings.TrimSuffix(name, path.Ext(name)), func(r rune) bool { return r == '/' || r == '-' }), keys[at+2:])
	}
	return slices.Clone(keys)
}

// stemOf names a file after its place in an output: pages, 2, scan, url gives pages-2-scan.
func stemOf(keys []string) string {
	const longest = 128
	if len(keys) > 0 && keys[len(keys)-1] == "url" {
		keys = keys[:len(keys)-1]
	}
	stem := ""
	for _, key := range slices.Backward(keys) {
		part := cmp.Or(strings.Map(func(r rune) rune {
			if r == '-' || !spec.IsID(string(r)) {
				return '_'
			}
			return r
		}, key), "_")
		if stem == "" {
			stem = part[:min(len(part), longest)]
		} else if len(part)+1+len(stem) <= longest {
			stem = part + "-" + stem
		} else {
			break
		}
	}
	if isDeviceName(stem) {
		return stem + "_"
	}
	return cmp.Or(stem, outputStem)
}

// isDeviceName reports whether Windows takes a file of this stem for a device.
func isDeviceName(stem string) bool {
	stem = strings.ToUpper(stem)
	numbered := len(stem) == 4 && (stem[:3] == "COM" || stem[:3] == "LPT") && stem[3] >= '0' && stem[3] <= '9'
	return numbered || slices.Contains([]string{"CON", "PRN", "AUX", "NUL"}, stem)
}

// extension is that of the storage key or of the content type. For a text, its own type comes first.
func (r *storedRef) extension(contentType string) string {
	const longest = len(".") + 10
	byKey := path.Ext(r.uri)
	if len(byKey) > longest || !spec.IsID(strings.TrimPrefix(byKey, ".")) || strings.ContainsAny(byKey, "_-") {
		byKey = ""
	}
	if r.text != nil {
		return cmp.Or(extensionOf(valueOf(r.text.MimeType)), byKey, ".txt")
	}
	return cmp.Or(byKey, extensionOf(contentType))
}
