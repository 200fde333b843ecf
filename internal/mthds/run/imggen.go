package run

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"image"
	_ "image/jpeg" // to measure what a model drew
	"image/png"
	"strings"

	_ "golang.org/x/image/webp" // likewise
	"golang.org/x/sync/errgroup"

	"github.com/pipelain/pipelain-mcp/internal/kind"
	"github.com/pipelain/pipelain-mcp/internal/mthds/ir"
	"github.com/pipelain/pipelain-mcp/internal/mthds/value"
	"github.com/pipelain/pipelain-mcp/pipeline/llm"
	"github.com/pipelain/pipelain-mcp/spec"
)

// maxImages is how many images one pipe may be asked for.
const maxImages = 100

type imgGenOperator struct{ *ir.ImgGen }

func (o imgGenOperator) prepare(_ context.Context, host kind.Host, output ir.Spec) error {
	if output.Count > maxImages {
		return spec.Problemf(spec.RuntimeUnsupported, "It asks for %d images, and one pipe makes at most %d.", output.Count, maxImages).Next("Ask for fewer, or use a batch.")
	}
	return needModel(host, spec.CategoryImgGen, o.Model)
}

func (imgGenOperator) leastCalls(output ir.Spec) int { return max(1, output.Count) }

func (o imgGenOperator) run(c *call) (_ *value.Content, err error) {
	var files value.Attachments
	request := llm.ImageRequest{AspectRatio: o.aspectRatio(), Width: o.Width, Height: o.Height, SizeTier: o.SizeTier, Background: o.Background, Format: o.OutputFormat}
	if request.Prompt, err = files.Render(o.Prompt, c.scope(), ir.Style{}); err != nil {
		return nil, err
	}
	if request.Avoid, err = files.Render(o.NegativePrompt, c.scope(), ir.Style{}); err != nil {
		return nil, err
	}
	if isBlank(request.Prompt) {
		return nil, emptyPrompt()
	}
	if c.host.DryRun() {
		c.rehearse("", request.Prompt)
	}
	output := c.output()
	if output.Concept.Open {
		output.Concept = ir.Native(ir.Image)
	}
	return c.step("", func(ctx context.Context) (*value.Content, error) {
		generator, request, err := o.generator(ctx, c, request, files)
		if err != nil {
			return nil, err
		}
		images := make([]*value.Content, o.leastCalls(output))
		// One image's failure does not cancel the others: they are paid for, and a later run can reuse them.
		var drawing errgroup.Group
		for i := range images {
			drawing.Go(func() (err error) {
				images[i], err = o.draw(ctx, c, generator, request, i, output.Concept)
				return err
			})
		}
		if err := drawing.Wait(); err != nil || !output.IsList() {
			return images[0], err
		}
		return value.ListOf(output.Concept, images), nil
	})
}

// aspectRatio turns "landscape_16_9" into "16:9".
func (o imgGenOperator) aspectRatio() string {
	if o.Width > 0 {
		return fmt.Sprintf("%d:%d", o.Width, o.Height)
	}
	if _, ratio, oblong := strings.Cut(o.AspectRatio, "_"); oblong {
		return strings.Replace(ratio, "_", ":", 1)
	}
	return "1:1"
}

// generator returns what draws, with the request completed for it.
func (o imgGenOperator) generator(ctx context.Context, c *call, request llm.ImageRequest, files value.Attachments) (llm.ImageGenerator, llm.ImageRequest, error) {
	if c.host.DryRun() {
		return llm.ImageGeneratorFunc(blankImage), request, nil
	}
	route, err := c.host.Route(modelRef(spec.CategoryImgGen, o.Model))
	if err != nil {
		return nil, request, err
	}
	if request.Quality = route.Quality; o.Model != nil {
		request.Quality = cmp.Or(o.Model.Quality, route.Quality)
	}
	parts, err := attach(ctx, c.host, value.Attachments{Images: files.Images})
	for _, part := range parts {
		request.Images = append(request.Images, *part.Image)
	}
	return c.host.Images(c.site(), route), request, err
}

// draw makes and stores the i-th image.
func (o imgGenOperator) draw(ctx context.Context, c *call, generator llm.ImageGenerator, request llm.ImageRequest, i int, concept *ir.Concept) (*value.Content, error) {
	if o.Seed != nil {
		request.Seed = new(int64(*o.Seed + i))
	}
	response, err := generator.GenerateImage(ctx, request)
	if err != nil {
		return nil, err
	}
	size, format, err := image.DecodeConfig(bytes.NewReader(response.Image.Data))
	if err != nil {
		return nil, llm.Errorf(llm.ErrBadResponse, "what the model drew is not a PNG, JPEG or WebP image")
	}
	file := kind.File{Name: c.pipe.Code + "." + format, MediaType: "image/" + format, Data: response.Image.Data}
	url, err := c.host.WriteFile(ctx, file)
	if err != nil {
		return nil, err
	}
	return contentOf(ir.One(concept), struct {
		URL      string `json:"url"`
		Prompt   string `json:"source_prompt"`
		Avoid    string `json:"source_negative_prompt,omitempty"`
		MIME     string `json:"mime_type"`
		Width    int    `json:"width"`
		Height   int    `json:"height"`
		Filename string `json:"filename"`
	}{url, request.Prompt, request.Avoid, file.MediaType, size.Width, size.Height, file.Name})
}

// blankImage draws for a dry run.
func blankImage(context.Context, llm.ImageRequest) (*llm.ImageResponse, error) {
	const side = 64
	var data bytes.Buffer
	err := png.Encode(&data, image.NewGray(image.Rect(0, 0, side, side)))
	return &llm.ImageResponse{Image: llm.File{Data: data.Bytes()}}, err
}
