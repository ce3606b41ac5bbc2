package engine_test

import (
	"context"
	"net/http"
	"strings"
	"testing"
	"time"

	"seedd/internal/engine"
	"seedd/internal/identity"
	"seedd/internal/pvesim"
	"seedd/internal/report"
)

const keepsData = "name: db, disks: [{name: data, size: 1G, keep: true}]"

func seesAllVMs() pvesim.Grant {
	return pvesim.Grant{Path: "/vms", Privileges: []string{pvesim.Administrator}}
}

func TestAHiddenHolderGetsNoEmptyTwin(t *testing.T) {
	simulate(t, with(scopeToPool), func(w *world) {
		w.must(w.sim.Grant("seedd@pve!sim", seesAllVMs()))
		w.upWithData(keepsData)
		volume := w.dataDisk("data").Volume
		w.succeed(w.tryDown())
		w.must(w.sim.Revoke("seedd@pve!sim", seesAllVMs()))
		w.wantSays(w.tryUp(keepsData+", pool: ci"), "may_exist", "may hold its kept disks")
		w.wantKept(volume)
	})
}

func TestTheDiskOfAHiddenVMIsNotFreed(t *testing.T) {
	simulate(t, with(scopeToPool), func(w *world) {
		const entry = keepsData + ", pool: ci"
		w.upWithData(entry)
		id, volume := w.vm("db").ID, w.dataDisk("data").Volume
		w.succeed(w.tryDown())
		shown := w.succeed(w.do(w.Context(), downAll(deletingData, dryRun)))
		w.equal("it warns", strings.Contains(shown.Files[0].Reason, "a VM that the token cannot see"), true)

		w.must(w.sim.AddVM(pvesim.VM{ID: id, Name: "db"}))
		w.must(w.sim.Configure(id, map[string]string{"scsi3": volume}))
		for _, req := range []engine.Request{downAll(deletingData), down(w.stack(entry), deletingData)} {
			w.wantSays(w.do(w.Context(), req), "hidden from the token")
			w.wantKept(volume)
		}
	})
}

func TestADiskThatCameAfterTheConsentKeepsItsHolder(t *testing.T) {
	// A run that is killed just after it made a disk leaves a mark that does not yet say so.
	for _, recorded := range []bool{true, false} {
		simulate(t, pvesim.Default(), func(w *world) {
			w.upWithData(keepsData)
			w.succeed(w.tryDown())
			meanwhile := func(report.Report) bool {
				w.upWithData(strings.Replace(keepsData, "]", ", {name: logs, size: 1G, keep: true}]", 1))
				m := w.holderMark()
				m.Holds[1].Made = recorded
				w.must(w.sim.Configure(m.VMID, map[string]string{"description": m.Above("")}))
				return w.tryDown().OK()
			}
			w.succeed(w.engine().Do(w.Context(), downAll(deletingData, unasked), engine.Controls{Ask: meanwhile}))
			volumes, _ := w.kept()
			w.equal("only logs is left", len(volumes) == 1 && strings.HasSuffix(volumes[0], "-logs"), true)
			w.equal("its loss would be noticed", w.holderMark().Holds[1].Made, recorded)
			w.succeed(w.do(w.Context(), downAll(deletingData)))
			w.wantNothing()
		})
	}
}

// holderMark returns the mark of the VM that holds the kept disks of db.
func (w *world) holderMark() identity.Mark {
	w.Helper()
	holder, _ := w.sim.State().VM(identity.Member{Stack: "shop", Name: "db"}.Holder().Home())
	m, _, err := identity.ParseMark(holder.Config["description"])
	w.must(err)
	return m
}

