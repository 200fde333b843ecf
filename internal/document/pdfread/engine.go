// Package pdfread reads the text and the images of a PDF, and draws its pages. It runs
// PDFium as WebAssembly, which sees no file and no network, and has bounded memory and time.
package pdfread

import (
	"context"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"runtime"
	"sync"

	"github.com/gofrs/flock"
	"github.com/klippa-app/go-pdfium"
	"github.com/klippa-app/go-pdfium/webassembly"
	"github.com/tetratelabs/wazero"
	"github.com/tetratelabs/wazero/api"
	"github.com/tetratelabs/wazero/experimental"
)

const (
	// maxOpen is how many documents are open at once. Others wait.
	maxOpen = 4
	// maxMemory is what one of them may take.
	maxMemory = 512 << 20
	wasmPage  = 64 << 10
)

// An Engine opens PDFs. It is safe for concurrent use, and a process needs only one.
type Engine struct {
	pool func() (pdfium.Pool, error)
}

// NewEngine returns an engine that compiles PDFium when it is first used. That takes seconds,
// so the result is kept in cacheDir, which processes may share. Empty means no cache.
func NewEngine(cacheDir string) *Engine {
	return &Engine{pool: sync.OnceValues(func() (pdfium.Pool, error) {
		if cacheDir != "" {
			if pool, err := startCached(cacheDir); err == nil {
				return pool, nil
			}
		}
		return start(wazero.NewRuntimeConfig()) // slower to start, but a full disk is no reason to fail
	})}
}

// startCached holds a lock, so that processes which start together compile once between them.
func startCached(dir string) (pdfium.Pool, error) {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, err
	}
	lock := flock.New(filepath.Join(dir, "lock"))
	if err := lock.Lock(); err != nil {
		return nil, err
	}
	defer lock.Close()
	compiled := filepath.Join(dir, "compiled")
	attempt := func() (pdfium.Pool, error) {
		cache, err := wazero.NewCompilationCacheWithDir(compiled)
		if err != nil {
			return nil, err
		}
		return start(wazero.NewRuntimeConfig().WithCompilationCache(cache))
	}
	pool, err := attempt()
	if err != nil && os.RemoveAll(compiled) == nil { // the cache may be damaged
		return attempt()
	}
	return pool, err
}

func start(config wazero.RuntimeConfig) (pdfium.Pool, error) {
	pool, err := webassembly.Init(webassembly.Config{
		Context:  experimental.WithCompilationWorkers(context.Background(), min(4, runtime.GOMAXPROCS(0))),
		MaxTotal: maxOpen,
		// Left unset, these mount the whole disk and write to the process's own streams.
		FSConfig: wazero.NewFSConfig(),
		Stdout:   io.Discard,
		Stderr:   io.Discard,
		RuntimeConfig: config.
			WithCoreFeatures(api.CoreFeaturesV2 | experimental.CoreFeaturesExceptionHandling).
			WithMemoryLimitPages(maxMemory / wasmPage).
			WithCloseOnContextDone(true),
	})
	if err != nil {
		return nil, fmt.Errorf("start the PDF reader: %w", err)
	}
	return pool, nil
}
