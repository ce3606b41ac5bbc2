package main_test

import (
	"encoding/json"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"seedd/internal/dev/imagetest"
	"seedd/internal/pvesim"
	"seedd/internal/report"
)

const ownKey = "ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIAABAgMEBQYHCAkKCwwNDg8QERITFBUWFxgZGhscHR4f me"

// newImageSite has a mirror on loopback that the nodes cannot reach, and an empty home.
func newImageSite(t *testing.T) (*site, *imagetest.Web) {
	s, web := newSite(t, instant()), &imagetest.Web{}
	mirror := httptest.NewServer(web)
	t.Cleanup(mirror.Close)
	s.env = append(s.env, "SEEDD_IMAGE_MIRROR="+mirror.URL, "HOME="+s.dir, "USERPROFILE="+s.dir)
	s.must(os.Mkdir(filepath.Join(s.dir, ".ssh"), 0o700))
	return s, web
}

func (s *site) imageTemplates() []pvesim.VMState {
	return slices.DeleteFunc(s.State().VMs, func(vm pvesim.VMState) bool {
		return !strings.HasPrefix(vm.Name, "seedd-image-")
	})
}

func (s *site) images(status int, args ...string) []report.Image {
	s.t.Helper()
	var result report.Report
	s.must(json.Unmarshal([]byte(s.run(status, append(args, "--json")...).stdout), &result))
	return slices.DeleteFunc(result.Images, func(i report.Image) bool { return i.State == report.Available })
}

func TestAnImagesLifeOnTheCommandLine(t *testing.T) {
	s, web := newImageSite(t)
	web.Publish("debian-13", imagetest.Qcow2("first", 3<<30))
	vm := []string{"--name", "web", "--image", "debian-13"}
	up := append([]string{"up"}, vm...)
	s.writesNothing(func() {
		s.contains(s.run(2, up...).stderr, "ssh-keygen -t ed25519")
		s.write(".ssh/id_ed25519.pub", ownKey+"\n")
		s.write(".ssh/id_ed25519", "private")
		if planned := s.images(0, append([]string{"plan"}, vm...)...); len(planned) != 1 ||
			planned[0].Action != report.Create || planned[0].ImageStorage != "cephfs" || len(web.Asked()) > 0 {
			t.Errorf("the plan is %+v", planned)
		}
		s.contains(s.run(0, append([]string{"render"}, vm...)...).stdout, ownKey)
		s.contains(s.run(2, "image", "pull", "debian-13", "--pool", "nowhere").stderr, "pveum pool add nowhere")
		s.contains(s.run(0, "image", "ls").stdout, "ubuntu-24.04", "available")
	})

	s.contains(s.run(0, up...).stderr, "Using your public keys: ~/.ssh/id_ed25519.pub.")
	guest, first := s.api.converged("web")[0], s.imageTemplates()[0]
	web.Publish("debian-13", imagetest.Qcow2("second", 3<<30))
	s.run(0, "image", "pull", "debian-13")
	s.writesNothing(func() { s.contains(s.run(0, up...).stdout, "unchanged") })
	listed := s.images(0, "image", "ls")
	if i := slices.IndexFunc(listed, func(i report.Image) bool { return i.VMID == first.ID }); len(listed) != 2 ||
		i < 0 || !slices.Equal(listed[i].UsedBy, []int{guest.VMID}) {
		t.Errorf("the list is %+v", listed)
	}

	s.writesNothing(func() { s.contains(s.run(2, "image", "rm", "debian-13").stderr, "--yes") })
	s.contains(s.run(1, "image", "rm", "debian-13", "--yes").stderr, strconv.Itoa(guest.VMID))
	if left := s.imageTemplates(); len(left) != 1 || left[0].ID != first.ID {
		t.Errorf("%+v are left", left)
	}
	s.with("HOME=", "USERPROFILE=").run(0, append([]string{"down", "--yes"}, vm...)...)
	s.run(0, "image", "rm", "debian-13", "--yes")
	if left, files := s.imageTemplates(), s.State().Imports; len(left)+len(files) > 0 {
		t.Errorf("%+v and %+v are left", left, files)
	}
}

func TestAnImageFileIsRelativeToItsManifest(t *testing.T) {
	s, _ := newImageSite(t)
	image := imagetest.Raw(1 << 20)
	s.must(os.Mkdir(filepath.Join(s.dir, "lab"), 0o700))
	s.write("lab/disk.qcow2", string(image))
	s.write("lab/m.yaml", "stack: lab\nvms: [{name: web, image: disk.qcow2}]")
	s.contains(s.with("SEEDD_API_TOKEN=any").run(2, "up", "lab/m.yaml", "--server", "http://127.0.0.1:1").stderr,
		"cannot name a file here")
	s.run(0, "up", "lab/m.yaml")
	s.api.converged("web")
	if made := s.images(0, "image", "ls"); len(made) != 1 || made[0].Checksum != "sha256:"+imagetest.SHA256(image) {
		t.Errorf("the list is %+v", made)
	}
	s.run(0, "down", "lab/m.yaml", "--yes")
	if s.run(0, "image", "rm", "lab/disk.qcow2", "--yes"); len(s.imageTemplates()) > 0 {
		t.Errorf("%+v are left", s.imageTemplates())
	}
}

func TestTheSimulatorBringsItsOwnImages(t *testing.T) {
	d := newDesk(t)
	d.contains(d.run(0, "up", "--sim", "--name=web", "--image=ubuntu-24.04", "--ssh-key", ownKey).stdout,
		"seedd-image-ubuntu-24-04", "created")
}
