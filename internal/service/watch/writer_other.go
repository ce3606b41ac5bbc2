//go:build !linux

package watch

import "os"

// hasWriter cannot tell on this system, which leaves only the settling time.
func hasWriter(*os.File) bool { return false }
