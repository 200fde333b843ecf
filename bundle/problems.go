package bundle

import (
	"errors"
	"io/fs"
	"syscall"

	"github.com/pipelain/pipelain-mcp/internal/confine"
	"github.com/pipelain/pipelain-mcp/spec"
)

// maxListed keeps a refusal short enough for a host to show it whole.
const maxListed = 20

// Merge returns nil for no fault, the fault if there is one, and else one
// several_faults problem. A fault that a retry may cure is returned alone.
func Merge(faults ...error) error {
	var problems []*spec.Problem
	for _, fault := range faults {
		if fault == nil {
			continue
		}
		problem := spec.AsProblem(fault)
		if problem.Retry == spec.RetryYes {
			return problem
		}
		problems = append(problems, problem)
	}
	switch len(problems) {
	case 0:
		return nil
	case 1:
		return problems[0]
	}
	argument := ""
	if at := problems[0].Location; at != nil {
		argument = at.Field
	}
	merged := spec.InvalidArgument(argument, "several_faults", "There are %d faults.", len(problems)).Next("Correct each, then try again.")
	if len(problems) > maxListed {
		merged = merged.Next("Correct those listed, which are the first %d, then try again.", maxListed)
	}
	for _, problem := range problems[:min(len(problems), maxListed)] {
		merged.Errors = append(merged.Errors, problem.Item())
	}
	return merged
}

// refusal explains why path, as it was typed, could not be used.
func (w *Workspace) refusal(argument, path string, err error) *spec.Problem {
	if errors.Is(err, confine.ErrOutside) {
		return spec.InvalidArgument(argument, reasonOutside, "%s leads outside the workspace, which is %s.", path, w.Root()).
			With("path", w.resolve(path)).
			Next("Copy it into the workspace, or ask the user to allow its folder with --allow-dir.")
	}
	problem := unreadable(argument, path, err)
	if errors.Is(err, fs.ErrNotExist) {
		return problem.Next("Check the path. A relative one starts at %s.", w.Root())
	}
	return problem
}

func unreadable(argument, path string, err error) *spec.Problem {
	reason, next := "unreadable", "Check the path."
	switch {
	case errors.Is(err, confine.ErrChanged):
		return spec.Problemf(spec.ClientWorkspaceBusy, "%s changed while it was read.", path).With("path", path)
	case errors.Is(err, confine.ErrNotADir):
		return spec.InvalidArgument(argument, "not_a_directory", "%s is not a folder.", path).Next("Name the folder that holds it.")
	case errors.Is(err, fs.ErrNotExist), errors.Is(err, syscall.ENOTDIR):
		reason = "not_found"
	case errors.Is(err, confine.ErrNotAFile):
		reason, next = "not_a_file", "Name an ordinary file."
	case errors.Is(err, confine.ErrTooLarge):
		next = "Make it smaller."
	case errors.Is(err, fs.ErrPermission):
		reason, next = "EACCES", "Let your user read it."
	}
	return spec.Problemf(spec.ClientFileUnreadable, "%s cannot be read: %v.", path, cause(err)).
		With("path", path).With("reason", reason).At(spec.Location{Field: argument}).Next("%s", next)
}

// cause drops the operation and path from a file system's error.
func cause(err error) error {
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		return pathErr.Err
	}
	return err
}

// refuseFile refuses one file of a method, named by its tree path.
func refuseFile(argument, reason, file, format string, args ...any) *spec.Problem {
	return spec.InvalidArgument(argument, reason, format, args...).At(spec.Location{Field: argument, File: file})
}

// treeRefusal explains a [*spec.TreeError], and passes nil on.
func treeRefusal(argument string, err error) error {
	fault, ok := errors.AsType[*spec.TreeError](err)
	if !ok {
		return err
	}
	problem := refuseFile(argument, fault.Reason, fault.Path, "%s", fault.Detail)
	switch fault.Reason {
	case "file_too_large", "too_many_files", "tree_too_large":
		return problem.Next("Leave out what the method does not need: move it, or list it in the folder's .gitignore.")
	}
	return problem.Next("Rename the file.")
}
