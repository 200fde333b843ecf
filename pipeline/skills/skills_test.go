package skills_test

import (
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/pipelain/pipelain-mcp/internal/testkit"
	"github.com/pipelain/pipelain-mcp/pipeline/skills"
)

func TestParse(t *testing.T) {
	for _, text := range []string{"---\nname: a\ndescription: b\nlicense: MIT\n---\nc\n---\nd\n", "\uFEFF\r\n--- \r\nname: a\r\ndescription: >\r\n  b\r\n---\r\n\r\nc\r\n---\r\nd"} {
		skill, err := skills.Parse(text)
		require.NoError(t, err)
		assert.Equal(t, skills.Skill{Name: "a", Description: "b", Content: "c\n---\nd"}, skill)
	}
	for text, want := range map[string]string{
		"": "front matter between", "# A": "front matter between", "---\nname: a": "front matter between", "---\n---": "needs a name",
		"---\nname: a\n---": "needs a name and a description", "---\ndescription: b\nname: a: c\n---": "[3:",
	} {
		_, err := skills.Parse(text)
		assert.ErrorContains(t, err, want, text)
	}
}

func TestADescriptionMayHaveAColon(t *testing.T) {
	skill, err := skills.Parse("---\nname: a\ndescription: Use when: it's late\n---\nc")
	require.NoError(t, err)
	assert.Equal(t, "Use when: it's late", skill.Description)
}

func TestLoadFollowsTheSettings(t *testing.T) {
	home := t.TempDir()
	t.Chdir(t.TempDir())
	for name, value := range map[string]string{"HOME": home, "USERPROFILE": home, "PIPELAIN_SKILLS_DIR": "", "PIPELAIN_SKILLS_PATHS": ""} {
		t.Setenv(name, value)
	}
	loaded := func(patterns ...string) (contents []string) {
		all, err := skills.Load(patterns...)
		require.NoError(t, err)
		for _, skill := range all {
			contents = append(contents, skill.Content)
		}
		return contents
	}
	assert.Empty(t, loaded())

	const head = "---\ndescription: d\n---\n"
	testkit.WriteFiles(t, home, map[string]string{".agents/skills/a/SKILL.md": head + "home a", ".agents/skills/b/SKILL.md": head + "home b", "own/c/SKILL.md": head + "own c", "own/bad/SKILL.md": "x"})
	testkit.WriteFiles(t, ".", map[string]string{".agents/skills/a/SKILL.md": head + "here a", ".agents/skills/README.md": ""})
	assert.Equal(t, []string{"here a", "home b"}, loaded())
	assert.Equal(t, []string{"home b"}, loaded("b*"))
	_, err := skills.Load("z*")
	assert.ErrorContains(t, err, `no skill matches "z*"`)

	testkit.WriteFiles(t, ".", map[string]string{".env": "PIPELAIN_SKILLS_DIR=~/own"})
	assert.Equal(t, []string{"own c"}, loaded("c"))
	_, err = skills.Load()
	assert.ErrorContains(t, err, filepath.Join("bad", "SKILL.md"))
}

func TestBodiesAreLoadedOnDemand(t *testing.T) {
	all, err := skills.LoadDir("testdata")
	require.NoError(t, err)
	section, tool, err := skills.Offer(all...)
	require.NoError(t, err)
	assert.Contains(t, section, "- coding-go: Reviewing Go code\n- writing: Writing prose")
	assert.NotContains(t, section, "Be brief")

	text, err := tool.Call(t.Context(), `{"name":"coding-go","file":"checklist.md"}`)
	require.NoError(t, err)
	assert.Equal(t, "Close what you open.\n", text)
	_, err = tool.Call(t.Context(), `{"name":"coding-go","file":"../writing/SKILL.md"}`)
	assert.ErrorContains(t, err, "outside")
	_, err = tool.Call(t.Context(), `{"name":"other"}`)
	assert.ErrorContains(t, err, "coding-go, writing")
	_, _, err = skills.Offer(all[0], all[0])
	assert.ErrorContains(t, err, "a name of its own")
}
