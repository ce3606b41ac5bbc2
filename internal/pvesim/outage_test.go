package pvesim_test

import (
	"fmt"
	"net/http"
	"slices"
	"sync"
	"testing"
	"time"

	"seedd/internal/pvesim"
)

func disksOf(sim *pvesim.Cluster, id int) []pvesim.VolumeState {
	return slices.DeleteFunc(sim.State().Disks, func(d pvesim.VolumeState) bool { return d.Owner != id })
}

func TestWithoutQuorumADestroyErasesLocalDisksAndThenFails(t *testing.T) {
	simulate(t, pvesim.Default(), func(t *testing.T, sim *pvesim.Cluster, c *client) {
		c.succeed(c.clone(9001, 100))
		c.succeed(c.clone(9000, 101))
		check(t, sim.Split("pve1"))
		for id, left := range map[int]int{100: 0, 101: 2} {
			c.fail(c.delete(vmPath("pve1", id)), "Permission denied")
			wantEqual(t, "the disks left", len(disksOf(sim, id)), left)
			wantText(t, "its config", c.config(vmPath("pve1", id))["scsi0"], "disk-0")
		}
	})
}

func TestEachSideOfASplitSeesTheOtherOfflineAndVotesDecide(t *testing.T) {
	for votes, writer := range map[int]int{1: 1, 3: 0} {
		s := pvesim.Default()
		s.Nodes[0].Votes, s.VMs = votes, []pvesim.VM{{ID: 100}, {ID: 101, Node: "pve2"}}
		simulate(t, s, func(t *testing.T, sim *pvesim.Cluster, _ *client) {
			check(t, sim.Split("pve1"))
			for i, node := range []string{"pve1", "pve2"} {
				c := newClient(t, sim.Transport(), sim.Endpoints()[i], sim.Token())
				wantEqual(t, "the other side", data[[]resource](c.get("/nodes"))[1-i].Status, "offline")
				wrote := c.put(vmPath(node, 100+i)+"/config", "cores=2").status == http.StatusOK
				wantEqual(t, "a write on "+node, wrote, i == writer)
			}
		})
	}
}

func TestAnUploadThatSSHCannotPassOnStaysInTheSpool(t *testing.T) {
	simulate(t, pvesim.Default(), func(t *testing.T, sim *pvesim.Cluster, c *client) {
		check(t, sim.SetSSHDown("pve2", true))
		c.succeed(c.upload("pve3", "local", "a.iso", []byte("a")))
		c.fail(c.upload("pve2", "local", "a.iso", []byte("secret")), "exit code 255")
		left := sim.State().Spools
		if len(left) != 1 || left[0].Node != "pve1" || left[0].SHA256 != sum([]byte("secret")) {
			t.Errorf("left in /var/tmp: %+v", left)
		}
	})
}

func TestUploadsForOtherNodesQueueForWorkersAndAreCutOff(t *testing.T) {
	simulate(t, pvesim.Default(), func(t *testing.T, sim *pvesim.Cluster, c *client) {
		var all sync.WaitGroup
		for i := range 20 {
			all.Go(func() { c.upload("pve2", "local", fmt.Sprint(i, ".iso"), []byte("a")) })
		}
		all.Wait()
		sim.Wait()
		answered := len(slices.DeleteFunc(sim.Requests(), func(r pvesim.Request) bool { return r.Status == 0 }))
		if stored := len(sim.State().ISOs); answered < 9 || answered > 15 || stored > answered {
			t.Errorf("of 20 uploads, %d were answered and %d stored", answered, stored)
		}
	})
}

func TestARebootsTaskEndsBeforeTheVMRunsAgain(t *testing.T) {
	s := pvesim.Default()
	s.VMs = []pvesim.VM{{ID: 100, Running: true}}
	simulate(t, s, func(t *testing.T, sim *pvesim.Cluster, c *client) {
		c.succeed(c.put(vmPath("pve1", 100)+"/config", "memory=256"))
		c.succeed(c.post(vmPath("pve1", 100) + "/status/reboot"))
		vm, _ := sim.State().VM(100)
		wantEqual(t, "running at the task's end", vm.Running, false)
		time.Sleep(5 * time.Second)
		vm, _ = sim.State().VM(100)
		wantEqual(t, "later", fmt.Sprint(vm.Running, " ", vm.Config["memory"]), "true 256")
	})
}

func TestAVolumeIsForbiddenWithoutItsVMWhetherOrNotItExists(t *testing.T) {
	s := pvesim.Default()
	s.Tokens[0].Grants = grant("/storage", "Datastore.Audit", "Datastore.AllocateSpace")
	simulate(t, s, func(_ *testing.T, _ *pvesim.Cluster, c *client) {
		c.fail(c.get(storagePath("pve1", "ceph")+"/content/base-9000-disk-0"), "(/vms/9000, VM.Config.Disk)")
		c.fail(c.get(storagePath("pve1", "ceph")+"/content/vm-777-cloudinit"), "(/vms/777, VM.Config.Disk)")
	})
}

func TestAStrangeReplyHidesWhetherTheCallRan(t *testing.T) {
	for kind, ran := range map[pvesim.FaultKind]bool{pvesim.StrangeReply: true, pvesim.Intercept: false} {
		s := pvesim.Default()
		s.Faults = []pvesim.Fault{{Kind: kind, Nth: 1, Message: "{}"}}
		simulate(t, s, func(t *testing.T, sim *pvesim.Cluster, c *client) {
			got := c.clone(9000, 100)
			sim.Wait()
			_, exists := sim.State().VM(100)
			wantEqual(t, string(kind), fmt.Sprint(got.status, string(got.body), exists), fmt.Sprint(200, "{}", ran))
		})
	}
}
