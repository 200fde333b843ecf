package meter

import (
	"strings"
	"unicode/utf8"

	"github.com/pipelain/pipelain-mcp/internal/deck"
	"github.com/pipelain/pipelain-mcp/pipeline/llm"
)

// What is allowed, in tokens, for the parts of a request that are not its own text.
const (
	// messageTokens mark the start and the end of a message, and of the reply.
	messageTokens = 8
	// preambleTokens are a provider's own instructions on tools and schemas.
	preambleTokens = 500
	// imageTokens cover a picture at full detail, or a dense page of a PDF with its picture.
	imageTokens = 8000
	pageTokens  = 5000
	// mostFileTokens is the largest context of any model.
	mostFileTokens = 1_100_000
	// drawingTokens cover a large picture that a model draws at its best quality.
	drawingTokens = 8192
)

// A need is the most that a call may consume.
type need struct {
	// textTokens counts a token for each byte, which no tokenizer exceeds.
	textTokens int
	// wordBytes are those of them that words and spaces take.
	wordBytes     int
	images, pages int
	// maxTokens is the request's limit on its reply, if any; lowerable means that it can be given one.
	maxTokens int
	lowerable bool
}

func (n need) inputTokens(target deck.Target) int { return n.textTokens + n.fileTokens(target) }

// usualTokens is what ordinary prose and pages stay under: a token for three bytes of words, and half of a dense page.
func (n need) usualTokens(target deck.Target) int {
	return n.textTokens - n.wordBytes*2/3 + n.fileTokens(target)/2
}

func (n need) fileTokens(target deck.Target) int {
	image, page := imageTokens, pageTokens
	switch {
	case strings.Contains(target.Model, "gpt-4o-mini"): // it counts 33 times as many, at a lower price
		image, page = 50_000, 50_000
	case target.API == deck.Gemini:
		page = 1500
	}
	return min(n.images*image+n.pages*page, mostFileTokens)
}

func wordBytesOf[T string | []byte](text T) (count int) {
	for i := range len(text) {
		if c := text[i]; c == ' ' || c >= utf8.RuneSelf || 'a' <= c && c <= 'z' || 'A' <= c && c <= 'Z' {
			count++
		}
	}
	return count
}

// needOf takes the request's messages as prompt too, which is their [transcript].
func needOf(request llm.Request, prompt string) need {
	n := need{textTokens: len(request.System) + len(prompt), maxTokens: request.Settings.MaxTokens, lowerable: true}
	n.wordBytes = wordBytesOf(request.System) + wordBytesOf(prompt)
	if request.System != "" {
		n.textTokens += messageTokens
	}
	if request.Schema != nil {
		n.textTokens += preambleTokens + len(request.Schema.JSON)
	}
	n.textTokens += min(1, len(request.Tools)) * preambleTokens
	for _, tool := range request.Tools {
		n.textTokens += messageTokens + len(tool.Name) + len(tool.Description) + len(tool.Parameters)
	}
	for _, message := range request.Messages {
		n.textTokens += messageTokens
		for _, part := range message.Parts {
			switch {
			case part.Image != nil:
				n.images++
			case part.Document != nil && part.Document.MIME == "application/pdf":
				n.pages += pagesOf(part.Document.Data)
			case part.Document != nil:
				n.textTokens += len(part.Document.Name) + len(part.Document.Data)
				n.wordBytes += wordBytesOf(part.Document.Data)
			case part.Reasoning != nil:
				n.textTokens += max(len(part.Reasoning.Text), len(part.Reasoning.State))
			}
		}
	}
	return n
}
