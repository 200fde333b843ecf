package trust

import (
	"bytes"
	"path"
	"slices"
	"strings"

	"github.com/pipelain/pipelain-mcp/internal/textfile"
	"github.com/pipelain/pipelain-mcp/spec"
)

// CodeDigest identifies the code of a method and of the packages that travel with it.
func CodeDigest(method spec.Method) string { return spec.NewTree(CodeFiles(method)...).Digest() }

// Refusal is the problem of a method whose code is not trusted. Its params, digest
// and files, say what a person's yes would cover, wherever the method came from.
func Refusal(method spec.Method) *spec.Problem {
	var names []string
	for _, file := range CodeFiles(method) {
		names = append(names, file.Path)
	}
	folder := "the method's folder"
	if method.Folder == "" {
		folder = "a folder that holds the method (`pipelain-mcp get ID DIR` pulls a saved one; clone one that has an address)"
	}
	return spec.Problemf(spec.SecurityCodeUntrusted, "This method runs code of its own, and nobody has trusted that code as it is now.").
		With("digest", CodeDigest(method)).With("files", names).
		Next("Ask the user to read the code and, in a terminal, run `pipelain-mcp trust DIR` on %s. A dry run needs no trust.", folder)
}

// CodeFiles returns the files whose change voids trust in a method: all but
// prompts, documents and pictures, and those too if the rest mentions them by
// name, since a script may run a file of any name.
func CodeFiles(method spec.Method) []spec.File {
	code := codeIn(method.Tree)
	for address, tree := range method.Dependencies {
		for _, file := range codeIn(tree) {
			file.Path = address + ":" + file.Path
			code = append(code, file)
		}
	}
	return spec.NewTree(code...).Files()
}

func codeIn(tree *spec.Tree) []spec.File {
	if tree == nil {
		return nil
	}
	var code, inert []spec.File
	shell := UsesShell(tree)
	for _, file := range tree.Files() {
		if isInert(file.Path) && (!shell || path.Base(file.Path) != "SKILL.md") {
			inert = append(inert, file)
		} else {
			code = append(code, file)
		}
	}
	for next := 0; next < len(code); next++ {
		inert = slices.DeleteFunc(inert, func(file spec.File) bool {
			mentioned := bytes.Contains(code[next].Data, []byte(path.Base(file.Path)))
			if mentioned {
				code = append(code, file)
			}
			return mentioned
		})
	}
	return code
}

func isInert(name string) bool {
	switch strings.ToLower(path.Ext(name)) {
	case ".mthds", ".plx", ".md", ".txt", ".csv", ".tsv", ".pdf", ".docx", ".xlsx", ".pptx",
		".png", ".jpg", ".jpeg", ".gif", ".webp", ".ttf", ".otf", ".woff", ".woff2":
		// A requirements file says which packages get installed.
		return !strings.HasPrefix(strings.ToLower(path.Base(name)), "requirements")
	}
	return false
}

// UsesShell reports whether a folder pipeline names the tool run_script. Only
// then is its model given a shell, which makes its instructions code.
func UsesShell(tree *spec.Tree) bool {
	return slices.ContainsFunc(tree.Files(), func(file spec.File) bool {
		if path.Base(file.Path) != "SKILL.md" && file.Path != "pipeline.yaml" && file.Path != "pipeline.yml" {
			return false
		}
		text, _ := textfile.Decode(file.Data)
		return strings.Contains(text, "run_script")
	})
}
