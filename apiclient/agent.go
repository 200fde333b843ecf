package apiclient

import (
	"cmp"
	"fmt"
	"runtime"
	"strings"
)

// An Agent is who is calling, for the User-Agent header.
type Agent struct {
	// Version is this program's.
	Version string
	// HostName and HostVersion are the MCP host's, if there is one.
	HostName    string
	HostVersion string
}

func (a Agent) header() string {
	const maxLength = 512
	format := func(host string) string {
		return fmt.Sprintf("pipelain-mcp/%s (workshop%s) go/%s (%s; %s)", cmp.Or(token(a.Version), "dev"), host,
			token(strings.TrimPrefix(runtime.Version(), "go")), runtime.GOOS, runtime.GOARCH)
	}
	if name := token(a.HostName); name != "" {
		if header := format(strings.TrimSuffix("; host="+name+"/"+token(a.HostVersion), "/")); len(header) <= maxLength {
			return header
		}
	}
	return format("")
}

// token turns text into a lowercase token of RFC 9110.
func token(text string) string {
	parts := strings.FieldsFunc(strings.ToLower(text), func(r rune) bool {
		return r <= ' ' || r > '~' || strings.ContainsRune(`"(),/:;<=>?@[\]{}`, r)
	})
	return strings.Trim(strings.Join(parts, "-"), "-")
}
