package run_test

import (
	"bytes"
	"context"
	"encoding/binary"
	"fmt"
	"image"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/image/bmp"

	"github.com/pipelain/pipelain-mcp/pipeline/llm"
)

// A tiffPage is one row of grey pixels.
type tiffPage struct{ width, subfileType, orientation uint32 }

func tiffOf(pages ...tiffPage) []byte {
	const pixels, long = 200, 4
	order := binary.LittleEndian
	file := append(order.AppendUint32([]byte("II*\x00"), 8+pixels), make([]byte, pixels)...)
	for i, page := range pages {
		tags := [][2]uint32{{254, page.subfileType}, {256, page.width}, {257, 1}, {258, 8}, {262, 1}, {273, 8}, {274, page.orientation}, {279, page.width}}
		file = order.AppendUint16(file, uint16(len(tags)))
		for _, tag := range tags {
			file = order.AppendUint32(order.AppendUint32(order.AppendUint16(order.AppendUint16(file, uint16(tag[0])), long), 1), tag[1])
		}
		next := uint32(len(file) + 4)
		if i == len(pages)-1 {
			next = 0
		}
		file = order.AppendUint32(file, next)
	}
	return file
}

// measuring replies with the format and size of each image that it is shown.
func measuring() *host {
	return &host{model: llm.ModelFunc(func(_ context.Context, request llm.Request) (*llm.Response, error) {
		seen := ""
		for _, part := range request.Messages[0].Parts {
			if part.Image != nil {
				config, format, _ := image.DecodeConfig(bytes.NewReader(part.Image.Data))
				seen += fmt.Sprintf("%s %dx%d;", format, config.Width, config.Height)
			}
		}
		return &llm.Response{Message: llm.Assistant(seen)}, nil
	})}
}

func TestEveryPageOfATIFFIsReadUpright(t *testing.T) {
	scan := tiffOf(tiffPage{30, 0, 1}, tiffPage{5, 1, 1}, tiffPage{40, 2, 6})
	result := holding(measuring(), "fax.tif", scan).run(t, method(t, extractPipe()), fileInput)
	assert.Equal(t, []string{"png 30x1;", "png 1x40;"}, pageTexts(result))

	result = holding(measuring(), "fax.tif", scan).run(t, method(t, pipe("main", "PipeLLM", `file = "Image"`, "Text", `prompt = "Read $file"`)), fileInput)
	assert.JSONEq(t, `{"text":"png 30x1;png 1x40;"}`, string(result.MainStuff))
}

func TestABitmapIsAnImageAndATextThatStartsLikeOneIsNot(t *testing.T) {
	var bitmap bytes.Buffer
	require.NoError(t, bmp.Encode(&bitmap, image.NewGray(image.Rect(0, 0, 7, 3))))
	for want, data := range map[string][]byte{"png 7x3;": bitmap.Bytes(), "BMW AG, invoice 12 of March": []byte("BMW AG, invoice 12 of March")} {
		assert.Equal(t, []string{want}, pageTexts(holding(measuring(), "a", data).run(t, method(t, extractPipe()), fileInput)))
	}
}
