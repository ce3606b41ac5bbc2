package pvesim_test

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/google/go-cmp/cmp"

	"seedd/internal/dev/testenv"
	"seedd/internal/pvesim"
)

// clusterExempt are the exchanges of the three-node recording that need not match, and why.
var clusterExempt = map[string]string{
	"cluster/task/cluster-list":      "the cluster-wide task list, which seedd never asks for",
	"cluster/migrate/preconditions":  "a migration's preconditions, which seedd never asks for",
	"cluster/migrate/online/log":     "the log of a live migration, which seedd never starts",
	"cluster/migrate/local-disk/log": "the output of the tools that copy a disk",
	"cluster/upload-burst/tasks":     "the order in which racing uploads ended",
}

// asSimulated replaces what names the recorded cluster and its build, and the words of its resolver.
var asSimulated = strings.NewReplacer("10.77.0.1", "192.0.2.10", "10.77.0.2", "192.0.2.11", "10.77.0.3", "192.0.2.12",
	`"name":"lab"`, `"name":"simulated"`, " at /usr/share/perl5/PVE/QemuMigrate.pm line 586.", "",
	"14a22df300000000", "14a22df35955d97d",
	"Temporary failure in name resolution", "Name or service not known")

func TestTheSimulatorAnswersAsTheRecordedClusterDid(t *testing.T) {
	dir := testenv.Shared(t, "pve-wire", "cluster")
	// The second file's images have a test of their own.
	wanted := map[string]string{
		"cluster": "", "import": `^(shutdown|reboot)(/(ignored|force|stopped))?(/status|/log)?$`,
	}
	for file, pattern := range wanted {
		t.Run(file, func(t *testing.T) {
			count, names := tally{reasons: map[string]int{}, exempt: clusterExempt}, regexp.MustCompile(pattern)
			synctest.Test(t, func(t *testing.T) {
				r := newClusterReplayer(t)
				for _, e := range readRecording(t, dir+"/"+file+".jsonl", pvesim.V9) {
					e.Response.Body = asSimulated.Replace(e.Response.Body)
					if e.Response.Reason = asSimulated.Replace(e.Response.Reason); names.MatchString(e.Name) {
						count.add(r, file+"/"+e.Name, e)
					}
				}
			})
			count.report(t)
		})
	}
}

func labVM(id int, name, storage string) pvesim.VM {
	return pvesim.VM{ID: id, Name: name, Template: id >= 9000 && id <= 9001, Config: map[string]string{
		"agent": "1", "boot": "order=scsi0", "memory": "192", "ostype": "l26", "scsihw": "virtio-scsi-single",
		"scsi0": storage + ":4", "ide2": storage + ":cloudinit", "net0": "virtio,bridge=vmbr0",
		"serial0": "socket", "vga": "serial0",
	}}
}

func newClusterReplayer(t *testing.T) *replayer {
	content := []string{"iso", "images", "import"}
	// The recorded index has no network zones, which is how a token without SDN.Audit sees it.
	grants := slices.Concat(grant("/", pvesim.Administrator), grant("/sdn", "SDN.Use"))
	s := pvesim.Scenario{
		Version: pvesim.V9, Seed: 1, Latency: pvesim.Fast(), Nodes: pvesim.Default().Nodes,
		Storages: []pvesim.Storage{
			{Name: "local", Type: "dir", Content: content, Capacity: 270553174016},
			{Name: "shared", Type: "dir", Content: content, Capacity: 270553174016, Shared: true, Path: "/mnt/shared"},
		},
		Templates: []pvesim.VM{labVM(9000, "debian-12", "shared"), labVM(9001, "debian-12-local", "local")},
		Guests:    []pvesim.Guest{{Name: "deaf", NoAgent: true, IgnoresShutdown: true}},
	}
	for _, user := range []string{"seedd2@pve", "img@pve"} {
		s.Users = append(s.Users, pvesim.User{ID: user, Grants: grants})
		s.Tokens = append(s.Tokens, pvesim.Token{ID: user + "!ci", Secret: replaySecret, Grants: grants})
	}
	sim := start(t, s)
	c := newClient(t, sim.Transport(), sim.Endpoint(), sim.Token())
	return &replayer{client: c, sim: sim, version: pvesim.V9, ids: map[string]string{}}
}

