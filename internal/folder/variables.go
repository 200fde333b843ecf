package folder

import (
	"strings"

	"github.com/pipelain/pipelain-mcp/internal/ownenv"
)

// readVariables reads the .env of a pipeline's folder. One that an api_key names is a secret.
func readVariables(p *pipeline, folder string) (*ownenv.Variables, error) {
	var keys strings.Builder
	for _, s := range p.steps {
		for block := s.model; block != nil; block = block.fallback {
			keys.WriteString(block.key.Text())
		}
	}
	return ownenv.Read(folder, keys.String())
}
