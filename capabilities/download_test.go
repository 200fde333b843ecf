package capabilities

import (
	"io"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/pipelain/pipelain-mcp/spec"
)

func TestADownloadStopsOneBytePastItsCaps(t *testing.T) {
	for _, c := range []struct{ ofFile, ofCall, limit int64 }{
		{maxDownloadFile - 4, maxDownloadCall - 4, 0},
		{maxDownloadFile - 3, maxDownloadFile, maxDownloadFile},
		{0, maxDownloadCall - 3, maxDownloadCall},
	} {
		var total atomic.Int64
		total.Store(c.ofCall)
		_, err := io.ReadAll(&cappedReader{from: strings.NewReader("four"), read: c.ofFile, total: &total})
		if c.limit == 0 {
			assert.NoError(t, err)
		} else if assert.ErrorIs(t, err, spec.ClientDownloadLimitExceeded) {
			assert.Equal(t, string(marshal(c.limit)), string(spec.AsProblem(err).Params["limit"]))
		}
	}
}
