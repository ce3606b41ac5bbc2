package manifest

import (
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"
)

const sizePattern = `^([0-9]+(?:\.[0-9]+)?) ?(?:([MmGgTt])(?:[Ii]?[Bb]|[Ii])?)?$`

// readSize returns MiB, rounded up. Units are binary however they are spelled, as in Proxmox.
func readSize(v value, text string) (mib int, hasUnit, ok bool) {
	const most = 1 << 30
	if parts := v.l.submatch(sizePattern, text); parts != nil {
		number, _ := strconv.ParseFloat(parts[1], 64)
		size := math.Ceil(math.Ldexp(number, 10*strings.Index("MGT", strings.ToUpper(parts[2]))))
		if size >= 1 && size <= most {
			return int(size), parts[2] != "", true
		}
	}
	v.reject("a size", "write a number and M, G or T, such as 8G")
	return 0, false, false
}

func memorySize() kind[int] {
	const least = 16 // Proxmox's own
	return scalar(schema{Type: []string{"string", "integer"}, Pattern: sizePattern}, func(v value, text string) int {
		mib, _, ok := readSize(v, text)
		if ok && mib < least {
			v.fail(fmt.Sprintf("a bare number counts MiB; did you mean %dG?", mib), "must be at least %d MiB", least)
		}
		return mib
	})
}

func diskSize() kind[int64] {
	return scalar(schema{Type: []string{"string"}, Pattern: sizePattern}, func(v value, text string) int64 {
		mib, hasUnit, ok := readSize(v, text)
		if ok && !hasUnit {
			v.fail(fmt.Sprintf("did you mean %sG?", strings.TrimSpace(text)), "needs a unit")
		}
		return int64(mib) << 20
	})
}

// lifetime reads Go's durations, with days in front.
func lifetime() kind[time.Duration] {
	const pattern = `^(?:([0-9]{1,4}(?:\.[0-9]+)?)d)?((?:[0-9]{1,6}(?:\.[0-9]+)?[hms]){0,3})$`
	return scalar(schema{Type: []string{"string"}, Pattern: pattern}, func(v value, text string) (total time.Duration) {
		if parts := v.l.submatch(pattern, text); parts != nil {
			days, _ := time.ParseDuration(parts[1] + "h")
			rest, _ := time.ParseDuration(parts[2])
			total = 24*days + rest
		}
		if total < time.Second {
			v.reject("a duration of a second or more", "write it with d, h, m or s, such as 90m or 7d")
		}
		return total
	})
}
