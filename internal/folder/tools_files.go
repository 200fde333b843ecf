package folder

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/pipelain/pipelain-mcp/internal/confine"
	"github.com/pipelain/pipelain-mcp/internal/textfile"
	"github.com/pipelain/pipelain-mcp/pipeline/tools"
	"github.com/pipelain/pipelain-mcp/secrets"
)

const maxReadBytes = 100 << 20

// fromRoot cleans a path that a model gave. An absolute one, as a script may print it, must lead into the pipeline.
func (t *talk) fromRoot(given string) (string, error) {
	name := given
	for _, root := range []string{t.desk.shed.Dir, t.folder} {
		if rel, ok := confine.Below(root, given); ok && root != "" && filepath.IsAbs(given) {
			name = rel
		}
	}
	if name = path.Clean(strings.ReplaceAll(name, `\`, "/")); !fs.ValidPath(name) || filepath.IsAbs(name) {
		return "", fmt.Errorf("%s is outside the pipeline", given)
	}
	return name, nil
}

func (t *talk) readFile(ctx context.Context, arguments gjson.Result) (string, error) {
	name, err := t.fromRoot(arguments.Get("path").Str)
	if err != nil {
		return "", err
	}
	if secrets.KeyFile(name) {
		return "", fmt.Errorf("%s may hold keys, and cannot be read", name)
	}
	data, err := t.content(ctx, name)
	if errors.Is(err, fs.ErrNotExist) {
		if entries := t.list(name); len(entries) > 0 || name == "input" {
			return string(marshal(struct {
				Entries []string `json:"entries"`
				Path    string   `json:"path"`
			}{append([]string{}, entries...), name})), nil
		}
		// write_file puts a bare name there.
		own := path.Join("output", t.Output, name)
		if data, err = t.content(ctx, own); err != nil {
			return "", fmt.Errorf("there is no file %s; read_file lists a folder", name)
		}
		name = own
	} else if err != nil {
		return "", err
	}
	text, err := textfile.Decode(data)
	if err != nil || strings.ContainsRune(text, 0) {
		return "", fmt.Errorf("%s is not UTF-8 text; a drop-in tool could read it", name)
	}
	return excerpt(name, strings.ReplaceAll(text, "\r\n", "\n"), int(arguments.Get("start_line").Int()), int(arguments.Get("end_line").Int())), nil
}

// content returns a file of the run's output, its input or the pipeline's snapshot. Nothing else of the disk is within reach.
func (t *talk) content(ctx context.Context, name string) ([]byte, error) {
	if below, ok := strings.CutPrefix(name, "output/"); ok && !strings.Contains(name, "/.") {
		data, err := t.desk.output.ReadFile(below, maxReadBytes)
		if errors.Is(err, confine.ErrNotAFile) {
			err = fs.ErrNotExist
		}
		return data, err
	}
	if i := slices.IndexFunc(t.desk.Files, func(file inputFile) bool { return "input/"+file.Name == name }); i >= 0 {
		file, err := t.host.ReadFile(ctx, t.desk.Files[i].URL)
		if err != nil {
			return nil, err
		}
		return file.Data, nil
	}
	if file, ok := t.tree.File(name); ok {
		return file.Data, nil
	}
	return nil, fs.ErrNotExist
}

// list returns what a folder holds, with a slash after each folder's name.
func (t *talk) list(dir string) (entries []string) {
	const mostEntries = 2000
	paths := []string{"input/", "output/"}
	for _, file := range t.tree.Files() {
		paths = append(paths, file.Path)
	}
	for _, file := range t.desk.Files {
		paths = append(paths, "input/"+file.Name)
	}
	if below, ok := strings.CutPrefix(dir+"/", "output/"); ok {
		_ = t.desk.inOutput(func(root *os.Root) error {
			found, err := fs.ReadDir(root.FS(), path.Clean(below))
			for _, entry := range found {
				if paths = append(paths, dir+"/"+entry.Name()); entry.IsDir() {
					paths[len(paths)-1] += "/"
				}
			}
			return err
		})
	}
	for _, name := range paths {
		if rest, ok := strings.CutPrefix(name, strings.TrimPrefix(dir+"/", "./")); ok && rest != "" && rest[0] != '.' {
			entries = append(entries, strings.SplitAfter(rest, "/")[0])
		}
	}
	slices.Sort(entries)
	if entries = slices.Compact(entries); len(entries) > mostEntries {
		return append(entries[:mostEntries], fmt.Sprintf("[%d more are left out]", len(entries)-mostEntries))
	}
	return entries
}

// excerpt returns the lines that were asked for, or as many of them as a model may be shown at once.
func excerpt(name, text string, start, end int) string {
	lines := slices.Collect(strings.Lines(text))
	from := min(max(start, 1)-1, len(lines))
	last := max(from, min(cmp.Or(max(end, 0), len(lines)), len(lines)))
	to := from
	for size := 0; to < last && (to == from || size+len(lines[to]) <= tools.MaxResult); to++ {
		size += len(lines[to])
	}
	result := struct {
		Content string `json:"content"`
		Lines   int    `json:"lines"`
		Path    string `json:"path"`
		More    string `json:"more,omitempty"`
	}{Content: tools.Clip(strings.Join(lines[from:to], "")), Lines: to - from, Path: name}
	if to < last {
		result.More = fmt.Sprintf("The file has %d lines. Call again with start_line %d.", len(lines), to+1)
	}
	return string(marshal(result))
}

func (t *talk) writeFile(_ context.Context, arguments gjson.Result) (string, error) {
	name, err := t.fromRoot(arguments.Get("path").Str)
	if err != nil {
		return "", err
	}
	below, rooted := strings.CutPrefix(name, "output/")
	if !rooted {
		below = path.Join(t.Output, name)
	}
	first, _, _ := strings.Cut(below, "/")
	if asker := t.step(first); runnersOwn(below) || asker != nil && asker.human != nil && asker.human.mode == "file" && strings.EqualFold(below, path.Join(first, decisionFile)) {
		return "", fmt.Errorf("output/%s is not yours to write; choose another name", below)
	}
	write := t.desk.write
	if arguments.Get("mode").Str == "append" {
		write = t.desk.append
	}
	return `{"ok":true,"path":` + quote("output/"+below) + `}`, write(below, arguments.Get("content").Str)
}
