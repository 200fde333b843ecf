package spec

import "context"

// An Analyzer reads a method's source on this machine. It opens no store, runs
// none of the method's code and uses no network, so method.Tree must be set.
type Analyzer interface {
	// Check reports every mistake, each with its file, line and column. Its verdict can
	// describe the method, as far as that could be read.
	Check(ctx context.Context, method Method) (*Verdict, error)
	// Fix returns the method's files with the safe repairs made.
	Fix(ctx context.Context, method Method) (*Repair, error)
}

// A Repair is what [Analyzer.Fix] did.
type Repair struct {
	// Tree is the repaired method; it is the given one if nothing changed.
	Tree *Tree
	// Renamed maps a file's old path to its new one.
	Renamed map[string]string
	// Applied has one item per repair, placed in the files as they were given.
	Applied []Item
}
