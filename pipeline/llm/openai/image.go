package openai

import (
	"bytes"
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"math"
	"net/http"
	"path"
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
	size, err := imageSize(model, request.AspectRatio)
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

// imageSize returns about a megapixel in the wanted shape. From gpt-image-2 on,
// that is any multiples of 16 up to three to one; before it, one of three sizes.
func imageSize(model, aspectRatio string) (string, error) {
	if aspectRatio == "" {
		return "", nil
	}
	ratio, err := wire.Ratio(aspectRatio)
	if err != nil {
		return "", err
	}
	if !strings.HasPrefix(model, "gpt-image-2") {
		return wire.NearestShape(ratio, "1024x1024", "1536x1024", "1024x1536"), nil
	}
	const side, unit, widest = 1024, 16, 3
	stretch := min(max(ratio, 1/ratio), widest)
	short := math.Round(side / math.Sqrt(stretch) / unit)
	width, height := unit*int(math.Round(short*stretch)), unit*int(short)
	if ratio < 1 {
		width, height = height, width
	}
	return fmt.Sprintf("%dx%d", width, height), nil
}
