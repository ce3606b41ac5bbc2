package guest

import (
	"bufio"
	"cmp"
	"context"
	"io"
	"net"
	"net/netip"
	"regexp"
	"slices"
	"strings"
	"time"

	"golang.org/x/crypto/ssh"

	"seedd/internal/engine/observe"
	"seedd/internal/engine/shape"
	"seedd/internal/manifest"
	"seedd/internal/queueing/retry"
	"seedd/internal/report"
	"seedd/internal/report/event"
	"seedd/pve"
)

// Way is what the user knows of the way in. The rest is found out.
type Way struct {
	User    string
	Address netip.Addr
	Port    uint16
	// Dial connects to the port, to see whether it is open. Without it, the first address is taken unseen.
	Dial func(ctx context.Context, network, address string) (net.Conn, error)
}

// Login is the way into a guest. Nothing in it can pass for an option of ssh.
type Login struct {
	User    string // empty if nothing tells it
	Address netip.Addr
	// Alias names the guest's host keys. It changes whenever cloud-init makes new ones.
	Alias string
	// HostKey is as in known_hosts, or empty if the agent does not give it.
	HostKey string
}

// ValidUser reports whether name is a plain login name.
func ValidUser(name string) bool {
	return regexp.MustCompile(`^[A-Za-z0-9_][A-Za-z0-9_.-]{0,63}$`).MatchString(name)
}

// Login waits until the guest has an address at which SSH answers.
func (g *Guest) Login(ctx context.Context, way Way) (Login, error) {
	login := Login{Alias: g.Row.HostKeyAlias}
	awaited := ""
	err := retry.Until(ctx, func() (found bool, err error) {
		var lacking string
		if login.Address, lacking, err = g.reach(ctx, way); lacking != "" && lacking != awaited && ctx.Err() == nil {
			awaited = lacking
			g.events.Emit(event.Event{Kind: event.Waiting, Detail: awaited})
		}
		return login.Address.IsValid(), err
	})
	if err != nil && ctx.Err() != nil && awaited != "" {
		return login, report.Errorf(report.Timeout, "gave up waiting for %s", awaited).
			Fix("see seedd logs %s; --timeout allows more time, and --no-wait suits a jump host", g.Row.Name)
	} else if err != nil {
		return login, err
	}
	// Once sshd answers, cloud-init has made the users and the keys.
	agentAnswers := g.vm.HasAgent()
	if agentAnswers {
		key, _, err := g.client.GuestFile(ctx, g.vm.VMRef, "/etc/ssh/ssh_host_ed25519_key.pub")
		login.HostKey, agentAnswers = hostKey(key), pve.KindOf(err) != pve.AgentDown
	}
	if login.User = way.User; login.User == "" {
		login.User = g.user(ctx, agentAnswers)
	}
	return login, nil
}

// reach returns an address, or else what is still lacking.
func (g *Guest) reach(ctx context.Context, way Way) (address netip.Addr, lacking string, err error) {
	addresses := parseAddresses(g.Row.Addresses)
	if way.Address.IsValid() {
		addresses = []netip.Addr{way.Address}
	}
	const giveOne = "give --address; or give the VM a static address, or a guest agent that the token may ask"
	if len(addresses) == 0 && !g.vm.HasAgent() {
		return address, "", report.Errorf(report.WaitFailed, "%s has neither a static address nor a guest agent",
			g.Row.Name).Fix(giveOne)
	}
	if address = way.firstOpen(ctx, addresses); !address.IsValid() && !way.Address.IsValid() && g.vm.HasAgent() {
		told, err := g.client.GuestAddresses(ctx, g.vm.VMRef)
		switch kind := pve.KindOf(err); {
		case kind == pve.VMStopped:
			return address, "", stopped(g.Row.Name)
		case len(addresses) > 0 || err == nil:
		case kind == pve.AgentDown:
			return address, "the guest agent of " + g.Row.Name + ", which tells its address", nil
		case kind == pve.AgentRefused || kind == pve.Forbidden:
			return address, "", report.Errorf(report.WaitFailed, "no address of %s is known: %v", g.Row.Name, err).
				Fix(giveOne)
		default:
			return address, "", err
		}
		others := slices.DeleteFunc(parseAddresses(observe.Usable(told, shape.MACs(g.vm.Config.Current))),
			func(a netip.Addr) bool { return slices.Contains(addresses, a) })
		address, addresses = way.firstOpen(ctx, others), append(addresses, others...)
	}
	switch {
	case address.IsValid():
		return address, "", nil
	case len(addresses) == 0:
		return address, g.Row.Name + " to get an address", nil
	}
	return address, "SSH at " + netip.AddrPortFrom(addresses[0], way.Port).String(), nil
}

