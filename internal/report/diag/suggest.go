package diag

import (
	"strings"

	"github.com/agnivade/levenshtein"
)

// Closest returns the known word that a mistyped one most likely meant, or "" if none is near.
func Closest(word string, known []string) string {
	best, limit := "", min(len(word)/3+1, 3)
	for _, candidate := range known {
		if len(word) > len(candidate)+limit {
			continue
		}
		if d := levenshtein.ComputeDistance(strings.ToLower(word), strings.ToLower(candidate)); d <= limit {
			best, limit = candidate, d-1
		}
	}
	return best
}
