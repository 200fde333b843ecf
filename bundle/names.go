package bundle

import (
	"bytes"
	"path"
	"slices"
	"strings"
)

const manifestName = "METHODS.toml"

// The flowchart page that a validation writes beside a method, which is no part of it.
const (
	FlowchartName = "method-graph.html"
	// flowchartMark is in the head of every such page of ours.
	flowchartMark = `<meta name="generator" content="pipelain-mcp method-graph">`

	pipelexFlowchartMark = `<meta name="generator" content="@pipelex/mcp method-graph">`
)

// IsFlowchart reports whether page was generated, by this program or by the Pipelex workshop.
func IsFlowchart(page []byte) bool {
	return bytes.Contains(page, []byte(flowchartMark)) || bytes.Contains(page, []byte(pipelexFlowchartMark))
}

// folderExtensions are what a method's folder may hold. docs/trust.md lists them.
var folderExtensions = []string{
	// Source.
	".mthds", ".plx", ".py", ".pyi", ".js", ".mjs", ".cjs", ".jsx", ".ts", ".tsx", ".go", ".mod", ".sum", ".sh", ".ps1",
	".sql", ".j2", ".jinja", ".jinja2", ".tmpl", ".html", ".htm", ".css",
	// Text.
	".md", ".markdown", ".mdx", ".txt", ".rst", ".tex", ".rtf", ".eml", ".srt", ".vtt",
	// Data.
	".json", ".jsonl", ".ndjson", ".yaml", ".yml", ".toml", ".lock", ".csv", ".tsv", ".xml", ".xsd",
	// Office and PDF.
	".docx", ".xlsx", ".pptx", ".dotx", ".xltx", ".potx", ".odt", ".ods", ".odp", ".pdf",
	// Images.
	".png", ".jpg", ".jpeg", ".gif", ".webp", ".svg", ".bmp", ".tif", ".tiff", ".ico", ".avif", ".heic",
	// Fonts.
	".ttf", ".otf", ".woff", ".woff2",
}

// folderNames may be in a method's folder with no extension.
var folderNames = []string{"README", "LICENSE", "LICENCE", "COPYING", "NOTICE", "AUTHORS", "CHANGELOG", "SOURCE"}

// listExtensions are what a files list may name.
var listExtensions = []string{".mthds", ".html", ".xlsx", ".docx", ".pptx"}

func extension(name string) string { return strings.ToLower(path.Ext(name)) }

// FitsInFolder reports whether a method's folder may hold a file of this name.
func FitsInFolder(name string) bool {
	stem, _, _ := strings.Cut(path.Base(name), "-") // LICENSE-MIT
	return slices.Contains(folderExtensions, extension(name)) ||
		extension(name) == "" && slices.Contains(folderNames, strings.ToUpper(stem))
}

func isBundle(name string) bool { return extension(name) == ".mthds" }

func hidden(name string) bool { return strings.HasPrefix(name, ".") && name != "." && name != ".." }

// alwaysExcluded holds the rules that no ignore file can undo and that a name decides alone.
func alwaysExcluded(name string, isDir bool) bool {
	if isDir {
		return hidden(name) || name == "__pycache__" || name == "node_modules"
	}
	return hidden(name) || name == "inputs.json" || name == "inputs.toml"
}

// makesMethod reports whether a file at the top of a folder makes it a method.
// It calls content only where the name does not decide.
func makesMethod(name string, content func() []byte) bool {
	switch extension(name) {
	case ".mthds", ".plx":
		return true
	case ".yaml", ".yml":
		stem := strings.TrimSuffix(name, path.Ext(name))
		return stem == "pipeline" || stem == "agents" || bytes.Contains(text(content()), []byte("msm_version"))
	}
	return false
}
