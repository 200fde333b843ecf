package journal

import (
	"database/sql"
	"encoding/json"
	"strconv"
	"strings"

	"github.com/pipelain/pipelain-mcp/internal/runner/spill"
	"github.com/pipelain/pipelain-mcp/internal/runner/store"
)

// itemMember begins the names under which items' results stand in for the run's, until it has those.
const itemMember = "item:"

// ReportItem notes how one of a run's items ended, for the next [Journal.Flush] to write.
func (j *Journal) ReportItem(index int, result json.RawMessage) {
	j.mu.Lock()
	defer j.mu.Unlock()
	if j.items == nil {
		j.items = map[int]json.RawMessage{}
	}
	j.items[index] = result
}

func (j *Journal) writeItems(tx *sql.Tx, items map[int]json.RawMessage) error {
	for index, result := range items {
		if err := j.writeResult(tx, itemMember+strconv.Itoa(index), result); err != nil {
			return err
		}
	}
	return nil
}

// Items returns what was reported of each item that has ended, in a run that has no results.
func (j *Journal) Items() (map[int]json.RawMessage, error) {
	items := map[int]json.RawMessage{}
	_, err := store.Collect(j.db, func(row store.Row) (index int, err error) {
		var member string
		var result []byte
		if err := row.Scan(&member, spill.Into(j.large, &result)); err != nil {
			return 0, err
		}
		index, err = strconv.Atoi(strings.TrimPrefix(member, itemMember))
		items[index] = result
		return index, err
	}, `SELECT member, value FROM run_results WHERE run_id = $1 AND member LIKE $2`, j.runID, itemMember+"%")
	return items, err
}
