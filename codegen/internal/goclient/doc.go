// Package goclient is the part of a generated Go package that is the same for
// every method. It is compiled and tested here, and copied into each.
package goclient
