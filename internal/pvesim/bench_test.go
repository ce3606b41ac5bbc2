package pvesim_test

import (
	"fmt"
	"testing"

	"seedd/internal/pvesim"
)

// BenchmarkLifeCycle shows what one VM costs the simulator, and that the cost hardly grows with the cluster.
func BenchmarkLifeCycle(b *testing.B) {
	iso := append([]byte("seed"), make([]byte, 128<<10)...)
	for _, others := range []int{1, 3000} {
		b.Run(fmt.Sprint("others=", others), func(b *testing.B) {
			s := pvesim.Default()
			s.Latency, s.VMs = pvesim.Instant(), []pvesim.VM{
				{ID: 10000, Count: others, Config: map[string]string{"scsi0": "ceph:4"}},
			}
			sim := start(b, s)
			c, vm := newClient(b, sim.Transport(), sim.Endpoint(), sim.Token()), vmPath("pve1", 100)
			c.poll = 0
			for b.Loop() {
				c.succeed(c.upload("pve1", "cephfs", "a.iso", iso))
				c.succeed(c.clone(9000, 100))
				c.succeed(c.put(vm+"/config", "ide2=cephfs:iso/a.iso,media=cdrom"))
				c.succeed(c.post(vm + "/status/start"))
				c.succeed(c.post(vm + "/status/stop"))
				c.succeed(c.delete(vm))
				c.succeed(c.delete(storagePath("pve1", "cephfs") + "/content/iso/a.iso"))
			}
		})
	}
}
