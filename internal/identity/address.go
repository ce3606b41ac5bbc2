package identity

import (
	"crypto/rand"
	"crypto/sha256"
	"encoding/binary"
	"net/netip"
	"strings"
)

// A VM claims an address by a tag, since tags are the only part of every guest's config that one request shows.
// The claims are tentative while the VM also has a try tag.
const (
	ClaimPrefix = "seedd.ip."
	TryPrefix   = "seedd.try."
)

// ClaimTag is the tag that claims the address.
func ClaimTag(address netip.Addr) string {
	return ClaimPrefix + strings.ReplaceAll(address.String(), ":", "-")
}

// ParseClaim undoes ClaimTag.
func ParseClaim(tag string) (netip.Addr, bool) {
	text, isClaim := strings.CutPrefix(strings.ToLower(tag), ClaimPrefix)
	if !isClaim {
		return netip.Addr{}, false
	}
	address, err := netip.ParseAddr(strings.ReplaceAll(text, "-", ":"))
	return address, err == nil
}

// NewTryTag returns a tag that no other try has had.
func NewTryTag() string {
	const digits = 13 // of 5 bits each
	return TryPrefix + strings.ToLower(rand.Text()[:digits])
}

// IsTryTag reports whether NewTryTag made the tag.
func IsTryTag(tag string) bool { return strings.HasPrefix(tag, TryPrefix) }

// Claims returns the addresses that the tags claim, and their try tag or "".
func Claims(tags []string) (addresses []netip.Addr, try string) {
	for _, tag := range tags {
		if address, ok := ParseClaim(tag); ok {
			addresses = append(addresses, address)
		} else if IsTryTag(tag) {
			try = tag
		}
	}
	return addresses, try
}

// AddressRange is the addresses from First to Last, in a subnet with a prefix of Bits.
type AddressRange struct {
	First, Last netip.Addr
	Bits        int
}

func (r AddressRange) String() string { return r.First.String() + "-" + r.Last.String() }

// IsValid is false of the zero range.
func (r AddressRange) IsValid() bool { return r.First.IsValid() }

// Has reports whether the address is in the range.
func (r AddressRange) Has(a netip.Addr) bool {
	return r.IsValid() && a.Compare(r.First) >= 0 && a.Compare(r.Last) <= 0
}

// Pick returns an address that is not taken, searching from a point that the member derives, so that a VM that is made
// anew mostly gets the same one, and racing runs mostly different ones.
func (r AddressRange) Pick(m Member, taken func(netip.Addr) bool) (netip.Addr, bool) {
	sum := sha256.Sum256([]byte("address/" + m.Stack + "/" + m.Name))
	first, last := r.First.As16(), r.Last.As16()
	low, high := binary.BigEndian.Uint64(first[8:]), binary.BigEndian.Uint64(last[8:])
	if size := high - low + 1; size > 0 && [8]byte(first[:8]) == [8]byte(last[:8]) {
		binary.BigEndian.PutUint64(first[8:], low+binary.BigEndian.Uint64(sum[:])%size)
	}
	start := netip.AddrFrom16(first).Unmap()
	for address := start; ; {
		if !taken(address) {
			return address, true
		}
		if address = address.Next(); !r.Has(address) {
			address = r.First
		}
		if address == start {
			return netip.Addr{}, false
		}
	}
}
