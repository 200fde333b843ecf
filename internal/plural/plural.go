// Package plural words a number of things.
package plural

import "strconv"

// Count gives "1 file" or "2 files". The noun's plural must end in a plain s.
func Count(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return strconv.Itoa(n) + " " + noun
}
