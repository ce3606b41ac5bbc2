package pve_test

import (
	"context"
	"crypto/tls"
	"errors"
	"io"
	"net"
	"net/http"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"seedd/internal/pvesim"
	"seedd/pve"
)

// silentAt is a real transport to the cluster, on which the named hosts accept a connection and never say a word.
func silentAt(sim *pvesim.Cluster, hosts string) *http.Transport {
	return &http.Transport{
		TLSClientConfig: &tls.Config{InsecureSkipVerify: true}, TLSHandshakeTimeout: 10 * time.Second,
		DialContext: func(ctx context.Context, network, address string) (net.Conn, error) {
			if host, _, _ := net.SplitHostPort(address); !strings.Contains(hosts, host) {
				return sim.DialContext(ctx, network, address)
			}
			near, far := net.Pipe()
			go io.Copy(io.Discard, far) //nolint:errcheck // it ends when the client hangs up
			return near, nil
		},
	}
}

func TestASilentClusterIsGivenUpWithinAMinute(t *testing.T) {
	for _, endpoints := range []string{
		"http://a", "https://a", "http://a http://b", "a b c", "http://a http://b http://c http://d http://e http://f",
	} {
		for _, cfg := range []pve.Config{{Token: "ci@pve!t=secret"}, {Username: "ci@pve", Password: "secret"}} {
			synctest.Test(t, func(t *testing.T) {
				cfg.Endpoints, cfg.Transport = strings.Fields(endpoints), silentAt(nil, "abcdef")
				client, began := must(pve.New(cfg)), time.Now()
				var all sync.WaitGroup
				for range 3 {
					all.Go(func() {
						_, err := client.Resources(t.Context())
						if took := time.Since(began); pve.KindOf(err) != pve.Unreachable || took >= time.Minute {
							t.Errorf("%s, after %s: %v", endpoints, took, err)
						}
					})
				}
				all.Wait()
				time.Sleep(time.Minute) // for handshakes that nobody awaits
				client.Close()
			})
		}
	}
}

func TestASilentEndpointDoesNotHideTheNext(t *testing.T) {
	inMemory(t, withWeb(), pve.Config{}, func(t *testing.T, sim *pvesim.Cluster, _ *pve.Client) {
		connect := func(first string) *pve.Client {
			endpoints := []string{first, sim.Endpoint()}
			return must(pve.New(pve.Config{Endpoints: endpoints, Token: sim.Token(), Transport: silentAt(sim, "mute")}))
		}
		reader, writer := connect("http://mute"), connect("https://mute")
		defer reader.Close()
		defer writer.Close()
		if _, err := reader.Version(t.Context()); err != nil {
			t.Error(err)
		}
		// A write that got no further than the handshake has not left.
		if _, err := writer.Stop(t.Context(), web, false); err != nil {
			t.Error(err)
		}
	})
}

func TestANodeThatRefusesCostsLittleTimeAndIsNamed(t *testing.T) {
	inMemory(t, withWeb(), pve.Config{}, func(t *testing.T, sim *pvesim.Cluster, client *pve.Client) {
		check(sim.SetAPIDown("pve2", true))
		began := time.Now()
		for range 20 {
			_, err := client.VMs(t.Context(), "pve2")
			if pve.KindOf(err) != pve.NodeDown || !strings.Contains(err.Error(), "node pve2") {
				t.Fatal(err)
			}
		}
		if took := time.Since(began); took > 1500*time.Millisecond {
			t.Errorf("20 reads took %s", took)
		}

		check(sim.SetAPIDown("pve2", false))
		must(client.VMs(t.Context(), "pve2"))
		check(sim.AddFault(pvesim.Fault{Kind: pvesim.HopRefused, Times: 3}))
		if _, err := client.VMs(t.Context(), "pve2"); err != nil {
			t.Errorf("a node that is back gets no second try: %v", err)
		}
	})
}

func TestOneRefusalAndASlowSearchForQuorumDoNotMakeANodeAway(t *testing.T) {
	inMemory(t, withWeb(), pve.Config{}, func(t *testing.T, sim *pvesim.Cluster, _ *pve.Client) {
		client := must(pve.New(pve.Config{Endpoints: sim.Endpoints(), Token: sim.Token(), Transport: sim.Transport()}))
		check(sim.AddFault(pvesim.Fault{Kind: pvesim.HopRefused, Path: "/qemu$", Times: 1}))
		check(sim.AddFault(pvesim.Fault{Kind: pvesim.HopTimeout, Path: "/cluster/resources", Times: 1}))
		if _, err := client.VMs(t.Context(), "pve2"); err != nil {
			t.Error(err)
		}
	})
}

func TestAnErrorAtTheTimeLimitNamesTheNode(t *testing.T) {
	inMemory(t, withWeb(), pve.Config{}, func(t *testing.T, sim *pvesim.Cluster, client *pve.Client) {
		upid := must(client.Stop(t.Context(), web, false))
		check(sim.SetAPIDown("pve2", true))
		for _, call := range []func(context.Context) error{
			func(ctx context.Context) error { return errOf(client.VMs(ctx, "pve2")) },
			func(ctx context.Context) error { return errOf(client.Wait(ctx, upid)) },
		} {
			ctx, cancel := context.WithTimeout(t.Context(), 300*time.Millisecond)
			err := call(ctx)
			cancel()
			if !errors.Is(err, context.DeadlineExceeded) ||
				!strings.Contains(err.Error(), "node pve2 does not answer") {
				t.Error(err)
			}
			_, _ = client.VMs(t.Context(), "pve2")
		}
	})
}
