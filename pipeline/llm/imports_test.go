package llm_test

import (
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/pipelain/pipelain-mcp/internal/testkit"
)

func TestAProgramLinksOnlyTheSDKsThatItImports(t *testing.T) {
	for dir, want := range map[string]string{
		".": "", "../search": "", "../../internal/deck": "",
		"./openai": "openai-go", "./anthropic": "anthropic-sdk-go", "./gemini": "google.golang.org/genai",
	} {
		imports := testkit.Run(t, exec.Command("go", "list", "-deps", dir))
		linked := slices.DeleteFunc([]string{"openai-go", "anthropic-sdk-go", "google.golang.org/genai"}, func(sdk string) bool { return !strings.Contains(imports, sdk) })
		assert.Equal(t, want, strings.Join(linked, " "), dir)
	}
}
