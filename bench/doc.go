// Package bench measures pipelain-mcp beside its peers, through the interfaces
// that users call. `make bench` runs it, and docs/performance.md holds the figures.
package bench
