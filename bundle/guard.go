package bundle

import (
	"fmt"
	"path/filepath"
	"strings"

	"github.com/pipelain/pipelain-mcp/secrets"
	"github.com/pipelain/pipelain-mcp/spec"
)

// A suspect is a file in which the scanner found something.
type suspect struct {
	label, path string
	onDisk      bool
	findings    []secrets.Finding
}

// guard reads the files, and refuses an empty bundle, a secret, or a kind of file that no method needs.
func (w *Workspace) guard(listed []pending) (*spec.Tree, error) {
	findings := make([][]secrets.Finding, len(listed))
	files, err := load(listed, func(i int, file spec.File) { findings[i] = secrets.Scan(file.Path, file.Data) })
	if err != nil {
		return nil, err
	}
	var faults []error
	var arguments []string
	suspects := map[string][]suspect{}
	for i, file := range files {
		from := listed[i]
		switch {
		case !w.drafts && isBundle(file.Path) && blank(file.Data):
			faults = append(faults, refuseFile(from.argument, "empty_bundle", file.Path, "%s is empty.", from.label).Next("Write the method in it, or delete it."))
		case len(findings[i]) == 0 && FitsInFolder(file.Path), w.trust.File(file.SHA256):
		case len(findings[i]) > 0:
			if suspects[from.argument] == nil {
				arguments = append(arguments, from.argument)
			}
			suspects[from.argument] = append(suspects[from.argument], suspect{from.label, file.Path, from.root != nil, findings[i]})
		default:
			faults = append(faults, refuseFile(from.argument, "wrong_extension", file.Path, "%s is not a kind of file that a method may hold.", from.label).
				Next("Move it, %s. If the method needs it, %s.", leaveOut, askForTrust(from.label)))
		}
	}
	var leaks []error
	for _, argument := range arguments {
		leaks = append(leaks, secretSuspected(argument, suspects[argument]))
	}
	if err := Merge(append(leaks, faults...)...); err != nil {
		return nil, err
	}
	return spec.NewTree(files...), nil
}

// Scan refuses data, such as inputs given inline, if it seems to hold a secret that no person has let through.
func (w *Workspace) Scan(argument, name string, data []byte) error {
	return w.scan(argument, suspect{label: name, path: name}, data)
}

func (w *Workspace) scan(argument string, s suspect, data []byte) error {
	s.findings = secrets.Scan(filepath.ToSlash(s.path), data)
	if len(s.findings) == 0 || w.trust.File(spec.NewFile(s.path, data).SHA256) {
		return nil
	}
	return secretSuspected(argument, []suspect{s})
}

func secretSuspected(argument string, suspects []suspect) *spec.Problem {
	const perFile = 3
	var places []string
	for _, s := range suspects[:min(len(suspects), maxListed)] {
		for _, finding := range s.findings[:min(len(s.findings), perFile)] {
			places = append(places, fmt.Sprintf("%s (%s)", s.label, finding))
		}
	}
	if more := len(suspects) - maxListed; more > 0 {
		places = append(places, fmt.Sprintf("%d more files", more))
	}
	first := suspects[0]
	at := spec.Location{Field: argument, File: first.path}
	if first.findings[0].Part == "" {
		at.Line = first.findings[0].Line
	}
	exit := askForTrust(first.label)
	if !first.onDisk {
		exit = "put the text in a file and " + askForTrust("FILE")
	}
	if first.findings[0].Kind == secrets.Unscanned {
		return spec.InvalidArgument(argument, "secret_suspected", "%s has %s for secrets. Nothing was sent.", first.label, secrets.Unscanned).
			At(at).Next("Use a smaller file. If you know that it holds no secret, %s.", exit)
	}
	return spec.InvalidArgument(argument, "secret_suspected", "There seems to be a secret in %s. Nothing was sent.", strings.Join(places, "; ")).
		At(at).Next("Take it out. If it is no secret, %s.", exit)
}

// askForTrust words the exit as a command that is safe to paste, whatever the file's name.
func askForTrust(file string) string {
	const plain = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-./"
	if strings.Trim(file, plain) != "" {
		file = "'" + strings.ReplaceAll(file, "'", `'\''`) + "'"
	}
	return "ask the user to run `pipelain-mcp trust --file " + file + "` in a terminal"
}
