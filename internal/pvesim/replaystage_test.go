package pvesim_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"seedd/internal/pvesim"
)

// This file does what the recorder did between the exchanges that it recorded.

const (
	replaySecret = "secret"
	seedSize     = 67584
)

func grant(path string, privileges ...string) []pvesim.Grant {
	return []pvesim.Grant{{Path: path, Privileges: privileges}}
}

func newReplayer(t *testing.T, version pvesim.Version) *replayer {
	dir := func(name string, content ...string) pvesim.Storage {
		return pvesim.Storage{Name: name, Type: "dir", Content: content, Path: "/srv/" + name, Capacity: 270553174016}
	}
	local := dir("local", "iso", "images", "vztmpl", "snippets")
	store2, tiny, off := dir("store2", "iso", "images"), dir("tiny", "iso"), dir("off", "iso")
	local.Path, store2.Shared, tiny.Capacity, off.Disabled = "", true, 1<<20, true
	s := pvesim.Scenario{
		Version: version, Seed: 1, Latency: pvesim.Fast(), Nodes: []pvesim.Node{{Name: "pve1"}},
		Storages: []pvesim.Storage{local, store2, dir("noiso", "images"), tiny, off},
		Guests:   []pvesim.Guest{{NoAgent: true, IgnoresShutdown: true}},
		Users:    []pvesim.User{{ID: "seedd@pve", Password: "<password>", Grants: grant("/", pvesim.Administrator)}},
	}
	for name, grants := range map[string][]pvesim.Grant{
		"ci": grant("/", pvesim.Administrator), "audit": grant("/", "Datastore.Audit", "Sys.Audit", "VM.Audit"),
		"none":    nil,
		"uponly":  grant("/", "Datastore.AllocateTemplate"),
		"upaudit": grant("/", "Datastore.AllocateTemplate", "Datastore.Audit"),
		"min":     grant("/", "VM.Audit"),
	} {
		s.Tokens = append(s.Tokens, pvesim.Token{ID: "seedd@pve!" + name, Secret: replaySecret, Grants: grants})
	}
	sim := start(t, s)
	// The templates were younger than the last status report.
	check(t, sim.AddVM(recordedVM(9000, "tmpl", true)))
	check(t, sim.AddVM(recordedVM(9001, "plain", false)))
	c := newClient(t, sim.Transport(), sim.Endpoint(), "seedd@pve!ci="+replaySecret)
	return &replayer{client: c, sim: sim, version: version, ids: map[string]string{}, release: func() {}}
}

func recordedVM(id int, name string, cloudInit bool) pvesim.VM {
	vm := pvesim.VM{ID: id, Name: name, Template: id >= 9000, Config: map[string]string{
		"agent": "1", "boot": "order=scsi0", "kvm": "0", "memory": "64", "ostype": "l26", "scsi0": "local:1",
		"scsihw": "virtio-scsi-single",
	}}
	if cloudInit {
		vm.Config["ide2"], vm.Config["net0"] = "local:cloudinit", "virtio,bridge=vmbr0"
	}
	return vm
}

func (r *replayer) store(storage string, size int, names ...string) {
	for _, name := range names {
		check(r.t, r.sim.PutFile(pvesim.File{Storage: storage, Name: name + ".iso", Data: string(make([]byte, size))}))
	}
}

func (r *replayer) uploadSeed(name string) answer {
	return r.upload("pve1", "local", name+".iso", make([]byte, seedSize))
}

func (r *replayer) deleteISO(name string) answer {
	return r.delete(storagePath("pve1", "local") + "/content/iso/" + name + ".iso")
}

// hold gives up the lock held before.
func (r *replayer) hold(l pvesim.Lock) {
	r.release()
	var err error
	r.release, err = r.sim.HoldLock(l)
	check(r.t, err)
}

func (r *replayer) set(id int, key, value string) {
	check(r.t, r.sim.Configure(id, map[string]string{key: value}))
}

