// Package browser prints HTML to PDF with a Chrome or Chromium. The page runs no script, and
// reaches neither the network nor the disk: all that it asks for goes to a proxy of our own.
package browser

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"time"

	"github.com/pipelain/pipelain-mcp/internal/document"
	"github.com/pipelain/pipelain-mcp/internal/subprocess"
)

const timeLimit = 2 * time.Minute

// ErrNotFound means that there is no browser to print with.
var ErrNotFound = errors.New("no Chrome or Chromium is on PATH")

// running bounds the browsers of one process, each of which takes hundreds of megabytes.
var running = make(chan struct{}, 2)

// A Browser is an installed Chrome or Chromium.
type Browser struct{ program string }

// Find looks on PATH and then, on macOS and Windows, where Chrome installs itself.
func Find() (*Browser, error) {
	names := []string{"google-chrome", "google-chrome-stable", "chromium", "chromium-browser", "chrome", "chrome-headless-shell"}
	switch runtime.GOOS {
	case "darwin":
		names = append(names, "/Applications/Google Chrome.app/Contents/MacOS/Google Chrome", "/Applications/Chromium.app/Contents/MacOS/Chromium")
	case "windows":
		for _, variable := range []string{"ProgramFiles", "LocalAppData"} {
			if dir := os.Getenv(variable); dir != "" {
				names = append(names, filepath.Join(dir, `Google\Chrome\Application\chrome.exe`))
			}
		}
	}
	for _, name := range names {
		if program, err := exec.LookPath(name); err == nil {
			return &Browser{program}, nil
		}
	}
	return nil, ErrNotFound
}

// Print returns the page as a PDF, on A4 unless its own styles say otherwise.
func (b *Browser) Print(ctx context.Context, page Page) ([]byte, error) {
	select {
	case running <- struct{}{}:
		defer func() { <-running }()
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	site, err := serve(page)
	if err != nil {
		return nil, err
	}
	defer site.Close()
	dir, err := os.MkdirTemp("", "pipelain-print-")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(dir)

	limited, cancel := context.WithTimeout(ctx, timeLimit)
	defer cancel()
	output := filepath.Join(dir, "page.pdf")
	cmd := subprocess.Command(limited, b.program, append(flags(dir, site.proxy), "--print-to-pdf="+output, site.pageURL)...)
	cmd.Dir, cmd.Env = dir, environment(dir)
	log, failure := cmd.CombinedOutput()
	pdf, _ := os.ReadFile(output)
	switch {
	case ctx.Err() != nil:
		return nil, ctx.Err()
	case limited.Err() != nil:
		return nil, document.Errorf(document.ErrTooLarge, "takes the browser more than %.0f minutes to print", timeLimit.Minutes()).Next("Print less in one document.")
	case !site.served.Load(): // what it has printed is its own error page
		return nil, fmt.Errorf("%s did not load the page: %s", b.program, lastWords(log, failure))
	case !bytes.HasSuffix(bytes.TrimSpace(pdf), []byte("%%EOF")):
		return nil, fmt.Errorf("%s wrote no PDF: %s", b.program, lastWords(log, failure))
	}
	return pdf, checkGlyphs(pdf)
}

func flags(dir, proxy string) []string {
	all := []string{
		"--headless", "--no-pdf-header-footer", "--user-data-dir=" + filepath.Join(dir, "profile"),
		// The bypass list takes away the browser's own exception for loopback.
		"--proxy-server=" + proxy, "--proxy-bypass-list=<-loopback>", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
		"--disable-background-networking", "--disable-component-update", "--disable-sync", "--disable-extensions", "--disable-breakpad",
		"--disable-features=HttpsUpgrades,HttpsFirstBalancedModeAutoEnable", "--no-first-run", "--no-default-browser-check",
		"--disable-gpu", "--disable-dev-shm-usage", "--password-store=basic", "--use-mock-keychain",
	}
	if os.Geteuid() == 0 {
		all = append(all, "--no-sandbox") // it does not start as root with one
	}
	return all
}

// environment holds none of the user's keys. The home folder stays, for the user's fonts.
func environment(dir string) []string {
	env := []string{"XDG_CONFIG_HOME=" + filepath.Join(dir, "config")} // were the profile inside it, its cache would go in the home folder
	for _, name := range []string{"PATH", "HOME", "LANG", "TMPDIR", "FONTCONFIG_FILE", "FONTCONFIG_PATH", "SystemRoot", "LocalAppData", "UserProfile", "TEMP", "TMP"} {
		if value, set := os.LookupEnv(name); set {
			env = append(env, name+"="+value)
		}
	}
	return env
}

func lastWords(log []byte, failure error) string {
	words := strings.Join(strings.Fields(strings.ToValidUTF8(string(log[max(0, len(log)-300):]), "")), " ")
	if failure != nil {
		return fmt.Sprintf("%v: %s", failure, words)
	}
	return words
}
