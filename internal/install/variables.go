package install

import (
	"strings"

	"github.com/pipelain/pipelain-mcp/internal/deck"
)

// Variables lists what the server reads from its environment, or hands to
// git and Python. Codex withholds any that its configuration does not name.
// After a change, `go test ./e2e/plugin -update` rewrites the plugin's manifest.
func Variables() []string {
	names := strings.Fields(`
		PIPELAIN_API_KEY PIPELAIN_API_URL PIPELAIN_DATABASE_URL PIPELAIN_HOME PIPELAIN_MODEL PIPELAIN_PROVIDER
		PIPELAIN_PYTHON PIPELAIN_RUNNER PIPELAIN_SKILLS_DIR PIPELAIN_SKILLS_PATHS PIPELAIN_WORKSPACE PIPELAIN_FLAGS_DEBUG
		PIPELEX_API_KEY PIPELEX_APP_URL PIPELEX_BASE_URL PIPELEX_HOME PIPELEX_MCP_ARTIFACTS_ALLOW_HTTP
		HTTP_PROXY HTTPS_PROXY NO_PROXY http_proxy https_proxy no_proxy SSL_CERT_FILE SSL_CERT_DIR
		DBUS_SESSION_BUS_ADDRESS XDG_RUNTIME_DIR XDG_CONFIG_HOME SSH_AUTH_SOCK GOBIN GOPATH
		PYTHONPATH PYTHONHOME PYENV_ROOT PYENV_VERSION VIRTUAL_ENV CONDA_PREFIX LD_LIBRARY_PATH
		SEARXNG_URL`)
	for _, provider := range deck.Providers() {
		names = append(names, strings.Fields(provider.KeyVariable+" "+provider.URLVariable)...)
	}
	return names
}
