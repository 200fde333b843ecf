package secrets

import (
	"path"
	"slices"
	"strings"
)

// KeyFile reports whether a slash-separated path is, by its name, a file that
// holds keys, or is or lies in a folder that does. A model is given none of these.
func KeyFile(name string) bool {
	var base string
	for base = range strings.SplitSeq(strings.ToLower(path.Clean(name)), "/") {
		// Windows opens the same file under a name with a stream, or with dots and spaces at its end.
		base, _, _ = strings.Cut(base, ":")
		base = strings.TrimRight(base, ". ")
		if slices.Contains([]string{".ssh", ".aws", ".azure", ".gnupg", ".kube", ".docker", ".git", ".pipelain", ".pipelex"}, base) {
			return true
		}
	}
	extension := path.Ext(base)
	switch {
	case slices.Contains([]string{".example", ".sample", ".template"}, extension):
		return false
	case strings.HasPrefix(base, "secrets."):
		return slices.Contains([]string{".json", ".yaml", ".yml", ".toml", ".ini", ".txt", ".properties"}, extension)
	}
	return strings.HasPrefix(base, ".env") || kindByName(base, nil) != "" ||
		slices.Contains([]string{".env", ".pem", ".secret", ".netrc", ".npmrc", ".pypirc", ".pgpass", ".git-credentials"}, extension)
}
