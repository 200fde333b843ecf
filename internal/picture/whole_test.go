package picture

import (
	"bytes"
	"encoding/base64"
	"encoding/binary"
	"hash/crc32"
	"image"
	"image/gif"
	"image/jpeg"
	"image/png"
	"math/rand/v2"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/pipelain/pipelain-mcp/internal/document"
)

func whole(data []byte, limit int) (*Picture, error) {
	read, err := Read(data)
	if err != nil {
		return nil, err
	}
	return read.Whole(2000, limit)
}

// noise returns an image that does not compress, in each format that Go can write.
func noise(t *testing.T, width, height int) map[string][]byte {
	source := image.NewNRGBA(image.Rect(0, 0, width, height))
	_, _ = rand.NewChaCha8([32]byte{}).Read(source.Pix)
	var asPNG, asJPEG, asGIF bytes.Buffer
	require.NoError(t, png.Encode(&asPNG, source))
	require.NoError(t, jpeg.Encode(&asJPEG, source, nil))
	require.NoError(t, gif.Encode(&asGIF, source, nil))
	return map[string][]byte{"image/png": asPNG.Bytes(), "image/jpeg": asJPEG.Bytes(), "image/gif": asGIF.Bytes()}
}

func TestAnImageIsKeptOrScaledTowhole(t *testing.T) {
	for mediaType, data := range noise(t, 300, 150) {
		kept, err := whole(data, len(data))
		require.NoError(t, err)
		assert.Equal(t, &Picture{data, strings.TrimPrefix(mediaType, "image/"), 300, 150}, kept)

		scaled, err := whole(data, 4000)
		require.NoError(t, err)
		assert.LessOrEqual(t, len(scaled.Data), 4000)
		assert.Equal(t, http.DetectContentType(scaled.Data), scaled.MediaType())
		assert.InDelta(t, scaled.Width, 2*scaled.Height, 4)

		_, err = whole(data[:len(data)/2], len(data))
		assert.ErrorIs(t, err, document.ErrDamaged)
	}
	thread, err := whole(noise(t, 1, 5000)["image/png"], 1<<20)
	require.NoError(t, err)
	assert.Equal(t, []int{1, 2000}, []int{thread.Width, thread.Height})
}

func TestAHugeImageIsRefusedByItsHeader(t *testing.T) {
	data := noise(t, 1, 1)["image/png"]
	binary.BigEndian.PutUint32(data[16:], 60_000)
	binary.BigEndian.PutUint32(data[20:], 60_000)
	binary.BigEndian.PutUint32(data[29:], crc32.ChecksumIEEE(data[12:29]))
	_, err := whole(data, 1<<20)
	assert.ErrorIs(t, err, document.ErrTooLarge)
}

func TestAPhotoIsShownUprightAtAnySize(t *testing.T) {
	const quarterTurn = "\xff\xd8\xff\xe1\x00\x1eExif\x00\x00MM\x00\x2a\x00\x00\x00\x08\x00\x01\x01\x12\x00\x03\x00\x00\x00\x01\x00\x06\x00\x00"
	for width, want := range map[int][]int{200: {20, 200}, 4000: {10, 2000}} {
		shown, err := whole(slices.Concat([]byte(quarterTurn), noise(t, width, 20)["image/jpeg"][2:]), 1<<20)
		require.NoError(t, err)
		config, err := jpeg.DecodeConfig(bytes.NewReader(shown.Data))
		require.NoError(t, err)
		assert.Equal(t, want, []int{config.Width, config.Height})
	}
}

func TestAWebPIsKeptOnlyIfWhole(t *testing.T) {
	for _, pixel := range []string{
		"UklGRhoAAABXRUJQVlA4TA0AAAAvAAAAEAcQERGIiP4HAA==",
		"UklGRiIAAABXRUJQVlA4IBYAAAAwAQCdASoBAAEADsD+JaQAA3AAAAAA",
	} {
		data, err := base64.StdEncoding.DecodeString(pixel)
		require.NoError(t, err)
		kept, err := whole(data, 1<<20)
		require.NoError(t, err)
		assert.Equal(t, &Picture{data, "webp", 1, 1}, kept)
		_, err = whole(data[:len(data)-8], 1<<20)
		assert.Error(t, err)
	}
}
