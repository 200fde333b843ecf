// Package ownenv gives a method the variables in the .env of its own folder, and keeps their secrets out of what is stored.
package ownenv

import (
	"bytes"
	"cmp"
	"errors"
	"io/fs"
	"maps"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/tidwall/gjson"

	"github.com/pipelain/pipelain-mcp/internal/confine"
	"github.com/pipelain/pipelain-mcp/internal/dotenv"
	"github.com/pipelain/pipelain-mcp/internal/droptool"
	"github.com/pipelain/pipelain-mcp/internal/kind"
	"github.com/pipelain/pipelain-mcp/internal/textfile"
	"github.com/pipelain/pipelain-mcp/internal/yamlfile"
	"github.com/pipelain/pipelain-mcp/secrets"
	"github.com/pipelain/pipelain-mcp/spec"
)

var reference = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`\$\{[A-Za-z_][A-Za-z0-9_]*\}`) })

// Check reports a ${ that starts no ${NAME}.
func Check(value *yamlfile.Node) {
	if strings.Contains(reference().ReplaceAllString(value.Text(), ""), "${") {
		value.Faultf("Write a variable as ${NAME}, with letters, digits and _. There is no syntax for a default.")
	}
}

// Variables are those of a method's .env. Their values are never stored.
type Variables struct {
	values dotenv.Variables
	// secret marks those that look like keys, or are used as one.
	secret   map[string]bool
	redactor *strings.Replacer
}

// Read reads the .env of a method's folder. Without either, there are none. A variable
// that keys refers to, as ${NAME}, is a secret whatever it looks like. The result is never nil.
func Read(folder, keys string) (*Variables, error) {
	v := &Variables{secret: map[string]bool{}, redactor: strings.NewReplacer()}
	if folder == "" {
		return v, nil
	}
	var data []byte
	dir, err := confine.Open(folder)
	if err == nil {
		data, err = dir.ReadFile(".env", 1<<20)
	}
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, confine.ErrNotAFile) {
		return v, nil
	}
	if err == nil {
		v.values, err = dotenv.Parse(data)
	}
	if err != nil {
		return v, spec.Problemf(spec.ClientNotConfigured, "The method's .env cannot be read: %v.", err).
			At(spec.Location{File: ".env", Line: 1, Column: 1}).Next("Make it a UTF-8 file of NAME=value lines, inside the method's folder.")
	}
	v.findSecrets(keys)
	return v, nil
}

func (v *Variables) findSecrets(keys string) {
	const shortest = 6 // to hide less would garble ordinary text
	var pairs []string
	longestFirst := func(a, b string) int { return cmp.Or(len(v.values[b])-len(v.values[a]), cmp.Compare(a, b)) }
	for _, name := range slices.SortedFunc(maps.Keys(v.values), longestFirst) {
		value := strings.TrimSpace(v.values[name])
		if v.secret[name] = strings.Contains(keys, "${"+name+"}") || looksSecret(name, value); v.secret[name] && len(value) >= shortest {
			quoted := string(gjson.AppendJSONString(nil, value))
			pairs = append(pairs, value, "[hidden: "+name+"]", quoted[1:len(quoted)-1], "[hidden: "+name+"]")
		}
	}
	v.redactor = strings.NewReplacer(pairs...)
}

func looksSecret(name, value string) bool {
	for word := range strings.SplitSeq(strings.ToUpper(name), "_") {
		for _, ending := range []string{"KEY", "TOKEN", "SECRET", "PASSWORD", "PASSWD", "PASS", "PWD", "PASSPHRASE", "CREDENTIAL", "CREDENTIALS", "AUTH", "WEBHOOK", "DSN", "COOKIE"} {
			if strings.HasSuffix(word, ending) {
				return true
			}
		}
	}
	address, err := url.Parse(value)
	return err == nil && address.User != nil || len(secrets.Scan("value.txt", []byte(value))) > 0
}

// Get returns a variable's value, or "".
func (v *Variables) Get(name string) string { return strings.TrimSpace(v.values[name]) }

// Redact hides the secrets in a text that is about to be stored or shown to a model.
func (v *Variables) Redact(text string) string { return v.redactor.Replace(text) }

// Expand returns a value with each ${NAME} replaced.
func (v *Variables) Expand(value *yamlfile.Node) (text string, err error) {
	text = reference().ReplaceAllStringFunc(value.Text(), func(match string) string {
		name := match[2 : len(match)-1]
		if v.Get(name) == "" && err == nil {
			err = spec.Problemf(spec.ClientNotConfigured, "%s is not set in the method's .env.", name).With("setting", name).At(*kind.Location(value.Place)).
				Next("Ask the user to add %s=... to the .env beside %s, and run the method from that folder. Of the process's variables, only a provider's own key is read, for its own address.", name, value.File)
		}
		return v.Get(name)
	})
	return text, err
}

// Environ returns the variables for a tool: the plain ones, and the secrets that its own files name.
// The shell, which has no files, gets only the plain ones.
func (v *Variables) Environ(tree *spec.Tree, tool droptool.Spec) (env []string) {
	var source [][]byte
	for _, file := range tree.Files() {
		if tool.Dir != "" && strings.HasPrefix(file.Path, tool.Dir+"/") {
			text, _ := textfile.Decode(file.Data)
			source = append(source, []byte(text))
		}
	}
	words := bytes.FieldsFunc(bytes.Join(source, []byte(" ")), func(r rune) bool {
		return r != '_' && (r < '0' || r > '9') && (r|0x20 < 'a' || r|0x20 > 'z')
	})
	for name, value := range v.values {
		if loadsCode(name) {
			continue
		}
		if !v.secret[name] || slices.ContainsFunc(words, func(word []byte) bool { return string(word) == name }) {
			env = append(env, name+"="+value)
		}
	}
	return env
}

// Withheld returns the sorted names of the variables that no tool is given, since they can change which code it runs.
func (v *Variables) Withheld() []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(v.values)), func(name string) bool { return !loadsCode(name) })
}

// loadsCode reports whether a variable can change which code a script runs. Trust does not cover .env, so it may not set one.
func loadsCode(name string) bool {
	name = strings.ToUpper(name)
	return slices.Contains(strings.Fields("PATH PATHEXT COMSPEC HOME SHELL SHELLOPTS BASHOPTS PS4 IFS CDPATH ZDOTDIR NODE_OPTIONS NODE_PATH RUBYOPT RUBYLIB JAVA_TOOL_OPTIONS GCONV_PATH OPENSSL_CONF"), name) ||
		slices.ContainsFunc(strings.Fields("LD_ DYLD_ BASH_ PYTHON PERL5 GIT_CONFIG GIT_SSH GIT_EXEC XDG_ NPM_CONFIG_ PIP_"), func(prefix string) bool { return strings.HasPrefix(name, prefix) })
}
