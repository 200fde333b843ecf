package spec

import (
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/cases"
	"golang.org/x/text/unicode/norm"
)

const (
	maxSegmentBytes = 255
	maxPathBytes    = 1024
)

// A TreeError says why files cannot be a [Tree].
type TreeError struct {
	// Reason is invalid_tree_path, path_collision, normalization_collision,
	// file_too_large, too_many_files or tree_too_large.
	Reason string
	// Path is the file at fault, if there is one.
	Path   string
	Detail string
}

func (e *TreeError) Error() string { return e.Detail }

// CheckTreePath returns a [*TreeError] unless path may name a file of a tree.
func CheckTreePath(path string) error {
	if fault := treePathFault(path); fault != "" {
		return &TreeError{"invalid_tree_path", path, fmt.Sprintf("The path %q %s.", path, fault)}
	}
	return nil
}

func treePathFault(path string) string {
	switch {
	case !utf8.ValidString(path):
		return "is not UTF-8"
	case len(path) > maxPathBytes:
		return fmt.Sprintf("is longer than %d bytes", maxPathBytes)
	case strings.ContainsAny(path, `\:`) || strings.ContainsFunc(path, unicode.IsControl):
		return "holds a backslash, a colon or a control character"
	case !norm.NFC.IsNormalString(path):
		return "is not in Unicode NFC form"
	}
	for segment := range strings.SplitSeq(path, "/") {
		if segment == "" || segment == "." || segment == ".." {
			return "is absolute, or has an empty, . or .. part"
		}
		if len(segment) > maxSegmentBytes {
			return fmt.Sprintf("has a part longer than %d bytes", maxSegmentBytes)
		}
	}
	return ""
}

// A PathSet collects the paths of one tree. The zero value is empty.
type PathSet struct {
	// files and dirs map a folded path to the file that is there, or below it.
	files, dirs map[string]string
}

// Add returns a [*TreeError] if path is not valid, or if some file system could not keep it beside the others.
func (s *PathSet) Add(path string) error {
	if err := CheckTreePath(path); err != nil {
		return err
	}
	if s.files == nil {
		s.files, s.dirs = map[string]string{}, map[string]string{}
	}
	key := foldPath(path)
	other, collides := s.files[key]
	if other == path {
		return &TreeError{"normalization_collision", path, fmt.Sprintf("Two files are both named %q once accents are written one way.", path)}
	}
	if !collides {
		other, collides = s.dirs[key]
	}
	for i := 0; i < len(key) && !collides; i++ {
		if key[i] == '/' {
			other, collides = s.files[key[:i]]
		}
	}
	if collides {
		return &TreeError{"path_collision", path, fmt.Sprintf("%q and %q collide where letter case is ignored.", other, path)}
	}
	s.files[key] = path
	for i := range len(key) {
		if key[i] == '/' {
			s.dirs[key[:i]] = path
		}
	}
	return nil
}

func foldPath(path string) string {
	if !strings.ContainsFunc(path, func(r rune) bool { return r >= utf8.RuneSelf }) {
		return strings.ToLower(path)
	}
	return norm.NFC.String(cases.Fold().String(path))
}

// CheckFile returns a [*TreeError] if one file of size bytes is too large.
func (l TreeLimits) CheckFile(path string, size int64) error {
	if size > l.MaxFileBytes {
		return &TreeError{"file_too_large", path, fmt.Sprintf("%s has %d bytes, and a file may have %d.", path, size, l.MaxFileBytes)}
	}
	return nil
}

// CheckTotal returns a [*TreeError] if so many files, of size bytes together, are too much.
func (l TreeLimits) CheckTotal(files int, size int64) error {
	switch {
	case files > l.MaxFiles:
		return &TreeError{"too_many_files", "", fmt.Sprintf("The method has more than the %d files allowed.", l.MaxFiles)}
	case size > l.MaxTotalBytes:
		return &TreeError{"tree_too_large", "", fmt.Sprintf("The method's files pass the %d bytes allowed in all.", l.MaxTotalBytes)}
	}
	return nil
}

// Check returns a [*TreeError] for the first path or size that breaks the rules.
func (t *Tree) Check(limits TreeLimits) error {
	var paths PathSet
	var total int64
	for _, file := range t.files {
		if err := paths.Add(file.Path); err != nil {
			return err
		}
		if err := limits.CheckFile(file.Path, int64(len(file.Data))); err != nil {
			return err
		}
		total += int64(len(file.Data))
	}
	return limits.CheckTotal(len(t.files), total)
}
