package gitref

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/pipelain/pipelain-mcp/internal/settings"
	"github.com/pipelain/pipelain-mcp/internal/subprocess"
	"github.com/pipelain/pipelain-mcp/spec"
)

const (
	maxDownloadBytes = 256 << 20
	maxOutputBytes   = 96 << 20
)

var errTooLarge = errors.New("the repository is too large")

// A git is the user's git, with their configuration, in a scratch folder.
type git struct {
	env     settings.Env
	dir     string
	address address
	// maxDownload bounds what a fetch may put in dir.
	maxDownload int64
}

// run runs a command that may not prompt or run a hook, and returns its output.
func (g git) run(ctx context.Context, input string, args ...string) ([]byte, error) {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	cmd := subprocess.Command(ctx, "git", slices.Concat([]string{
		"--git-dir=" + filepath.Join(g.dir, "repository"),
		"-c", "core.hooksPath=" + os.DevNull, "-c", "core.fsmonitor=false", "-c", "credential.interactive=false",
		"-c", "gc.auto=0", "-c", "maintenance.auto=false",
	}, args)...)
	cmd.Dir, cmd.Env, cmd.Stdin = g.dir, g.environ(), strings.NewReader(input)
	stdout, stderr := &boundedBuffer{overflow: cancel}, &boundedBuffer{overflow: cancel}
	cmd.Stdout, cmd.Stderr = stdout, stderr
	err := cmd.Run()
	if cause := context.Cause(ctx); cause != nil {
		err = cause
	}
	if err != nil {
		return nil, g.explain(err, stderr.data.String())
	}
	return stdout.data.Bytes(), nil
}

// environ drops the variables that would point git at another repository, as they do inside a git hook.
func (g git) environ() []string {
	variables := slices.DeleteFunc(g.env.Environ(), func(variable string) bool {
		name, _, _ := strings.Cut(variable, "=")
		return slices.Contains([]string{
			"GIT_DIR", "GIT_WORK_TREE", "GIT_COMMON_DIR", "GIT_INDEX_FILE", "GIT_OBJECT_DIRECTORY", "GIT_SHALLOW_FILE", "GIT_QUARANTINE_PATH",
		}, name)
	})
	return append(variables, "GIT_TERMINAL_PROMPT=0", "GIT_ASKPASS=", "SSH_ASKPASS_REQUIRE=never", "GCM_INTERACTIVE=never", "LC_ALL=C")
}

func (g git) explain(err error, stderr string) *spec.Problem {
	repository := g.address.repository
	says := func(phrase string) bool { return strings.Contains(stderr, phrase) }
	switch {
	case errors.Is(err, context.Canceled):
		return spec.AsProblem(err)
	case errors.Is(err, exec.ErrNotFound):
		return g.address.problem(spec.RuntimeMisconfigured, "A method_ref is fetched with git, which is not on PATH.").
			Next("Install git, or download the method and give its folder.")
	case errors.Is(err, errTooLarge):
		return g.address.problem(spec.MethodPackageInvalid, "%s is too large to fetch.", repository).
			With("reason", "too_large").Next("Clone it yourself and give the method's folder.")
	case errors.Is(err, context.DeadlineExceeded):
		return g.address.problem(spec.MethodFetchFailed, "Fetching %s took too long.", repository)
	case slices.ContainsFunc([]string{"' not found", "Repository not found", "prompts disabled", "Authentication failed", "not appear to be a git"}, says):
		return g.address.problem(spec.MethodNotFound, "%s does not exist, or your git has no access to it.", repository).
			Next("Check the address. For a private repository, make `git clone %s` work without a prompt.", g.address.url())
	}
	// The user's configuration may have put a token in the URL that git quotes.
	said := regexp.MustCompile(`://[^/\s]*@`).ReplaceAllString(strings.Join(strings.Fields(stderr), " "), "://")
	return g.address.problem(spec.MethodFetchFailed, "git could not fetch %s (%v): %.500s", repository, err, said).
		Next("Check the network and git's proxy settings, then try again.")
}

