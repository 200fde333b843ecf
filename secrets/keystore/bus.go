package keystore

import (
	"cmp"
	"errors"
	"fmt"
	"net"
	"net/url"
	"os"
	"path"
	"runtime"
	"strings"

	"github.com/pipelain/pipelain-mcp/internal/settings"
)

const busVariable = "DBUS_SESSION_BUS_ADDRESS"

// useSessionBus finds the D-Bus session behind which the keyring is, on the
// systems that have one. The keyring library takes the address only from the
// process's variable, and would start a bus of its own if that were unset.
func useSessionBus(env settings.Env, recorded string) (string, error) {
	if runtime.GOOS == "darwin" || runtime.GOOS == "windows" {
		return "", nil
	}
	candidates := []string{env.Get(busVariable)}
	if candidates[0] == "" {
		runtimeDir := cmp.Or(env.Get("XDG_RUNTIME_DIR"), fmt.Sprintf("/run/user/%d", os.Getuid()))
		candidates[0] = "unix:path=" + (&url.URL{Path: path.Join(runtimeDir, "bus")}).EscapedPath()
	}
	if recorded != "" {
		candidates = append([]string{recorded}, candidates...)
	}
	for _, address := range candidates {
		if listens(address) {
			return address, os.Setenv(busVariable, address)
		}
	}
	return "", errors.New("there is no D-Bus session")
}

// listens reports whether a D-Bus address names a Unix socket that answers.
func listens(address string) bool {
	for one := range strings.SplitSeq(address, ";") {
		options, _ := strings.CutPrefix(one, "unix:")
		for option := range strings.SplitSeq(options, ",") {
			name, value, _ := strings.Cut(option, "=")
			socket, err := url.PathUnescape(value)
			if name == "abstract" {
				socket = "@" + socket
			} else if name != "path" || err != nil {
				continue
			}
			if connection, err := net.Dial("unix", socket); err == nil {
				_ = connection.Close()
				return true
			}
		}
	}
	return false
}
