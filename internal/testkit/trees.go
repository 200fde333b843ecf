package testkit

import "github.com/pipelain/pipelain-mcp/spec"

// Tree returns the tree of texts that are keyed by path.
func Tree(texts map[string]string) *spec.Tree {
	var files []spec.File
	for path, text := range texts {
		files = append(files, spec.NewFile(path, []byte(text)))
	}
	return spec.NewTree(files...)
}

// Texts returns files keyed by path, as a request to the reference has them.
func Texts(files []spec.File) map[string]string {
	texts := map[string]string{}
	for _, file := range files {
		texts[file.Path] = string(file.Data)
	}
	return texts
}
