package databasetest

import (
	"io"
	"net"
	"sync"
	"testing"
)

// Link is a way to a PostgreSQL store that can be held up, as by a busy server or a bad network.
type Link struct {
	Store
	open sync.RWMutex
}

// Link returns another way to the store.
func (s Store) Link(tb testing.TB) *Link {
	tb.Helper()
	address, listener := s.address(tb), listen(tb)
	server := address.Host
	address.Host = listener.Addr().String()
	link := &Link{Store: Store{Dir: s.Dir, URL: address.String()}}
	go func() {
		for {
			client, err := listener.Accept()
			if err != nil {
				return
			}
			go link.relay(client, server)
		}
	}()
	return link
}

// Hold lets nothing through to the server until release is called.
func (l *Link) Hold() (release func()) {
	l.open.Lock()
	return sync.OnceFunc(l.open.Unlock)
}

func (l *Link) relay(client net.Conn, address string) {
	defer client.Close()
	server, err := net.Dial("tcp", address)
	if err != nil {
		return
	}
	go func() {
		defer server.Close()
		_, _ = io.Copy(heldWriter{server, l}, client)
	}()
	_, _ = io.Copy(client, server)
}

type heldWriter struct {
	to   io.Writer
	link *Link
}

func (w heldWriter) Write(data []byte) (int, error) {
	w.link.open.RLock()
	defer w.link.open.RUnlock()
	return w.to.Write(data)
}
