package engine_test

import (
	"context"
	"net/http"
	"path"
	"slices"
	"strings"
	"testing"
	"time"

	"seedd/internal/engine"
	"seedd/internal/manifest"
	"seedd/internal/pvesim"
	"seedd/internal/report"
	"seedd/pve"
)

const withData = "name: db, disks: [{name: data, size: 10G, keep: true}, {name: scratch, size: 512M}]"

func deletingData(r *engine.Request) { r.DeleteData = true }

// dataDisk returns the drive of db that has the serial.
func (w *world) dataDisk(serial string) (found pve.Drive) {
	w.Helper()
	config := pve.Options(w.vm("db").Config)
	for _, drive := range config.Drives() {
		if pve.ParseProperties(config[drive.Slot]).Get("serial") == serial {
			w.equal("another drive with that serial", found.Slot, "")
			found = drive
		}
	}
	return found
}

// kept returns the kept volumes, and how often one was freed.
func (w *world) kept() (volumes []string, freed int) {
	for _, disk := range w.sim.State().Disks {
		if strings.Contains(disk.ID, "-kept-") {
			volumes = append(volumes, disk.ID)
		}
	}
	for _, effect := range w.effects(pvesim.DiskFreed) {
		freed += strings.Count(effect.Volume, "-kept-")
	}
	return volumes, freed
}

func (w *world) wantKept(volume string) {
	w.Helper()
	volumes, freed := w.kept()
	w.equal("the kept volumes, and how many were freed", []any{volumes, freed}, []any{[]string{volume}, 0})
}

// upWithData is up for a stack with a holder, which is no VM of the manifest.
func (w *world) upWithData(entries ...string) report.Report {
	w.Helper()
	result := w.succeed(w.tryUp(entries...))
	w.sim.Wait()
	w.wantVMs(w.stack(entries...))
	return result
}

func TestDataDisksAreAddedAndGrownAndNeverShrunk(t *testing.T) {
	simulate(t, pvesim.Default(), func(w *world) {
		sizes := func() []int64 {
			return []int64{w.dataDisk("data").Size >> 20, w.dataDisk("scratch").Size >> 20}
		}
		w.up("name: db")
		w.equal("the changes", w.upWithData(withData).VMs[0].Changes,
			[]string{"disk data: 10G on ceph", "disk scratch: 512M on ceph"})
		w.equal("the sizes", sizes(), []int64{10240, 512})
		w.untouched(func() report.Report { return w.upWithData(withData) })

		w.upWithData(strings.NewReplacer("10G", "20G", "512M", "1G").Replace(withData))
		w.equal("the grown sizes", sizes(), []int64{20480, 1024})
		w.wantSays(w.untouched(func() report.Report {
			return w.upWithData(withData)
		}), "disk data has 20G and stays so")
		w.untouched(func() report.Report { return w.upWithData("name: db") })
	})
}

func TestAKeptDiskOutlivesEverythingButDeleteData(t *testing.T) {
	t.Parallel()
	for name, test := range map[string]struct {
		change func(*pvesim.Scenario)
		keys   string
	}{
		"on shared storage":       {func(*pvesim.Scenario) {}, ""},
		"on a node's own storage": {func(*pvesim.Scenario) {}, ", storage: local-lvm, nodes: [pve2, pve3]"},
		"with a pool's token":     {scopeToPool, ", pool: ci"},
	} {
		t.Run(name, func(t *testing.T) {
			simulate(t, with(test.change), func(w *world) {
				entry := withData + ", ttl: 1h" + test.keys
				w.upWithData(entry)
				volume, node := w.dataDisk("data").Volume, w.vm("db").Node
				for _, leave := range []func() report.Report{
					func() report.Report { return w.do(w.Context(), up(w.stack(entry), rebuilding("db"))) },
					func() report.Report { return w.prune("name: other" + test.keys) },
					func() report.Report { w.pass(25 * time.Hour); return w.gc("") },
					w.tryDown,
				} {
					w.succeed(leave())
					w.wantKept(volume)
					w.prune(entry)
					w.equal("its disk", w.dataDisk("data").Volume, volume)
					w.equal("its node", w.vm("db").Node == node || pve.StorageOf(volume) == "ceph", true)
				}

				planned := w.do(w.Context(), downAll(dryRun))
				w.equal("what would be lost", len(planned.VMs[0].Loses), 2)
				w.wantSays(w.succeed(w.tryDown()), "--delete-data frees it")
				w.equal("what ls shows", []any{len(w.list("").VMs), w.list("").Files[0].VolID}, []any{0, volume})
				refusal := w.untouched(func() report.Report {
					return w.do(w.Context(), downAll(deletingData, unasked))
				})
				w.wantSays(refusal, "not_confirmed", "kept disk data of db")
				w.succeed(w.do(w.Context(), downAll(deletingData, only("db"))))
				w.equal("the guests and disks besides the templates'",
					[]int{len(w.sim.State().VMs) - 2, len(w.sim.State().Disks) - 4}, []int{0, 0})
			})
		})
	}
}