func (r *replayer) stageCluster(name string) {
	fleetVM := func(id int, name, node, stack string, running bool) {
		vm := labVM(id, name, "shared")
		vm.Node, vm.Running, vm.Config["tags"] = node, running, "seedd;seedd-"+stack
		check(r.t, r.sim.AddVM(vm))
	}
	if strings.HasPrefix(name, "upload-burst/") && r.current.Response.Status == 0 {
		// Which uploads waited too long for a worker was a race, so each of those gets a queue of its own.
		r.sim.Wait()
		for i := range 18 {
			go r.upload("pve2", "local", fmt.Sprint("queue-", i, ".iso"), []byte("ahead"))
		}
		time.Sleep(time.Millisecond)
	}
	switch name {
	case "daemons-down/cluster-status":
		check(r.t, r.sim.SetAPIDown("pve3", true))
	case "status":
		check(r.t, r.sim.SetAPIDown("pve3", false))
		check(r.t, r.sim.RemoveVM(300))
	case "upload-ssh-down":
		check(r.t, r.sim.SetSSHDown("pve2", true))
	case "clone-target":
		check(r.t, r.sim.SetSSHDown("pve2", false))
	case "migrate/offline-shared":
		r.succeed(r.put(vmPath("pve2", 301)+"/config", "ide2=shared:iso/s.iso,media=cdrom"))
	case "migrate/running-without-online":
		check(r.t, r.sim.SetRunning(301, true))
	case "migrate/linked-local":
		r.succeed(r.clone(9001, 303))
	case "migrate/local-disk":
		check(r.t, r.sim.AddVM(pvesim.VM{ID: 304, Config: map[string]string{"scsi0": "local:0.02"}}))
	case "node-off/early/resources":
		check(r.t, r.sim.RemoveVM(301))
		check(r.t, r.sim.RemoveVM(303))
		r.succeed(r.clone(9000, 310))
		r.succeed(r.clone(9000, 311, "target=pve3"))
		fleetVM(287003, "a-3", "pve1", "q", false)
		fleetVM(646591, "a-2", "pve2", "q", false)
		fleetVM(948068, "a-1", "pve3", "q", false)
		time.Sleep(10 * time.Second)
		check(r.t, r.sim.CutPower("pve3"))
	case "no-quorum/cluster-status":
		fleetVM(181227, "a", "pve1", "pq", true)
		time.Sleep(10 * time.Second)
		check(r.t, r.sim.SetNodeDown("pve2", true))
	}
}

func (r *replayer) stagePower(name string) {
	if name == "shutdown/ignored" {
		for id, name := range map[int]string{502: "guest-a", 503: "deaf"} {
			check(r.t, r.sim.AddVM(labVM(id, name, "shared")))
			check(r.t, r.sim.SetRunning(id, true))
		}
	}
	if name == "shutdown" {
		r.sim.Wait()
	}
}

// compareCluster holds the time of a failure, and where things lie afterwards, to the recording.
func (r *replayer) compareCluster(e exchange) (diff string) {
	recorded := time.Duration(e.ElapsedMS) * time.Millisecond
	// "No route to host" took 3 to 9 s.
	if e.Response.Status != 200 && (r.took > recorded+time.Second || r.took < recorded/4-time.Second/10) {
		diff += fmt.Sprintf("it took %s, not %s\n", r.took, recorded)
	}
	if path, ok := e.Observed.Config.(string); ok && !strings.HasPrefix(e.Name, "destroy-other-node") {
		there := slices.ContainsFunc(r.sim.State().VMs, func(vm pvesim.VMState) bool {
			return path == fmt.Sprintf("%s/qemu-server/%d.conf", vm.Node, vm.ID)
		})
		if !there {
			diff += path + " does not exist\n"
		}
	}
	if e.Observed.StoredOn != nil && strings.HasPrefix(e.Name, "upload") {
		r.sim.Wait()
		nodes := []string{}
		for _, iso := range r.sim.State().ISOs {
			if iso.ID == r.lastUpload {
				nodes = append(nodes, iso.Node)
			}
		}
		diff += cmp.Diff(*e.Observed.StoredOn, nodes)
	}
	return diff
}
