# One set of flags for every target, so that they share one build cache.
export CGO_ENABLED := 0
export GOFLAGS := $(sort $(shell go env GOFLAGS) -trimpath)

GOLANGCI_LINT := github.com/golangci/golangci-lint/v2/cmd/golangci-lint@v2.15.0
BENCH ?= .

.PHONY: build test test-peers test-race lint bench

build:
	go build -ldflags='-s -w' -o bin/pipelain-mcp ./cmd/pipelain-mcp

test:
	go test ./...

# Installs and starts the real peers: see docs/development.md.
test-peers:
	go test -tags peers -run '^TestPeer' -timeout 20m ./...

test-race:
	CGO_ENABLED=1 go test -race ./...

lint:
	go vet -tags peers ./...
	go run $(GOLANGCI_LINT) run

bench:
	go test -tags peers -run '^$$' -bench '$(BENCH)' -benchtime 1x -timeout 60m ./bench
