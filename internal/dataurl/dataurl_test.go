package dataurl

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestDecode(t *testing.T) {
	for text, want := range map[string][2]string{
		"data:image/png;base64,aGk=":           {"hi", "image/png"},
		"DATA:Text/Plain;charset=x;BASE64,aGk": {"hi", "text/plain"},
		"data:,a%20b,c+d":                      {"a b,c+d", ""},
		"data:application/pdf;base64,aG\nk%3D": {"hi", "application/pdf"},
	} {
		data, mediaType, err := Decode(text)
		assert.NoError(t, err, text)
		assert.Equal(t, want, [2]string{string(data), mediaType}, text)
	}
	for _, text := range []string{"data:text/plain", "data:;base64,*", "data:,%zz", "x,y"} {
		_, _, err := Decode(text)
		assert.Error(t, err, text)
	}
}
