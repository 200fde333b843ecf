// Package e2e holds the tests that drive the built binary as hosts and people do.
package e2e
