package prompt

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/pipelain/pipelain-mcp/internal/plainjson"
	"github.com/pipelain/pipelain-mcp/internal/textfile"
	"github.com/pipelain/pipelain-mcp/pipeline/llm"
	"github.com/pipelain/pipelain-mcp/pipeline/tools"
	"github.com/pipelain/pipelain-mcp/secrets"
)

const (
	// mostIncluded is how many bytes of attached text go in the message itself.
	mostIncluded = 100_000
	largestFile  = 32 << 20
	mostFiles    = 1000
)

// An attachment is text, unless file is set.
type attachment struct {
	title, text string
	file        *llm.File
}

func attaching(read func() ([]attachment, error)) Prompt {
	return Prompt{attachments: []func() ([]attachment, error){read}}
}

// Attachment is data under a title: a string as it is, bytes as by [File], and any other value as JSON.
func Attachment(title string, content any) Prompt {
	a, err := attachment{title: title}, error(nil)
	switch content := content.(type) {
	case string:
		a.text = content
	case []byte:
		a, err = fromBytes(title, title, content)
	default:
		var text []byte
		text, err = plainjson.MarshalIndent(content, "", "  ")
		a.text = string(text) + "\n"
	}
	if err != nil {
		err = fmt.Errorf("attach %s: %w", title, err)
	}
	return attaching(func() ([]attachment, error) { return []attachment{a}, err })
}

// File attaches a text file, a PDF, or a PNG, JPEG, GIF or WebP picture.
func File(title, path string) Prompt {
	return attaching(func() ([]attachment, error) {
		a, err := fromFile(title, path)
		return []attachment{a}, err
	})
}

// Glob attaches the files that match a pattern such as "src/**/*.go". It leaves out links,
// and files that by their names hold keys. No match, or a key in another file, is an error.
func Glob(title, pattern string) Prompt {
	return attaching(func() ([]attachment, error) {
		paths, err := doublestar.FilepathGlob(pattern, doublestar.WithFilesOnly(), doublestar.WithNoFollow(), doublestar.WithFailOnIOErrors())
		if err != nil {
			return nil, fmt.Errorf("attach %s: %w", pattern, err)
		}
		base, _ := doublestar.SplitPattern(filepath.ToSlash(filepath.Clean(pattern)))
		paths = slices.DeleteFunc(paths, func(path string) bool {
			info, err := os.Lstat(path)
			return err == nil && !info.Mode().IsRegular() || secrets.KeyFile(strings.TrimPrefix(filepath.ToSlash(path), base+"/"))
		})
		if len(paths) == 0 || len(paths) > mostFiles {
			return nil, fmt.Errorf("attach %s: it matches %d files, and must match from 1 to %d", pattern, len(paths), mostFiles)
		}
		slices.Sort(paths)
		all := make([]attachment, len(paths))
		for i, path := range paths {
			if all[i], err = fromFile(title, path); err != nil {
				return nil, err
			}
			if found := secrets.Scan(filepath.ToSlash(path), []byte(all[i].text)); len(found) > 0 {
				return nil, fmt.Errorf("attach %s: %s seems to hold a key (%s); narrow the pattern, or attach it with File", pattern, path, found[0])
			}
		}
		return all, nil
	})
}

func fromFile(title, path string) (attachment, error) {
	if info, err := os.Stat(path); err == nil && (!info.Mode().IsRegular() || info.Size() > largestFile) {
		return attachment{}, fmt.Errorf("attach %s: it must be a regular file of at most %d MiB", path, largestFile>>20)
	}
	data, err := os.ReadFile(path)
	if err != nil {
		return attachment{}, fmt.Errorf("attach %s: %w", title, err)
	}
	a, err := fromBytes(title+" ("+filepath.ToSlash(path)+")", filepath.Base(path), data)
	if err != nil {
		return a, fmt.Errorf("attach %s: %w", path, err)
	}
	return a, nil
}

func fromBytes(title, name string, data []byte) (attachment, error) {
	if mime := http.DetectContentType(data); slices.Contains([]string{"application/pdf", "image/png", "image/jpeg", "image/gif", "image/webp"}, mime) {
		return attachment{title: title, file: &llm.File{Name: name, MIME: mime, Data: data}}, nil
	}
	text, err := textfile.Decode(data)
	if err == nil && strings.Contains(text, "\x00") {
		err = errors.New("it is not text, a PDF or a picture")
	}
	return attachment{title: title, text: strings.ReplaceAll(text, "\r\n", "\n")}, err
}

// attached is what attachments add to a prompt.
type attached struct {
	text  string
	files []llm.Part
	tools []tools.Tool
}

func attach(readers []func() ([]attachment, error)) (attached, error) {
	var result attached
	var sections []string
	deferred := map[string]string{}
	room := mostIncluded
	for _, read := range readers {
		all, err := read()
		if err != nil {
			return result, err
		}
		for _, a := range all {
			var body string
			switch {
			case a.file != nil:
				part := llm.Part{Image: a.file}
				if a.file.MIME == "application/pdf" {
					part = llm.Part{Document: a.file}
				}
				result.files = append(result.files, part)
				body = fmt.Sprintf("This is attached file %d.", len(result.files))
			case len(a.text) <= room:
				room -= len(a.text)
				body = fenced(a.text)
			default:
				key := strconv.Itoa(len(deferred) + 1)
				deferred[key] = a.text
				body = fmt.Sprintf("This has %d bytes. Read it with the attachment tool, under the key %q.", len(a.text), key)
			}
			sections = append(sections, section(a.title, body))
		}
	}
	if len(deferred) > 0 {
		result.tools = []tools.Tool{reader(deferred)}
	}
	result.text = paragraphs(sections...)
	return result, nil
}

// fenced puts text in a block that nothing in it can close.
func fenced(text string) string {
	longest, run := 2, 0
	for i := range len(text) {
		if run++; text[i] != '`' {
			run = 0
		}
		longest = max(longest, run)
	}
	fence := strings.Repeat("`", longest+1)
	return fence + "\n" + strings.TrimSuffix(text, "\n") + "\n" + fence
}

type readArguments struct {
	Key    string `json:"key"`
	Offset int    `json:"offset,omitempty" jsonschema:"the byte to start from"`
}

func reader(texts map[string]string) tools.Tool {
	return tools.New("attachment", "Read an attachment that was too large to include.", func(_ context.Context, in readArguments) (string, error) {
		text, ok := texts[in.Key]
		if !ok {
			return "", fmt.Errorf("the keys are 1 to %d", len(texts))
		}
		return tools.Page(text, in.Offset)
	})
}
