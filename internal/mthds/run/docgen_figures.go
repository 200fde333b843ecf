package run

import (
	"cmp"
	"context"
	"path"

	"github.com/pipelain/pipelain-mcp/internal/dataurl"
	"github.com/pipelain/pipelain-mcp/internal/document"
	"github.com/pipelain/pipelain-mcp/internal/kind"
	"github.com/pipelain/pipelain-mcp/internal/mthds/ir"
	"github.com/pipelain/pipelain-mcp/internal/mthds/value"
	"github.com/pipelain/pipelain-mcp/internal/picture"
)

// figureSide is enough pixels for the width of a page at 300 to the inch.
const figureSide = 2000

// figures finds the images that a document may show: the pipe's own Image inputs, the method's files and
// data: URLs. Another address may have been written by a model, and fetching it could give away what is in it.
type figures struct {
	// vars are the inputs, in which every image has a public_url.
	vars value.Vars
	// read gives nil for an address that may not be read.
	read  func(address string) (*source, error)
	found map[string]document.Figure
	// err is the first failure of an image that should have been there.
	err error
}

func (o docGenOperator) figures(ctx context.Context, c *call) *figures {
	f := &figures{vars: value.Vars{}, found: map[string]document.Figure{}}
	inputs := map[string]*value.Content{}
	for name, content := range c.vars {
		f.vars[name], _ = content.MapFiles(func(file *value.Content, _ string) (*value.Content, error) {
			file = file.With("public_url", cmp.Or(file.Str("public_url"), file.Str("url")))
			if file.Holds(ir.Image) {
				inputs[file.Str("url")], inputs[file.Str("public_url")] = file, file
			}
			return file, nil
		})
	}
	f.read = func(address string) (*source, error) {
		switch data, isAsset := o.asset(path.Join(path.Dir(o.bundlePath()), address)); {
		case isAsset:
			return &source{File: &kind.File{Name: address, Data: data}}, nil
		case c.host.DryRun(): // its images may be samples, which are nowhere
			return nil, nil
		case inputs[address] != nil:
			file, err := readSource(ctx, c.host, inputs[address])
			return &file, err
		case dataurl.Is(address):
			file, err := readFile(ctx, c.host, address)
			return &source{File: file}, err
		}
		return nil, nil
	}
	return f
}

// find is a [document.Images].
func (f *figures) find(address string) (document.Figure, bool) {
	if figure, known := f.found[address]; known || f.err != nil {
		return figure, known
	}
	file, err := f.read(address)
	if f.err = err; file == nil || err != nil {
		return document.Figure{}, false
	}
	image, err := picture.Read(file.Data)
	if count, _, _ := picture.Pages(file.Data); count > 1 {
		err = document.Errorf(document.ErrUnsupported, "has %d pages, and a figure shows one", count).Next("Save the page that is wanted as PNG or JPEG.")
	}
	if err == nil {
		image, err = image.Redraw(figureSide)
	}
	if err != nil {
		f.err = file.problem(err)
		return document.Figure{}, false
	}
	f.found[address] = document.Figure{Data: image.Data, Format: image.Format, Width: image.Width, Height: image.Height}
	return f.found[address], true
}
