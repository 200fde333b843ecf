package run

import (
	"cmp"
	"context"
	"fmt"

	"golang.org/x/sync/errgroup"

	"github.com/pipelain/pipelain-mcp/internal/deck"
	"github.com/pipelain/pipelain-mcp/internal/kind"
	"github.com/pipelain/pipelain-mcp/internal/mthds/ir"
	"github.com/pipelain/pipelain-mcp/internal/mthds/value"
	"github.com/pipelain/pipelain-mcp/spec"
)

type extractOperator struct {
	*ir.Extract
	input *ir.Input
}

// A page is a Page in the making.
type page struct {
	Content struct {
		Text struct {
			Text string `json:"text"`
		} `json:"text"`
		Images []*storedImage `json:"images"`
		HTML   string         `json:"raw_html,omitempty"`
	} `json:"text_and_images"`
	View *storedImage `json:"page_view,omitempty"`
}

type storedImage struct {
	URL      string `json:"url"`
	Caption  string `json:"caption,omitempty"`
	MIME     string `json:"mime_type"`
	Width    int    `json:"width"`
	Height   int    `json:"height"`
	Filename string `json:"filename"`
}

func newPage(text string) *page {
	p := new(page)
	p.Content.Text.Text, p.Content.Images = text, []*storedImage{}
	return p
}

func (o extractOperator) readsImage() bool { return o.input.Concept.Holds == ir.Image }

func (o extractOperator) prepare(_ context.Context, host kind.Host, _ ir.Spec) error {
	if host.DryRun() {
		return nil
	}
	route, err := host.Route(modelRef(spec.CategoryExtract, o.Model))
	switch {
	case err != nil:
		return err
	case o.readsImage() && textLayerOnly(route):
		return textLayerRefusal("Its input is an image, which has no text layer")
	case textLayerOnly(route) && !o.PageImageCaptions:
		return nil
	}
	// Whether a document has scanned pages is not known yet, and most need no model.
	if _, err := host.Route(visionModel); o.readsImage() || o.PageImageCaptions || visionFirst(route) {
		return err
	}
	return nil
}

func textLayerOnly(route deck.Route) bool {
	return len(route.Targets) == 1 && route.Targets[0].Model == deck.EnginePDFText
}

func visionFirst(route deck.Route) bool {
	return len(route.Targets) > 0 && route.Targets[0].Model == deck.EngineVision
}

func textLayerRefusal(what string) error {
	return spec.Problemf(spec.ModelCapabilityUnsupported, "%s, and the pipe's model reads nothing else.", what).
		Next("Remove the pipe's model, so that the vision model reads images and scanned pages.")
}

func (o extractOperator) leastCalls(ir.Spec) int {
	if o.readsImage() {
		return 1
	}
	return 0
}

func (o extractOperator) run(c *call) (*value.Content, error) {
	output, input := c.pipe.Output, c.vars[o.input.Name]
	if input == nil {
		return value.ListOf(output.Concept, nil), nil
	}
	if c.host.DryRun() {
		return contentOf(output, o.samplePages())
	}
	return c.step("", func(ctx context.Context) (*value.Content, error) {
		route, err := c.host.Route(modelRef(spec.CategoryExtract, o.Model))
		if err != nil {
			return nil, err
		}
		file, err := readSource(ctx, c.host, input)
		if err != nil {
			return nil, err
		}
		pages, err := (&extraction{Extract: o.Extract, call: c, route: route, file: file}).pages(ctx)
		if err != nil {
			return nil, file.problem(err)
		}
		return contentOf(output, pages)
	})
}

func (o extractOperator) samplePages() []*page {
	pages := make([]*page, 4)
	if o.readsImage() {
		pages = pages[:1]
	}
	sample := value.Sample(ir.One(ir.Native(ir.Image)))
	for i := range pages {
		pages[i] = newPage(fmt.Sprintf("DRY RUN: the text of page %d", i+1))
		if o.PageViews {
			pages[i].View = &storedImage{URL: sample.Str("url"), MIME: sample.Str("mime_type"), Width: 1, Height: 1, Filename: sample.Str("filename")}
		}
	}
	return pages
}

// An extraction reads one file, inside a step.
type extraction struct {
	*ir.Extract
	call  *call
	route deck.Route
	file  source
	// stored counts the bytes of the images that it has kept.
	stored int
}

func (e *extraction) pages(ctx context.Context) ([]*page, error) {
	switch {
	case e.file.isPDF():
		return e.pdf(ctx)
	case !isImage(e.file.File):
		text, markup, err := e.file.text()
		only := newPage(text)
		if e.IncludeRawHTML {
			only.Content.HTML = markup
		}
		return []*page{only}, err
	case textLayerOnly(e.route):
		return nil, textLayerRefusal(e.file.String() + " is an image, which has no text layer")
	}
	return e.scans(ctx)
}

// scans has the vision model read each page of an image file.
func (e *extraction) scans(ctx context.Context) ([]*page, error) {
	images, err := e.file.images(e.call.host.ExpectCalls)
	if err != nil {
		return nil, err
	}
	pages := make([]*page, len(images))
	looking, going := errgroup.WithContext(ctx)
	looking.SetLimit(maxLooking)
	for i := 0; i < len(images) && err == nil && going.Err() == nil; i++ {
		if pages[i] = newPage(""); e.PageViews {
			pages[i].View, err = e.store(ctx, fmt.Sprintf("page-%d", i+1), images[i])
		}
		looking.Go(func() (err error) {
			if pages[i].Content.Text.Text, err = e.look(ctx, transcribePrompt, images[i]); err != nil {
				return e.unread("is an image", err)
			}
			return nil
		})
	}
	return pages, cmp.Or(looking.Wait(), err, ctx.Err())
}

// imageLimits returns how many images to keep from a page, and the least side of one.
func (e *extraction) imageLimits() (count, leastSide int) {
	const defaultCount, defaultSide = 20, 16
	inline := cmp.Or(e.Model, new(ir.Model))
	return *cmp.Or(e.MaxPageImages, inline.MaxImages, new(cmp.Or(e.route.MaxImages, defaultCount))),
		*cmp.Or(inline.ImageMinSize, new(cmp.Or(e.route.MinImageSize, defaultSide)))
}
