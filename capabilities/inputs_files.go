package capabilities

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tidwall/gjson"
	"golang.org/x/sync/errgroup"

	"github.com/pipelain/pipelain-mcp/bundle"
	"github.com/pipelain/pipelain-mcp/internal/dataurl"
	"github.com/pipelain/pipelain-mcp/internal/score"
	"github.com/pipelain/pipelain-mcp/spec"
)

const (
	maxInputFileBytes  = 100 << 20
	maxInputFilesBytes = 1 << 30
	parallelUploads    = 4
)

// A preparer turns given inputs into those that a runner takes.
type preparer struct {
	*Workshop
	target spec.Runner
	fields []spec.Node
	given  givenInputs
	// partial lets required inputs be missing.
	partial bool
	// keepsOthers leaves undeclared inputs as they are, unless one looks like a slip for an input that is left out.
	keepsOthers bool
	// testOf, if set, makes the uploads test files of the saved method that it returns.
	testOf func() (string, error)
}

type preparedInputs struct {
	inputs  json.RawMessage
	uploads []string
}

// A fileSource is a path or a data: URL at a file's place in an input.
type fileSource struct {
	text, input string
}

// prepare reads and scans every local file of the inputs, and only then uploads them, each once.
func (p *preparer) prepare(ctx context.Context) (preparedInputs, error) {
	values, err := p.values(ctx)
	if err != nil {
		return preparedInputs{}, err
	}
	var sources []fileSource
	index := map[string]int{}
	if _, err := p.mapSources(values, func(source fileSource) string {
		if _, seen := index[source.text]; !seen {
			index[source.text], sources = len(sources), append(sources, source)
		}
		return source.text
	}); err != nil {
		return preparedInputs{}, err
	}
	uris, uploads, err := p.upload(ctx, sources)
	if err != nil {
		return preparedInputs{uploads: uploads}, err
	}
	inputs, err := p.mapSources(values, func(source fileSource) string { return uris[index[source.text]] })
	return preparedInputs{json.RawMessage(inputs), uploads}, err
}

// mapSources returns the inputs with each local source replaced.
func (p *preparer) mapSources(values gjson.Result, replace func(fileSource) string) (string, error) {
	return mapMembers(values, func(name string, value gjson.Result) (string, error) {
		field, declared := fieldNamed(p.fields, name)
		if !declared {
			return value.Raw, nil
		}
		if !isEnvelope(value) || declares(element(field), "concept", "content") {
			return mapFiles(field, name, value, replace)
		}
		concept := memberOf(value, "concept").String()
		if kind, ok := fileKindOf(concept); ok && element(field).Kind == spec.NodeUnknown {
			field = spec.Node{Kind: spec.NodeList, Item: &spec.Node{Kind: kind}}
		}
		content, err := mapFiles(field, name, memberOf(value, "content"), replace)
		return envelope(concept, content), err
	})
}

// fileKindOf recognises the envelope of a file in an input that takes anything.
func fileKindOf(concept string) (spec.NodeKind, bool) {
	kind := spec.NodeKind(strings.ToLower(strings.TrimPrefix(concept, "native.")))
	return kind, isFile(spec.Node{Kind: kind})
}

// mapFiles follows the form, never the look of a value, to the places of files.
func mapFiles(node spec.Node, input string, value gjson.Result, replace func(fileSource) string) (string, error) {
	switch {
	case value.Type == gjson.Null || !holdsFiles(node):
	case node.Kind == spec.NodeList && value.IsArray():
		return mapItems(value, func(_ int, item gjson.Result) (string, error) { return mapFiles(*node.Item, input, item, replace) })
	case node.Kind == spec.NodeList:
		return mapFiles(*node.Item, input, value, replace)
	case node.Kind == spec.NodeObject && value.IsObject():
		return mapMembers(value, func(name string, member gjson.Result) (string, error) {
			field, _ := fieldNamed(node.Fields, name)
			return mapFiles(field, input, member, replace)
		})
	case isFile(node) && !value.IsArray():
		if value.Type == gjson.String {
			value = gjson.Parse(objectOf("url", value.Raw))
		}
		if strings.TrimSpace(memberOf(value, "url").Str) == "" {
			return "", spec.InputProblem(spec.InputInvalid, input, "The input %q has no path or URL where it needs a file.", input).
				Next(`Give the %s as a path in the workspace, a URL, or {"url": …}.`, node.Kind)
		}
		return mapMembers(value, func(name string, member gjson.Result) (string, error) {
			if name != "url" || isRemote(member.Str) {
				return member.Raw, nil
			}
			return quote(replace(fileSource{member.Str, input})), nil
		})
	}
	return value.Raw, nil
}

func holdsFiles(node spec.Node) bool {
	return isFile(node) || (node.Item != nil && holdsFiles(*node.Item)) || slices.ContainsFunc(node.Fields, holdsFiles)
}

func isRemote(source string) bool {
	scheme, _, found := strings.Cut(source, "://")
	return found && (strings.EqualFold(scheme, "http") || strings.EqualFold(scheme, "https")) || strings.HasPrefix(source, spec.StorageScheme)
}

