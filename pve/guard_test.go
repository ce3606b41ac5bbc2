package pve_test

import (
	"context"
	"errors"
	"io"
	"net"
	"net/http"
	"net/http/httptrace"
	"sync/atomic"
	"testing"
	"time"

	"seedd/internal/pvesim"
	"seedd/pve"
)

var errTooLate = errors.New("too late")

func until(ctx context.Context, limit time.Duration) context.Context {
	end := time.Now().Add(limit)
	return pve.WithGuard(ctx, func() error {
		if time.Now().After(end) {
			return errTooLate
		}
		return nil
	})
}

func wantRefused(t *testing.T, sim *pvesim.Cluster, err error) {
	t.Helper()
	time.Sleep(time.Minute)
	if vm, _ := sim.State().VM(web.VMID); !errors.Is(err, errTooLate) || pve.MayHaveRun(err) || !vm.Running {
		t.Errorf("running is %t: %v", vm.Running, err)
	}
}

func TestEveryGuardHoldsAndReadsPass(t *testing.T) {
	inMemory(t, withWeb(), pve.Config{}, func(t *testing.T, sim *pvesim.Cluster, client *pve.Client) {
		for _, ctx := range []context.Context{
			until(until(t.Context(), -1), time.Hour), until(until(t.Context(), time.Hour), -1),
		} {
			must(client.Status(ctx, web))
			wantRefused(t, sim, errOf(client.Stop(ctx, web, false)))
		}
		must(client.Stop(until(until(t.Context(), time.Hour), time.Hour), web, false))
	})
}

func TestAGuardIsAskedAfterTheWaitForAConnection(t *testing.T) {
	for _, busy := range []bool{false, true} {
		inMemory(t, withWeb(), pve.Config{}, func(t *testing.T, sim *pvesim.Cluster, _ *pve.Client) {
			var dials atomic.Int32
			transport := silentAt(sim, "")
			transport.MaxConnsPerHost = 1
			transport.DialContext = func(ctx context.Context, network, address string) (net.Conn, error) {
				if dials.Add(1) == 1 {
					time.Sleep(3 * time.Second)
				}
				return sim.DialContext(ctx, network, address)
			}
			client := must(pve.New(pve.Config{
				Endpoints: sim.Endpoints()[:1], Token: sim.Token(), Transport: transport,
			}))
			defer client.Close()
			if busy {
				// The write then gets the connection that this read has used.
				go client.Version(t.Context()) //nolint:errcheck // it only takes the connection
				time.Sleep(time.Millisecond)
			}
			wantRefused(t, sim, errOf(client.Stop(until(t.Context(), time.Second), web, false)))
		})
	}
}

// net/http's writer races with the end of the request's context. Here it always wins.
func TestARefusedWriteFindsItsConnectionClosed(t *testing.T) {
	var connected bool
	var written error
	client := clientOf(roundTripFunc(func(req *http.Request) (*http.Response, error) {
		near, far := net.Pipe()
		defer near.Close()
		go io.Copy(io.Discard, far) //nolint:errcheck // it ends with the connection
		connected = true
		httptrace.ContextClientTrace(req.Context()).GotConn(httptrace.GotConnInfo{Conn: near})
		written = req.Write(near)
		return nil, io.EOF
	}), "pve1")
	_, err := client.Destroy(pve.WithGuard(t.Context(), func() error {
		if connected {
			return errTooLate
		}
		return nil
	}), web)
	if written == nil || !errors.Is(err, errTooLate) {
		t.Errorf("the write gave %v, and the call %v", written, err)
	}
}
