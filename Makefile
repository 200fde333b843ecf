# One set of flags for every target, so that they share one build cache.
export CGO_ENABLED := 0
export GOFLAGS := $(sort $(shell go env GOFLAGS) -trimpath)

GOLANGCI_LINT := github.com/golangci/golangci-lint/v2/cmd/golangci-lint@v2.15.0
# Compiling GoReleaser takes minutes, so an installed one is preferred.
GORELEASER ?= $(or $(shell command -v goreleaser),go run github.com/goreleaser/goreleaser/v2@v2.17.0)
BENCH ?= .
TARGETS ?= $(foreach os,linux darwin windows,$(os)/amd64 $(os)/arm64)

.PHONY: build test test-peers test-race lint bench cross dist

build:
	go build -ldflags='-s -w' -o bin/pipelain-mcp ./cmd/pipelain-mcp

# The test cache cannot tell that the built binary or a peer has changed, hence -count=1.
test:
	go test -count=1 ./...

# Installs and starts the real peers: see docs/development.md.
test-peers:
	go test -count=1 -tags peers -run '^TestPeer' -timeout 20m ./...

test-race:
	CGO_ENABLED=1 go test -count=1 -race ./...

lint:
	go vet -tags peers ./...
	go run $(GOLANGCI_LINT) run

bench:
	go test -tags peers -run '^$$' -bench '$(BENCH)' -benchtime 1x -timeout 60m ./bench

# Compiles for every system that dist builds for. Not optimising saves a third of the time.
cross:
	for target in $(TARGETS); do \
		GOOS=$${target%/*} GOARCH=$${target#*/} go build -gcflags='all=-N -l -dwarf=false' -ldflags='-s -w' -o /dev/null ./cmd/pipelain-mcp || exit; \
	done

# Writes the archives to dist/. A clean checkout of a tag gets its version; any other is a snapshot.
dist:
	$(GORELEASER) release --clean --parallelism 1 --timeout 2h $(if $(filter $(shell git tag --points-at HEAD),$(shell git describe --tags --dirty 2>/dev/null)),,--snapshot)
