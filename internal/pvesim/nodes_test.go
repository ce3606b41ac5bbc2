package pvesim_test

import (
	"io"
	"net/http"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"seedd/internal/pvesim"
)

func TestANodeThatIsDownIsUnreachableAndCostsQuorum(t *testing.T) {
	simulate(t, pvesim.Default(), func(t *testing.T, sim *pvesim.Cluster, c *client) {
		check(t, sim.SetNodeDown("pve2", true))
		c.fail(c.get("/nodes/pve2/qemu"), "595 No route to host")
		c.fail(c.upload("pve2", "cephfs", "a.iso", nil), "can't activate storage 'cephfs' on node 'pve2'")
		c.fail(newClient(t, sim.Transport(), sim.Endpoints()[1], sim.Token()).get("/version"), "connection refused")
		wantEqual(t, "its status", data[[]resource](c.get("/nodes"))[1].Status, "offline")
		c.succeed(c.clone(9000, 100, "target=pve2"))

		check(t, sim.SetNodeDown("pve3", true))
		c.fail(c.clone(9000, 101), "no quorum")
		check(t, sim.SetNodeDown("pve2", false))
		c.succeed(c.post(vmPath("pve2", 100) + "/status/start"))
	})
}

func TestAListenerRefusesWhileItsNodeIsDown(t *testing.T) {
	sim, c := listen(t, pvesim.V9)
	c.succeed(c.get("/version"))
	check(t, sim.SetNodeDown("pve1", true))
	wantEqual(t, "the status", c.get("/version").status, 0)
	c.succeed(newClient(t, c.http.Transport, sim.Endpoints()[1], sim.Token()).get("/version"))
	check(t, sim.SetNodeDown("pve1", false))
	c.succeed(c.get("/version"))
}

func TestAnIdleConnectionIsClosedAfterFiveSeconds(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		conn, err := start(t, pvesim.Default()).DialContext(t.Context(), "tcp", "pve1:8006")
		check(t, err)
		defer conn.Close()
		began := time.Now()
		_, _ = io.Copy(io.Discard, conn)
		wantEqual(t, "its life", time.Since(began), 5*time.Second)
	})
}

func TestAWrongTokenIsRefusedAfterThreeSeconds(t *testing.T) {
	simulate(t, pvesim.Default(), func(t *testing.T, _ *pvesim.Cluster, c *client) {
		began := time.Now()
		wantEqual(t, "the status", c.as("seedd@pve!sim=wrong").get("/version").status, http.StatusUnauthorized)
		wantEqual(t, "the delay", time.Since(began), 3*time.Second)
	})
}

func TestAFalselySharedStorageFailsOnTheOtherNodes(t *testing.T) {
	s := pvesim.Default()
	s.Storages = append(s.Storages, pvesim.Storage{
		Name: "seeds", Type: "dir", Content: []string{"iso"}, FalselyShared: true,
	})
	simulate(t, s, func(t *testing.T, _ *pvesim.Cluster, c *client) {
		wantEqual(t, "its claim", data[struct{ Shared int }](c.get(storagePath("pve2", "seeds")+"/status")).Shared, 1)
		c.succeed(c.upload("pve1", "seeds", "a.iso", []byte("a")))
		c.succeed(c.clone(9000, 100, "target=pve2"))
		c.fail(c.put(vmPath("pve2", 100)+"/config", "ide2=seeds:iso/a.iso,media=cdrom"),
			"volume 'seeds:iso/a.iso' does not exist")
	})
}

func TestLocalDisksReachAnotherNodeOnlyByMigration(t *testing.T) {
	simulate(t, pvesim.Default(), func(t *testing.T, sim *pvesim.Cluster, c *client) {
		vm := vmPath("pve1", 100)
		c.fail(c.clone(9001, 100, "target=pve2"), "can't clone VM to node 'pve2' (VM uses local storage)")
		c.fail(c.clone(9000, 100, "target=pve2", "full=1", "storage=local-lvm"),
			"can't clone to non-shared storage 'local-lvm'")
		c.succeed(c.clone(9001, 100, "full=1"))
		c.succeed(c.upload("pve1", "local", "a.iso", []byte("a")))
		c.succeed(c.put(vm+"/config", "ide0=local:iso/a.iso,media=cdrom"))
		blocked := c.post(vm+"/migrate", "target=pve2")
		c.fail(blocked, "migration aborted")
		wantText(t, "the log", c.log(blocked), "local cdrom image")

		c.succeed(c.put(vm+"/config", "delete=ide0"))
		c.succeed(c.post(vm+"/migrate", "target=pve2"))
		c.succeed(c.post(vmPath("pve2", 100) + "/status/start"))
		c.fail(c.get(vm+"/config"), "does not exist")
		if slices.ContainsFunc(sim.State().Disks,
			func(d pvesim.VolumeState) bool { return d.Owner == 100 && d.Node != "pve2" }) {
			t.Error("a disk stayed behind")
		}
	})
}

