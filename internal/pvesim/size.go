package pvesim

import (
	"fmt"
	"strconv"
	"strings"
)

// Size is a number of bytes. In a scenario file it may carry a binary unit: K, M, G or T.
type Size int64

const (
	mib Size = 1 << 20
	gib Size = 1 << 30
	tib Size = 1 << 40

	sizeUnits = "KMGT"
)

// UnmarshalText reads a size such as 512M.
func (s *Size) UnmarshalText(text []byte) error {
	size, ok := parseSize(string(text))
	if !ok {
		return fmt.Errorf("%q is not a size such as 512M or 4G", text)
	}
	*s = size
	return nil
}

func parseSize(text string) (Size, bool) {
	number := strings.TrimRight(text, sizeUnits)
	value, err := strconv.ParseFloat(number, 64)
	if err != nil || strings.Trim(number, "0123456789.") != "" || len(text)-len(number) > 1 {
		return 0, false
	}
	if number != text {
		value *= float64(int64(1) << (10 * (1 + strings.Index(sizeUnits, text[len(number):]))))
	}
	return Size(value), true
}

// String writes the size as a VM's config does: in the largest unit that divides it.
func (s Size) String() string {
	unit := ""
	for i := 0; i < len(sizeUnits) && s > 0 && s%1024 == 0; i++ {
		s, unit = s/1024, sizeUnits[i:i+1]
	}
	return strconv.FormatInt(int64(s), 10) + unit
}

// rounded writes the size as progress lines do.
func (s Size) rounded() string {
	value, unit := float64(s), "B"
	for i := 0; i < len(sizeUnits) && value >= 1024; i++ {
		value, unit = value/1024, sizeUnits[i:i+1]+"iB"
	}
	return fmt.Sprintf("%.1f %s", value, unit)
}
