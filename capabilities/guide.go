package capabilities

import (
	"context"
	"fmt"

	"github.com/pipelain/pipelain-mcp/internal/clip"
	"github.com/pipelain/pipelain-mcp/internal/guide"
	"github.com/pipelain/pipelain-mcp/spec"
)

// GuideRequest holds the arguments of mthds_guide.
type GuideRequest struct {
	Topic string `json:"topic,omitempty" doc:"A topic or a pipe type. Leave it out for the essentials and the list of topics."`
}

// A GuidePage is the result of mthds_guide.
type GuidePage struct {
	Outcome
	Topic string `json:"topic"`
	Text  string `json:"text"`
	// Topics comes with the essentials, and whenever the topic asked for does not exist.
	Topics []GuideTopic `json:"topics,omitempty"`
}

// VerbatimMember implements [Verbatim].
func (*GuidePage) VerbatimMember() string { return "text" }

// A GuideTopic is one line of the guide's contents.
type GuideTopic struct {
	Name  string `json:"name"`
	About string `json:"about"`
}

// Guide returns one topic of the reference for authors.
func (w *Workshop) Guide(_ context.Context, req GuideRequest, res *GuidePage) error {
	w.runner = spec.Local
	topic, named := guide.Find(req.Topic)
	res.Topic, res.Text, res.Summary = topic.Name, topic.Text, topic.Summary
	if !named {
		res.Summary = fmt.Sprintf("There is no topic %q, so this is %q.", clip.Ellipsis(req.Topic, 60), topic.Name)
	}
	res.NextStep = "Write the method, then check it with mthds_validate."
	if !named || topic.Name == guide.Essentials {
		res.NextStep = "Read the topics for the pipes that you need, write the method, then check it with mthds_validate."
		for _, other := range guide.Topics() {
			res.Topics = append(res.Topics, GuideTopic{other.Name, other.Summary})
		}
	}
	return nil
}