// parseAddresses returns a few, IPv4 first. It drops those with a zone, which may be any text.
func parseAddresses(texts []string) (addresses []netip.Addr) {
	const most = 4
	for _, text := range texts {
		if address, err := netip.ParseAddr(text); err == nil && address.Zone() == "" && address.IsGlobalUnicast() {
			addresses = append(addresses, address.Unmap())
		}
	}
	slices.SortStableFunc(addresses, func(a, b netip.Addr) int { return a.BitLen() - b.BitLen() })
	return addresses[:min(len(addresses), most)]
}

func (w Way) firstOpen(ctx context.Context, addresses []netip.Addr) netip.Addr {
	for _, address := range addresses {
		if w.Dial == nil || w.greets(ctx, address) {
			return address
		}
	}
	return netip.Addr{}
}

// greets reads the server's first words, since a forwarded port is open before anything listens behind it.
func (w Way) greets(ctx context.Context, address netip.Addr) bool {
	ctx, cancel := context.WithTimeout(ctx, 10*time.Second)
	defer cancel()
	conn, err := w.Dial(ctx, "tcp", netip.AddrPortFrom(address, w.Port).String())
	if err != nil {
		return false
	}
	context.AfterFunc(ctx, func() { conn.Close() })
	for lines := bufio.NewScanner(io.LimitReader(conn, 4096)); lines.Scan(); {
		if strings.HasPrefix(lines.Text(), "SSH-") {
			return true
		}
	}
	return false
}

// hostKey takes exactly one key, and writes it anew.
func hostKey(text string) string {
	key, _, options, _, err := ssh.ParseAuthorizedKey([]byte(text))
	if err != nil || len(options) > 0 || strings.Contains(strings.TrimSpace(text), "\n") ||
		key.Type() != ssh.KeyAlgoED25519 {
		return ""
	}
	return strings.TrimSpace(string(ssh.MarshalAuthorizedKey(key)))
}

// user is the manifest's, or the guest's first, or else the one that its image or template usually has.
func (g *Guest) user(ctx context.Context, askAgent bool) string {
	if ValidUser(g.vm.Mark.User) {
		return g.vm.Mark.User
	}
	var accounts string
	if askAgent {
		accounts, _, _ = g.client.GuestFile(ctx, g.vm.VMRef, "/etc/passwd") // many agents refuse
	}
	return cmp.Or(firstUser(accounts), manifest.ImageUser(g.vm.Mark.Template), usualUser(g.vm.Mark.Template))
}

func firstUser(accounts string) string {
	const firstID = "1000"
	for line := range strings.Lines(accounts) {
		if fields := strings.Split(line, ":"); len(fields) > 2 && fields[2] == firstID && ValidUser(fields[0]) {
			return fields[0]
		}
	}
	return ""
}

// usualUser knows the cloud images whose default user has the distribution's name.
func usualUser(template string) string {
	known := regexp.MustCompile(`\b(debian|ubuntu|almalinux|rocky|fedora|arch)(\b|\d)`)
	if match := known.FindStringSubmatch(strings.ToLower(template)); match != nil {
		return match[1]
	}
	return ""
}
