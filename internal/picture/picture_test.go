package picture

import (
	"bytes"
	"encoding/binary"
	"hash/crc32"
	"image"
	"image/gif"
	"image/jpeg"
	"image/png"
	"math/rand/v2"
	"net/http"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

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

func TestAnImageIsKeptOrScaledToFit(t *testing.T) {
	for mediaType, data := range noise(t, 300, 150) {
		kept, err := Fit(data, len(data))
		require.NoError(t, err)
		assert.Equal(t, Picture{data, mediaType, 300, 150, false}, kept)

		scaled, err := Fit(data, 4000)
		require.NoError(t, err)
		assert.LessOrEqual(t, len(scaled.Data), 4000)
		assert.Equal(t, http.DetectContentType(scaled.Data), scaled.MediaType)
		assert.InDelta(t, scaled.Width, 2*scaled.Height, 4)

		_, err = Fit(data[:len(data)/2], len(data))
		assert.ErrorIs(t, err, ErrFormat)
	}
	thread, err := Fit(noise(t, 1, 5000)["image/png"], 1<<20)
	require.NoError(t, err)
	assert.Equal(t, []int{1, MaxEdge}, []int{thread.Width, thread.Height})
}

func TestAHugeImageIsRefusedByItsHeader(t *testing.T) {
	data := noise(t, 1, 1)["image/png"]
	binary.BigEndian.PutUint32(data[16:], 60_000)
	binary.BigEndian.PutUint32(data[20:], 60_000)
	binary.BigEndian.PutUint32(data[29:], crc32.ChecksumIEEE(data[12:29]))
	_, err := Fit(data, 1<<20)
	assert.ErrorIs(t, err, ErrTooLarge)
}
