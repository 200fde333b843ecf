// Package plugin tests what users install: the plugin folder, the archives, and both under the real hosts.
package plugin
