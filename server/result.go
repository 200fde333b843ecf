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

const (
	// resultRoom is the most that every host shows of a result's structure, text and annotations together.
	resultRoom = 34_000
	// alwaysRepeated is the size of a member that the text has however long the structure is.
	alwaysRepeated = 100
)

// boundsOf gives more room to the hosts that are known to show the model a result's structure.
func boundsOf(client *mcp.Implementation) capabilities.Bounds {
	if client != nil && (client.Name == "claude-code" || client.Name == "codex-mcp-client") {
		return capabilities.StructureBounds()
	}
	return capabilities.HostBounds()
}

// shape makes a result that is whole for every host: some show the model only
// the structure, some only the text, and Codex drops images that come with a structure.
func shape(result capabilities.Result) *mcp.CallToolResult {
	structure := capabilities.Encode(result)
	text := &mcp.TextContent{Text: resultText(result, gjson.ParseBytes(structure), resultRoom-len(structure))}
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
		shaped.StructuredContent, shaped.Meta = structure, metaOf(result, resultRoom-len(structure)-len(text.Text))
	}
	return shaped
}

// resultText gives the summary or the problem in words, and the other members as
// JSON, except for those that would take it past room.
func resultText(result capabilities.Result, structure gjson.Result, room int) string {
	outcome := result.Head()
	words := outcome.Summary
	if outcome.Problem != nil {
		words = capabilities.ProblemText(outcome.Problem)
	} else if outcome.NextStep != "" {
		words += "\nNext: " + outcome.NextStep
	}
	room -= len(words)
	var members, leftOut []string
	for name, value := range structure.ForEach {
		if slices.Contains([]string{"summary", "next_step", "problem", "available_view_specs"}, name.Str) {
			continue
		}
		size := len(name.Raw) + len(value.Raw) + len(":,")
		if size > max(room, alwaysRepeated) {
			leftOut = append(leftOut, name.Str)
			continue
		}
		room -= size
		if verbatim, ok := result.(capabilities.Verbatim); ok && name.Str == verbatim.VerbatimMember() {
			words += "\n\n" + strings.TrimSuffix(value.Str, "\n")
		} else {
			members = append(members, name.Raw+":"+value.Raw)
		}
	}
	if leftOut != nil {
		words += "\nOnly in the structured content: " + strings.Join(leftOut, ", ") + "."
	}
	return words + "\n\n{" + strings.Join(members, ",") + "}"
}

// metaOf returns the result's annotations that fit in room. They count because Codex's code mode shows them to the model.
func metaOf(result capabilities.Result, room int) mcp.Meta {
	annotated, ok := result.(capabilities.Annotated)
	if !ok || result.Head().Status != capabilities.OK {
		return nil
	}
	meta := mcp.Meta{}
	for _, annotation := range annotated.Annotations() {
		if size := len(annotation.Name) + len(annotation.Value); size <= room {
			meta[annotation.Name], room = annotation.Value, room-size
		}
	}
	return meta
}

// A success says so with "isError": false, which the SDK would leave out.
type success struct{ *mcp.CallToolResult }

func (s success) MarshalJSON() ([]byte, error) {
	encoded, err := s.CallToolResult.MarshalJSON()
	if err != nil {
		return nil, err
	}
	return append(encoded[:len(encoded)-1], `,"isError":false}`...), nil
}
