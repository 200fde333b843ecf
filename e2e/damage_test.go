package e2e

import (
	"bytes"
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"

	"github.com/pipelain/pipelain-mcp/internal/testkit"
)

var damageRounds = flag.Int("damage-rounds", 6, "how many random faults to try in each file of a store")

// A keptHome is a home with a saved method and a completed run, which no process is using.
type keptHome struct {
	*testkit.User
	method, run string
	// files are the databases, as they were.
	files map[string][]byte
}

const keptName = "Augusta"

func newKeptHome(t *testing.T) keptHome {
	h := keptHome{User: newAuthor(t), files: map[string][]byte{}}
	h.method = gjson.Get(succeed(t, h.User, "save", "greet", "--json").Stdout, "method_id").Str + "@draft"
	h.run = gjson.Get(succeed(t, h.User, "run", "greet", "-i", "who="+keptName, "--json").Stdout, "run_id").Str
	for _, path := range []string{h.index(), h.database()} {
		require.Eventually(t, func() bool { // the last process to leave folds the log in
			succeed(t, h.User, "runs", h.run)
			_, err := os.Stat(path + "-wal")
			return err != nil
		}, patience, 20*time.Millisecond)
		data, err := os.ReadFile(path)
		require.NoError(t, err)
		h.files[path] = data
	}
	return h
}

func (h keptHome) index() string    { return filepath.Join(homeOf(h.User), "index.db") }
func (h keptHome) database() string { return filepath.Join(homeOf(h.User), "runs", h.run, "run.db") }

func TestAChangedByteNeverGivesAWrongOutputOrFile(t *testing.T) {
	h := newKeptHome(t)
	for path, text := range map[string]string{h.database(): keptName, h.index(): "Hello"} {
		require.NoError(t, os.WriteFile(path, bytes.ReplaceAll(h.files[path], []byte(text), []byte("X"+text[1:])), 0o600))
	}
	for _, args := range [][]string{{"runs", h.run}, {"log", h.run}, {"get", h.method}, {"run", h.method, "-i", "who=Bo"}} {
		output := h.Run(args...)
		assert.Equal(t, 1, output.ExitCode, args)
		assert.Contains(t, output.Stderr, "is damaged", args)
	}
	assert.Contains(t, succeed(t, h.User, "run", "greet", "-i", "who=Bo").Stdout, "Hello Bo")
	assert.Contains(t, succeed(t, h.User, "get", h.method).Stdout, "Hello", "storing the file again has mended it")
}

// damage cuts a file short, wipes a sector, or changes bytes where there is data.
func damage(random *rand.Rand, data []byte) []byte {
	data = bytes.Clone(data)
	switch random.IntN(4) {
	case 0:
		return data[:random.IntN(len(data))]
	case 1:
		at := random.IntN(len(data)/512) * 512
		clear(data[at:min(at+4096, len(data))])
		return data
	}
	for changed := 0; changed < 8; {
		if at := random.IntN(len(data)); data[at] != 0 {
			data[at] ^= 1 << random.IntN(8)
			changed++
		}
	}
	return data
}

func TestRandomDamageGivesTheRightAnswerOrSaysSo(t *testing.T) {
	h := newKeptHome(t)
	for round := range *damageRounds {
		for path, whole := range h.files {
			require.NoError(t, os.WriteFile(path, damage(rand.New(rand.NewPCG(uint64(round), 1)), whole), 0o600))
			for _, c := range []struct {
				args []string
				want string
			}{{[]string{"runs"}, ""}, {[]string{"runs", h.run}, "Hello " + keptName}, {[]string{"log", h.run}, ""}, {[]string{"get", h.method}, "Hello"}} {
				output, label := h.Run(c.args...), fmt.Sprint(round, " ", filepath.Base(path), " ", c.args[0])
				if output.ExitCode == 0 {
					assert.Contains(t, output.Stdout, c.want, label)
				} else {
					assert.Regexp(t, `is damaged|not_found\]|has no files`, strings.TrimSpace(output.Stderr), label)
				}
			}
			_ = os.Remove(path + "-wal")
			require.NoError(t, os.WriteFile(path, whole, 0o600))
		}
	}
}
