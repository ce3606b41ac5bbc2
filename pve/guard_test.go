package pve_test

import (
	"context"
	"errors"
	"net"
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
