package llm

import "context"

// An ImageGenerator draws pictures. It fails as a [Model] does.
type ImageGenerator interface {
	GenerateImage(ctx context.Context, request ImageRequest) (*ImageResponse, error)
}

// ImageGeneratorFunc makes a function an [ImageGenerator].
type ImageGeneratorFunc func(ctx context.Context, request ImageRequest) (*ImageResponse, error)

// GenerateImage calls f.
func (f ImageGeneratorFunc) GenerateImage(ctx context.Context, request ImageRequest) (*ImageResponse, error) {
	return f(ctx, request)
}

// An ImageRequest asks for one picture. A zero field leaves the provider's default.
type ImageRequest struct {
	Prompt string `json:"prompt"`
	// Avoid says what the picture should not show.
	Avoid string `json:"avoid,omitempty"`
	// Images are pictures to start from.
	Images []File `json:"images,omitempty"`
	// AspectRatio is width to height, such as "16:9". The model's nearest is used.
	AspectRatio string `json:"aspect_ratio,omitempty"`
	// SizeTier is about how long a side is: "0.5k", "1k", "2k" or "4k".
	SizeTier string `json:"size_tier,omitempty"`
	// Width and Height ask for an exact size, in place of a ratio and a tier. A
	// size or a tier that the model lacks is refused.
	Width  int `json:"width,omitempty"`
	Height int `json:"height,omitempty"`
	// Quality is "low", "medium" or "high".
	Quality string `json:"quality,omitempty"`
	// Background is "transparent", "opaque" or "auto".
	Background string `json:"background,omitempty"`
	// Format is "png", "jpeg" or "webp", for a model that offers the choice.
	Format string `json:"format,omitempty"`
	Seed   *int64 `json:"seed,omitempty"`
}

// An ImageResponse is a picture that a model drew.
type ImageResponse struct {
	Image File   `json:"image"`
	Model string `json:"model,omitempty"`
	Usage Usage  `json:"usage"`
}
