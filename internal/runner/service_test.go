package runner

import (
	"log/slog"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/pipelain/pipelain-mcp/internal/runner/store"
	"github.com/pipelain/pipelain-mcp/internal/settings"
	"github.com/pipelain/pipelain-mcp/spec"
)

func TestAServiceFetchesWithoutTheOperatorsLogins(t *testing.T) {
	env := settings.New("PIPELAIN_HOME="+t.TempDir(), "HOME=/operator", "GIT_ASKPASS=helper", "GH_TOKEN=theirs", "https_proxy=http://127.0.0.1:9")
	service, err := OpenService(t.Context(), ServiceOptions{Env: env, Logger: slog.New(slog.DiscardHandler)})
	require.NoError(t, err)
	defer service.Close()
	home := service.Store().Home()
	assert.ElementsMatch(t, []string{"GIT_CONFIG_NOSYSTEM=1", "HOME=" + home, "PIPELAIN_HOME=" + home, "https_proxy=http://127.0.0.1:9"}, service.gitEnv().Environ())
}

func TestAServiceRefusesTheDatabaseOfANewerRelease(t *testing.T) {
	options := ServiceOptions{Env: settings.New("PIPELAIN_HOME=" + t.TempDir()), Logger: slog.New(slog.DiscardHandler)}
	service, err := OpenService(t.Context(), options)
	require.NoError(t, err)
	require.NoError(t, service.Store().Write(t.Context(), func(tx store.Tx) error {
		_, err := tx.Exec(`INSERT INTO migrations (name) VALUES ('shared/999_later.sql')`)
		return err
	}))
	require.NoError(t, service.Close())
	_, err = OpenService(t.Context(), options)
	require.ErrorIs(t, err, spec.RuntimeMisconfigured)
	assert.Equal(t, spec.StepUpgrade, spec.AsProblem(err).NextStep.Kind)
}
