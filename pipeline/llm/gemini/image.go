package gemini

import (
	"cmp"
	"context"
	"strings"

	"google.golang.org/genai"

	"github.com/pipelain/pipelain-mcp/pipeline/internal/wire"
	"github.com/pipelain/pipelain-mcp/pipeline/llm"
)

// NewImageGenerator returns one of the Gemini image models. They choose the
// quality and format themselves, and cannot draw a transparent background.
func NewImageGenerator(config llm.Config) llm.ImageGenerator {
	m := connect(config)
	return llm.ImageGeneratorFunc(func(ctx context.Context, request llm.ImageRequest) (*llm.ImageResponse, error) {
		return wire.Call(ctx, m.server, func(ctx context.Context) (*llm.ImageResponse, error) { return m.draw(ctx, request) })
	})
}

func (m *model) draw(ctx context.Context, request llm.ImageRequest) (*llm.ImageResponse, error) {
	if request.Background == "transparent" {
		return nil, llm.Errorf(llm.ErrUnsupported, "this model cannot draw a transparent background")
	}
	if request.Width > 0 || request.Height > 0 {
		return nil, llm.Errorf(llm.ErrUnsupported, "this model takes an aspect ratio and a size tier, and not an exact size")
	}
	config := &genai.GenerateContentConfig{ResponseModalities: []string{"TEXT", "IMAGE"}, Seed: seed(request.Seed)}
	if request.AspectRatio != "" {
		ratio, err := wire.Ratio(request.AspectRatio)
		if err != nil {
			return nil, err
		}
		config.ImageConfig = &genai.ImageConfig{AspectRatio: wire.NearestShape(ratio, "1:1", "2:3", "3:2", "3:4", "4:3", "9:16", "16:9", "21:9")}
	}
	if request.SizeTier != "" && (request.SizeTier != "1k" || !m.beforeThree()) {
		config.ImageConfig = cmp.Or(config.ImageConfig, &genai.ImageConfig{})
		config.ImageConfig.ImageSize = strings.ToUpper(strings.Replace(request.SizeTier, "0.5k", "512", 1))
	}
	content := genai.NewContentFromText(wire.ImagePrompt(request), genai.RoleUser)
	for _, image := range request.Images {
		content.Parts = append(content.Parts, genai.NewPartFromBytes(image.Data, image.MIME))
	}
	response, err := m.generate(ctx, []*genai.Content{content}, config, nil)
	if err != nil {
		return nil, err
	}
	for _, part := range response.Message.Parts {
		if part.Image != nil {
			return &llm.ImageResponse{Image: *part.Image, Model: response.Model, Usage: response.Usage}, nil
		}
	}
	failure := llm.Errorf(llm.ErrEmpty, "%s", strings.TrimSpace("the model drew no picture. "+response.Text()))
	failure.Usage = response.Usage
	return nil, failure
}