func TestAVMIDHeldElsewhereFailsInsideTheTask(t *testing.T) {
	s := pvesim.Default()
	s.VMs = []pvesim.VM{{ID: 100, Node: "pve2"}, {ID: 101, Container: true}}
	simulate(t, s, func(t *testing.T, _ *pvesim.Cluster, c *client) {
		for _, id := range []int{100, 101} {
			clone := c.clone(9000, id)
			wantEqual(t, "the reply", clone.status, http.StatusOK)
			c.fail(clone, "File exists")
		}
		wantEqual(t, "the next id", data[string](c.get("/cluster/nextid")), "102")
		wantEqual(t, "the container's type", data[[]resource](c.get("/cluster/resources", "type=vm"))[1].Type, "lxc")
	})
}

func TestTheClusterListLagsAndShowsAReusedIDsPredecessor(t *testing.T) {
	s := pvesim.Default()
	s.VMs = []pvesim.VM{{ID: 100, Name: "old", Running: true}}
	simulate(t, s, func(t *testing.T, sim *pvesim.Cluster, c *client) {
		listed := func() string {
			vm := data[[]resource](c.get("/cluster/resources", "type=vm"))[0]
			return vm.Name + " " + vm.Status
		}
		check(t, sim.RemoveVM(100))
		c.succeed(c.clone(9000, 100, "name=new"))
		wantEqual(t, "the entry at once", listed(), "old running")
		time.Sleep(10 * time.Second)
		wantEqual(t, "the entry later", listed(), "new stopped")
	})
}

func TestAnHAStopEndsBeforeTheVMDoes(t *testing.T) {
	s := pvesim.Default()
	s.VMs = []pvesim.VM{{ID: 100, Running: true, HA: true}}
	simulate(t, s, func(_ *testing.T, sim *pvesim.Cluster, c *client) {
		vm := vmPath("pve1", 100)
		c.succeed(c.post(vm + "/status/stop"))
		c.fail(c.delete(vm, "purge=1"), "is running")
		sim.Wait()
		c.fail(c.delete(vm), "used in HA resources and purge parameter not set")
		c.succeed(c.delete(vm, "purge=1"))
	})
}

func TestASnapshotKeepsNamingItsISO(t *testing.T) {
	s := pvesim.Default()
	s.Files = []pvesim.File{{Storage: "local", Name: "a.iso", Data: "a"}}
	s.VMs = []pvesim.VM{
		{ID: 100, Config: map[string]string{"ide2": "local:iso/a.iso,media=cdrom", "description": "then"}},
	}
	simulate(t, s, func(t *testing.T, sim *pvesim.Cluster, c *client) {
		vm := vmPath("pve1", 100)
		c.succeed(c.post(vm+"/snapshot", "snapname=before"))
		c.succeed(c.put(vm+"/config", "delete=ide2", "description=now"))
		wantText(t, "the snapshot's drive", c.config(vm, "snapshot=before")["ide2"], "a.iso")
		c.succeed(c.delete(storagePath("pve1", "local") + "/content/iso/a.iso"))
		if journal := sim.Journal(); !slices.Equal(journal[len(journal)-1].NamedBy, []int{100}) {
			t.Errorf("the deletion was recorded as %+v", journal[len(journal)-1])
		}

		c.succeed(c.post(vm + "/snapshot/before/rollback"))
		wantEqual(t, "the description", c.config(vm)["description"], "now")
		c.fail(c.post(vm+"/status/start"), "volume 'local:iso/a.iso' does not exist")
		c.succeed(c.delete(vm + "/snapshot/before"))
		wantEqual(t, "the list's length", len(data[[]resource](c.get(vm+"/snapshot"))), 1)
	})
}

func TestARestoredAndMovedVMHasDisksOfItsOwn(t *testing.T) {
	simulate(t, pvesim.Default(), func(t *testing.T, sim *pvesim.Cluster, c *client) {
		c.succeed(c.clone(9001, 100, "name=web", "description=mark"))
		check(t, sim.RestoreVM(100, 200))
		check(t, sim.RemoveVM(100))
		check(t, sim.MoveVM(200, "pve3"))
		config := c.config(vmPath("pve3", 200))
		wantEqual(t, "the copy", config["name"]+" "+config["description"]+" "+config["scsi0"],
			"web mark local-lvm:vm-200-disk-0,size=4G")
		c.succeed(c.post(vmPath("pve3", 200) + "/status/start"))
	})
}
