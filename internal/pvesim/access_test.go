package pvesim_test

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"seedd/internal/pvesim"
)

const limited = "seedd@pve!limited"

func withLimitedToken(grants ...[]pvesim.Grant) pvesim.Scenario {
	s := pvesim.Default()
	s.Pools = []pvesim.Pool{{Name: "shop", Storages: []string{"ceph"}}}
	s.Tokens = []pvesim.Token{{ID: limited, Secret: "secret", Grants: slices.Concat(grants...)}}
	return s
}

func TestAPoolsGrantReachesACloneOnlyOnceItIsDone(t *testing.T) {
	s := withLimitedToken(grant("/vms/9000", "VM.Clone"), grant("/sdn/zones/localnetwork/vmbr0", "SDN.Use"),
		grant("/pool/shop", "VM.Allocate", "VM.Audit", "Datastore.AllocateSpace"))
	simulate(t, s, func(t *testing.T, _ *pvesim.Cluster, c *client) {
		c.fail(c.clone(9000, 100), "403 Permission check failed")
		clone := c.clone(9000, 100, "pool=shop", "full=1")
		time.Sleep(time.Second / 2)
		c.fail(c.get("/cluster/nextid", "vmid=100"), "already exists")
		c.fail(c.get(vmPath("pve1", 100)+"/config"), "403")
		c.succeed(clone)
		listed := data[[]resource](c.get("/cluster/resources"))
		wantEqual(t, "the first entry, whose pool needs Pool.Audit", listed[0], resource{
			VMID: 100, Type: "qemu", Node: "pve1", Status: "unknown",
		})
		wantText(t, "the permissions", c.get("/access/permissions").String(),
			`"/vms/100":{"Datastore.AllocateSpace":0,`)
		c.succeed(c.delete(vmPath("pve1", 100)))
		c.fail(c.get(vmPath("pve1", 100)+"/config"), "403")
	})
}

func TestATokenHasOnlyWhatItsUserHasToo(t *testing.T) {
	simulate(t, withLimitedToken(grant("/", "VM.Audit")), func(t *testing.T, sim *pvesim.Cluster, c *client) {
		c.succeed(c.get(vmPath("pve1", 9000) + "/config"))
		check(t, sim.Revoke("seedd@pve", grant("/", "VM.Audit")[0]))
		c.fail(c.get(vmPath("pve1", 9000)+"/config"), "(/vms/9000, VM.Audit)")
	})
}

func TestADeeperGrantReplacesAnInheritedOne(t *testing.T) {
	s := withLimitedToken(grant("/", "VM.Audit"), grant("/vms/9000", "VM.Clone"))
	simulate(t, s, func(_ *testing.T, _ *pvesim.Cluster, c *client) {
		c.succeed(c.get(vmPath("pve1", 9001) + "/config"))
		c.fail(c.get(vmPath("pve1", 9000)+"/config"), "(/vms/9000, VM.Audit)")
	})
}

func TestEachReleaseKnowsItsOwnPrivileges(t *testing.T) {
	for version, unknown := range map[pvesim.Version]string{pvesim.V7: "SDN.Use", pvesim.V8: "VM.GuestAgent.Audit",
		pvesim.V9: "VM.Monitor"} {
		s := withLimitedToken(grant("/", unknown))
		s.Version = version
		_, err := pvesim.New(s)
		wantText(t, "the error", fmt.Sprint(err), "invalid privilege '"+unknown+"'")
	}
}

func TestTagPolicyBindsThoseWithoutSysModify(t *testing.T) {
	s := withLimitedToken(grant("/", "VM.Config.Options"))
	s.TagPolicy = pvesim.TagPolicy{Allow: "list", List: []string{"seedd"}}
	simulate(t, s, func(t *testing.T, sim *pvesim.Cluster, c *client) {
		c.succeed(c.put(vmPath("pve1", 9000)+"/config", "tags=seedd"))
		c.fail(c.put(vmPath("pve1", 9000)+"/config", "tags=seedd;shop"), "/, Sys.Modify for modifying tag 'shop'")
		check(t, sim.Grant(limited, grant("/", "Sys.Modify")[0]))
		c.succeed(c.put(vmPath("pve1", 9000)+"/config", "tags=seedd;shop"))
	})
}

func TestATicketRenewsUntilItExpires(t *testing.T) {
	simulate(t, pvesim.Default(), func(_ *testing.T, _ *pvesim.Cluster, c *client) {
		user := pvesim.Default().Users[0]
		first := data[struct{ Ticket string }](c.post("/access/ticket", "username="+user.ID, "password="+user.Password))
		time.Sleep(time.Hour)
		c.logIn(user.ID, first.Ticket)
		time.Sleep(90 * time.Minute)
		c.succeed(c.get("/version"))
		time.Sleep(time.Hour)
		c.fail(c.get("/version"), "401")
	})
}

func TestADisksRealSizeTakesDatastoreAudit(t *testing.T) {
	s := withLimitedToken(grant("/", "Datastore.AllocateSpace", "VM.Config.Disk"))
	simulate(t, s, func(t *testing.T, sim *pvesim.Cluster, c *client) {
		disk := storagePath("pve1", "ceph") + "/content/ceph:base-9000-disk-0"
		c.fail(c.get(disk), "(/storage/ceph, Datastore.Audit)")
		check(t, sim.Grant(limited, grant("/", "Datastore.Audit")[0]))
		wantEqual(t, "the size", data[struct{ Size int64 }](c.get(disk)).Size, 4<<30)
	})
}
