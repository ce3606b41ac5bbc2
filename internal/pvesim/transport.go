package pvesim

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptrace"
	"syscall"
)

// Transport returns a round tripper that hands requests straight to the node that the URL's host names, as in
// https://pve1:8006, with no socket and no TLS. A request goes on in the cluster when its context is cancelled.
func (c *Cluster) Transport() http.RoundTripper { return transport{c} }

type transport struct{ c *Cluster }

func (t transport) RoundTrip(req *http.Request) (*http.Response, error) {
	arrived := *req
	if req.Body == nil {
		arrived.Body = http.NoBody
	} else if req.Body != http.NoBody && req.ContentLength == 0 {
		arrived.ContentLength = -1
	}
	if trace := httptrace.ContextClientTrace(req.Context()); trace != nil && trace.GotConn != nil {
		// As in net/http, this is the client's last chance to withdraw.
		conn, _ := net.Pipe()
		trace.GotConn(httptrace.GotConnInfo{Conn: conn})
	}
	r, err := t.admit(&arrived)
	if err != nil {
		arrived.Body.Close()
		return nil, err
	}
	answered := make(chan reply, 1)
	go func() {
		answer := r.serve(&arrived)
		arrived.Body.Close()
		answered <- answer
	}()
	select {
	case <-req.Context().Done():
		return nil, context.Cause(req.Context())
	case answer := <-answered:
		if answer.status == 0 {
			return nil, io.EOF
		}
		return &http.Response{
			Status: fmt.Sprintf("%d %s", answer.status, answer.reason), StatusCode: answer.status,
			Proto: "HTTP/1.1", ProtoMajor: 1, ProtoMinor: 1, Header: answer.header(), Close: answer.close, Request: req,
			Body: io.NopCloser(bytes.NewReader(answer.body)), ContentLength: int64(len(answer.body)),
		}, nil
	}
}

func (t transport) admit(req *http.Request) (*call, error) {
	if req.Context().Err() != nil {
		return nil, context.Cause(req.Context())
	}
	if n := t.c.nodeAt(req.URL.Host); n != nil {
		if r := t.c.w.admit(n, req); r != nil {
			return r, nil
		}
	}
	return nil, errRefused()
}

func errRefused() error { return &net.OpError{Op: "dial", Net: "tcp", Err: syscall.ECONNREFUSED} }

// DialContext connects to a node in memory, for an http.Transport that trusts [Cluster.CA]. The address's host is
// the node's name. Unlike [Cluster.Transport], this goes through TLS and the real connection handling.
func (c *Cluster) DialContext(_ context.Context, _, address string) (net.Conn, error) {
	n := c.nodeAt(address)
	if n == nil || c.isDown(n) {
		return nil, errRefused()
	}
	// A relay between two pipes buffers like a socket, so that both ends may write at once.
	client, near := net.Pipe()
	far, server := net.Pipe()
	if !c.attend(n, server) {
		return nil, errRefused()
	}
	relay := func(to, from net.Conn) {
		_, _ = io.Copy(to, from) // Either end's closing ends the relay.
		to.Close()
	}
	go relay(far, near)
	go relay(near, far)
	return client, nil
}

func (c *Cluster) isDown(n *node) bool {
	c.w.enter()
	defer c.w.leave()
	return !n.listens()
}
