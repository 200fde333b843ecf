package clip

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestNoCharacterIsSplit(t *testing.T) {
	for limit, want := range map[int][3]string{
		1: {"a", "a", "…"},
		2: {"a", "aé", "a…"},
		3: {"aé", "aé日", "aé日"},
		6: {"aé日", "aé日", "aé日"},
	} {
		assert.Equal(t, want, [3]string{Bytes("aé日", limit), Runes("aé日", limit), Ellipsis("aé日", limit)}, limit)
	}
}
