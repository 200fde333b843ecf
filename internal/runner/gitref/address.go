package gitref

import (
	"slices"
	"strings"

	"github.com/pipelain/pipelain-mcp/spec"
)

// An address is a parsed method_ref.
type address struct {
	// repository is github.com/owner/repo.
	repository string
	// selector picks a package in the repository; it and tag may be empty.
	selector string
	tag      string
}

// parseAddress also takes an address as a browser shows it.
func parseAddress(ref string) (address, error) {
	text, tag, tagged := strings.Cut(strings.TrimSpace(ref), "@")
	text = strings.TrimPrefix(strings.TrimPrefix(text, "https://"), "http://")
	parts := strings.Split(strings.TrimRight(text, "/"), "/")
	if len(parts) >= 3 {
		parts[2] = strings.TrimSuffix(parts[2], ".git")
	}
	if len(parts) < 3 || !strings.EqualFold(parts[0], "github.com") || !areNames(parts) ||
		tagged && (!areNames(strings.Split(tag, "/")) || strings.ContainsAny(tag[:1], "._-")) {
		// The text is not quoted, since an address may hold a password.
		return address{}, spec.Problemf(spec.RequestUnsupported, "The method_ref is not the address of a method on GitHub.").
			At(spec.Location{Field: "method_ref"}).Next("Give github.com/OWNER/REPO, then /PACKAGE and @TAG if needed.")
	}
	selector := parts[3:]
	if len(selector) >= 2 && (selector[0] == "tree" || selector[0] == "blob") {
		selector = selector[2:]
	}
	return address{repository: "github.com/" + parts[1] + "/" + parts[2], selector: strings.Join(selector, "/"), tag: tag}, nil
}

func areNames(parts []string) bool {
	return !slices.ContainsFunc(parts, func(part string) bool {
		return !spec.IsID(strings.ReplaceAll(part, ".", "")) || strings.Contains(part, "..")
	})
}

// String is the address without its tag.
func (a address) String() string { return strings.TrimSuffix(a.repository+"/"+a.selector, "/") }

func (a address) url() string { return "https://" + a.repository + ".git" }

// revision is the git ref that the address names. A branch is never taken for a tag.
func (a address) revision() string {
	if a.tag == "" {
		return "HEAD"
	}
	return "refs/tags/" + a.tag
}

func (a address) problem(code spec.Code, format string, args ...any) *spec.Problem {
	return spec.Problemf(code, format, args...).With("method_ref", strings.TrimSuffix(a.String()+"@"+a.tag, "@")).At(spec.Location{Field: "method_ref"})
}