// remoteCommit asks the server which commit the address names.
func (g git) remoteCommit(ctx context.Context) (string, error) {
	revision := g.address.revision()
	listing, err := g.run(ctx, "", "ls-remote", "--", g.address.url(), revision, revision+"^{}")
	if err != nil {
		return "", err
	}
	var commit string
	for line := range strings.Lines(string(listing)) {
		// An annotated tag is listed first as itself, then as its commit.
		if id, name, _ := strings.Cut(strings.TrimSpace(line), "\t"); strings.TrimSuffix(name, "^{}") == revision && spec.IsID(id) {
			commit = id
		}
	}
	if commit == "" {
		return "", g.address.problem(spec.MethodNotFound, "%s has no %s.", g.address.repository, revision).
			Next("After @ give one of the repository's tags, not a branch; with no @, its default branch is used.")
	}
	return commit, nil
}

// fetch downloads the commit that the address names now, without its history, and returns its id.
func (g git) fetch(ctx context.Context) (string, error) {
	if _, err := g.run(ctx, "", "init", "--quiet", "--bare", "--template="); err != nil {
		return "", err
	}
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	go func() {
		for tick := time.Tick(50 * time.Millisecond); ctx.Err() == nil; <-tick {
			if folderSize(g.dir) > g.maxDownload {
				cancel(errTooLarge)
			}
		}
	}()
	fetch := []string{"fetch", "--quiet", "--no-tags", "--no-recurse-submodules", "--", g.address.url(), g.address.revision()}
	_, err := g.run(ctx, "", slices.Insert(slices.Clone(fetch), 1, "--depth=1")...)
	if err != nil && strings.Contains(err.Error(), "does not support shallow") { // a mirror of plain files
		_, err = g.run(ctx, "", fetch...)
	}
	if err != nil {
		return "", err
	}
	if folderSize(g.dir) > g.maxDownload {
		return "", g.explain(errTooLarge, "")
	}
	commit, err := g.run(ctx, "", "rev-parse", "--verify", "FETCH_HEAD^{commit}")
	return strings.TrimSpace(string(commit)), err
}

func folderSize(dir string) (size int64) {
	_ = filepath.WalkDir(dir, func(_ string, entry fs.DirEntry, err error) error {
		if err == nil {
			if info, err := entry.Info(); err == nil {
				size += info.Size()
			}
		}
		return nil // git renames files while they are counted
	})
	return size
}

// An entry is a file of a commit.
type entry struct {
	path, id string
	size     int64
	isLink   bool
}

// list returns the commit's files. Submodules are not among them.
func (g git) list(ctx context.Context, commit string) ([]entry, error) {
	listing, err := g.run(ctx, "", "ls-tree", "-r", "-z", "--long", commit)
	var entries []entry
	for line := range strings.SplitSeq(string(listing), "\x00") {
		var file entry
		var facts, mode string
		facts, file.path, _ = strings.Cut(line, "\t")
		if _, err := fmt.Sscanf(facts, "%s blob %s %d", &mode, &file.id, &file.size); err == nil {
			file.isLink = mode == "120000"
			entries = append(entries, file)
		}
	}
	return entries, err
}

// read returns the files' bytes as they were committed: with no checkout, no
// filter runs and no line ending changes.
func (g git) read(ctx context.Context, entries []entry) ([][]byte, error) {
	var ids strings.Builder
	for _, file := range entries {
		ids.WriteString(file.id + "\n")
	}
	rest, err := g.run(ctx, ids.String(), "cat-file", "--batch")
	if err != nil {
		return nil, err
	}
	contents := make([][]byte, len(entries))
	for i, file := range entries {
		if _, rest, _ = bytes.Cut(rest, []byte("\n")); int64(len(rest)) <= file.size {
			return nil, g.explain(errors.New("a file is cut short"), file.path)
		}
		contents[i], rest = rest[:file.size], rest[file.size+1:]
	}
	return contents, nil
}

// A boundedBuffer calls overflow in place of growing past maxOutputBytes.
type boundedBuffer struct {
	data     bytes.Buffer
	overflow func(error)
}

func (b *boundedBuffer) Write(p []byte) (int, error) {
	if b.data.Len()+len(p) > maxOutputBytes {
		b.overflow(errTooLarge)
		return 0, errTooLarge
	}
	return b.data.Write(p)
}
