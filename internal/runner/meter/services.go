package meter

import (
	"context"
	"fmt"
	"strings"

	"github.com/pipelain/pipelain-mcp/internal/deck"
	"github.com/pipelain/pipelain-mcp/internal/kind"
	"github.com/pipelain/pipelain-mcp/pipeline/llm"
	"github.com/pipelain/pipelain-mcp/pipeline/search"
	"github.com/pipelain/pipelain-mcp/spec"
)

// Generate asks a route's language model on behalf of a step. The model must
// have been built with [Meter.AroundModel].
func (m *Meter) Generate(ctx context.Context, site kind.Site, route deck.Route, model llm.Model, request llm.Request) (*llm.Response, error) {
	return language().ask(ctx, m, site, route, request, model.Generate)
}

// GenerateImage is [Meter.Generate] for a generator built with [Meter.AroundImages].
func (m *Meter) GenerateImage(ctx context.Context, site kind.Site, route deck.Route, model llm.ImageGenerator, request llm.ImageRequest) (*llm.ImageResponse, error) {
	return drawing().ask(ctx, m, site, route, request, model.GenerateImage)
}

// Search is [Meter.Generate] for a searcher built with [Meter.AroundSearch].
func (m *Meter) Search(ctx context.Context, site kind.Site, route deck.Route, searcher search.Searcher, query search.Query) (*search.Result, error) {
	return searching().ask(ctx, m, site, route, query, searcher.Search)
}

// AroundModel meters each attempt at a language model.
func (m *Meter) AroundModel(target deck.Target, model llm.Model) llm.Model {
	return llm.ModelFunc(func(ctx context.Context, request llm.Request) (*llm.Response, error) {
		return language().attempt(ctx, m, target, request, model.Generate)
	})
}

// AroundImages meters each attempt at an image generator.
func (m *Meter) AroundImages(target deck.Target, model llm.ImageGenerator) llm.ImageGenerator {
	return llm.ImageGeneratorFunc(func(ctx context.Context, request llm.ImageRequest) (*llm.ImageResponse, error) {
		return drawing().attempt(ctx, m, target, request, model.GenerateImage)
	})
}

// AroundSearch meters each attempt at a searcher.
func (m *Meter) AroundSearch(target deck.Target, searcher search.Searcher) search.Searcher {
	return search.Func(func(ctx context.Context, query search.Query) (*search.Result, error) {
		return searching().attempt(ctx, m, target, query, searcher.Search)
	})
}

func language() service[llm.Request, llm.Response] {
	return service[llm.Request, llm.Response]{
		category: spec.CategoryLLM,
		asked: func(request llm.Request) (string, string, need) {
			prompt := transcript(request.Messages)
			return request.System, prompt, needOf(request, prompt)
		},
		lower: func(request llm.Request, maxTokens int) llm.Request {
			request.Settings.MaxTokens = maxTokens
			return request
		},
		answered: func(request llm.Request, response *llm.Response) answer {
			text, cutOff := transcript([]llm.Message{response.Message}), response.Stop == llm.StopLength
			return answer{text: text, usage: &response.Usage, cutOff: cutOff, doubtful: cutOff || request.Schema != nil || strings.TrimSpace(text) == ""}
		},
	}
}

func drawing() service[llm.ImageRequest, llm.ImageResponse] {
	return service[llm.ImageRequest, llm.ImageResponse]{
		category: spec.CategoryImgGen,
		asked: func(request llm.ImageRequest) (string, string, need) {
			return "", request.Prompt, need{textTokens: messageTokens + len(request.Prompt), images: len(request.Images), maxTokens: drawingTokens}
		},
		answered: func(_ llm.ImageRequest, response *llm.ImageResponse) answer {
			return answer{text: label(&response.Image), usage: &response.Usage}
		},
	}
}

func searching() service[search.Query, search.Result] {
	return service[search.Query, search.Result]{
		category: spec.CategorySearch,
		asked:    func(query search.Query) (string, string, need) { return "", query.Text, need{} },
		answered: func(_ search.Query, result *search.Result) answer {
			lines := []string{result.Answer}
			for _, source := range result.Sources {
				lines = append(lines, source.URL)
			}
			return answer{text: strings.TrimSpace(strings.Join(lines, "\n")), usage: &result.Usage, doubtful: len(result.Sources) == 0}
		},
	}
}

// transcript writes messages for a person to read. A lone text is given as it is.
func transcript(messages []llm.Message) string {
	var lines []string
	for i, message := range messages {
		if i > 0 {
			lines = append(lines, "\n["+string(message.Role)+"]")
		}
		for _, part := range message.Parts {
			switch {
			case part.Image != nil:
				lines = append(lines, label(part.Image))
			case part.Document != nil:
				lines = append(lines, label(part.Document))
			case part.ToolCall != nil:
				lines = append(lines, fmt.Sprintf("[call %s] %s", part.ToolCall.Name, part.ToolCall.Arguments))
			case part.ToolResult != nil:
				lines = append(lines, fmt.Sprintf("[result of %s] %s", part.ToolResult.Name, part.ToolResult.Content))
			case part.Reasoning == nil:
				lines = append(lines, part.Text)
			}
		}
	}
	return strings.Join(lines, "\n")
}

func label(file *llm.File) string { return fmt.Sprintf("[%s, %d bytes]", file.MIME, len(file.Data)) }
