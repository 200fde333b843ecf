package skills

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/pipelain/pipelain-mcp/pipeline/tools"
)

type loadArguments struct {
	Name string `json:"name"`
	File string `json:"file,omitempty" jsonschema:"a file that the skill refers to, in place of its instructions"`
}

// Offer returns a section for a system message that lists the skills, and the tool that loads one.
func Offer(skills ...Skill) (string, tools.Tool, error) {
	var names []string
	section := []string{"## Skills\n\nBefore a task that one of these fits, load it with the skill tool and follow it.\n"}
	for _, skill := range skills {
		if skill.Name == "" || slices.Contains(names, skill.Name) {
			return "", tools.Tool{}, fmt.Errorf("each skill needs a name of its own, which %q is not", skill.Name)
		}
		names = append(names, skill.Name)
		section = append(section, "- "+skill.Name+": "+strings.Join(strings.Fields(skill.Description), " "))
	}
	return strings.Join(section, "\n"), tools.New("skill", "Load a skill's instructions.", func(ctx context.Context, in loadArguments) (string, error) {
		i := slices.Index(names, in.Name)
		switch {
		case i < 0:
			return "", fmt.Errorf("the skills are %s", strings.Join(names, ", "))
		case in.File == "":
			return skills[i].Content, nil
		}
		return skills[i].file(ctx, in.File)
	}), nil
}

// file reads through the read tool, and so within its bounds.
func (s Skill) file(ctx context.Context, path string) (string, error) {
	if s.Dir == "" {
		return "", fmt.Errorf("skill %s has no files", s.Name)
	}
	files, release, err := tools.Files{Dir: s.Dir}.Open(ctx)
	if err != nil {
		return "", err
	}
	defer release()
	arguments, _ := json.Marshal(map[string]string{"path": path}) // strings always have a JSON form
	return files[slices.IndexFunc(files, func(tool tools.Tool) bool { return tool.Name == "read" })].Call(ctx, string(arguments))
}
