package engine

import (
	"encoding/json"
	"strings"

	"github.com/pipelain/pipelain-mcp/pipeline/flow"
)

// verbatim stores tasks and results as the JSON text that they already are.
// DBOS's own format would parse them again and grow them by a third.
type verbatim struct{}

func (verbatim) Name() string { return "verbatim" }

func (verbatim) Encode(value any) (*string, error) {
	text, _ := value.(string) // a failure has no value
	return &text, nil
}

func (verbatim) Decode(text *string) (any, error) {
	if text == nil {
		return "", nil
	}
	return *text, nil
}

// failedMark starts the record of a failed outcome, as no JSON text does.
const failedMark = "!"

func encodeOutcome(outcome flow.Outcome) string {
	if outcome.Failed {
		return failedMark + string(outcome.Value)
	}
	return string(outcome.Value)
}

// DecodeOutcome reads what [Job.Carry] returns.
func DecodeOutcome(record string) flow.Outcome {
	value, failed := strings.CutPrefix(record, failedMark)
	return flow.Outcome{Value: decodeValue(value), Failed: failed}
}

func decodeValue(record string) json.RawMessage {
	if record == "" {
		return nil
	}
	return json.RawMessage(record)
}