// upload returns the URI of each source, and the distinct ones.
func (p *preparer) upload(ctx context.Context, sources []fileSource) (uris, distinct []string, err error) {
	if len(sources) == 0 {
		return nil, nil, nil
	}
	var header spec.Upload
	if p.testOf != nil {
		header.Kind = spec.FileTest
		if header.MethodID, err = p.testOf(); err != nil {
			return nil, nil, err
		}
	}
	files, err := p.readFiles(ctx, sources)
	if err != nil {
		return nil, nil, err
	}
	type identity struct {
		name string
		hash [sha256.Size]byte
	}
	first, stored := map[identity]int{}, make([]string, len(files))
	sameAs := make([]int, len(files))
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(parallelUploads)
	for i, file := range files {
		id := identity{filepath.Base(file.Path), sha256.Sum256(file.Data)}
		if earlier, seen := first[id]; seen {
			sameAs[i] = earlier
			continue
		}
		first[id], sameAs[i] = i, i
		upload := header
		upload.Filename, upload.ContentType, upload.Data = id.name, mediaTypeOf(id.name, file.Data), file.Data
		group.Go(func() error {
			return guard(func() error {
				answer, err := p.target.Upload(ctx, upload)
				if err == nil {
					stored[i] = answer.URI
				}
				return err
			})
		})
	}
	err = group.Wait()
	for _, i := range sameAs {
		uris = append(uris, stored[i])
	}
	return uris, slices.DeleteFunc(stored, func(uri string) bool { return uri == "" }), err
}

// readFiles reads and scans sources. The person is asked once about all that lie outside the workspace.
func (p *preparer) readFiles(ctx context.Context, sources []fileSource) ([]*bundle.Input, error) {
	files := make([]*bundle.Input, len(sources))
	total := 0
	tooLarge := spec.InvalidArgument("inputs", "upload_too_large", "The input files are over %d MiB together.", maxInputFilesBytes>>20).Next("Split them over several runs.")
	return inWorkspace(ctx, p.Workshop, func(workspace *bundle.Workspace) (_ []*bundle.Input, err error) {
		if p.plainlyTooLarge(workspace, sources) {
			return nil, tooLarge
		}
		var faults []error
		for i, source := range sources {
			if files[i] != nil {
				continue
			}
			if files[i], err = p.readFile(workspace, source); err != nil {
				faults = append(faults, inputFault(err, source))
			} else if total += len(files[i].Data); total > maxInputFilesBytes {
				return nil, tooLarge
			}
		}
		return files, bundle.Merge(faults...)
	})
}

// plainlyTooLarge goes by sizes, so that a gigabyte is not read only to be refused.
func (p *preparer) plainlyTooLarge(workspace *bundle.Workspace, sources []fileSource) bool {
	if len(sources) <= maxInputFilesBytes/maxInputFileBytes || p.given.tree != nil {
		return false
	}
	var total int64
	for _, source := range sources {
		if dataurl.Is(source.text) {
			continue
		}
		size := workspace.SizeOf(source.text)
		if size == 0 && p.given.dir != "" {
			size = workspace.SizeOf(filepath.Join(p.given.dir, source.text))
		}
		total += min(size, maxInputFileBytes)
	}
	return total > maxInputFilesBytes
}

// readFile looks for a relative path in the workspace and beside the inputs file, since both are in use.
func (p *preparer) readFile(workspace *bundle.Workspace, source fileSource) (*bundle.Input, error) {
	if dataurl.Is(source.text) {
		return readDataURL(source)
	}
	if p.given.tree != nil {
		if file, found := score.FileOf(p.given.tree, source.text); found {
			return &bundle.Input{Path: file.Path, Data: file.Data}, nil
		}
		return workspace.ReadInput("inputs", p.given.dir, source.text, maxInputFileBytes)
	}
	file, err := workspace.ReadInput("inputs", "", source.text, maxInputFileBytes)
	if p.given.dir == "" || p.given.overridden(source.input) {
		return file, err
	}
	beside, besideErr := workspace.ReadInput("inputs", p.given.dir, source.text, maxInputFileBytes)
	switch {
	case err == nil && errors.Is(besideErr, spec.ClientFileUnreadable):
		return file, nil
	case err == nil && besideErr == nil && !slices.Equal(file.Data, beside.Data):
		return nil, spec.InputProblem(spec.InputInvalid, source.input, "%s could be %s or %s.", source.text, beside.Path, file.Path).
			Next("Give the full path of the one that is meant.")
	}
	return beside, besideErr
}

// inputFault says which input a refused file belongs to.
func inputFault(err error, source fileSource) *spec.Problem {
	problem := spec.AsProblem(err)
	switch {
	case problem.Is(spec.ClientFileUnreadable):
		unreadable := spec.Problemf(spec.InputFileUnreadable, "%s", problem.Detail).Next("%s", problem.NextStep.Detail)
		unreadable.Params, problem = problem.Params, unreadable
	case problem.Params.Text("reason") == "file_too_large":
		problem = problem.With("reason", "upload_too_large")
	}
	location := valueOf(problem.Location)
	location.Input = source.input
	return problem.With("input", source.input).At(location)
}

func readDataURL(source fileSource) (*bundle.Input, error) {
	data, declared, err := dataurl.Decode(source.text)
	if err != nil {
		return nil, spec.InputProblem(spec.InputFileUnreadable, source.input, "The data: URL of the input %q cannot be decoded.", source.input).
			Next("Write it as data:TYPE;base64,DATA, or give the path of a file.")
	}
	file := &bundle.Input{Path: "upload" + cmp.Or(extensionOf(cmp.Or(declared, mediaTypeOf("", data))), ".bin"), Data: data}
	return file, scanInput(source.input, data)
}
