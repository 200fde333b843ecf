package rundir

import (
	"os"
	"strconv"

	"github.com/pipelain/pipelain-mcp/internal/confine"
)

const parkedFile = "parked"

// Park notes that the run's process is ending to wait for a person, having acted on so many answers.
func (d Dir) Park(answers int) error {
	return confine.WriteFile(d.file(parkedFile), []byte(strconv.Itoa(answers)), confine.WriteOptions{Perm: 0o600})
}

// Parked returns what [Dir.Park] was last given, and whether it ever was called.
func (d Dir) Parked() (answers int, ever bool) {
	text, err := os.ReadFile(d.file(parkedFile))
	answers, _ = strconv.Atoi(string(text))
	return answers, err == nil
}
