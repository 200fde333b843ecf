package openai

import (
	"bytes"
	"cmp"
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"math"
	"net/http"
	"path"
	"slices"
	"strings"

	sdk "github.com/openai/openai-go/v3"

	"github.com/pipelain/pipelain-mcp/pipeline/internal/wire"
	"github.com/pipelain/pipelain-mcp/pipeline/llm"
)

// NewImageGenerator returns one of the GPT image models. They take no seed.
func NewImageGenerator(config llm.Config) llm.ImageGenerator {
	server, options := connect(config)
	service := sdk.NewImageService(options...)
	return llm.ImageGeneratorFunc(func(ctx context.Context, request llm.ImageRequest) (*llm.ImageResponse, error) {
		return wire.Call(ctx, server, func(ctx context.Context) (*llm.ImageResponse, error) {
			answer, err := draw(ctx, &service, server.Model, request)
			if err != nil {
				return nil, err
			}
			if answer == nil || len(answer.Data) == 0 || answer.Data[0].B64JSON == "" {
				return nil, errors.New("it holds no picture")
			}
			data, err := base64.StdEncoding.DecodeString(answer.Data[0].B64JSON)
			if err != nil {
				return nil, err
			}
			return &llm.ImageResponse{
				Image: llm.File{MIME: http.DetectContentType(data), Data: data},
				Model: server.Model,
				Usage: llm.Usage{Calls: 1, InputTokens: int(answer.Usage.InputTokens), OutputTokens: int(answer.Usage.OutputTokens)},
			}, nil
		})
	})
}

func draw(ctx context.Context, service *sdk.ImageService, model string, request llm.ImageRequest) (*sdk.ImagesResponse, error) {
	size, err := imageSize(model, request)
	if err != nil {
		return nil, err
	}
	if len(request.Images) == 0 {
		return service.Generate(ctx, sdk.ImageGenerateParams{
			Model: model, Prompt: wire.ImagePrompt(request), Size: sdk.ImageGenerateParamsSize(size),
			Quality:      sdk.ImageGenerateParamsQuality(request.Quality),
			Background:   sdk.ImageGenerateParamsBackground(request.Background),
			OutputFormat: sdk.ImageGenerateParamsOutputFormat(request.Format),
		})
	}
	params := sdk.ImageEditParams{
		Model: model, Prompt: wire.ImagePrompt(request), Size: sdk.ImageEditParamsSize(size),
		Quality:      sdk.ImageEditParamsQuality(request.Quality),
		Background:   sdk.ImageEditParamsBackground(request.Background),
		OutputFormat: sdk.ImageEditParamsOutputFormat(request.Format),
	}
	for i, image := range request.Images {
		name := fmt.Sprintf("image-%d.%s", i+1, path.Base(image.MIME))
		params.Image.OfFileArray = append(params.Image.OfFileArray, sdk.File(bytes.NewReader(image.Data), name, image.MIME))
	}
	return service.Edit(ctx, params)
}

// From gpt-image-2 on, a size is any within these limits. Before it, there are three.
const (
	sizeUnit    = 16
	widestRatio = 3
	longestSide = 3840
	mostPixels  = 3840 * 2160
)

func imageSize(model string, request llm.ImageRequest) (string, error) {
	fixed := []string{"1024x1024", "1536x1024", "1024x1536"}
	flexible := strings.HasPrefix(model, "gpt-image-2")
	if width, height := request.Width, request.Height; width > 0 || height > 0 {
		size, long, short := fmt.Sprintf("%dx%d", width, height), max(width, height), min(width, height)
		within := long%sizeUnit == 0 && short%sizeUnit == 0 && long <= widestRatio*short && long <= longestSide && long*short <= mostPixels
		if !slices.Contains(fixed, size) && (!flexible || !within) {
			return "", llm.Errorf(llm.ErrUnsupported, "this model cannot draw a picture of %s; it can draw %s", size, strings.Join(fixed, ", "))
		}
		return size, nil
	}
	if request.AspectRatio == "" && request.SizeTier == "" {
		return "", nil
	}
	ratio, err := wire.Ratio(cmp.Or(request.AspectRatio, "1:1"))
	if err != nil {
		return "", err
	}
	switch tier := cmp.Or(request.SizeTier, "1k"); {
	case tier == "1k" && !flexible:
		return wire.NearestShape(ratio, fixed...), nil
	case tier == "1k":
		return shaped(ratio, 1024*1024), nil
	case tier == "2k" && flexible:
		return shaped(ratio, 2048*2048), nil
	case tier == "4k" && flexible:
		return shaped(ratio, mostPixels), nil
	}
	return "", llm.Errorf(llm.ErrUnsupported, "this model cannot draw a picture of size %s", request.SizeTier)
}

// shaped returns the largest allowed size of a ratio with at most so many pixels.
func shaped(ratio, pixels float64) string {
	stretch := min(max(ratio, 1/ratio), widestRatio)
	units := func(length float64) int { return sizeUnit * int(length/sizeUnit+1e-9) }
	height := units(min(math.Sqrt(pixels/stretch), longestSide/stretch))
	width := units(float64(height) * stretch)
	if ratio < 1 {
		width, height = height, width
	}
	return fmt.Sprintf("%dx%d", width, height)
}
