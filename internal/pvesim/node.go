package pvesim

import (
	"cmp"
	"fmt"
	"slices"
	"time"
)

const (
	workersPerNode = 3
	// noticeDelay passes before the others count a node that lost power as offline.
	noticeDelay = 5 * time.Second
	// noRouteDelay is how long a connection to a host that is known to be gone takes to fail.
	noRouteDelay = 3 * time.Second
)

type node struct {
	Node
	number      int
	certificate []byte // nil until TLS is first used
	workers     chan *worker
	active      []*task // oldest first
	archive     []*task // in the order in which they ended

	noCorosync bool
	splitOff   bool      // it reaches only the nodes that are split off too
	downSince  time.Time // zero if it was never up
	lostPower  bool      // it went down without a word
}

// worker is one process of a node's privileged daemon. It handles one call at a time.
type worker struct {
	tasksEnded int
}

func newNode(spec Node, index int) *node {
	spec.Memory, spec.Votes = cmp.Or(spec.Memory, 256*gib), cmp.Or(spec.Votes, 1)
	if len(spec.Bridges) == 0 {
		spec.Bridges = []string{"vmbr0"}
	}
	n := &node{Node: spec, number: index + 1, workers: make(chan *worker, workersPerNode)}
	for range workersPerNode {
		n.workers <- &worker{}
	}
	return n
}

// address is from a range reserved for documentation. Nothing listens there.
func (n *node) address() string { return fmt.Sprintf("192.0.2.%d", 9+n.number) }

func (w *world) findNode(name string) *node {
	if i := slices.IndexFunc(w.nodes, func(n *node) bool { return n.Name == name }); i >= 0 {
		return w.nodes[i]
	}
	return nil
}

func (w *world) clusterNode(name string) (*node, error) {
	if n := w.findNode(name); n != nil {
		return n, nil
	}
	return nil, die("no such cluster node '%s'", name)
}

func (w *world) nodeOrFirst(name string) (*node, error) {
	return w.clusterNode(cmp.Or(name, w.nodes[0].Name))
}

func (n *node) listens() bool { return !n.Down && !n.APIDown }

func (n *node) reaches(other *node) bool { return !other.Down && other.splitOff == n.splitOff }

func (n *node) lostPowerWithin(d time.Duration) bool {
	return n.lostPower && time.Since(n.downSince) < d
}

// reported says whether the cluster still has figures from the node.
func (n *node) reported() bool { return !n.Down || time.Since(n.downSince) < reportLife }

func (n *node) seesOnline(other *node) bool {
	return (n.reaches(other) && (n.noCorosync || !other.noCorosync)) || other.lostPowerWithin(noticeDelay)
}

// hopFailure says why a call cannot be forwarded, if it cannot, and how long that takes to show.
func (n *node) hopFailure(to *node) (reason string, after time.Duration) {
	switch {
	case to.lostPowerWithin(hopTimeout):
		return "Connection timed out", hopTimeout
	case !n.reaches(to):
		return "No route to host", noRouteDelay
	case to.APIDown:
		return "Connection refused", 0
	}
	return "", 0
}

// connectBySSH returns ssh's complaint, or "" once a command has run on the other node.
func (p *proc) connectBySSH(to *node) (complaint string, err error) {
	switch {
	case !p.node.reaches(to):
		return "No route to host", p.sleep(noRouteDelay)
	case to.NoSSH:
		return "Connection refused", nil
	}
	return "", p.sleep(p.vary(p.latency.SSH))
}

// sshOptions are those with which one node calls another, each in the given quotes.
func (n *node) sshOptions(quote string) string {
	return fmt.Sprintf("-o %[1]sBatchMode=yes%[1]s -o %[1]sHostKeyAlias=%[2]s%[1]s "+
		"-o %[1]sUserKnownHostsFile=/etc/pve/nodes/%[2]s/ssh_known_hosts%[1]s -o %[1]sGlobalKnownHostsFile=none%[1]s",
		quote, n.Name)
}

func (p *proc) quorate() bool { return p.seesMajority() && !p.node.noCorosync }

func (p *proc) seesMajority() bool {
	present, all := 0, 0
	for _, n := range p.nodes {
		if all += n.Votes; p.node.seesOnline(n) {
			present += n.Votes
		}
	}
	return 2*present > all
}

func (p *proc) needQuorum() error {
	if !p.quorate() {
		return die("cluster not ready - no quorum?")
	}
	return nil
}

// mayWriteConfig fails as the cluster file system does, which is read-only without quorum.
func (p *proc) mayWriteConfig(v *vm) error {
	if !p.quorate() {
		return die("unable to open file '/etc/pve/nodes/%s/qemu-server/%d.conf.tmp.%d' - Permission denied",
			p.node.Name, v.id, p.lastPID)
	}
	return nil
}
