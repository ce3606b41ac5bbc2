package pvesim

import (
	"bufio"
	"bytes"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"net/http"
	"sync"
	"time"
)

const (
	requestsPerConnection = 100
	maxHeaderLines        = 64
	maxHeaderBytes        = 8 << 10
)

// sockets are the cluster's listeners and connections.
type sockets struct {
	mu        sync.Mutex
	closed    bool
	addresses map[*node]string
	listeners map[*node]net.Listener
	conns     map[net.Conn]*node
	serving   sync.WaitGroup
	host      string // where Listen was asked to listen
	identity  func() identity
}

// Listen serves HTTPS: the first node at the address, such as 127.0.0.1:0, and each other node on a free port of
// the same host.
func (c *Cluster) Listen(address string) error {
	host, _, err := net.SplitHostPort(address)
	if err != nil {
		return err
	}
	if c.Endpoint() != memoryURL(c.w.nodes[0]) {
		return errors.New("the cluster is listening already")
	}
	c.sockets.host = host
	for _, n := range c.w.nodes {
		if err := c.open(n, address); err != nil {
			return err
		}
		if err := c.setListening(n, !c.isDown(n)); err != nil {
			return err
		}
		address = net.JoinHostPort(host, "0")
	}
	return nil
}

// Endpoint returns the first node's URL: see [Cluster.Endpoints].
func (c *Cluster) Endpoint() string { return c.Endpoints()[0] }

// Endpoints returns each node's URL, without /api2/json, in the scenario's order. Before [Cluster.Listen] they
// have the form https://pve1:8006, and work only in memory.
func (c *Cluster) Endpoints() []string {
	c.sockets.mu.Lock()
	defer c.sockets.mu.Unlock()
	var urls []string
	for _, n := range c.w.nodes {
		if address, listening := c.sockets.addresses[n]; listening {
			urls = append(urls, "https://"+address)
		} else {
			urls = append(urls, memoryURL(n))
		}
	}
	return urls
}

func memoryURL(n *node) string { return "https://" + n.Name + ":8006" }

// nodeAt finds a node by its name or its listener's address.
func (c *Cluster) nodeAt(address string) *node {
	host, _, _ := net.SplitHostPort(address)
	c.sockets.mu.Lock()
	defer c.sockets.mu.Unlock()
	for _, n := range c.w.nodes {
		if n.Name == host || n.Name == address || c.sockets.addresses[n] == address {
			return n
		}
	}
	return nil
}

func (c *Cluster) open(n *node, address string) error {
	d := &c.sockets
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.closed {
		return net.ErrClosed
	}
	listener, err := net.Listen("tcp", address)
	if err != nil {
		return err
	}
	d.listeners[n], d.addresses[n] = listener, listener.Addr().String()
	d.serving.Go(func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			c.attend(n, conn)
		}
	})
	return nil
}

// setListening makes a node refuse connections and drop those that it has, or listen again where it did.
func (c *Cluster) setListening(n *node, open bool) error {
	d := &c.sockets
	d.mu.Lock()
	if !open {
		d.shut(n)
	}
	address, listening := d.addresses[n], d.listeners[n] != nil
	d.mu.Unlock()
	if open && address != "" && !listening {
		return c.open(n, address)
	}
	return nil
}

// shut closes one node's listener and connections, or with nil everyone's.
func (d *sockets) shut(n *node) {
	for owner, listener := range d.listeners {
		if n == nil || owner == n {
			listener.Close()
			delete(d.listeners, owner)
		}
	}
	for conn, owner := range d.conns {
		if n == nil || owner == n {
			conn.Close()
		}
	}
}

func (d *sockets) close() {
	d.mu.Lock()
	d.closed = true
	d.shut(nil)
	d.mu.Unlock()
	d.serving.Wait()
}

// attend serves a connection in the background, unless the cluster is closed.
func (c *Cluster) attend(n *node, conn net.Conn) bool {
	d := &c.sockets
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.closed {
		conn.Close()
		return false
	}
	d.conns[conn] = n
	d.serving.Go(func() {
		c.converse(n, tls.Server(idleLimitedConn{conn}, d.identity().configs[n]))
		conn.Close()
		d.mu.Lock()
		defer d.mu.Unlock()
		delete(d.conns, conn)
	})
	return true
}

// idleLimitedConn gives up on a peer that is idle for too long.
type idleLimitedConn struct{ net.Conn }

func (c idleLimitedConn) Read(p []byte) (int, error) {
	if err := c.SetReadDeadline(time.Now().Add(idleTimeout)); err != nil {
		return 0, err
	}
	return c.Conn.Read(p)
}

// converse speaks HTTP itself, because net/http cannot put an error's text in the status line.
func (c *Cluster) converse(n *node, conn *tls.Conn) {
	defer conn.Close()
	// The buffer holds a whole TLS record, so an upload's reads end where the client's records do.
	reader := bufio.NewReaderSize(conn, 32<<10)
	for served := 1; ; served++ {
		req, err := http.ReadRequest(reader)
		if err != nil || oversized(req) {
			return
		}
		r := c.w.admit(n, req)
		if r == nil {
			return
		}
		answer := r.serve(req)
		if answer.status == 0 {
			return
		}
		answer.close = answer.close || req.Close || served == requestsPerConnection
		if _, err := conn.Write(answer.wire()); err != nil || answer.close {
			return
		}
	}
}

func oversized(req *http.Request) bool {
	var head bytes.Buffer
	_ = req.Header.Write(&head) // A buffer cannot fail.
	return len(req.Header) >= maxHeaderLines || len(req.RequestURI)+head.Len() > maxHeaderBytes
}

func (r reply) wire() []byte {
	var b bytes.Buffer
	fmt.Fprintf(&b, "HTTP/1.1 %d %s\r\n", r.status, r.reason)
	_ = r.header().Write(&b) // A buffer cannot fail.
	b.WriteString("\r\n")
	return append(b.Bytes(), r.body...)
}
