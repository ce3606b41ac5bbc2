package pvesim_test

import (
	"bytes"
	"slices"
	"testing"
	"testing/synctest"

	"github.com/google/go-cmp/cmp"

	"seedd/internal/pvesim"
)

func TestALifeCycleLeavesATrueJournalOverEveryTransport(t *testing.T) {
	for _, version := range []pvesim.Version{pvesim.V7, pvesim.V8, pvesim.V9} {
		s := pvesim.Default()
		s.Version = version
		t.Run(string(version)+"/round tripper", func(t *testing.T) { simulate(t, s, liveOneLife) })
		t.Run(string(version)+"/TLS in memory", func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				sim := start(t, s)
				transport := trusting(t, sim.CA())
				transport.DialContext = sim.DialContext
				liveOneLife(t, sim, newClient(t, transport, sim.Endpoint(), sim.Token()))
			})
		})
	}
	t.Run("loopback", func(t *testing.T) {
		sim, c := listen(t, pvesim.V9)
		liveOneLife(t, sim, c)
	})
}

// listen starts the default cluster, without latencies, on loopback.
func listen(t *testing.T, version pvesim.Version) (*pvesim.Cluster, *client) {
	s := pvesim.Default()
	s.Version, s.Latency = version, pvesim.Instant()
	sim := start(t, s)
	check(t, sim.Listen("127.0.0.1:0"))
	return sim, newClient(t, trusting(t, sim.CA()), sim.Endpoint(), sim.Token())
}

func liveOneLife(t *testing.T, sim *pvesim.Cluster, c *client) {
	const volid = "cephfs:iso/a.iso"
	before, vm := sim.State(), vmPath("pve2", 100)
	iso := slices.Concat([]byte("start"), make([]byte, 70000), []byte("middle"), make([]byte, 70000))

	c.succeed(c.upload("pve1", "cephfs", "a.iso", iso))
	c.succeed(c.hashCheck("pve2", "cephfs", "a.iso", iso))
	c.succeed(c.clone(9000, 100, "target=pve2", "name=web"))
	c.succeed(c.put(vm+"/config", "delete=ide2", "scsi1="+volid+",media=cdrom"))
	c.succeed(c.put(vm+"/resize", "disk=scsi0", "size=8G"))
	c.succeed(c.post(vm + "/status/start"))

	if stored, _ := sim.State().ISO("pve2", volid); !bytes.Equal(stored.Bytes(), iso) {
		t.Error("the stored bytes differ from the uploaded ones")
	}
	state, _ := sim.State().VM(100)
	wantEqual(t, "the disk", state.Config["scsi0"], "ceph:base-9000-disk-0/vm-100-disk-0,size=8G")

	c.succeed(c.post(vm + "/status/stop"))
	c.succeed(c.delete(vm, "purge=1"))
	c.succeed(c.delete(storagePath("pve3", "cephfs") + "/content/" + volid))
	sim.Wait()

	if diff := cmp.Diff(before, sim.State()); diff != "" {
		t.Errorf("something is left:\n%s", diff)
	}
	var kinds []pvesim.EffectKind
	for _, e := range sim.Journal() {
		kinds = append(kinds, e.Kind)
		wantEqual(t, "the author", e.Who, "seedd@pve!sim")
		want := []pvesim.Medium{{Slot: "scsi1", Volume: volid, SHA256: sum(iso)}}
		if e.Kind == pvesim.VMStarted && !slices.Equal(e.Media, want) {
			t.Errorf("started with %v, want %v", e.Media, want)
		}
	}
	want := []pvesim.EffectKind{
		pvesim.FileWritten, pvesim.FileHashed, pvesim.VMReserved, pvesim.VMCreated, pvesim.DiskFreed, pvesim.VMChanged,
		pvesim.VMChanged,
		pvesim.VMStarted, pvesim.VMStopped, pvesim.DiskFreed, pvesim.VMDestroyed, pvesim.VMReleased, pvesim.FileDeleted,
	}
	if diff := cmp.Diff(want, kinds); diff != "" {
		t.Errorf("the journal differs:\n%s", diff)
	}
}
