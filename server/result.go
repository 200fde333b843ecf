package server

import (
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/tidwall/gjson"

	"github.com/pipelain/pipelain-mcp/capabilities"
)

// shape makes a result that is whole for every host: some show the model only
// the structure, some only the text, and Codex drops images that come with a structure.
func shape(result capabilities.Result) *mcp.CallToolResult {
	structure := capabilities.Encode(result)
	text := &mcp.TextContent{Text: resultText(result, gjson.ParseBytes(structure))}
	shaped := &mcp.CallToolResult{Content: []mcp.Content{text}, IsError: result.Head().Status == capabilities.Error}
	if illustrated, ok := result.(capabilities.Illustrated); ok {
		for _, picture := range illustrated.Pictures() {
			// One image that a model's API refuses fails every later turn, so the bytes decide.
			switch mediaType := http.DetectContentType(picture.Data); mediaType {
			case "image/png", "image/jpeg", "image/gif", "image/webp":
				shaped.Content = append(shaped.Content, &mcp.ImageContent{Data: picture.Data, MIMEType: mediaType, Meta: mcp.Meta{"uri": picture.URI}})
			default:
				text.Text += fmt.Sprintf("\n%s is not shown: it is not a PNG, JPEG, GIF or WebP image.", picture.URI)
			}
		}
	}
	if len(shaped.Content) == 1 {
		shaped.StructuredContent = structure
	}
	return shaped
}

// resultText gives the summary or the problem in words, and the other members as JSON.
func resultText(result capabilities.Result, structure gjson.Result) string {
	outcome := result.Head()
	words := outcome.Summary
	if outcome.Problem != nil {
		words = capabilities.ProblemText(outcome.Problem)
	} else if outcome.NextStep != "" {
		words += "\nNext: " + outcome.NextStep
	}
	var members []string
	for name, value := range structure.ForEach {
		if verbatim, ok := result.(capabilities.Verbatim); ok && name.Str == verbatim.VerbatimMember() {
			words += "\n\n" + strings.TrimSuffix(value.Str, "\n")
		} else if !slices.Contains([]string{"summary", "next_step", "problem", "available_view_specs"}, name.Str) {
			members = append(members, name.Raw+":"+value.Raw)
		}
	}
	return words + "\n\n{" + strings.Join(members, ",") + "}"
}
