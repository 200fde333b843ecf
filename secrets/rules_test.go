package secrets

import (
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"regexp/syntax"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/pipelain/pipelain-mcp/internal/testkit"
)

// sample returns random text that probably matches re.
func (m maker) sample(re *syntax.Regexp) string {
	var text strings.Builder
	repeat := func(least, most int) {
		if most < 0 {
			most = least + 40
		}
		for range least + m.IntN(most-least+1) {
			text.WriteString(m.sample(re.Sub[0]))
		}
	}
	switch re.Op {
	case syntax.OpLiteral:
		return string(re.Rune)
	case syntax.OpAnyChar, syntax.OpAnyCharNotNL:
		return m.key("", "abc123     ", 1)
	case syntax.OpCharClass:
		var members []byte
		for bounds := range slices.Chunk(re.Rune, 2) {
			for c := max(bounds[0], '\t'); c <= min(bounds[1], '~'); c++ {
				members = append(members, byte(c))
			}
		}
		return m.key("", string(members), 1)
	case syntax.OpAlternate:
		return m.sample(re.Sub[m.IntN(len(re.Sub))])
	case syntax.OpQuest:
		repeat(0, 1)
	case syntax.OpStar:
		repeat(0, -1)
	case syntax.OpPlus:
		repeat(1, -1)
	case syntax.OpRepeat:
		repeat(re.Min, re.Max)
	default:
		for _, sub := range re.Sub {
			text.WriteString(m.sample(sub))
		}
	}
	return text.String()
}

// The keywords, runs and windows are only there for speed, and must lose nothing that a rule's pattern finds.
func TestEveryRuleIsFoundThroughItsShortcuts(t *testing.T) {
	m := newMaker()
	for i := range rules {
		r := &rules[i]
		re, err := syntax.Parse(r.pattern, syntax.Perl)
		require.NoError(t, err)
		expression, name, secrets := regexp.MustCompile(r.pattern), "file"+strings.Join(r.suffixes, ""), 0
		for tries := 0; secrets < 20 && tries < 1000; tries++ {
			sample := []byte(m.sample(re))
			groups := expression.FindSubmatchIndex(sample)
			if groups == nil {
				continue
			}
			if from, to := r.secret(groups); r.allows(sample[groups[0]:groups[1]], sample[from:to]) {
				continue
			}
			secrets++
			context := strings.Repeat("Ordinary words. ", m.IntN(200))
			if !r.anchored {
				context += r.keywords[0] + " "
			}
			assert.NotEmpty(t, scanText(name, slices.Concat([]byte(context), sample)), "%s: %q", r.kind, sample)
		}
		assert.Equal(t, 20, secrets, "%s takes nearly every random value for a false alarm", r.kind)
	}
	assert.Len(t, rules, 15+220, "the project's rules, and those of gitleaks but the generic one and one for file names")
}

func TestRunIsFoundExactlyWhenItIsThere(t *testing.T) {
	m := newMaker()
	letters := run{length: 4}
	letters.class['a'/64] = 1 << ('a' % 64)
	for range 2000 {
		text := m.key("", "aaab\xe1", m.IntN(14))
		assert.Equal(t, strings.Contains(text, "aaaa"), letters.in([]byte(text)), text)
	}
}

// scanAll returns the findings below dir by file, and how many bytes it scanned.
func scanAll(t testing.TB, dir string, wanted func(path string) bool) (found map[string][]Finding, size int) {
	found = map[string][]Finding{}
	require.NoError(t, filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || !entry.Type().IsRegular() || !wanted(filepath.ToSlash(path)) {
			return err
		}
		data, err := os.ReadFile(path)
		if findings := Scan(entry.Name(), data); len(findings) > 0 {
			found[path] = findings
		}
		size += len(data)
		return err
	}))
	return found, size
}

func TestRealMethodsPassAndSeldomCompileAPattern(t *testing.T) {
	files, compiling := 0, 0
	found, _ := scanAll(t, testkit.Shared(t, "corpus"), func(string) bool {
		for range expressions.Range {
			compiling++
			break
		}
		expressions.Clear()
		files++
		return true
	})
	assert.Empty(t, found)
	assert.Greater(t, files, 500)
	assert.Less(t, compiling, files/50)
	t.Logf("%d of %d files compiled a pattern", compiling, files)
}

func TestGoStandardLibraryPasses(t *testing.T) {
	goroot := strings.TrimSpace(testkit.Run(t, exec.Command("go", "env", "GOROOT")))
	found, size := scanAll(t, filepath.Join(goroot, "src")+string(filepath.Separator), func(path string) bool {
		return strings.HasSuffix(path, ".go") && !strings.HasSuffix(path, "_test.go") && !strings.Contains(path, "/testdata/") && !strings.Contains(path, "/src/cmd/")
	})
	assert.Empty(t, found)
	assert.Greater(t, size, 20<<20)
}

func BenchmarkScan(b *testing.B) {
	m := newMaker()
	prose := "The reviewer asks whether they checked the risks. Keep the password secret; the consultant lists patterns and skills.\n"
	for name, text := range map[string]string{
		"prose":    strings.Repeat(prose, 1<<20/len(prose)),
		"base64":   m.key("", alphanumeric+"+/", 1<<20),
		"keywords": strings.Repeat("curl sk-ant- twitter ey facebook ", 1<<20/33),
	} {
		b.Run(name, func(b *testing.B) {
			data := []byte(text)
			b.SetBytes(int64(len(data)))
			for b.Loop() {
				Scan("a.txt", data)
			}
		})
	}
}
