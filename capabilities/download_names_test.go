package capabilities

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/tidwall/gjson"
)

func TestAPipelinesFilesKeepTheirNames(t *testing.T) {
	const url = `"url":"pipelex-storage://local/f.md"`
	for output, want := range map[string]string{
		`{"files":[{` + url + `,"filename":"reply.md"}]}`:                        "reply",
		`{"files":[{` + url + `,"filename":"step-1/my note.md"}]}`:               "step-1-my_note",
		`{"files":[{` + url + `,"filename":"../../con.md"}]}`:                    "__-__-con",
		`{"items":[{"output":{"files":[{` + url + `,"filename":"reply.md"}]}}]}`: "items-0-output-reply",
		`{"files":[{` + url + `}]}`:                                              "files-0",
		`{"scans":[{` + url + `,"filename":"a.md"}]}`:                            "scans-0",
	} {
		assert.Equal(t, want, stemOf(storedRefs(gjson.Parse(output))[0].keys), output)
	}
}
