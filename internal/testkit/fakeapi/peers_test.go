//go:build peers

package fakeapi

import (
	"bytes"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/pipelain/pipelain-mcp/internal/testkit"
	"github.com/pipelain/pipelain-mcp/spec/contract"
)

func TestPeerOfficialSDKAcceptsEveryAnswer(t *testing.T) {
	api := New(t, Options{})
	cmd := exec.Command(filepath.Join(testkit.Pip(t, "pipelex-sdk==0.55.0"), "python"), "testdata/sdk.py")
	cmd.Env = append(api.Env(), "HOME="+t.TempDir())
	cmd.Stdin = bytes.NewReader(contract.Greeter("Hello").Files()[0].Data)
	testkit.Run(t, cmd)
	assert.Equal(t, 3, api.Billed())
}
