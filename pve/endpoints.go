package pve

import (
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
)

const apiRoot = "/api2/json"

type endpoint struct {
	url  *url.URL
	node string // who answers there, once known
}

// endpoints orders the ways into the cluster: one that fails goes to the back.
type endpoints struct {
	count    int
	answered atomic.Bool // Proxmox has, at any of them

	mu       sync.Mutex
	list     []*endpoint
	failures map[*endpoint]bool
}

func parseEndpoints(addresses []string) (*endpoints, error) {
	if len(addresses) == 0 {
		return nil, errors.New("no endpoint is configured")
	}
	e := &endpoints{count: len(addresses), failures: map[*endpoint]bool{}}
	for i, address := range addresses {
		u, err := parseEndpoint(address)
		if err != nil {
			return nil, fmt.Errorf("endpoint %d %w: write it like https://pve1.example.org:8006", i+1, err)
		}
		e.list = append(e.list, &endpoint{url: u})
	}
	return e, nil
}

// parseEndpoint never quotes the address, which may hold a password.
func parseEndpoint(address string) (*url.URL, error) {
	bare := !strings.Contains(address, "://")
	if bare {
		address = "https://" + address
	}
	u, err := url.Parse(address)
	switch {
	case err != nil || u.Hostname() == "":
		return nil, errors.New("is not a URL")
	case u.Scheme != "https" && u.Scheme != "http":
		return nil, errors.New("is not an HTTPS URL")
	case u.User != nil:
		return nil, errors.New("holds credentials")
	case bare && u.Port() == "":
		u.Host += ":8006"
	}
	prefix := strings.TrimSuffix(strings.TrimRight(u.Path, "/"), apiRoot)
	return &url.URL{Scheme: u.Scheme, Host: u.Host, Path: prefix + apiRoot}, nil
}

// order returns the endpoints to try. An upload prefers its own node's endpoint, which spares the
// cluster a copy over SSH, and then one that may turn out to be it.
func (e *endpoints) order(req request) []*endpoint {
	e.mu.Lock()
	defer e.mu.Unlock()
	ordered := slices.Clone(e.list)
	if req.upload == nil {
		return ordered
	}
	ordered = slices.DeleteFunc(ordered, func(to *endpoint) bool { return slices.Contains(req.upload.avoid, to) })
	rank := func(to *endpoint) int {
		switch {
		case e.failures[to]:
			return 3
		case to.node == req.node():
			return 0
		case to.node == "":
			return 1
		}
		return 2
	}
	slices.SortStableFunc(ordered, func(a, b *endpoint) int { return rank(a) - rank(b) })
	return ordered
}

func (e *endpoints) current() *endpoint {
	e.mu.Lock()
	defer e.mu.Unlock()
	return e.list[0]
}

func (e *endpoints) failed(to *endpoint) {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.failures[to] = true
	e.list = append(slices.DeleteFunc(e.list, func(other *endpoint) bool { return other == to }), to)
}

// identify records who answers at an endpoint, or with nil at the current one.
func (e *endpoints) identify(to *endpoint, node string) {
	e.mu.Lock()
	defer e.mu.Unlock()
	if to == nil {
		to = e.list[0]
	}
	to.node = node
	delete(e.failures, to)
}

// HasEndpoint reports whether one of the endpoints is known to be that node, and to answer.
func (c *Client) HasEndpoint(node string) bool {
	c.endpoints.mu.Lock()
	defer c.endpoints.mu.Unlock()
	return slices.ContainsFunc(c.endpoints.list, func(to *endpoint) bool {
		return to.node == node && !c.endpoints.failures[to]
	})
}

// ContactedNode returns the node that answers at the current endpoint, or "" until a reply has told.
func (c *Client) ContactedNode() string {
	c.endpoints.mu.Lock()
	defer c.endpoints.mu.Unlock()
	return c.endpoints.list[0].node
}
