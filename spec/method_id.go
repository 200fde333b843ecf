package spec

import (
	"strconv"
	"strings"
)

// CatalogSelectorInvalid refuses a method id that is not of the form mt_x, mt_x@draft or mt_x@3.
const CatalogSelectorInvalid Code = "pipelex.catalog.selector_invalid"

// ParseMethodID splits a catalog id into the bare id and the version that its
// suffix names, which is [Latest] if it has none.
func ParseMethodID(id string) (bare string, version Version, err error) {
	bare, suffix, hasSuffix := strings.Cut(id, "@")
	if name, ok := strings.CutPrefix(bare, "mt_"); !ok || !IsID(name) {
		return "", 0, invalidMethodID("%.200q is not a method id.", id)
	}
	switch {
	case !hasSuffix:
		return bare, Latest, nil
	case suffix == "draft":
		return bare, Draft, nil
	}
	number, err := strconv.Atoi(suffix)
	if err != nil || number < 1 || strconv.Itoa(number) != suffix {
		return "", 0, invalidMethodID("%.200q does not name a version of the method.", id)
	}
	return bare, Version(number), nil
}

func invalidMethodID(format, id string) *Problem {
	return Problemf(CatalogSelectorInvalid, format, id).At(Location{Field: "method_id"}).
		Next("Give mt_x for the newest published version, mt_x@3 for version 3, or mt_x@draft.")
}

// IsID reports whether text has only the characters of run and method ids, and at least one.
func IsID(text string) bool {
	return text != "" && !strings.ContainsFunc(text, func(r rune) bool {
		return (r < 'a' || r > 'z') && (r < 'A' || r > 'Z') && (r < '0' || r > '9') && r != '_' && r != '-'
	})
}
