package pvesim

import (
	"cmp"
	"fmt"
	"slices"
)

const workersPerNode = 3

type node struct {
	Node
	number      int
	certificate []byte // nil until TLS is first used
	workers     chan *worker
	active      []*task // oldest first
	archive     []*task // in the order in which they ended
}

// worker is one process of a node's privileged daemon. It handles one call at a time.
type worker struct {
	tasksEnded int
}

func newNode(spec Node, index int) *node {
	spec.Memory = cmp.Or(spec.Memory, 256*gib)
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

func (w *world) quorate() bool {
	up := 0
	for _, n := range w.nodes {
		if !n.Down {
			up++
		}
	}
	return 2*up > len(w.nodes)
}

func (w *world) needQuorum() error {
	if !w.quorate() {
		return die("cluster not ready - no quorum?")
	}
	return nil
}
