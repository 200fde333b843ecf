package tools

import (
	"cmp"
	"context"
	"fmt"
	"io/fs"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/pipelain/pipelain-mcp/secrets"
)

const (
	mostMatches = 50
	mostNames   = 1000
	longestLine = 500
)

func (f *folder) readers() []Tool {
	return []Tool{
		New("read", "Read a text file, or some of its lines.", f.read),
		New("grep", "Find the lines of text files that match a regular expression.", f.grep),
		New("glob", "Find files by a pattern of their path.", f.glob),
		New("ls", "List a folder. The names of folders end in a slash.", f.ls),
	}
}

type readArguments struct {
	Path  string `json:"path" jsonschema:"relative to the project's folder"`
	Start int    `json:"start,omitempty" jsonschema:"the first line, counting from 1"`
	End   int    `json:"end,omitempty" jsonschema:"the last line"`
}

func (f *folder) read(_ context.Context, in readArguments) (string, error) {
	rel, err := f.reach("read", in.Path)
	if err != nil {
		return "", err
	}
	text, data, err := f.text(rel)
	if err = cmp.Or(err, withhold(rel, data)); err != nil {
		return "", err
	}
	if text == "" {
		return "(the file is empty)", nil
	}
	lines := slices.Collect(strings.Lines(text))
	start, end := cmp.Or(in.Start, 1), min(cmp.Or(in.End, len(lines)), len(lines))
	if start < 1 || start > end {
		return "", fmt.Errorf("%s has lines 1 to %d, and start may not be after end", rel, len(lines))
	}
	var shown strings.Builder
	for n := start; n <= end; n++ {
		if n > start && shown.Len()+len(lines[n-1]) > MaxResult {
			return fmt.Sprintf("%s[the file has %d lines: call again with start %d]", &shown, len(lines), n), nil
		}
		shown.WriteString(Clip(lines[n-1]))
	}
	return shown.String(), nil
}

type grepArguments struct {
	Pattern string `json:"pattern" jsonschema:"a regular expression in RE2 syntax"`
	Path    string `json:"path,omitempty" jsonschema:"the file or folder to look in"`
	Include string `json:"include,omitempty" jsonschema:"a pattern for the files, such as *.go or src/**/*.ts"`
}

func (f *folder) grep(ctx context.Context, in grepArguments) (string, error) {
	pattern, err := regexp.Compile(in.Pattern)
	if err != nil {
		return "", err
	}
	include := cmp.Or(in.Include, "*")
	if !strings.HasPrefix(include, "**/") {
		include = "**/" + strings.TrimPrefix(include, "./")
	}
	var matches []string
	err = f.walk(ctx, "grep", in.Path, include, func(rel string) bool {
		text, data, err := f.text(rel)
		if err != nil {
			return true
		}
		var found []string
		n := 0
		for line := range strings.Lines(text) {
			n++
			if line = strings.TrimRight(line, "\r\n"); len(found) <= mostMatches && pattern.MatchString(line) {
				found = append(found, fmt.Sprintf("%s:%d: %.*s", rel, n, longestLine, line))
			}
		}
		if len(found) > 0 && withhold(rel, data) == nil {
			matches = append(matches, found...)
		}
		return len(matches) <= mostMatches
	})
	return list(matches, mostMatches), err
}

type globArguments struct {
	Pattern string `json:"pattern" jsonschema:"such as src/**/*.go, relative to the project's folder"`
}

func (f *folder) glob(ctx context.Context, in globArguments) (string, error) {
	base, _ := doublestar.SplitPattern(in.Pattern)
	start, err := f.locate(base)
	if err != nil {
		return "", err
	}
	if _, err := f.root.Stat(start); err != nil {
		return list(nil, mostNames), nil
	}
	var names []string
	err = f.walk(ctx, "glob", start, path.Clean(in.Pattern), func(rel string) bool {
		names = append(names, rel)
		return len(names) <= mostNames
	})
	return list(names, mostNames), err
}

// walk visits, until told to stop, the files below start that match and that the tool may reach. It follows no link.
func (f *folder) walk(ctx context.Context, tool, start, pattern string, visit func(rel string) (more bool)) error {
	if !doublestar.ValidatePattern(pattern) {
		return fmt.Errorf("%q is not a valid pattern", pattern)
	}
	start, err := f.locate(start)
	if err != nil {
		return err
	}
	return fs.WalkDir(f.root.FS(), start, func(rel string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil && rel == start:
			return err
		case err != nil:
		case entry.IsDir() && secrets.KeyFile(rel):
			return fs.SkipDir
		case entry.Type().IsRegular() && doublestar.MatchUnvalidated(pattern, rel) && f.permit(tool, rel) == nil && !visit(rel):
			return fs.SkipAll
		}
		return ctx.Err()
	})
}

type lsArguments struct {
	Path string `json:"path,omitempty" jsonschema:"relative to the project's folder, which is the default"`
}

func (f *folder) ls(_ context.Context, in lsArguments) (string, error) {
	rel, err := f.locate(in.Path)
	if err != nil {
		return "", err
	}
	if _, err := f.dir.Sub(rel); err != nil {
		return "", err
	}
	entries, err := fs.ReadDir(f.root.FS(), rel)
	var names []string
	for _, entry := range entries {
		switch {
		case f.permit("ls", path.Join(rel, entry.Name())) != nil:
		case entry.IsDir():
			names = append(names, entry.Name()+"/")
		default:
			names = append(names, entry.Name())
		}
	}
	return list(names, mostNames), err
}

func list(items []string, most int) string {
	if len(items) > most {
		items = append(items[:most], fmt.Sprintf("[only the first %d are shown]", most))
	}
	return cmp.Or(strings.Join(items, "\n"), "(none)")
}
