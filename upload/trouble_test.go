package upload_test

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"seedd/internal/pvesim"
	"seedd/pve"
	"seedd/upload"
)

var onPVE3 = upload.Target{Node: "pve3", Storage: "local"}

func simulate(t *testing.T, scenario pvesim.Scenario, test func(*testing.T, *pvesim.Cluster, *upload.Placer)) {
	synctest.Test(t, func(t *testing.T) {
		cluster, client := connect(scenario)
		defer cluster.Close()
		test(t, cluster, upload.New(client))
	})
}

func withoutSSH() pvesim.Scenario {
	scenario := pvesim.Default()
	scenario.Nodes[2].NoSSH = true
	return scenario
}

func TestBrokenSSHStopsUploadsEarlyAndNamesTheCopy(t *testing.T) {
	simulate(t, withoutSSH(), func(t *testing.T, cluster *pvesim.Cluster, placer *upload.Placer) {
		for i := range 10 {
			_, err := placer.Place(t.Context(), describe(fmt.Sprint(i)), onPVE3)
			for _, phrase := range []string{"node pve3", "SSH from pve1", "(1 for this node)", "/var/tmp/pveupload-"} {
				if pve.KindOf(err) != pve.InnerSSH || !strings.Contains(err.Error(), phrase) {
					t.Fatalf("want %q: %v", phrase, err)
				}
			}
		}
		if copies := cluster.State().Spools; len(copies) != 1 {
			t.Errorf("left in /var/tmp: %v", copies)
		}

		if err := cluster.SetSSHDown("pve3", false); err != nil {
			t.Fatal(err)
		}
		time.Sleep(time.Minute)
		if _, err := placer.Place(t.Context(), describe(content), onPVE3); err != nil {
			t.Errorf("with SSH mended: %v", err)
		}
	})
}

func TestSharedStorageNeedsNoSSH(t *testing.T) {
	simulate(t, withoutSSH(), func(t *testing.T, cluster *pvesim.Cluster, placer *upload.Placer) {
		_, err := placer.Place(t.Context(), describe(content), upload.Target{
			Node: "pve3", Storage: "cephfs", Shared: true,
		})
		if state := cluster.State(); err != nil || len(state.ISOs) != 1 || len(state.Spools) > 0 {
			t.Errorf("%v: stored %v, left %v", err, state.ISOs, state.Spools)
		}
	})
}

func TestTheNodesOwnEndpointNeedsNoSSH(t *testing.T) {
	simulate(t, withoutSSH(), func(t *testing.T, cluster *pvesim.Cluster, _ *upload.Placer) {
		client, err := pve.New(pve.Config{
			Endpoints: cluster.Endpoints(), Token: cluster.Token(), Transport: cluster.Transport(),
		})
		if err != nil {
			t.Fatal(err)
		}
		placed, err := upload.New(client).Place(t.Context(), describe(content), onPVE3)
		if _, stored := cluster.State().ISO("pve3", placed.VolID); err != nil || !stored {
			t.Fatal(err)
		}
		if want := fmt.Sprintf("(%d for", len(cluster.State().Spools)); !strings.Contains(placed.Warning, want) {
			t.Errorf("want %q in %q", want, placed.Warning)
		}
	})
}

func TestAStopAwaitsTheTransferAndItsTaskAndBeginsNothing(t *testing.T) {
	for _, faults := range [][]pvesim.Fault{nil, {{Kind: pvesim.LoseReply, Path: "/upload"}}} {
		scenario := pvesim.Default()
		scenario.Faults, scenario.Latency.Upload = faults, time.Minute
		simulate(t, scenario, func(t *testing.T, cluster *pvesim.Cluster, placer *upload.Placer) {
			file, to, stop := describe(content), onPVE3, make(chan struct{})
			open := file.Open
			to.Stop, file.Open = stop, func() (io.ReadCloser, error) {
				close(stop)
				time.Sleep(time.Second)
				return open()
			}
			_, err := placer.Place(t.Context(), file, to)
			stored, _ := cluster.State().ISO("pve3", pve.ISOVolume("local", file.Name))
			if !errors.Is(err, context.Canceled) || stored.SHA256 != file.SHA256 {
				t.Errorf("%v: stored %q", err, stored.Bytes())
			}

			before := len(cluster.Requests())
			for _, request := range cluster.Requests() {
				if strings.HasSuffix(request.Path, "/download-url") {
					t.Error("a hash check began after the stop")
				}
			}
			_, err = placer.Place(t.Context(), describe("another"), to)
			if uploads, _ := sent(cluster); !errors.Is(err, context.Canceled) || uploads != 1 {
				t.Errorf("%v, after %v", err, cluster.Requests()[before:])
			}
		})
	}
}

type panicking struct{}

func (panicking) Read([]byte) (int, error) { panic("a bug in Read") }
func (panicking) Close() error             { panic("a bug in Close") }

func TestAPanicKillsNothingAndKeepsNoGate(t *testing.T) {
	simulate(t, pvesim.Default(), func(t *testing.T, cluster *pvesim.Cluster, _ *upload.Placer) {
		client, err := pve.New(pve.Config{Endpoints: cluster.Endpoints(), Token: cluster.Token(),
			Transport: &http.Transport{
				DialContext: cluster.DialContext, TLSClientConfig: &tls.Config{InsecureSkipVerify: true},
			}})
		if err != nil {
			t.Fatal(err)
		}
		defer client.Close()
		placer := upload.New(client)
		ctx, cancel := context.WithTimeout(t.Context(), time.Hour)
		defer cancel()
		file := describe(content)
		file.Open = func() (io.ReadCloser, error) { return panicking{}, nil }
		if _, err := placer.Place(ctx, file, onPVE3); err == nil || !strings.Contains(err.Error(), "a bug in Read") {
			t.Error(err)
		}
		func() {
			defer func() { _ = recover() }()
			file.Open = func() (io.ReadCloser, error) { panic("a bug in Open") }
			_, _ = placer.Place(ctx, file, onPVE3)
		}()
		if _, err := placer.Place(ctx, describe(content), onPVE3); err != nil {
			t.Error(err)
		}
	})
}
