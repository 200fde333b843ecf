package folder

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/pipelain/pipelain-mcp/internal/guide"
	"github.com/pipelain/pipelain-mcp/internal/mthds/template"
	"github.com/pipelain/pipelain-mcp/pipeline/tools"
)

func (*talk) extractJSON(_ context.Context, arguments gjson.Result) (string, error) {
	var document json.RawMessage
	if err := json.Unmarshal([]byte(arguments.Get("content").Str), &document); err != nil {
		return "", fmt.Errorf("the content is not JSON: %w", err)
	}
	value := gjson.ParseBytes(document)
	for key := range strings.FieldsFuncSeq(arguments.Get("path").Str, func(r rune) bool { return r == '.' }) {
		if !value.IsArray() {
			value = value.Map()[key]
			continue
		}
		items := value.Array()
		i, err := strconv.Atoi(key)
		if err != nil || i >= len(items) || i < -len(items) {
			return "", fmt.Errorf("%q is no index of a list of %d", key, len(items))
		}
		value = items[(i+len(items))%len(items)]
	}
	return `{"result":` + cmp.Or(value.Raw, "null") + `}`, nil
}

func (*talk) renderTemplate(_ context.Context, arguments gjson.Result) (string, error) {
	parsed, err := template.Parse(arguments.Get("template").Str, template.Jinja)
	if err != nil {
		return "", err
	}
	env := template.Env{Vars: map[string]template.Value{}}
	for name, value := range arguments.Get("variables").Map() {
		if env.Vars[name], err = template.FromJSON([]byte(value.Raw)); err != nil {
			return "", err
		}
	}
	text, err := parsed.Render(env)
	return `{"result":` + quote(tools.Clip(text)) + `}`, err
}

func manualTool() builtin {
	return builtin{"self_knowledge", "Read the manual of folder pipelines. Without a topic, list its topics.", `"properties":{"topic":{"type":"string"}}`, (*talk).readManual}
}

// readManual serves the guide's page on folder pipelines, a section a topic.
func (*talk) readManual(_ context.Context, arguments gjson.Result) (string, error) {
	page, _ := guide.Find("pipelines")
	wanted, topics := slug(arguments.Get("topic").Str), []string{}
	for _, section := range strings.Split(page.Text, "\n## ")[1:] {
		title, _, _ := strings.Cut(section, "\n")
		if topics = append(topics, slug(title)); wanted != "" && strings.Contains(slug(title), wanted) {
			return `{"content":` + quote("## "+section) + `}`, nil
		}
	}
	if wanted != "" {
		return `{"content":` + quote(page.Text) + `}`, nil
	}
	return `{"topics":` + string(marshal(topics)) + `}`, nil
}
