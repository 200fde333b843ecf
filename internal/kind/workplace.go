package kind

import (
	"context"

	"github.com/pipelain/pipelain-mcp/internal/deck"
)

// A FolderHost is a [Host] for a kind that works on the disk. The runner's hosts are.
type FolderHost interface {
	Host
	Workplace() Workplace
	// Waits reports whether another run is waiting for a person.
	Waits(ctx context.Context, runID string) bool
}

// A Workplace is where a run happens.
type Workplace struct {
	// RunID and Scratch are empty during planning. Scratch is a folder, not yet made, that is kept as long as the run is.
	RunID, Scratch string
	// Shared means that the run has several root tasks, so that none may write in the method's folder.
	Shared bool
	// Models are the user's settings for models, with the run's own choice.
	Models *deck.Choice
}
