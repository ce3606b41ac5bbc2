package pve

import (
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"
)

// sshPause is how long uploads to a node avoid the endpoints that could not reach it over SSH.
const sshPause = time.Minute

// brokenSSH remembers the uploads that failed with InnerSSH, since each leaves its file on the contacted node.
type brokenSSH struct {
	mu     sync.Mutex
	byNode map[string]sshFailures
}

type sshFailures struct {
	from   []*endpoint
	copies int
	latest time.Time
}

func (b *brokenSSH) record(node string, from *endpoint) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.byNode == nil {
		b.byNode = map[string]sshFailures{}
	}
	failures := b.byNode[node]
	if !slices.Contains(failures.from, from) {
		failures.from = append(failures.from, from)
	}
	b.byNode[node] = sshFailures{failures.from, failures.copies + 1, time.Now()}
}

// from returns the endpoints to avoid.
func (b *brokenSSH) from(node string) []*endpoint {
	b.mu.Lock()
	defer b.mu.Unlock()
	if time.Since(b.byNode[node].latest) > sshPause {
		delete(b.byNode, node)
	}
	return slices.Clone(b.byNode[node].from)
}

func (b *brokenSSH) describe(node string) string {
	b.mu.Lock()
	defer b.mu.Unlock()
	failures := b.byNode[node]
	return fmt.Sprintf("node %s cannot be reached over the cluster's own SSH from %s: mend that, or list the node "+
		"among the endpoints. Each refused upload (%d for this node) left a world-readable copy of its file on "+
		"the refusing node: remove /var/tmp/pveupload-* there", node, hosts(failures.from), failures.copies)
}

func hosts(endpoints []*endpoint) string {
	names := make([]string, len(endpoints))
	for i, e := range endpoints {
		names[i] = e.url.Host
	}
	return strings.Join(names, ", ")
}
