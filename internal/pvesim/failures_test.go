package pvesim_test

import (
	"fmt"
	"net/url"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"seedd/internal/pvesim"
)

// Each test here is a plain client meeting a failure that people report. No fault is injected: the failure comes
// from the cluster's locks, timing and nodes, and the same calls succeed when made with care.

func scenario(t *testing.T, name string) pvesim.Scenario {
	t.Helper()
	s, err := pvesim.Load("../../testdata/scenarios/" + name + ".yaml")
	check(t, err)
	wantEqual(t, "the number of injected faults and locks", len(s.Faults)+len(s.Locks), 0)
	return s
}

func atOnce(n int, do func(i int) string) []string {
	outcomes := make([]string, n)
	var group sync.WaitGroup
	for i := range n {
		group.Go(func() { outcomes[i] = do(i) })
	}
	group.Wait()
	return outcomes
}

func count(outcomes []string, part string) int {
	return len(slices.DeleteFunc(slices.Clone(outcomes), func(o string) bool { return !strings.Contains(o, part) }))
}

func wantSome(t *testing.T, outcomes []string, part string) {
	t.Helper()
	t.Logf("%d of %d: %s", count(outcomes, part), len(outcomes), part)
	if count(outcomes, part) == 0 {
		t.Errorf("none of these says %q: %q", part, outcomes)
	}
}

func nodeOf(i int) string { return fmt.Sprint("pve", 1+i%3) }

func seedName(i int) string { return fmt.Sprintf("seed-%d.iso", i) }

func TestReplacingSeedsWithoutAwaitingTheDeletesLosesFiles(t *testing.T) {
	for _, seeds := range []int{5, 50} {
		t.Run(fmt.Sprint(seeds), func(t *testing.T) {
			s := scenario(t, "deletes-queue-on-shared-storage")
			for i := range seeds {
				s.Files = append(s.Files, pvesim.File{Storage: "cephfs", Name: seedName(i), Data: "old"})
			}
			simulate(t, s, func(t *testing.T, _ *pvesim.Cluster, c *client) {
				c.poll = time.Second
				replace := func(i int, awaitDelete bool) string {
					volid := "cephfs:iso/" + seedName(i)
					if deletion := c.delete(storagePath("pve1", "cephfs") + "/content/" + volid); awaitDelete {
						c.succeed(deletion)
					}
					if exit := c.finish(c.upload("pve1", "cephfs", seedName(i), []byte("new"))); exit != "OK" {
						return exit
					}
					if _, listed := c.isos("pve1", "cephfs")[volid]; !listed {
						return "failed to read file from " + volid
					}
					return "OK"
				}
				wantSome(t, atOnce(seeds, func(i int) string { return replace(i, false) }), "failed to read file")

				time.Sleep(time.Minute)
				for i := range seeds {
					wantEqual(t, "a careful replacement", replace(i, true), "OK")
				}
			})
		})
	}
}

func TestAskingAnUploadsTargetNodeFindsNoSuchTask(t *testing.T) {
	simulate(t, scenario(t, "iso-storage-on-each-node"), func(t *testing.T, sim *pvesim.Cluster, c *client) {
		for i := range 3 {
			node := nodeOf(i)
			upload := c.upload(node, "local", seedName(i), []byte("seed"))
			asked := c.get("/nodes/" + node + "/tasks/" + url.PathEscape(data[string](upload)) + "/status")
			wantEqual(t, "no such task on "+node, strings.Contains(asked.String(), "no such task"), node != "pve1")

			c.succeed(upload)
			_, arrived := sim.State().ISO(node, "local:iso/"+seedName(i))
			wantEqual(t, "the file's arrival on "+node, arrived, true)
		}
		wantEqual(t, "the number of copies", len(sim.State().ISOs), 3)
	})
}

