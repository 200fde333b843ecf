// Package skills gives a model instructions that it loads when it needs them.
// It is told each skill's name and description, and reads the rest through a tool.
package skills

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"
	"github.com/goccy/go-yaml"

	"github.com/pipelain/pipelain-mcp/internal/dotenv"
	"github.com/pipelain/pipelain-mcp/internal/textfile"
)

// A Skill is instructions for one kind of task.
type Skill struct {
	Name string `yaml:"name"`
	// Description says when the skill is of use.
	Description string `yaml:"description"`
	// Content is the instructions, in Markdown.
	Content string `yaml:"-"`
	// Dir, if set, is a folder whose files the model may read as part of the skill.
	Dir string `yaml:"-"`
}

// Parse reads Markdown whose front matter has a name and a description.
func Parse(markdown string) (Skill, error) { return parse([]byte(markdown), "") }

func parse(data []byte, defaultName string) (Skill, error) {
	text, err := textfile.Decode(data)
	if err != nil {
		return Skill{}, err
	}
	lines := strings.Split(strings.TrimSpace(strings.ReplaceAll(text, "\r\n", "\n")), "\n")
	isRule := func(line string) bool { return strings.TrimRight(line, " \t") == "---" }
	end := 1 + slices.IndexFunc(lines[1:], isRule)
	if !isRule(lines[0]) || end == 0 {
		return Skill{}, errors.New("a skill starts with front matter between two lines of ---")
	}
	var skill Skill
	read := func(lines []string) error { return yaml.Unmarshal([]byte(strings.Join(lines, "\n")), &skill) }
	if err := read(lines[:end]); err != nil && read(quoteDescription(lines[:end])) != nil {
		return Skill{}, fmt.Errorf("the front matter is not valid YAML (quote a value that has a colon): %s", yaml.FormatError(err, false, false))
	}
	skill.Name, skill.Description = cmp.Or(strings.TrimSpace(skill.Name), defaultName), strings.TrimSpace(skill.Description)
	skill.Content = strings.TrimSpace(strings.Join(lines[end+1:], "\n"))
	if skill.Name == "" || skill.Description == "" {
		return Skill{}, errors.New("the front matter needs a name and a description")
	}
	return skill, nil
}

// quoteDescription mends the commonest slip in skills that coding agents accept: "description: Use when: ...".
func quoteDescription(lines []string) []string {
	lines = slices.Clone(lines)
	for i, line := range lines {
		if text, ok := strings.CutPrefix(line, "description: "); ok && strings.Contains(text, ":") && !strings.ContainsAny(strings.TrimSpace(text)[:1], `"'`) {
			lines[i] = "description: '" + strings.ReplaceAll(text, "'", "''") + "'"
		}
	}
	return lines
}

// Load is [LoadDir] for the user's skills. They are in PIPELAIN_SKILLS_DIR and
// the folders of PIPELAIN_SKILLS_PATHS (apart by semicolons), from .env or the
// process. With neither, they are in .agents/skills, here and in the home folder.
// Of two with one name, the first is kept.
func Load(patterns ...string) ([]Skill, error) {
	env, err := dotenv.Read()
	if err != nil {
		return nil, err
	}
	dirs := strings.FieldsFunc(env.Getenv("PIPELAIN_SKILLS_DIR")+";"+env.Getenv("PIPELAIN_SKILLS_PATHS"), func(r rune) bool { return r == ';' })
	optional := len(dirs) == 0
	if optional {
		dirs = []string{".agents/skills", "~/.agents/skills"}
	}
	home, noHome := os.UserHomeDir()
	for i, dir := range dirs {
		dirs[i] = strings.TrimSpace(dir)
		if rest, ok := strings.CutPrefix(filepath.ToSlash(dirs[i]), "~/"); ok && noHome == nil {
			dirs[i] = filepath.Join(home, rest)
		}
	}
	return load(slices.DeleteFunc(dirs, func(dir string) bool {
		_, err := os.Stat(dir)
		return optional && errors.Is(err, fs.ErrNotExist)
	}), patterns)
}

// LoadDir reads each NAME/SKILL.md in a folder. Given patterns, such as
// "coding-*", it keeps the skills whose names match, and each must match one.
func LoadDir(dir string, patterns ...string) ([]Skill, error) { return load([]string{dir}, patterns) }

func load(dirs, patterns []string) ([]Skill, error) {
	wanted := func(name string) bool {
		return len(patterns) == 0 || slices.ContainsFunc(patterns, func(pattern string) bool { return doublestar.MatchUnvalidated(pattern, name) })
	}
	var all []Skill
	for _, dir := range dirs {
		entries, err := os.ReadDir(dir)
		if err != nil {
			return nil, fmt.Errorf("read the skills: %w", err)
		}
		for _, entry := range entries {
			skill, err := read(filepath.Join(dir, entry.Name()))
			switch {
			case err != nil && wanted(entry.Name()):
				return nil, err
			case skill != nil && wanted(skill.Name) && !slices.ContainsFunc(all, func(other Skill) bool { return other.Name == skill.Name }):
				all = append(all, *skill)
			}
		}
	}
	for _, pattern := range patterns {
		if !slices.ContainsFunc(all, func(skill Skill) bool { return doublestar.MatchUnvalidated(pattern, skill.Name) }) {
			return nil, fmt.Errorf("no skill matches %q in [%s]", pattern, strings.Join(dirs, ", "))
		}
	}
	return all, nil
}

// read returns nil for a folder that is no skill.
func read(dir string) (*Skill, error) {
	path := filepath.Join(dir, "SKILL.md")
	if info, err := os.Stat(path); err != nil && !errors.Is(err, fs.ErrPermission) || err == nil && !info.Mode().IsRegular() {
		return nil, nil
	}
	data, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	skill, err := parse(data, filepath.Base(dir))
	if err == nil {
		skill.Dir, err = filepath.Abs(dir)
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return &skill, nil
}
