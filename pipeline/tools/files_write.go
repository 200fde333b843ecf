package tools

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"path/filepath"
	"strings"
	"sync"

	"github.com/pipelain/pipelain-mcp/internal/confine"
)

// editing keeps steps that run together from undoing each other's edits.
var editing sync.Mutex

func (f *folder) writers() []Tool {
	return []Tool{
		New("mkdir", "Make a folder, with its parents.", f.mkdir),
		New("write", "Write a whole text file, making its folders.", f.write),
		New("edit", "Replace pieces of a text file. Either all replacements are made or none.", f.edit),
		New("rm", "Remove a file or a folder.", f.rm),
	}
}

type mkdirArguments struct {
	Path string `json:"path" jsonschema:"relative to the project's folder"`
}

func (f *folder) mkdir(_ context.Context, in mkdirArguments) (string, error) {
	rel, err := f.reach("mkdir", in.Path)
	if err != nil {
		return "", err
	}
	return "Made " + rel, f.root.MkdirAll(rel, 0o777)
}

type writeArguments struct {
	Path    string `json:"path" jsonschema:"relative to the project's folder"`
	Content string `json:"content"`
}

func (f *folder) write(_ context.Context, in writeArguments) (string, error) {
	rel, err := f.reach("write", in.Path)
	if err != nil {
		return "", err
	}
	editing.Lock()
	defer editing.Unlock()
	return "Wrote " + rel, confine.Write(f.root, filepath.FromSlash(rel), strings.NewReader(in.Content), confine.WriteOptions{})
}

type editArguments struct {
	Path         string `json:"path" jsonschema:"relative to the project's folder"`
	Replacements []struct {
		Source string `json:"source" jsonschema:"the exact text, which must occur once"`
		Target string `json:"target" jsonschema:"what to put in its place"`
	} `json:"replacements"`
}

func (f *folder) edit(_ context.Context, in editArguments) (string, error) {
	rel, err := f.reach("edit", in.Path)
	if err != nil {
		return "", err
	}
	editing.Lock()
	defer editing.Unlock()
	text, data, err := f.text(rel)
	if err = cmp.Or(err, withhold(rel, data)); err != nil {
		return "", err
	}
	mark, isUTF8 := strings.CutSuffix(string(data), text)
	if !isUTF8 {
		return "", fmt.Errorf("%s is UTF-16, and only UTF-8 files can be edited", rel)
	}
	lineEnds := strings.NewReplacer()
	if crlf := strings.Count(text, "\r\n"); crlf > 0 && crlf == strings.Count(text, "\n") {
		lineEnds = strings.NewReplacer("\r\n", "\r\n", "\n", "\r\n")
	}
	for i, replacement := range in.Replacements {
		source := lineEnds.Replace(replacement.Source)
		if count := strings.Count(text, source); count != 1 {
			return "", fmt.Errorf("nothing was changed: the source of replacement %d occurs %d times in %s, and must occur once", i+1, count, rel)
		}
		text = strings.Replace(text, source, lineEnds.Replace(replacement.Target), 1)
	}
	return "Edited " + rel, confine.Write(f.root, filepath.FromSlash(rel), strings.NewReader(mark+text), confine.WriteOptions{})
}

type rmArguments struct {
	Path      string `json:"path" jsonschema:"relative to the project's folder"`
	Recursive bool   `json:"recursive,omitempty" jsonschema:"needed for a folder that is not empty"`
}

func (f *folder) rm(_ context.Context, in rmArguments) (string, error) {
	// Only the parent is resolved, so that a link is removed and not what it leads to.
	parent, name := filepath.Split(filepath.Clean(in.Path))
	if name == "" || name == "." || name == ".." {
		return "", errors.New("only something inside the project's folder can be removed")
	}
	parent, err := f.locate(parent)
	if err != nil {
		return "", err
	}
	rel := path.Join(parent, name)
	info, err := f.root.Lstat(rel)
	if err = cmp.Or(f.permit("rm", rel), err); err != nil {
		return "", err
	}
	if !info.IsDir() || !in.Recursive {
		return "Removed " + rel, f.root.Remove(rel)
	}
	err = fs.WalkDir(f.root.FS(), rel, func(inner string, _ fs.DirEntry, err error) error { return cmp.Or(err, f.permit("rm", inner)) })
	if err != nil {
		return "", fmt.Errorf("nothing was removed: %w", err)
	}
	return "Removed " + rel, f.root.RemoveAll(rel)
}
