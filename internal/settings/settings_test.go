package settings

import (
	"os"
	"path/filepath"
	"runtime"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/pipelain/pipelain-mcp/spec"
)

func TestLastValueWinsAndBlankIsUnset(t *testing.T) {
	env := New("A=1", "B=x=y", "C=set").With("A= 2\n", "C=")
	assert.Equal(t, []string{"2", "x=y", "", ""}, []string{env.Get("A"), env.Get("B"), env.Get("C"), env.Get("D")})
	assert.NotNil(t, Env{}.Environ(), "a nil environment would let a child inherit this process's")
}

func TestHomeIsCreatedOnlyWhenNeeded(t *testing.T) {
	user := t.TempDir()
	env := New("HOME="+user, "USERPROFILE="+user, Home+"=")
	home, err := env.Home()
	require.NoError(t, err)
	assert.Equal(t, filepath.Join(user, ".pipelain"), home)
	assert.NoDirExists(t, home)

	_, err = env.MakeHome("runs")
	require.NoError(t, err)
	info, err := os.Stat(home)
	require.NoError(t, err)
	if runtime.GOOS != "windows" {
		assert.Equal(t, os.FileMode(0o700), info.Mode().Perm())
	}

	moved, err := env.With(PipelexHome + "=~/elsewhere").PipelexHome(".env")
	require.NoError(t, err)
	assert.Equal(t, filepath.Join(user, "elsewhere", ".env"), moved)
}

func TestHomeMustBeAbsolute(t *testing.T) {
	for _, env := range []Env{{}, New(Home + "=data"), New(Home + "=~other/data")} {
		_, err := env.MakeHome()
		assert.ErrorIs(t, err, spec.ClientNotConfigured)
	}
}