func (r *replayer) prepare(name string) {
	file, name, _ := strings.Cut(name, "/")
	stages := map[string]func(string){
		"upload": r.stageFiles, "hash-check": r.stageFiles, "storage": r.stageFiles, "auth-and-errors": r.stageFiles,
		"tasks": r.stageTasks, "privileges": r.stagePrivileges, "races": r.stageRaces,
		"clone": r.stageClones, "config": r.stageConfig, "locks": r.stageLocks, "lifecycle": r.stageLifeCycle,
		"cluster": r.stageCluster, "import": r.stagePower,
	}
	if stage := stages[file]; stage != nil {
		stage(name)
	}
}

func (r *replayer) stageFiles(name string) {
	switch name {
	case "storage-full-over-good":
		r.store("tiny", seedSize, "full")
	case "intact":
		content := r.standIn(fmt.Sprint(r.current.Request.Form["checksum"]), seedSize)
		check(r.t, r.sim.PutFile(pvesim.File{Storage: "local", Name: "probe.iso", Data: string(content)}))
	case "one-bit-flipped":
		check(r.t, r.sim.FlipBit("", "local:iso/probe.iso"))
	case "version":
		r.store("local", seedSize, "good", "nock", "own")
	case "list-iso":
		r.store("local", seedSize, "good", "nock")
	case "list-all":
		r.succeed(r.clone(9000, 100))
		r.succeed(r.put(vmPath("pve1", 100)+"/config", "delete=ide2"))
		r.succeed(r.put(vmPath("pve1", 100)+"/resize", "disk=scsi0", "size=2560M"))
		r.succeed(r.clone(9001, 102, "full=1"))
		r.succeed(r.clone(9001, 104))
	case "attributes-zero-bytes":
		r.store("local", 0, "zero")
	case "delete":
		r.store("local", seedSize, "d1", "d2", "d3")
	}
}

func (r *replayer) stageTasks(name string) {
	switch name {
	case "status-escaped":
		r.is(r.uploadSeed("good"))
	case "status-own-task":
		contentType, body := uploadForm("bad.iso", []byte("bad"), sum(nil))
		r.finish(r.send("POST", storagePath("pve1", "local")+"/upload", contentType, body))
		r.finish(r.upload("pve1", "tiny", "full.iso", make([]byte, 2<<20)))
		r.succeed(r.uploadSeed("other"))
		r.succeed(r.deleteISO("other"))
		r.is(r.as("seedd@pve!uponly="+replaySecret).upload("pve1", "local", "own.iso", []byte("own")))
	case "status-running":
		r.is(r.uploadSeed("running"))
	}
}

func (r *replayer) stagePrivileges(name string) {
	lacking, action, _ := strings.Cut(strings.TrimPrefix(name, "without-"), "/")
	set := strings.Fields(`Datastore.AllocateTemplate Datastore.Allocate Datastore.AllocateSpace Datastore.Audit
		VM.Clone VM.Allocate VM.Audit VM.PowerMgmt VM.Config.CDROM VM.Config.Cloudinit VM.Config.Disk
		VM.Config.Options VM.Config.CPU VM.Config.Memory SDN.Use`)
	check(r.t, r.sim.Revoke("seedd@pve!min", grant("/", pvesim.Administrator)[0]))
	check(r.t, r.sim.Grant("seedd@pve!min",
		grant("/", slices.DeleteFunc(set, func(p string) bool { return p == lacking })...)[0]))
	r.store("local", seedSize, "p")
	if _, exists := r.sim.State().VM(400); exists {
		check(r.t, r.sim.RemoveVM(400))
	}
	if action != "clone" {
		check(r.t, r.sim.AddVM(recordedVM(400, "probe", true)))
	}
	if action == "detach" {
		r.set(400, "ide3", "local:iso/p.iso,media=cdrom")
	}
}