func TestADiskStaysThatAVMOnASilentNodeMayHave(t *testing.T) {
	simulate(t, pvesim.Default(), func(w *world) {
		w.upWithData(keepsData + ", nodes: [pve1]")
		volume := w.dataDisk("data").Volume
		w.succeed(w.tryDown())
		w.must(w.sim.AddVM(pvesim.VM{ID: 104, Name: "rescue", Node: "pve2"}))
		w.must(w.sim.Configure(104, map[string]string{"scsi3": volume}))
		w.must(w.sim.SetAPIDown("pve2", true))
		w.wantSays(w.do(w.Context(), downAll(deletingData)), "node_unreachable", "VM 104 may use it")
		w.wantKept(volume)
	})
}

func TestTheDiskOfAVMThatWasNotRemovedStays(t *testing.T) {
	simulate(t, pvesim.Default(), func(w *world) {
		w.upWithData(keepsData)
		volume := w.dataDisk("data").Volume
		release, err := w.sim.HoldLock(pvesim.Lock{Pools: true})
		w.must(err)
		defer release()
		ctx, cancel := context.WithTimeout(w.Context(), time.Hour)
		defer cancel()
		w.wantSays(w.do(ctx, downAll(deletingData)), "stuck_lock", "db was not removed, so its disk stays")
		w.wantKept(volume)
	})
}

func TestAHolderGoesEvenIfOnlyAProxyAnsweredAWriteToIt(t *testing.T) {
	for nth := 1; nth <= 2; nth++ { // its mark, and its protection
		simulate(t, pvesim.Default(), func(w *world) {
			w.upWithData(keepsData)
			w.succeed(w.tryDown())
			before := w.count(http.MethodPut, "/config")
			w.must(w.sim.AddFault(pvesim.Fault{
				Kind: pvesim.Intercept, Method: http.MethodPut, Nth: nth, Message: `{"data":null}`,
			}))
			w.succeed(w.do(w.Context(), downAll(deletingData)))
			volumes, _ := w.kept()
			w.equal("the kept disks", volumes, []string(nil))
			w.equal("the guests, which are the templates", len(w.sim.State().VMs), len(pvesim.Default().Templates))
			w.equal("the writes", w.count(http.MethodPut, "/config")-before, 3)
		})
	}
}

func TestDataIsNotCalledFreedWhileItsHoldersNodeIsOffline(t *testing.T) {
	simulate(t, pvesim.Default(), func(w *world) {
		const entry = keepsData + ", nodes: [pve2]"
		w.upWithData(entry)
		w.succeed(w.tryDown())
		w.must(w.sim.SetNodeDown("pve2", true))
		w.pass(time.Hour)
		for _, req := range []engine.Request{downAll(deletingData), down(w.stack(entry), deletingData)} {
			w.wantSays(w.do(w.Context(), req), "node_unreachable", "may hold kept disks")
		}
		w.succeed(w.tryDown())
	})
}

func TestADiskThatWasMovedIsNotCalledLost(t *testing.T) {
	simulate(t, pvesim.Default(), func(w *world) {
		const entry = keepsData + ", start: false"
		w.upWithData(entry)
		disk := w.dataDisk("data")
		w.must(w.sim.Configure(w.vm("db").ID, map[string]string{disk.Slot: "ceph:1,serial=data"}))
		_, err := w.client().DeleteVolume(w.Context(), "pve1", disk.Volume)
		w.must(err)
		w.sim.Wait()
		w.wantResults(w.untouched(func() report.Report { return w.tryUp(entry) }), report.Unchanged)
		w.wantSays(w.untouched(w.tryDown), "would go with it")
	})
}

func TestAVMFromAnImageGoesWhereItsKeptDiskIs(t *testing.T) {
	simulate(t, with(ownStoragesOnly), func(w *world) {
		w.publish()
		const entry = keepsData + ", count: 2, image: debian-13, storage: local-lvm, nodes: [pve2, pve3]"
		w.succeed(w.tryUp(entry))
		for _, name := range []string{"db-1", "db-2"} {
			w.succeed(w.tryUp(entry))
			node := w.vm(name).Node
			w.succeed(w.tryDown())
			w.succeed(w.do(w.Context(), up(w.stack(entry), only(name))))
			w.equal("the node of "+name, w.vm(name).Node, node)
		}
	})
}