func TestAParallelTeardownLeavesTasksWhoseTailCannotBeRead(t *testing.T) {
	const vms = 30
	s := scenario(t, "busy-workers-lose-tasks")
	s.VMs = []pvesim.VM{{ID: 100, Count: vms, Running: true, Config: map[string]string{"scsi0": "local-lvm:4"}}}
	for i := range vms {
		s.Files = append(s.Files, pvesim.File{Storage: "local", Name: seedName(i), Data: "seed"})
	}
	simulate(t, s, func(t *testing.T, sim *pvesim.Cluster, c *client) {
		outcomes := atOnce(vms, func(i int) string {
			vm := vmPath("pve1", 100+i)
			return c.finish(c.post(vm+"/status/stop")) + c.finish(c.delete(vm)) +
				c.finish(c.delete(storagePath("pve1", "local")+"/content/iso/"+seedName(i)))
		})
		wantSome(t, outcomes, "got no worker upid")

		sim.Wait()
		var statuses []string
		for _, task := range data[[]taskStatus](c.get("/nodes/pve1/tasks", "limit=0", "typefilter=imgdel")) {
			statuses = append(statuses, task.Status)
		}
		const unreadable = "unable to read tail (got 0 bytes)"
		wantSome(t, statuses, unreadable)
		wantEqual(t, "the number of seeds left", len(sim.State().ISOs), count(statuses, unreadable))
	})
}

func TestAFixedSleepAfterSlowClonesMeetsLockedAndMissingVMs(t *testing.T) {
	simulate(t, scenario(t, "six-minute-full-clones"), func(t *testing.T, sim *pvesim.Cluster, c *client) {
		const vms = 10
		c.poll = 5 * time.Second
		clones := make([]answer, vms)
		writes := atOnce(vms, func(i int) string {
			clones[i] = c.clone(9000, 100+i, "full=1", "target="+nodeOf(i))
			time.Sleep(5 * time.Minute)
			return c.put(vmPath("pve1", 100+i)+"/config", "cores=2").String()
		})
		wantSome(t, writes, "VM is locked (clone)")
		exits := atOnce(vms, func(i int) string { return c.finish(clones[i]) })
		wantSome(t, exits, "clone failed: cfs-lock 'storage-ceph' error: got lock request timeout")
		wantSome(t, exits, "OK")
		wantEqual(t, "the number of VMs that outlive the client's limit", len(sim.State().VMs)-2, count(exits, "OK"))

		spaced := atOnce(vms, func(i int) string {
			time.Sleep(time.Duration(i) * 11 * time.Second)
			return c.finish(c.clone(9000, 200+i, "full=1", "target="+nodeOf(i)))
		})
		wantEqual(t, "the number of good clones when they allocate in turn", count(spaced, "OK"), vms)
	})
}

func TestParallelResizesTimeOutAndLockOutTheNextCall(t *testing.T) {
	for _, vms := range []int{7, 50} {
		t.Run(fmt.Sprint(vms), func(t *testing.T) {
			s := scenario(t, "storage-resizes-one-disk-at-a-time")
			simulate(t, s, func(t *testing.T, sim *pvesim.Cluster, c *client) {
				c.poll = time.Second
				for i := range vms {
					c.succeed(c.clone(9000, 100+i))
				}
				resize := func(i int) answer { return c.put(vmPath("pve1", 100+i)+"/resize", "disk=scsi0", "size=8G") }
				outcomes := atOnce(vms, func(i int) string {
					growing := resize(i)
					return c.finish(c.post(vmPath("pve1", 100+i)+"/status/start")) + "; " + c.finish(growing)
				})
				wantSome(t, outcomes, ".conf' - got timeout")
				wantSome(t, outcomes, "failed: got timeout")

				time.Sleep(time.Minute)
				stale := 0
				for i := range vms {
					c.succeed(resize(i))
					if vm, _ := sim.State().VM(100 + i); strings.HasSuffix(vm.Config["scsi0"], "size=4G") {
						stale++
					}
				}
				wantEqual(t, "the number of disks that grew behind their config's back", stale, 1)
			})
		})
	}
}
