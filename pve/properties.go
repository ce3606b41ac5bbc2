package pve

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
)

// Properties is a value such as "ceph:vm-100-disk-0,discard=on,size=4G", in its own order.
type Properties []Property

// Property is one part of a value. A part without a name has the key "".
type Property struct{ Key, Value string }

// ParseProperties splits a value. Proxmox has no escapes in them, so every text parses.
func ParseProperties(value string) Properties {
	var properties Properties
	for _, part := range splitList(value, ",") {
		if key, value, ok := strings.Cut(part, "="); ok && key != "" {
			properties = append(properties, Property{key, value})
		} else {
			properties = append(properties, Property{Value: part})
		}
	}
	return properties
}

func (p Properties) index(key string) int {
	return slices.IndexFunc(p, func(part Property) bool { return part.Key == key })
}

// Get returns the value of a key, or "".
func (p Properties) Get(key string) string {
	if i := p.index(key); i >= 0 {
		return p[i].Value
	}
	return ""
}

// With returns a copy in which key has the value, or is absent if that is "".
func (p Properties) With(key, value string) Properties {
	p = slices.Clone(p)
	switch i := p.index(key); {
	case i >= 0 && value == "":
		return slices.Delete(p, i, i+1)
	case i >= 0:
		p[i].Value = value
	case value != "":
		return append(p, Property{key, value})
	}
	return p
}

func (p Properties) String() string {
	parts := make([]string, len(p))
	for i, part := range p {
		parts[i] = part.Value
		if part.Key != "" {
			parts[i] = part.Key + "=" + part.Value
		}
	}
	return strings.Join(parts, ",")
}

const sizeUnits = "KMGT"

// FormatSize spells a size in the largest unit that keeps it exact.
func FormatSize(bytes int64) string {
	unit := ""
	for _, next := range sizeUnits {
		if bytes == 0 || bytes%1024 != 0 {
			break
		}
		bytes, unit = bytes/1024, string(next)
	}
	return fmt.Sprint(bytes, unit)
}

// parseSize returns zero for anything that is not a size.
func parseSize(size string) int64 {
	digits := strings.TrimRight(size, sizeUnits)
	value, err := strconv.ParseFloat(digits, 64)
	if unit := size[len(digits):]; unit != "" {
		value *= math.Pow(1024, float64(strings.Index(sizeUnits, unit)+1))
	}
	if err != nil || !(value > 0 && value < math.MaxInt64) {
		return 0
	}
	return int64(value)
}
