// Command notices writes the licences of all that pipelain-mcp links, on any system,
// to the file that it is given. It runs in the project's root.
package main

import (
	_ "embed"
	"errors"
	"fmt"
	"log"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
)

// carried covers what modules hold under licences that are not at their top.
//
//go:embed carried.txt
var carried string

func main() {
	if len(os.Args) != 2 {
		log.Fatal("usage: notices FILE")
	}
	if err := write(os.Args[1]); err != nil {
		log.Fatal(err)
	}
}

func write(path string) error {
	files, err := licenceFiles()
	if err != nil {
		return err
	}
	var text strings.Builder
	text.WriteString("pipelain-mcp includes the following work of others.\n")
	section := func(title, body string) {
		fmt.Fprintf(&text, "\n%s\n%s\n\n%s\n", strings.Repeat("=", 80), title, strings.TrimSpace(body))
	}
	rules, err := rulesNotice()
	if err != nil {
		return err
	}
	section("The secret scanner's rules", rules)
	section("Fonts and the PDF engine", carried)
	for _, title := range slices.Sorted(maps.Keys(files)) {
		body, err := os.ReadFile(files[title])
		if err != nil {
			return err
		}
		section(title, string(body))
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o777); err != nil {
		return err
	}
	return os.WriteFile(path, []byte(text.String()), 0o666)
}

// licenceFiles maps titles to the licences that lie in or above each linked package, within its module.
func licenceFiles() (map[string]string, error) {
	goroot, err := goCommand("", "env", "GOROOT")
	if err != nil {
		return nil, err
	}
	// Some distributions keep Go's licence elsewhere. Its x modules have the same one.
	files := map[string]string{}
	if own := filepath.Join(strings.TrimSpace(goroot), "LICENSE"); len(licencesIn(filepath.Dir(own))) > 0 {
		files["The Go runtime and standard library"] = own
	}
	const format = "{{with .Module}}{{if not .Main}}{{.Path}} {{.Version}}\t{{.Dir}}\t{{$.Dir}}{{end}}{{end}}"
	for _, system := range []string{"linux", "darwin", "windows"} {
		listing, err := goCommand(system, "list", "-deps", "-f", format, "./cmd/pipelain-mcp")
		if err != nil {
			return nil, err
		}
		for line := range strings.Lines(listing) {
			fields := strings.Split(strings.TrimSpace(line), "\t")
			module, root := fields[0], fields[1]
			if len(licencesIn(root)) == 0 {
				return nil, fmt.Errorf("%s has no licence file", module)
			}
			for dir := fields[2]; strings.HasPrefix(dir, root); dir = filepath.Dir(dir) {
				for _, file := range licencesIn(dir) {
					files[module+": "+filepath.ToSlash(file[len(root)+1:])] = file
				}
			}
		}
	}
	return files, nil
}

func licencesIn(dir string) (files []string) {
	entries, _ := os.ReadDir(dir)
	for _, entry := range entries {
		name := strings.ToUpper(entry.Name())
		named := func(word string) bool { return strings.Contains(name, word) }
		if !entry.IsDir() && !strings.HasSuffix(name, ".GO") && slices.ContainsFunc([]string{"LICENSE", "LICENCE", "COPYING", "NOTICE", "PATENTS"}, named) {
			files = append(files, filepath.Join(dir, entry.Name()))
		}
	}
	return files
}

// rulesNotice returns the licence that heads the rules adapted from gitleaks.
func rulesNotice() (string, error) {
	source, err := os.ReadFile("secrets/rules_gen.go")
	if err != nil {
		return "", err
	}
	for paragraph := range strings.SplitSeq(string(source), "\n\n") {
		if strings.Contains(paragraph, "Copyright") {
			return strings.NewReplacer("\n// ", "\n", "\n//", "\n").Replace("\n" + paragraph), nil
		}
	}
	return "", errors.New("secrets/rules_gen.go has no licence")
}

func goCommand(system string, args ...string) (string, error) {
	cmd := exec.Command("go", args...)
	cmd.Env, cmd.Stderr = append(os.Environ(), "CGO_ENABLED=0", "GOOS="+system), os.Stderr
	out, err := cmd.Output()
	return string(out), err
}
