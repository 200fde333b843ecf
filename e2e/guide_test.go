package e2e

import (
	"regexp"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/pipelain/pipelain-mcp/capabilities"
	"github.com/pipelain/pipelain-mcp/internal/testkit"
)

func TestEveryGuideTopicHasAWorkingExample(t *testing.T) {
	t.Parallel()
	namedBlock := regexp.MustCompile("(?ms)^```\\w+ (\\S+)\n(.*?)^```$")
	user := testkit.NewUser(t)
	session := user.Connect()
	topics := session.OK("mthds_guide", `{}`).Get("topics.#.name").Array()
	require.NotEmpty(t, topics)
	for _, topic := range topics {
		page := session.OK("mthds_guide", `{"topic":%s}`, topic.Raw)
		assert.Less(t, len(page.Text), capabilities.HostBounds().Bytes, topic.Str)
		blocks := namedBlock.FindAllStringSubmatch(page.Get("text").Str, -1)
		require.NotEmpty(t, blocks, "%s has no example", topic.Str)
		var inputs string
		for _, block := range blocks {
			user.Write(map[string]string{topic.Str + "/" + block[1]: block[2]})
			if block[1] == "inputs.json" {
				inputs = block[2]
			}
		}
		verdict := session.OK("mthds_validate", `{"method_dir":%s,"graph_page":false}`, topic.Raw)
		if !assert.True(t, verdict.Get("is_valid").Bool(), "%s: %s", topic.Str, verdict.Text) || inputs == "" {
			continue
		}
		assert.Empty(t, verdict.Get("warnings").Raw, topic.Str)
		run := session.OK("mthds_run", `{"method_dir":%s,"inputs":%s,"dry_run":true,"wait_seconds":120}`, topic.Raw, inputs)
		assert.Equal(t, "COMPLETED", run.Get("run_status").Str, "%s: %s", topic.Str, run.Text)
	}
}

func TestAnUnknownGuideTopicGetsTheNearest(t *testing.T) {
	out := testkit.NewUser(t).Run("guide", "condishun")
	assert.Zero(t, out.ExitCode)
	assert.Contains(t, out.Stderr, `There is no topic "condishun", so this is "condition".`)
	assert.Contains(t, out.Stdout, "# PipeCondition")
	assert.Contains(t, out.Stdout, "- parallel")
}
