package main_test

import (
	"archive/zip"
	"encoding/json"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"seedd/internal/pvesim"
	"seedd/pve"
)

// released holds what the binaries of each release wrote. The files must never be generated again.
const released = "../../testdata/release"

func (d *desk) readReleased(path ...string) []byte {
	d.t.Helper()
	content, err := os.ReadFile(filepath.Join(released, filepath.Join(path...)))
	d.must(err)
	return content
}

// restore gives the cluster the VMs and seeds that a release made, and returns their manifest, which is shop.yaml.
func (s *site) restore(dir string) string {
	seeds, err := zip.OpenReader(filepath.Join(released, dir, "seeds.zip"))
	s.must(err)
	defer seeds.Close()
	for _, file := range seeds.File {
		content, err := fs.ReadFile(seeds, file.Name)
		s.must(err)
		s.must(s.PutFile(pvesim.File{Storage: "cephfs", Name: file.Name, Data: string(content)}))
	}
	client, err := pve.New(pve.Config{
		Endpoints: []string{s.Endpoint()}, Token: s.Token(), Fingerprints: []string{s.Fingerprint()},
	})
	s.must(err)
	defer client.Close()

	var vms []pvesim.VM
	s.must(json.Unmarshal(s.readReleased(dir, "vms.json"), &vms))
	bootDisk, heldDisk := regexp.MustCompile(`^ceph:[^,]+(.*),size=(\d+)G$`), regexp.MustCompile(`\|(ceph:.*)\|made`)
	for _, vm := range vms {
		if disk, ok := vm.Config["scsi0"]; ok {
			vm.Config["scsi0"] = bootDisk.ReplaceAllString(disk, "ceph:$2$1")
		}
		vm.Template = vm.Config["template"] == "1"
		s.must(s.AddVM(vm))
		if held := heldDisk.FindStringSubmatch(vm.Config["description"]); held != nil {
			s.must(client.Allocate(s.t.Context(), vm.Node, held[1], 1<<30))
		}
	}
	manifest := string(s.readReleased(dir, "seedd.yaml"))
	s.write("shop.yaml", manifest)
	return manifest
}

func TestVMsOfTheFirstReleaseKeepTheirSeeds(t *testing.T) {
	s := newSite(t, instant())
	manifest := s.restore("cluster")
	made := s.State()
	s.writesNothing(func() {
		said := s.run(0, "up", "shop.yaml", "--yes")
		s.contains(said.stdout, "9 unchanged")
		s.contains(said.stderr, "left user and ssh_keys out")
	})

	for _, iso := range made.ISOs {
		s.must(s.RemoveFile("pve1", iso.ID))
	}
	s.run(0, "up", "shop.yaml", "--yes")
	for _, g := range s.api.guests()[:9] {
		s.must(s.SetRunning(g.VMID, false))
	}
	s.run(0, "up", "shop.yaml", "--yes", "--start")
	now := s.State()
	for i, vm := range made.VMs {
		if diff := cmp.Diff(vm.Config, now.VMs[i].Config); diff != "" || vm.Running != now.VMs[i].Running {
			t.Errorf("%s changed: %s", vm.Name, diff)
		}
	}
	same := func(a, b pvesim.VolumeState) bool { return a.ID == b.ID && a.SHA256 == b.SHA256 }
	if !slices.EqualFunc(made.ISOs, now.ISOs, same) || len(made.ISOs) != 9 {
		t.Errorf("the seeds were %v, and are %v", made.ISOs, now.ISOs)
	}

	// A real change still counts, and so does a key that the first release did not have.
	s.write("shop.yaml", strings.NewReplacer("db8::1\"", "db8::2\"", "name: keys,", "name: keys, domain: example.org,").
		Replace(manifest))
	s.run(0, "up", "shop.yaml", "--yes")
	for i, vm := range s.State().VMs {
		changed := vm.Config["description"] != made.VMs[i].Config["description"]
		if changed != slices.Contains([]string{"six", "keys"}, vm.Name) {
			t.Errorf("%s: changed is %v", vm.Name, changed)
		}
		// The first release would follow on_change back to its own seed, unless the mark's version stops it.
		if guarded := strings.Contains(vm.Config["description"], " v=1.1 "); guarded != changed {
			t.Errorf("%s: guarded is %v", vm.Name, guarded)
		}
	}
}

func TestWhatTheSecondReleaseMadeIsStillUnderstood(t *testing.T) {
	s, web := newImageSite(t)
	s.restore("second/cluster")
	s.writesNothing(func() {
		s.contains(s.run(0, "up", "shop.yaml", "--vm=auto", "--vm=db", "--vm=imaged", "--vm=legacy", "--vm=web").stdout,
			"5 unchanged")
		s.contains(s.run(0, "ls").stdout, "192.0.2.102", "2054-05-15", "ceph:vm-538031-kept-data")
	})

	// New VMs get the kept disks, the address and the image's template.
	s.run(0, "up", "shop.yaml", "--yes", "--replace=auto", "--replace=db", "--replace=imaged")
	want := map[string]string{
		"auto": "seedd.ip.192.0.2.102", "db": "ceph:vm-971245-kept-data", "gone": "ceph:vm-538031-kept-data",
		"imaged": "ceph:base-1209848-disk-0/", "legacy": "adopted=yes", "web": "on_change=replace",
	}
	for _, vm := range s.api.guests() {
		s.contains(fmt.Sprint(vm.Config), want[vm.Name])
		// The first release can manage these two, and must leave the others alone.
		plain := strings.Contains(fmt.Sprint(vm.Config["description"]), " v=1 ")
		if delete(want, vm.Name); plain != (vm.Name == "auto" || vm.Name == "imaged") {
			t.Errorf("the mark of %s is %s", vm.Name, vm.Config["description"])
		}
	}
	if len(want) > 0 || len(web.Asked()) > 0 {
		t.Errorf("missing: %v; fetched: %v", want, web.Asked())
	}
}

func TestTheSecondReleasesSavedConnectionStillConnects(t *testing.T) {
	scenario := instant()
	scenario.Pools = []pvesim.Pool{{Name: "seedd"}}
	scenario.Tokens[0].ID, scenario.Tokens[0].Secret = "seedd@pve!laptop", "657651da-3ac4-115e-c898-7376b65a157b"
	s := newSite(t, scenario)
	s.env = []string{"HOME=" + s.dir, "XDG_CONFIG_HOME=" + s.dir, "AppData=" + s.dir}
	text := string(s.readReleased("second", "connection.json"))
	text = regexp.MustCompile(`https://[^"]+`).ReplaceAllString(text, s.Endpoint())
	text = regexp.MustCompile(`[0-9A-F:]{95}`).ReplaceAllString(text, s.Fingerprint())
	for _, config := range []string{"seedd", "Library/Application Support/seedd"} {
		s.must(os.MkdirAll(filepath.Join(s.dir, config), 0o700))
		s.write(config+"/connection.json", text)
	}
	s.run(0, "up", "--name", "web", "--template", "debian-12", "--ssh-key", ownKey)
	inPool := func(vm pvesim.VMState) bool { return vm.Name == "web" && vm.Pool == "seedd" }
	if !slices.ContainsFunc(s.State().VMs, inPool) {
		t.Errorf("web is not in the saved pool: %+v", s.State().VMs)
	}
}