func (r *replayer) stageRaces(name string) {
	queueWrites := func() {
		for range 12 {
			go r.put(vmPath("pve1", 200)+"/config", "cores=2")
		}
		time.Sleep(100 * time.Millisecond)
	}
	switch name {
	case "upload/listing-too-early":
		r.uploadSeed("early")
	case "destroy/no-worker-upid":
		check(r.t, r.sim.AddVM(recordedVM(307, "doomed", false)))
		fallthrough
	case "upload/no-worker-upid", "delete/no-worker-upid", "empty-log/delete":
		r.release()
		r.sim.Wait()
		check(r.t, r.sim.AddFault(pvesim.Fault{Kind: pvesim.NoWorker, Nth: 1}))
	case "upload-vs-last-delete/import-failed/status":
		r.is(r.uploadSeed("new"))
		r.deleteISO("early")
	case "nextid/loser/status":
		for _, racer := range []answer{r.clone(9001, 100), r.clone(9001, 100)} {
			if r.finish(racer) != "OK" {
				r.is(racer)
			}
		}
	case "busy/proxy-timeout":
		check(r.t, r.sim.AddVM(recordedVM(200, "busy", false)))
		r.hold(pvesim.Lock{VMID: 200})
		queueWrites()
	case "busy/task-status":
		r.sim.Wait()
		r.is(r.clone(9001, 201))
		queueWrites()
	}
}

func (r *replayer) stageClones(name string) {
	switch name {
	case "during/config":
		time.Sleep(time.Second)
	case "cancel":
		clone := r.clone(9001, 103, "full=1", "bwlimit=2048")
		for range 100 {
			if !strings.Contains(r.log(clone), "62.50%") {
				time.Sleep(time.Second / 2)
			}
		}
		r.is(clone)
	case "killed/status":
		check(r.t, r.sim.AddFault(pvesim.Fault{Kind: pvesim.KillTask, Nth: 1, After: 2 * time.Second}))
		r.is(r.clone(9001, 103, "full=1", "bwlimit=2048"))
	case "killed/destroy-after-unlock":
		r.set(103, "lock", "")
	}
}

func (r *replayer) stageConfig(name string) {
	vm := vmPath("pve1", 100)
	switch name {
	case "put":
		r.store("local", seedSize, "seed", "seed2")
		r.store("local", 0, "zero")
		r.ids[fmt.Sprint(r.current.Request.Form["digest"])] = r.config(vm)["digest"]
	case "cdrom-missing-with-other-option":
		// Both servers stage keys in a random order, so what this write leaves pending is compared in the next
		// exchange.
		r.current.Observed.Config = nil
	case "pending-after-partial":
		for range 50 {
			state, _ := r.sim.State().VM(100)
			if len(state.Pending) != strings.Count(r.current.Response.Body, `"pending"`) {
				r.succeed(r.put(vm+"/config", "revert=cores,name"))
				r.put(vm+"/config", "cores=4", "ide1=local:iso/nosuch.iso,media=cdrom", "name=renamed")
			}
		}
	case "cdrom-zero-bytes":
		r.succeed(r.put(vm+"/config", "revert=cores,name"))
	case "cdrom-no-boot-order":
		r.succeed(r.clone(9001, 104))
		r.set(104, "boot", "")
	}
}

func (r *replayer) stageLocks(name string) {
	switch name {
	case "held/config-get":
		r.succeed(r.clone(9001, 106))
		r.succeed(r.clone(9001, 107))
		r.hold(pvesim.Lock{VMID: 100})
	case "held/clone-source":
		r.hold(pvesim.Lock{VMID: 9000})
	case "held/clone-target":
		r.hold(pvesim.Lock{VMID: 105})
	case "released/config-put":
		r.hold(pvesim.Lock{VMID: 100, For: 3 * time.Second})
	case "storage-held/upload":
		r.hold(pvesim.Lock{Storage: "local"})
	case "shared-storage-held/clone":
		r.hold(pvesim.Lock{Storage: "store2"})
	}
}

func (r *replayer) stageLifeCycle(name string) {
	vm := vmPath("pve1", 110)
	switch name {
	case "status-stopped":
		r.release()
		r.lastUpload = ""
		r.succeed(r.clone(9001, 110, "name=run"))
		r.succeed(r.put(vm+"/config", "ide3=local:iso/seed.iso,media=cdrom"))
	case "start":
		r.store("local", seedSize, "seed")
	case "stop-during-shutdown":
		r.shutdown = r.post(vm + "/status/shutdown")
		time.Sleep(time.Second)
	case "overruled-shutdown/status":
		r.is(r.shutdown)
	case "stop":
		r.succeed(r.post(vm + "/status/start"))
	case "destroy-protected":
		r.set(104, "protection", "1")
	case "agent-not-configured":
		r.set(104, "agent", "0")
	case "resources":
		time.Sleep(12 * time.Second)
	}
}
