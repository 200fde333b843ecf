package syntax

import (
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestColumnsCountCodePointsOnLinesOfAnyLength(t *testing.T) {
	random, letters := rand.New(rand.NewPCG(1, 2)), []rune("aé語🙂")
	var text strings.Builder
	for _, length := range []int{0, 3, 5 * block, block / 2, 3 * block} {
		for range length {
			text.WriteRune(letters[random.IntN(len(letters))])
		}
		text.WriteByte('\n')
	}
	file, wantLine, wantColumn := &File{Text: text.String()}, 1, 1
	for offset, letter := range file.Text {
		line, column := Pos{file, offset}.LineColumn()
		require.Equal(t, [2]int{wantLine, wantColumn}, [2]int{line, column})
		if wantColumn++; letter == '\n' {
			wantLine, wantColumn = wantLine+1, 1
		}
	}
}
