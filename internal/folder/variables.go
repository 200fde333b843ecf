package folder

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

// checkVariables reports a ${ that starts no ${NAME}.
func checkVariables(value *yamlfile.Node) {
	if strings.Contains(reference().ReplaceAllString(value.Text(), ""), "${") {
		value.Faultf("Write a variable as ${NAME}, with letters, digits and _. There is no syntax for a default.")
	}
}

// variables are those of a pipeline's .env. Their values are never stored.
type variables struct {
	values dotenv.Variables
	// secret marks those that look like keys, or are used as one.
	secret   map[string]bool
	redactor *strings.Replacer
}

// readVariables reads the .env of a pipeline's folder. Without either, there are none.
func readVariables(p *pipeline, folder string) (*variables, error) {
	v := &variables{secret: map[string]bool{}, redactor: strings.NewReplacer()}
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
		return v, spec.Problemf(spec.ClientNotConfigured, "The pipeline's .env cannot be read: %v.", err).
			At(spec.Location{File: ".env", Line: 1, Column: 1}).Next("Make it a UTF-8 file of NAME=value lines, inside the pipeline's folder.")
	}
	v.findSecrets(p)
	return v, nil
}

func (v *variables) findSecrets(p *pipeline) {
	const shortest = 6 // to hide less would garble ordinary text
	var keys string
	for _, s := range p.steps {
		for block := s.model; block != nil; block = block.fallback {
			keys += block.key.Text()
		}
	}
	var pairs []string
	longestFirst := func(a, b string) int { return cmp.Or(len(v.values[b])-len(v.values[a]), cmp.Compare(a, b)) }
	for _, name := range slices.SortedFunc(maps.Keys(v.values), longestFirst) {
		value := strings.TrimSpace(v.values[name])
		if v.secret[name] = strings.Contains(keys, "${"+name+"}") || looksSecret(name, value); v.secret[name] && len(value) >= shortest {
			quoted := quote(value)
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

func (v *variables) get(name string) string { return strings.TrimSpace(v.values[name]) }

// redact hides the secrets in a text that is about to be stored or shown to a model.
func (v *variables) redact(text string) string { return v.redactor.Replace(text) }

// expand returns a value with each ${NAME} replaced.
func (v *variables) expand(value *yamlfile.Node) (text string, err error) {
	text = reference().ReplaceAllStringFunc(value.Text(), func(match string) string {
		name := match[2 : len(match)-1]
		if v.get(name) == "" && err == nil {
			err = spec.Problemf(spec.ClientNotConfigured, "%s is not set in the pipeline's .env.", name).With("setting", name).At(*kind.Location(value.Place)).
				Next("Ask the user to add %s=... to the .env beside pipeline.yaml, and run the pipeline from that folder. Of the process's variables, only a provider's own key is read, for its own address.", name)
		}
		return v.get(name)
	})
	return text, err
}

// environ returns the variables for a tool: the plain ones, and the secrets that its own files name.
// The shell, which has no files, gets only the plain ones.
func (v *variables) environ(tree *spec.Tree, tool droptool.Spec) (env []string) {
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

// loadsCode reports whether a variable can change which code a script runs. Trust does not cover .env, so it may not set one.
func loadsCode(name string) bool {
	name = strings.ToUpper(name)
	return slices.Contains(strings.Fields("PATH PATHEXT COMSPEC HOME SHELL SHELLOPTS BASHOPTS PS4 IFS CDPATH ZDOTDIR NODE_OPTIONS NODE_PATH RUBYOPT RUBYLIB JAVA_TOOL_OPTIONS GCONV_PATH OPENSSL_CONF"), name) ||
		slices.ContainsFunc(strings.Fields("LD_ DYLD_ BASH_ PYTHON PERL5 GIT_CONFIG GIT_SSH GIT_EXEC XDG_ NPM_CONFIG_ PIP_"), func(prefix string) bool { return strings.HasPrefix(name, prefix) })
}

func quote(text string) string { return string(gjson.AppendJSONString(nil, text)) }
