// Package folder drives folder pipelines through the built binary.
package folder
