package templates

import (
	"math/big"
	"net"
	"net/netip"
	"strings"
	"text/template"
)

func (m *meter) addressFuncs() template.FuncMap {
	return template.FuncMap{
		// `ip A`, `prefixLength A`, `netmask A`, `network A`: the parts of an IPv4 or IPv6 address in CIDR form
		"ip":           func(value any) string { return m.address(value).Addr().String() },
		"prefixLength": func(value any) int { return m.subnet(value).Bits() },
		"network":      func(value any) string { return m.subnet(value).Masked().String() },
		"netmask": func(value any) string {
			subnet := m.subnet(value)
			return net.IP(net.CIDRMask(subnet.Bits(), subnet.Addr().BitLen())).String()
		},
		// `ipAdd N A`, `cidrHost N A`: the address N further on; the Nth of its subnet. Leaving that is an error
		"ipAdd": m.ipAdd,
		"cidrHost": func(n, value any) string {
			subnet := m.subnet(value).Masked()
			return offset(subnet, m.integer(n)).String()
		},
	}
}

// address reads an address, with a prefix length or without; the latter has all addresses as its subnet.
func (m *meter) address(value any) netip.Prefix {
	m.work(2 * stepsPerValue)
	text := m.text(value)
	if !strings.Contains(text, "/") {
		text += "/0"
	}
	address, err := netip.ParsePrefix(text)
	if err != nil {
		refuse("give an address such as 192.0.2.10 or 192.0.2.10/24, as the last argument",
			"the template needs an IP address here")
	}
	return address
}

func (m *meter) subnet(value any) netip.Prefix {
	address := m.address(value)
	if !strings.Contains(m.text(value), "/") {
		refuse("write it like 192.0.2.10/24", "the template needs an address with a prefix length here")
	}
	return address
}

// ipAdd counts on from an address, and keeps its prefix length if it has one.
func (m *meter) ipAdd(n, value any) string {
	from := m.address(value)
	address := offset(from, m.integer(n))
	if strings.Contains(m.text(value), "/") {
		return netip.PrefixFrom(address, from.Bits()).String()
	}
	return address.String()
}

func offset(from netip.Prefix, n int) netip.Addr {
	raw := from.Addr().AsSlice()
	sum := new(big.Int).SetBytes(raw)
	var address netip.Addr
	if sum.Add(sum, big.NewInt(int64(n))); sum.Sign() >= 0 && sum.BitLen() <= from.Addr().BitLen() {
		address, _ = netip.AddrFromSlice(sum.FillBytes(raw))
	}
	if !from.Contains(address) {
		refuse("use a larger subnet or a smaller number", "the computed address is outside its subnet")
	}
	return address
}
