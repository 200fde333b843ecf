package capabilities

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestAFileComesBackWithTheExtensionThatItWasSentWith(t *testing.T) {
	for _, known := range mediaTypes {
		assert.Equal(t, known.extension, extensionOf(mediaTypeOf("file"+known.extension, nil)))
	}
	assert.Equal(t, ".csv", extensionOf(" Text/CSV ; charset=utf-8"))
	assert.Empty(t, extensionOf("application/octet-stream"))
}
