// Package elapsed measures the age of something that goes stale while the machine sleeps.
package elapsed

import "time"

// Since is time.Since, but counts a suspend, during which the monotonic clock stands still.
// The wall clock alone would not do either, since it can be set back.
func Since(t time.Time) time.Duration {
	now := time.Now()
	return max(now.Sub(t), now.Round(0).Sub(t.Round(0)))
}
