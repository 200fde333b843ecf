package keyword_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/pipelain/pipelain-mcp/pipeline/internal/keyword"
)

func TestWholeWordsInAnyScript(t *testing.T) {
	for _, c := range []struct {
		keyword, text string
		found         bool
	}{
		{"order", "Where is my ORDER?", true},
		{"order", "the order's late", true},
		{"order", "at the border", false},
		{"order", "in an orderly way", false},
		{"refund now", "a refund\n  now!", true},
		{"refund now", "a refund. Now then", false},
		{"refund now", "a refund", false},
		{"follow-up", "a follow up", true},
		{"can't log in", "I can’t log in", true},
		{"c++", "in C++.", true},
		{"c++", "in C", false},
		{"911", "ticket 19110", false},
		{"café", "the CAFE\u0301", true},
		{"caf", "the café", false},
		{"λόγος", "ΛΌΓΟΣ", true},
		{"طلب", "عندي طَلَب؟", true},
		{"طلب", "مطلبي", false},
		{"退款", "我想要退款谢谢", true},
		{"vip", "我是ＶＩＰ客户", true},
		{"order", "\xff order", true},
	} {
		var index keyword.Index
		assert.True(t, index.Add(c.keyword, 0))
		_, found := index.Find(c.text)
		assert.Equal(t, c.found, found, "%q in %q", c.keyword, c.text)
	}
}
