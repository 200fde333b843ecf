//go:build peers && linux

package login

import (
	"bufio"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/pipelain/pipelain-mcp/internal/testkit"
)

// secretService starts a session bus with an unlocked gnome-keyring of the user's own, and returns the bus's address.
func secretService(t *testing.T, user *testkit.User) string {
	testkit.Apt(t, "gnome-keyring-daemon", "gnome-keyring")
	testkit.Apt(t, "dbus-send", "dbus")
	session := exec.Command(testkit.Apt(t, "dbus-run-session", "dbus"), "--", "sh", "-c", `
		printf password | gnome-keyring-daemon --foreground --unlock --components=secrets >/dev/null &
		until dbus-send --session --print-reply --dest=org.freedesktop.DBus / org.freedesktop.DBus.GetNameOwner string:org.freedesktop.secrets >/dev/null 2>&1
		do kill -0 $! || exit; sleep 0.1; done
		echo "$DBUS_SESSION_BUS_ADDRESS"
		wait`)
	session.Env = append(slices.Clone(user.Env), "XDG_RUNTIME_DIR="+t.TempDir())
	session.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	output, err := session.StdoutPipe()
	require.NoError(t, err)
	require.NoError(t, session.Start())
	t.Cleanup(func() {
		_ = syscall.Kill(-session.Process.Pid, syscall.SIGKILL)
		_ = session.Wait()
	})
	address, err := bufio.NewReader(output).ReadString('\n')
	require.NoError(t, err)
	return strings.TrimSpace(address)
}

func TestPeerLoginWithASecretService(t *testing.T) {
	site, user := newSite(t), testkit.NewUser(t)
	bus := secretService(t, user)
	// Should the saved bus not answer, the next place to look is still the test's own.
	user.Setenv("XDG_RUNTIME_DIR=" + t.TempDir())

	assert.Contains(t, site.login(t, user, bus), "saved in the system keyring")
	assert.Empty(t, filesHolding(t, user.Home, site.key))
	assert.Contains(t, site.run(t, user, 0, "doctor"), "from the system keyring, for "+site.URL+", as ada@example.com")
	assert.Contains(t, site.run(t, user, 0, "logout"), "removed from the system keyring")
	assert.Regexp(t, `ok +runner +local`, site.run(t, user, 0, "doctor"))

	site.login(t, user, bus)
	testkit.Run(t, exec.Command("dbus-send", "--bus="+bus, "--print-reply", "--dest=org.freedesktop.secrets", "/org/freedesktop/secrets",
		"org.freedesktop.Secret.Service.Lock", "array:objpath:/org/freedesktop/secrets/collection/login"))
	user.Write(map[string]string{"m/a.mthds": "domain = \"demo\"\n"})
	result := user.Connect().Call("mthds_validate", `{"method_dir": "m"}`)
	assert.Equal(t, "client.not_configured", result.Get("problem.code").String(), result.Text)
	assert.Contains(t, result.Text, "Unlock the keyring")
}

func TestPeerPasteInATerminal(t *testing.T) {
	site, user := newSite(t), testkit.NewUser(t)
	user.Setenv("DBUS_SESSION_BUS_ADDRESS="+noBus(t), "PIPELEX_BASE_URL="+site.URL, "PROGRAM="+testkit.Binary(t))
	// The person types once the terminal's echo is off, which a second process on it can see.
	const shell = `(until stty -a </dev/tty | grep -q ' -echo '; do sleep 0.05; done; echo ready) & exec "$PROGRAM" login --paste`
	for _, c := range []struct {
		typed    string
		exitCode int
	}{{"\x03", 130}, {site.key + "\n", 0}} {
		terminal := exec.Command(testkit.Apt(t, "script", "bsdutils"), "--quiet", "--return", "--command", shell, os.DevNull)
		terminal.Env = user.Env
		keyboard, err := terminal.StdinPipe()
		require.NoError(t, err)
		output, err := terminal.StdoutPipe()
		require.NoError(t, err)
		require.NoError(t, terminal.Start())
		screen := bufio.NewReader(output)
		prompt, _ := screen.ReadString('\n')
		assert.Contains(t, prompt, "Paste your Pipelex key")
		_, _ = io.WriteString(keyboard, c.typed)
		shown, _ := io.ReadAll(screen)
		_ = terminal.Wait()
		assert.Equal(t, c.exitCode, terminal.ProcessState.ExitCode(), string(shown))
		assert.NotContains(t, string(shown), site.key)
	}
	assert.Equal(t, []string{filepath.Join(".pipelex", ".env")}, filesHolding(t, user.Home, site.key))
}