func keptSweep(t *testing.T, step int64) {
	replaced := withData + ", user: new, on_change: replace"
	for name, command := range map[string]func(*world) engine.Request{
		"replace": func(w *world) engine.Request { return up(w.stack(replaced)) },
		"prune":   func(w *world) engine.Request { return up(w.stack("name: other"), pruning) },
		"down":    func(*world) engine.Request { return downAll() },
	} {
		t.Run(name, func(t *testing.T) {
			sweep(t, pvesim.Default(), step, func(w *world, nth int64, after bool) bool {
				w.upWithData(withData)
				volume := w.dataDisk("data").Volume
				reached := w.kill(nth, after, func(ctx context.Context) report.Report { return w.do(ctx, command(w)) })
				w.sim.Wait()
				w.prune(replaced)
				w.equal("its disk", w.dataDisk("data").Volume, volume)
				w.wantKept(volume)
				return reached
			})
		})
	}
	t.Run("the first up", func(t *testing.T) {
		sweep(t, pvesim.Default(), step, func(w *world, nth int64, after bool) bool {
			reached := w.kill(nth, after, func(ctx context.Context) report.Report {
				return w.do(ctx, up(w.stack(withData)))
			})
			w.upWithData(withData)
			w.wantKept(w.dataDisk("data").Volume)
			w.equal("its own disks", w.disksOf(w.vm("db").ID), 2)
			return reached
		})
	})
	t.Run("delete-data", func(t *testing.T) {
		sweep(t, pvesim.Default(), step, func(w *world, nth int64, after bool) bool {
			w.upWithData(withData)
			reached := w.kill(nth, after, func(ctx context.Context) report.Report {
				return w.do(ctx, downAll(deletingData))
			})
			if w.sim.Wait(); after {
				w.succeed(w.do(w.Context(), up(w.stack(withData), starting)))
			}
			w.succeed(w.do(w.Context(), downAll(deletingData)))
			w.equal("the guests and disks", []int{len(w.sim.State().VMs), len(w.sim.State().Disks)}, []int{2, 4})
			return reached
		})
	})
}

func TestAKeptDiskIsTheSameAfterAKillAtAnyRequest(t *testing.T) { keptSweep(t, 7) }

func TestAPausedDeleteDataSparesADiskThatIsInUseAgain(t *testing.T) {
	t.Parallel()
	for nth, reached := int64(1), true; reached && !t.Failed(); nth += 2 {
		simulate(t, pvesim.Default(), func(w *world) {
			w.upWithData(withData)
			w.succeed(w.tryDown())
			var anew pvesim.State
			_, reached = w.paused(nth, downAll(deletingData), func() {
				w.sim.Wait()
				w.upWithData(withData)
				anew = w.sim.State()
			})
			if w.sim.Wait(); reached {
				w.equal("the cluster", w.sim.State(), anew)
			}
		})
	}
}

func TestRacingRunsGiveAVMOneKeptDisk(t *testing.T) {
	simulate(t, pvesim.Default(), func(w *world) {
		for _, result := range w.race(w.stack(withData), w.stack(withData), w.stack(withData)) {
			w.succeed(result)
		}
		w.wantKept(w.dataDisk("data").Volume)
		w.equal("its own disks, and the guests", []int{w.disksOf(w.vm("db").ID), len(w.sim.State().VMs)}, []int{2, 4})
	})
}

func TestAVMIsNotDestroyedWithADiskThatShouldOutliveIt(t *testing.T) {
	simulate(t, pvesim.Default(), func(w *world) {
		w.up("name: db, disks: [{name: data, size: 1G}]")
		const kept = "name: db, disks: [{name: data, size: 1G, keep: true}]"
		w.wantSays(w.untouched(func() report.Report {
			return w.do(w.Context(), down(w.read(manifest.Names, kept)))
		}), "protected", "would go with it")
		w.wantSays(w.up(kept), "is the VM's own")
		for _, req := range []engine.Request{
			downAll(), down(w.stack("name: db")), up(w.stack(kept), rebuilding("db")),
			down(w.read(manifest.Names, "name: db, disks: [{name: data, size: lots}]")),
		} {
			w.wantSays(w.untouched(func() report.Report {
				return w.do(w.Context(), req)
			}), "protected", "would go with it")
		}
		w.succeed(w.do(w.Context(), downAll(deletingData)))
		w.wantNothing()
	})
}

func TestAKeptDiskThatIsGoneIsNotSilentlyMadeAnew(t *testing.T) {
	simulate(t, pvesim.Default(), func(w *world) {
		w.upWithData(withData)
		volume := w.dataDisk("data").Volume
		upid, err := w.client().DeleteVolume(w.Context(), "pve1", volume)
		w.must(err)
		_, err = w.client().Wait(w.Context(), upid)
		w.must(err)
		w.wantSays(w.untouched(func() report.Report {
			return w.do(w.Context(), up(w.stack(withData), rebuilding("db")))
		}), "disk_lost", volume)
		w.succeed(w.do(w.Context(), downAll(deletingData)))
		w.upWithData(withData)
	})
}

func TestDeleteDataSparesADiskThatAnotherVMHas(t *testing.T) {
	simulate(t, pvesim.Default(), func(w *world) {
		w.upWithData(withData)
		volume := w.dataDisk("data").Volume
		w.must(w.sim.AddVM(pvesim.VM{ID: 500, Name: "rescue"}))
		w.must(w.sim.Configure(500, map[string]string{"scsi3": volume}))
		w.wantSays(w.do(w.Context(), downAll(deletingData)), "VM 500 uses it")
		w.wantKept(volume)
		w.equal("deletes of disks", slices.ContainsFunc(w.sim.Requests(), func(r pvesim.Request) bool {
			return r.Method == http.MethodDelete && strings.Contains(r.Path, "kept")
		}), false)
	})
}

func TestDataDisksInFilesAllowSnapshots(t *testing.T) {
	simulate(t, with(func(s *pvesim.Scenario) {
		s.Storages[3] = pvesim.Storage{Name: "ceph", Type: "nfs", Content: []string{"images"}}
	}), func(w *world) {
		w.upWithData(withData)
		for _, name := range []string{"data", "scratch"} {
			w.equal("the format of "+name, path.Ext(w.dataDisk(name).Volume), ".qcow2")
		}
	})
}
