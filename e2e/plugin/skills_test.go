package plugin

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/goccy/go-yaml"
	"github.com/google/jsonschema-go/jsonschema"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"

	"github.com/pipelain/pipelain-mcp/internal/testkit"
)

var (
	fence     = regexp.MustCompile("(?ms)^ *```(\\S*) ?(\\S*)\n(.*?)^ *```$")
	codeSpan  = regexp.MustCompile("`([^`]+)`")
	snakeCase = regexp.MustCompile(`^[a-z]+(_[a-z]+)+$`)
)

// skills returns the text of each skill, by its folder's name.
func skills(t *testing.T) map[string]string {
	t.Helper()
	folders, err := os.ReadDir(testkit.Root(t, "plugin", "skills"))
	require.NoError(t, err)
	texts := map[string]string{}
	for _, folder := range folders {
		data, err := os.ReadFile(testkit.Root(t, "plugin", "skills", folder.Name(), "SKILL.md"))
		require.NoError(t, err)
		texts[folder.Name()] = string(data)
	}
	return texts
}

func TestSkillsAreShortAndSayWhenTheyApply(t *testing.T) {
	for name, text := range skills(t) {
		var front struct{ Name, Description string }
		header, _, _ := strings.Cut(strings.TrimPrefix(text, "---\n"), "\n---\n")
		require.NoError(t, yaml.UnmarshalWithOptions([]byte(header), &front, yaml.Strict()), name)
		assert.Equal(t, name, front.Name)
		assert.Contains(t, front.Description, "Use when", name)
		assert.LessOrEqual(t, len(front.Description), 400, name)
		assert.LessOrEqual(t, len(text), 5000, name)
	}
}

// A block marked mthds is a method. So are, together, the blocks whose fences
// name files of one folder, as "```yaml digest/pipeline.yaml" does.
func TestSkillsExamplesAreValid(t *testing.T) {
	user := testkit.NewUser(t)
	methods := map[string]bool{}
	for name, text := range skills(t) {
		for i, block := range fence.FindAllStringSubmatch(text, -1) {
			language, path, content := block[1], block[2], block[3]
			if path == "" && language == "mthds" {
				path = fmt.Sprintf("%d/main.mthds", i)
			}
			switch folder, _, _ := strings.Cut(path, "/"); {
			case path != "":
				user.Write(map[string]string{name + "/" + path: content})
				methods[filepath.Join(name, folder)] = true
			case language == "json":
				assert.True(t, gjson.Valid(content), "%s: %s", name, content)
			case language == "go":
				program, err := os.ReadFile(testkit.Root(t, "pipeline", "testdata", "program", "main.go"))
				require.NoError(t, err)
				assert.Contains(t, string(program), content, "%s: Go code is quoted from the program that the library's tests run", name)
			case language == "sh":
				for line := range strings.Lines(content) {
					assertCommand(t, user, line)
				}
			default:
				t.Errorf("%s: nothing checks a %q block that names no file", name, language)
			}
		}
	}
	require.NotEmpty(t, methods)
	session := user.Connect()
	for dir := range methods {
		verdict := session.OK("mthds_validate", `{"method_dir":%q}`, dir)
		assert.True(t, verdict.Get("is_valid").Bool() && !verdict.Get("warnings").Exists(), "%s: %s", dir, verdict.Text)
		if verdict.Get("is_runnable").Bool() {
			run := session.OK("mthds_run", `{"method_dir":%q,"dry_run":true,"wait_seconds":120}`, dir)
			assert.Equal(t, "COMPLETED", run.Get("run_status").Str, "%s: %s", dir, run.Text)
		}
	}
}

// A code span is checked if it is a tool, with or without arguments; a command;
// another skill; or a snake_case word, which a tool or one of the skill's examples must know.
func TestSkillsNameOnlyWhatExists(t *testing.T) {
	user := testkit.NewUser(t)
	listed, err := user.Connect().ListTools(t.Context(), nil)
	require.NoError(t, err)
	definitions, err := json.Marshal(listed.Tools)
	require.NoError(t, err)
	all := skills(t)
	for name, text := range all {
		known := string(definitions) + strings.Join(fence.FindAllString(text, -1), "")
		for _, span := range codeSpan.FindAllStringSubmatch(fence.ReplaceAllString(text, ""), -1) {
			switch word, arguments, _ := strings.Cut(span[1], " "); {
			case strings.HasPrefix(word, "mthds_"):
				schema := gjson.GetBytes(definitions, fmt.Sprintf("#(name==%q).inputSchema", word))
				if assert.True(t, schema.Exists(), "%s: no tool is named %s", name, word) && arguments != "" {
					assert.NoError(t, checkArguments(schema, arguments), "%s: %s", name, span[1])
				}
			case word == "pipelain-mcp":
				assertCommand(t, user, span[1])
			case slices.Contains(strings.Split(word, "-"), "method"):
				assert.Contains(t, all, word, name)
			case snakeCase.MatchString(word):
				assert.True(t, regexp.MustCompile(`\b`+word+`\b`).MatchString(known), "%s: nothing is named %s", name, word)
			}
		}
	}
}

func checkArguments(inputSchema gjson.Result, arguments string) error {
	var schema jsonschema.Schema
	var values map[string]any
	if err := json.Unmarshal([]byte(inputSchema.Raw), &schema); err != nil {
		return err
	}
	if err := json.Unmarshal([]byte(arguments), &values); err != nil {
		return err
	}
	schema.AdditionalProperties = &jsonschema.Schema{Not: &jsonschema.Schema{}}
	resolved, err := schema.Resolve(nil)
	if err != nil {
		return err
	}
	return resolved.Validate(values)
}

// assertCommand checks a command and its flags by asking for its help, which parses them and does nothing.
func assertCommand(t *testing.T, user *testkit.User, line string) {
	t.Helper()
	if words := strings.Fields(line); len(words) > 1 && words[0] == "pipelain-mcp" {
		help := user.Run(append(words[1:], "--help")...)
		assert.Contains(t, help.Stdout, "Usage:\n  pipelain-mcp "+words[1], "%s\n%s", line, help.Stderr)
	}
}
