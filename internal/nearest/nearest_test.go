package nearest_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/pipelain/pipelain-mcp/internal/nearest"
)

func TestName(t *testing.T) {
	candidates := []string{"draft", "method_dir", "wait_seconds", "Text", "type"}
	for typed, meant := range map[string]string{
		"drat": "draft", "text": "Text", "tpye": "type", "wait": "wait_seconds", "methodDir": "method_dir",
		"invoice": "", "": "",
	} {
		assert.Equal(t, meant, nearest.Name(typed, candidates), typed)
	}
}

func TestNamesAreDistinctAndNearestFirst(t *testing.T) {
	assert.Equal(t, []string{"total", "totals"}, nearest.Names("totl", []string{"totals", "total", "total", "name"}))
}
