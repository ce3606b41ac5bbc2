package engine_test

import (
	"context"
	"crypto/sha512"
	"errors"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"seedd/internal/dev/imagetest"
	"seedd/internal/engine"
	"seedd/internal/identity"
	"seedd/internal/manifest/catalogue"
	"seedd/internal/pvesim"
	"seedd/internal/report"
	"seedd/internal/report/event"
)

const (
	fromDebian = "name: web, image: debian-13"
	imageURL   = "https://images.example.org/disk.img"
)

func debianImage() []byte { return imagetest.Qcow2("debian", 3<<30) }

// withImages is simulate with debian-13 published, within reach of seedd and of the nodes.
func withImages(t *testing.T, scenario pvesim.Scenario, test func(w *world, web *imagetest.Web)) {
	t.Helper()
	simulate(t, scenario, func(w *world) { test(w, w.publish()) })
}

func (w *world) publish() *imagetest.Web {
	web := &imagetest.Web{}
	web.Publish("debian-13", debianImage())
	w.web = web
	w.sim.SetWeb(web)
	return web
}

func fromURL(web *imagetest.Web, content []byte) string {
	web.Put(imageURL, content)
	return "name: web, image: '" + imageURL + "', image_checksum: sha256:" + imagetest.SHA256(content)
}

func (w *world) fromFile(name string, content []byte) string {
	path := filepath.Join(w.TempDir(), name)
	w.must(os.WriteFile(path, content, 0o600))
	return fmt.Sprintf("name: web, image: %q", path)
}

func ownStoragesOnly(s *pvesim.Scenario) {
	s.Storages = slices.DeleteFunc(s.Storages,
		func(st pvesim.Storage) bool { return strings.HasPrefix(st.Name, "ceph") })
	s.Templates = nil
}

func storageNamed(s *pvesim.Scenario, name string) *pvesim.Storage {
	return &s.Storages[slices.IndexFunc(s.Storages, func(st pvesim.Storage) bool { return st.Name == name })]
}

func (w *world) imageTemplates() []pvesim.VMState {
	return slices.DeleteFunc(w.sim.State().VMs, func(vm pvesim.VMState) bool {
		return !identity.ImageRange().Has(vm.ID)
	})
}

func (w *world) volumesOf(vmid int) []pvesim.VolumeState {
	return slices.DeleteFunc(w.sim.State().Disks, func(d pvesim.VolumeState) bool { return d.Owner != vmid })
}

// wantTemplates demands one whole template for each of the images, and no file, disk or VM of any other.
func (w *world) wantTemplates(images ...[]byte) {
	w.Helper()
	w.sim.Wait()
	var got, want []string
	for _, image := range images {
		want = append(want, imagetest.SHA256(image))
	}
	for _, vm := range w.imageTemplates() {
		m, _, _ := identity.ParseImageMark(vm.Config["description"])
		disks := w.volumesOf(vm.ID)
		if !vm.Template || m.State != identity.Ready || vm.Config["boot"] != "order=scsi0" || len(vm.Pending) > 0 ||
			len(disks) != 1 || !strings.HasPrefix(vm.Config["scsi0"], disks[0].ID+",") {
			w.Fatalf("VM %d is no whole template: %v, with the disks %v", vm.ID, vm.Config, disks)
		}
		got = append(got, disks[0].SHA256)
	}
	w.equal("the templates' images", slices.Sorted(slices.Values(got)), slices.Sorted(slices.Values(want)))
	if left := w.sim.State().Imports; len(left) > 0 {
		w.Errorf("files are left: %v", left)
	}
	w.wantNoStrays()
	w.wantOnlyReadyCloned()
}

func (w *world) wantOnlyReadyCloned() {
	w.Helper()
	for _, req := range w.sim.Requests() {
		ready := func(e pvesim.Effect) bool {
			m, _, _ := identity.ParseImageMark(e.Description)
			return fmt.Sprint(e.VMID) == req.Params.Get("vmid") && m.State == identity.Ready && !e.Time.After(req.Time)
		}
		if strings.HasSuffix(req.Path, "/clone") && len(req.Params.Get("vmid")) == 7 &&
			!slices.ContainsFunc(w.sim.Journal(), ready) {
			w.Errorf("%s came before the template was ready", req.Path)
		}
	}
}

func (w *world) wantMadeOf(name string, image []byte) {
	w.Helper()
	if disks := w.volumesOf(w.vm(name).ID); len(disks) != 1 || disks[0].SHA256 != imagetest.SHA256(image) {
		w.Errorf("%s has the disks %v, which are not of its image", name, disks)
	}
}

func (w *world) imageUploads() int {
	return len(slices.DeleteFunc(w.sim.Requests(), func(r pvesim.Request) bool {
		return !strings.HasSuffix(r.Path, "/upload") || r.Params.Get("content") != "import"
	}))
}

func (w *world) pull(keys string) report.Report {
	return w.do(w.Context(), engine.Request{Command: engine.PullImage, Scope: engine.Named(w.stack(keys))})
}

func removeImage(name string, options ...option) engine.Request {
	req := request(engine.RemoveImage, engine.EveryStack(), options)
	req.Image = name
	return req
}

func (w *world) listImages(name string) []report.Image {
	listed := w.succeed(w.do(w.Context(), engine.Request{Command: engine.ListImages, Scope: engine.EveryStack()}))
	return slices.DeleteFunc(listed.Images, func(row report.Image) bool { return row.Name != name })
}

func TestUpMakesATemplateOnceAndThenDownloadsNothing(t *testing.T) {
	withImages(t, pvesim.Default(), func(w *world, web *imagetest.Web) {
		planned := w.untouched(func() report.Report { return w.plan(fromDebian) })
		w.equal("the plan's images", planned.Images, []report.Image{{
			Name: "debian-13", Template: "seedd-image-debian-13", Node: "pve1", Storage: "ceph", ImageStorage: "cephfs",
			Action: report.Create,
		}})
		w.equal("what plan asked the publisher", web.Asked(), []string(nil))

		w.equal("the result", w.up(fromDebian).Images[0].Result, report.Created)
		w.wantTemplates(debianImage())
		w.wantMadeOf("web", debianImage())
		const file = "debian-13-genericcloud-amd64.qcow2"
		w.equal("what was asked for", web.Asked(), []string{"SHA512SUMS", file + " (part)", file})
		w.equal("uploads of the image", w.imageUploads(), 0)

		template, vm := w.imageTemplates()[0], w.vm("web")
		for key, want := range map[string]string{
			"cpu": "x86-64-v2-AES", "serial0": "socket", "scsihw": "virtio-scsi-single", "agent": "1", "ostype": "l26",
		} {
			w.equal(key, vm.Config[key], want)
		}
		if len(template.Media) > 0 || !strings.Contains(vm.Config["scsi0"], "base-") ||
			!strings.Contains(vm.Config["scsi0"], "size=20G") ||
			strings.Contains(vm.Config["description"], "seedd-image") {
			w.Errorf("the template has %v, and its clone %v", template.Config, vm.Config)
		}

		w.wantResults(w.untouched(func() report.Report { return w.up(fromDebian) }), report.Unchanged)
		w.up(fromDebian, "name: db, image: debian-13, nodes: pve3")
		w.down()
		w.wantTemplates(debianImage())
		w.equal("what was asked for later", web.Asked(), []string(nil))
	})
}

func TestEveryPublishersChecksumFileIsRead(t *testing.T) {
	withImages(t, pvesim.Default(), func(w *world, web *imagetest.Web) {
		var images [][]byte
		var entries []string
		for i, name := range catalogue.Names() {
			images = append(images, imagetest.Qcow2(name, 2<<30))
			web.Publish(name, images[i])
			entries = append(entries, fmt.Sprintf("name: vm-%d, image: %s", i, name))
		}
		w.up(entries...)
		w.wantTemplates(images...)
		for i, name := range catalogue.Names() {
			w.wantMadeOf(fmt.Sprint("vm-", i), images[i])
			w.equal(name+" needs x86-64-v3", w.vm(fmt.Sprint("vm-", i)).Config["cpu"] == "x86-64-v3",
				strings.HasSuffix(name, "-10"))
		}
	})
}

func TestAnImageGoesThroughSeeddWhereTheNodeCannotFetchIt(t *testing.T) {
	for name, hinder := range map[string]func(w *world){
		"no way out": func(w *world) { w.sim.SetWeb(nil) },
		"no privilege": func(w *world) {
			w.must(w.sim.Revoke("seedd@pve!sim", pvesim.Grant{
				Path: "/", Privileges: []string{"Sys.AccessNetwork", "Sys.Modify"},
			}))
		},
	} {
		t.Run(name, func(t *testing.T) {
			withImages(t, with(ownStoragesOnly), func(w *world, web *imagetest.Web) {
				hinder(w)
				const group = fromDebian + ", count: 3, nodes: [pve1, pve2, pve3]"
				var mu sync.Mutex
				whole := map[event.Stage]bool{}
				w.succeed(w.engine().Do(w.Context(), up(w.stack(group)), engine.Controls{Events: func(e event.Event) {
					mu.Lock()
					defer mu.Unlock()
					whole[e.Stage] = whole[e.Stage] || e.Percent == 100
				}}))
				w.wantVMs(w.stack(group))
				w.wantTemplates(debianImage(), debianImage(), debianImage())
				w.equal("requests to the publisher", len(web.Asked()), 3)
				w.equal("migrations", w.count("POST", "/migrate"), 0)
				w.equal("progress to the end",
					whole[event.Download] && whole[event.Upload] && whole[event.Import], true)
			})
		})
	}
}

func TestANodeFetchesWhatSeeddCannotReach(t *testing.T) {
	withImages(t, pvesim.Default(), func(w *world, web *imagetest.Web) {
		w.web = roundTripFunc(func(*http.Request) (*http.Response, error) { return nil, errors.New("no route") })
		w.wantSays(w.untouched(func() report.Report { return w.tryUp(fromURL(web, imagetest.Raw(1<<20))) }),
			"download_failed", "no route; nor can pve1", "not in qcow2 format")
		w.wantSays(w.untouched(func() report.Report { return w.tryUp(fromDebian) }), "download_failed", "SHA512SUMS")
		w.wantSays(w.tryUp(fromURL(web, debianImage())+", disk: 2G"), "disks only grow")
		w.equal("VMs", len(w.members()), 0)
		w.up(fromURL(web, debianImage()))
		w.wantTemplates(debianImage())
	})
}

func TestTheFormatComesFromTheContent(t *testing.T) {
	raw := imagetest.Raw(1 << 20)
	vmdk := append([]byte("KDMV\x01\x00\x00\x00\x00\x00\x00\x00\x00\x00\x20"), make([]byte, 1024)...)
	cases := map[string][2][]byte{"raw": {raw, raw}, "qcow2": {debianImage(), debianImage()}, "vmdk": {vmdk, vmdk}}
	for _, compression := range []string{"xz", "gz", "zst", "bz2"} {
		packed, err := os.ReadFile("testdata/disk.raw." + compression)
		if err != nil {
			t.Fatal(err)
		}
		cases[compression] = [2][]byte{packed, raw}
	}
	for name, c := range cases {
		published, disk := c[0], c[1]
		t.Run(name, func(t *testing.T) {
			withImages(t, pvesim.Default(), func(w *world, web *imagetest.Web) {
				w.up(fromURL(web, published))
				w.wantMadeOf("web", disk)
				w.down()
				w.up(w.fromFile("misnamed.raw.gz", published) +
					fmt.Sprintf(", image_checksum: sha512:%x", sha512.Sum512(published)))
				w.wantTemplates(disk, disk)
				for _, stored := range w.effects(pvesim.FileWritten) {
					extension := map[bool]string{true: "." + name, false: ".raw"}[name == "qcow2" || name == "vmdk"]
					if strings.Contains(stored.Volume, ":import/") && filepath.Ext(stored.Volume) != extension {
						w.Errorf("it was stored as %s", stored.Volume)
					}
				}
			})
		})
	}
}

func TestAnImageThatCannotWorkLeavesNothing(t *testing.T) {
	wrongSum := ", image_checksum: sha256:" + imagetest.SHA256(nil)
	backed, iso := debianImage(), imagetest.Raw(64<<10)
	backed[15] = 1
	copy(iso[32769:], "CD001")
	packed, _ := os.ReadFile("testdata/disk.raw.xz")
	named := func(keys string) func(*world, *imagetest.Web) string {
		return func(*world, *imagetest.Web) string { return fromDebian + keys }
	}
	served := func(content []byte) func(*world, *imagetest.Web) string {
		return func(_ *world, web *imagetest.Web) string { return fromURL(web, content) }
	}
	failing := func(path string) func(*pvesim.Scenario) {
		return func(s *pvesim.Scenario) { s.Faults = []pvesim.Fault{{Kind: pvesim.DiskFull, Path: path}} }
	}
	for name, c := range map[string]struct {
		change func(*pvesim.Scenario)
		entry  func(*world, *imagetest.Web) string
		says   string
		writes bool // only Proxmox can tell
	}{
		"wrong checksum": {nil, named(wrongSum), "image_unverified|correct image_checksum", true},
		"wrong checksum, streamed": {nil, func(_ *world, web *imagetest.Web) string {
			web.Put(imageURL, packed[:len(packed)-40])
			return "name: web, image: '" + imageURL + "'" + wrongSum
		}, "image_unverified|its sha256 is", false},
		"the publisher's is wrong": {nil, func(_ *world, web *imagetest.Web) string {
			entry, _ := catalogue.Find("debian-13")
			web.Put(entry.URL, imagetest.Qcow2("other", 1<<30))
			return fromDebian
		}, "image_unverified|mirrors may be behind", true},
		"not listed": {nil, func(_ *world, web *imagetest.Web) string {
			entry, _ := catalogue.Find("debian-13")
			web.Put(entry.SumsURL(), []byte(imagetest.SHA256(debianImage())+"  other.qcow2\n"))
			return fromDebian
		}, "has no checksum for", false},
		"moved": {nil, func(*world, *imagetest.Web) string { return "name: web, image: arch" },
			"404|new URL", false},
		"a web page":   {nil, served([]byte(strings.Repeat("<p>Hello", 99))), "no disk image|qemu-img convert", false},
		"an ISO":       {nil, served(iso), "it is an ISO", false},
		"backing file": {nil, served(backed), "partly in another file", false},
		"cut short":    {nil, served(packed[:len(packed)-40]), "cannot be unpacked", false},
		"empty file": {nil, func(w *world, _ *imagetest.Web) string { return w.fromFile("a.qcow2", nil) },
			"a.qcow2 is no disk image", false},
		"larger than disk": {nil, named(", disk: 2G"), "ask for 3G or more", false},
		"full for the file": {func(s *pvesim.Scenario) { storageNamed(s, "cephfs").Capacity = 4096 }, named(""),
			"storage_full|cephfs has no room|in image_storage", false},
		"full for the disk": {func(s *pvesim.Scenario) { storageNamed(s, "ceph").Capacity = 4096 }, named(""),
			"storage_full|ceph has no room|in storage", false},
		"fills during the download": {failing("download-url"), named(""), "storage_full|cephfs has no room", true},
		"fills during the upload":   {failing("upload"), served(packed), "storage_full|cephfs has no room", true},
		"fills during the import":   {failing("config"), named(""), "storage_full|ceph has no room", true},
		"storage without import": {
			func(s *pvesim.Scenario) { storageNamed(s, "local").Content = []string{"iso", "backup"} },
			named(", image_storage: local"), "pvesm set local --content iso,backup,import", false},
		"none with import": {func(s *pvesim.Scenario) {
			storageNamed(s, "local").Content, storageNamed(s, "cephfs").Content = []string{"iso"}, []string{"iso"}
		}, named(""), "no storage with the content type import|--content iso,import", false},
		"several for disks": {func(s *pvesim.Scenario) {
			s.Storages = append(s.Storages, pvesim.Storage{Name: "nas", Type: "nfs", Content: []string{"images"}})
		}, named(""), "ceph, nas|name one in storage", false},
		"too old": {func(s *pvesim.Scenario) { s.Version = pvesim.V7 }, named(""),
			"8.4 or later|name that in template", false},
	} {
		t.Run(name, func(t *testing.T) {
			scenario := pvesim.Default()
			if c.change != nil {
				c.change(&scenario)
			}
			withImages(t, scenario, func(w *world, web *imagetest.Web) {
				entry := c.entry(w, web)
				result := w.untouched(func() report.Report { return w.tryUp(entry, "name: other") })
				w.wantSays(result, strings.Split(c.says, "|")...)
				if writes := w.count("POST", ""); result.OK() || (writes > 0) != c.writes {
					w.Errorf("after %d writes, it says: %s", writes, describe(result))
				}
			})
		})
	}
}

func TestAReplacedVMStaysUntilItsNewTemplateIsReady(t *testing.T) {
	withImages(t, pvesim.Default(), func(w *world, _ *imagetest.Web) {
		w.up("name: web")
		const replaced = fromDebian + ", on_change: replace"
		wrong := replaced + ", image_checksum: sha256:" + imagetest.SHA256(nil)
		w.wantSays(w.untouched(func() report.Report { return w.tryUp(wrong) }), "image_unverified")
		w.up(replaced)
		w.wantMadeOf("web", debianImage())
	})
}

func TestPlanFindsThatAFileIsNoDiskImage(t *testing.T) {
	withImages(t, pvesim.Default(), func(w *world, _ *imagetest.Web) {
		w.wantSays(w.do(w.Context(), up(w.stack(w.fromFile("a.img", make([]byte, 4096))), dryRun)), "no disk image")
	})
}

func TestAnImageThatIsReplacedDuringItsDownloadIsFetchedAgain(t *testing.T) {
	withImages(t, pvesim.Default(), func(w *world, web *imagetest.Web) {
		newer := imagetest.Qcow2("newer", 3<<30)
		w.before("POST", "/download-url", func() { web.Publish("debian-13", newer) })
		w.up(fromDebian)
		w.wantTemplates(newer)
	})
}

func TestANewerImageRebuildsNoVM(t *testing.T) {
	withImages(t, with(ownStoragesOnly), func(w *world, web *imagetest.Web) {
		const group = fromDebian + ", count: 2, nodes: [pve2, pve3], on_change: replace, wait: address"
		w.up(group)
		w.equal("a pull of the same", w.untouched(func() report.Report { return w.pull(fromDebian) }).Images[0].Result,
			report.Unchanged)

		old, newer := debianImage(), imagetest.Qcow2("newer", 30<<30)
		web.Publish("debian-13", newer)
		w.untouched(func() report.Report { return w.up(group) })
		w.succeed(w.pull(fromDebian))
		w.wantTemplates(old, old, newer, newer)
		w.untouched(func() report.Report { return w.up(group) })

		if result := w.up(group, "name: db, image: debian-13, disk: 30G"); len(result.Images) > 0 {
			w.Errorf("it built %v", result.Images)
		}
		w.wantMadeOf("db", newer)
		w.wantMadeOf("web-1", old)
		w.equal("what it says of a disk over 20G",
			strings.Contains(describe(w.succeed(w.tryUp("name: big, image: debian-13"))), "disk"), false)
	})
}

func TestAFileIsJudgedByItsContent(t *testing.T) {
	withImages(t, pvesim.Default(), func(w *world, _ *imagetest.Web) {
		w.up(w.fromFile("a.qcow2", debianImage()))
		w.untouched(func() report.Report { return w.up(w.fromFile("moved.img", debianImage())) })
		changed := w.fromFile("a.qcow2", imagetest.Qcow2("changed", 1<<30))
		w.wantResults(w.untouched(func() report.Report { return w.tryUp(changed) }), report.Drifted)
	})
}

func TestAURLsQueryReachesOnlyItsServer(t *testing.T) {
	withImages(t, pvesim.Default(), func(w *world, web *imagetest.Web) {
		signed := strings.Replace(fromURL(web, debianImage()), imageURL, imageURL+"?key=hush", 1)
		made := w.up(signed)
		w.web = roundTripFunc(func(*http.Request) (*http.Response, error) { return nil, errors.New("no route") })
		failed := w.tryUp(strings.NewReplacer("name: web", "name: db", "disk.img", "other.img").Replace(signed))
		w.wantSays(failed, "other.img: no route")
		if all := fmt.Sprint(w.sim.Requests(), made, describe(failed)); strings.Contains(all, "hush") {
			w.Errorf("the query is in %s", all)
		}
	})
}

func TestRemovingAnImageSparesWhatAVMNeeds(t *testing.T) {
	withImages(t, pvesim.Default(), func(w *world, web *imagetest.Web) {
		w.up(fromDebian)
		newer := imagetest.Qcow2("newer", 3<<30)
		web.Publish("debian-13", newer)
		w.succeed(w.pull(fromDebian))
		rows := w.listImages("debian-13")
		w.equal("who needs each", [][]int{rows[0].UsedBy, rows[1].UsedBy}, [][]int{nil, {w.vm("web").ID}})
		w.equal("an image without a template", w.listImages("arch")[0].State, report.Available)

		w.wantSays(w.untouched(func() report.Report { return w.do(w.Context(), removeImage("debian-13", unasked)) }),
			"not_confirmed")
		w.wantSays(w.untouched(func() report.Report { return w.do(w.Context(), removeImage("9000")) }), "no image")
		w.wantSays(w.do(w.Context(), removeImage("debian-13")), "image_in_use", fmt.Sprint("VM ", w.vm("web").ID))
		w.wantTemplates(debianImage())
		w.equal("destroys", w.count("DELETE", fmt.Sprint(rows[1].VMID)), 0)

		w.down()
		w.up(fromDebian + ", clone: full")
		w.succeed(w.do(w.Context(), removeImage(fmt.Sprint(rows[1].VMID))))
		w.wantTemplates()
		w.untouched(func() report.Report { return w.up(fromDebian + ", clone: full") })
	})
}

func TestRemovingAnImageTakesOnlyTheTemplateThatWasShown(t *testing.T) {
	for name, meanwhile := range map[string]func(w *world){
		"made anew": func(w *world) {
			w.succeed(w.do(w.Context(), removeImage("debian-13")))
			w.succeed(w.pull(fromDebian))
		},
		"cloned": func(w *world) { w.up(fromDebian) },
	} {
		t.Run(name, func(t *testing.T) {
			withImages(t, pvesim.Default(), func(w *world, _ *imagetest.Web) {
				w.succeed(w.pull(fromDebian))
				result := w.engine().Do(w.Context(), removeImage("debian-13", unasked), engine.Controls{
					Ask: func(report.Report) bool { meanwhile(w); return true },
				})
				w.wantTemplates(debianImage())
				w.equal("it says removed", result.Images[0].Result == report.Removed, false)
			})
		})
	}
}

// imageSites are the ways of an image into a cluster.
func imageSites() map[string]pvesim.Scenario {
	return map[string]pvesim.Scenario{
		"by the node, shared": pvesim.Default(),
		"streamed, own storage, in a pool": with(func(s *pvesim.Scenario) {
			ownStoragesOnly(s)
			scopeToPool(s)
		}),
		"on 8.4, into files": with(func(s *pvesim.Scenario) {
			s.Version, s.Templates = pvesim.V8, nil
			s.Storages = []pvesim.Storage{{Name: "nas", Type: "nfs", Content: []string{"iso", "images", "import"}}}
		}),
	}
}

func siteEntry(scenario pvesim.Scenario) string {
	if len(scenario.Pools) > 0 {
		return fromDebian + ", pool: ci"
	}
	return fromDebian
}

func TestRunsThatRaceForAnImageEndWithOneTemplate(t *testing.T) {
	t.Parallel()
	for name, scenario := range imageSites() {
		t.Run(name, func(t *testing.T) {
			for gap := time.Duration(0); gap < 4*time.Second && !t.Failed(); gap += 170 * time.Millisecond {
				scenario.Seed++
				withImages(t, scenario, func(w *world, _ *imagetest.Web) {
					var all sync.WaitGroup
					for i := range 3 {
						stack := w.stackNamed(fmt.Sprint("racer-", i), siteEntry(scenario))
						all.Go(func() {
							time.Sleep(time.Duration(i) * gap)
							if result := w.do(w.Context(), up(stack)); !result.OK() || len(result.Warnings) > 1 {
								w.Errorf("%s apart: %s", gap, describe(result))
							}
						})
					}
					all.Wait()
					w.wantTemplates(debianImage())
				})
			}
		})
	}
}

func TestRunsOfOneProcessFetchAnImageOnce(t *testing.T) {
	withImages(t, pvesim.Default(), func(w *world, _ *imagetest.Web) {
		process, entry := w.engine(), w.fromFile("a.qcow2", debianImage())
		var all sync.WaitGroup
		for i := range 3 {
			stack := w.stackNamed(fmt.Sprint("racer-", i), entry)
			all.Go(func() {
				w.equal("it ended well", process.Do(w.Context(), up(stack), engine.Controls{}).OK(), true)
			})
		}
		all.Wait()
		w.wantTemplates(debianImage())
		w.equal("uploads", w.imageUploads(), 1)
	})
}

// The soak tries every request.
func TestAKilledImageBuildIsMendedByTheNextRun(t *testing.T) {
	t.Parallel()
	imageSweep(t, 3)
}

func imageSweep(t *testing.T, step int64) {
	for name, scenario := range imageSites() {
		entry := siteEntry(scenario)
		for next, mend := range map[string]func(w *world, web *imagetest.Web){
			"up": func(w *world, _ *imagetest.Web) {
				w.up(entry)
				w.wantTemplates(debianImage())
			},
			"rm": func(w *world, _ *imagetest.Web) {
				w.succeed(w.do(w.Context(), removeImage("debian-13")))
				w.wantTemplates()
			},
			"a pull of a newer one": func(w *world, web *imagetest.Web) {
				newer := imagetest.Qcow2("newer", 3<<30)
				web.Publish("debian-13", newer)
				want := [][]byte{newer}
				w.succeed(w.pull(entry))
				if len(w.listImages("debian-13")) == 2 {
					want = append(want, debianImage())
				}
				w.wantTemplates(want...)
			},
		} {
			t.Run(name+", then "+next, func(t *testing.T) {
				sweep(t, scenario, step, func(w *world, nth int64, after bool) bool {
					defer mend(w, w.publish())
					killed := engine.Request{Command: engine.PullImage, Scope: engine.Named(w.stack(entry))}
					if next == "up" {
						killed = up(w.stack(entry))
					}
					return w.kill(nth, after, func(ctx context.Context) report.Report { return w.do(ctx, killed) })
				})
			})
		}
	}
}

func TestAFileThatTheLoserOfARaceLeftGoesWithTheNextUp(t *testing.T) {
	withImages(t, pvesim.Default(), func(w *world, _ *imagetest.Web) {
		entry := w.fromFile("a.qcow2", debianImage())
		ctx, die := context.WithCancel(w.Context())
		defer die()
		w.wrap = func(next http.RoundTripper) http.RoundTripper {
			return roundTripFunc(func(req *http.Request) (*http.Response, error) {
				if strings.HasSuffix(req.URL.Path, "/upload") {
					w.wrap = nil
					w.up(entry)
					defer die()
				}
				return next.RoundTrip(req)
			})
		}
		w.do(ctx, up(w.stack(entry)))
		w.equal("uploads", w.imageUploads(), 2)
		w.up(entry)
		w.wantTemplates(debianImage())
	})
}

func TestAnImageBuildOutlastsAFaultInAnyOfItsWrites(t *testing.T) {
	t.Parallel()
	writes := []pvesim.Fault{
		{Method: "POST", Path: "/download-url$"}, {Method: "POST", Path: "/upload$"}, {Method: "POST", Path: "/qemu$"},
		{Method: "POST", Path: "/config$"}, {Method: "PUT", Path: "/config$"}, {Method: "POST", Path: "/template$"},
		{Method: "DELETE", Path: "import/"},
	}
	kinds := []pvesim.FaultKind{
		pvesim.LoseRequest, pvesim.LoseReply, pvesim.HopTimeout, pvesim.HopLate, pvesim.NoWorker, pvesim.TaskListLock,
		pvesim.KillTask, pvesim.StrangeReply, pvesim.Intercept, pvesim.FlipBit,
	}
	for _, fault := range writes {
		for _, kind := range kinds {
			t.Run(fmt.Sprint(fault.Method, fault.Path, kind), func(t *testing.T) {
				for _, after := range []time.Duration{10, 70, 500} {
					fault.Kind, fault.Nth, fault.After = kind, 1, after*time.Millisecond
					withImages(t, pvesim.Default(), func(w *world, _ *imagetest.Web) {
						if fault.Path == "/upload$" {
							w.sim.SetWeb(nil)
						}
						w.must(w.sim.AddFault(fault))
						result := w.succeed(w.tryUp(fromDebian))
						w.clearStubs(result)
						w.wantTemplates(debianImage())
						w.wantMadeOf("web", debianImage())
					})
				}
			})
		}
	}
}

// clearStubs does what the report tells root to.
func (w *world) clearStubs(result report.Report) {
	for _, vm := range w.imageTemplates() {
		if vm.Config["lock"] == "create" {
			w.wantSays(result, fmt.Sprint("qm unlock ", vm.ID))
			w.must(w.sim.RemoveVM(vm.ID))
		}
	}
}

func TestATemplateStepsPastAStrangerAtItsID(t *testing.T) {
	withImages(t, with(scopeToPool), func(w *world, _ *imagetest.Web) {
		key := identity.ImageKey{Source: "debian-13",
			Checksum: fmt.Sprintf("sha512:%x", sha512.Sum512(debianImage())), Place: "ceph"}
		copied := identity.ImageMark{ImageKey: key, VMID: 1, State: identity.Ready, Instance: "x"}.String()
		w.must(w.sim.AddVM(pvesim.VM{ID: key.Home(), Name: "hidden"}))
		stranger := pvesim.CloudTemplate(key.Home()+1, "seedd-image-debian-13", "ceph")
		stranger.Pool, stranger.Config["description"] = "ci", copied
		w.must(w.sim.AddVM(stranger))
		before := w.imageTemplates()
		w.equal("the template's id", w.up(fromDebian + ", pool: ci").Images[0].VMID, key.Home()+2)
		w.down()
		w.succeed(w.do(w.Context(), removeImage("debian-13")))
		w.equal("the strangers", w.imageTemplates(), before)
	})
}

func TestATemplateOnThickLVMIsClonedInFull(t *testing.T) {
	withImages(t, with(func(s *pvesim.Scenario) {
		ownStoragesOnly(s)
		storageNamed(s, "local-lvm").Type = "lvm"
		s.Nodes[0].Bridges = []string{"lan"}
	}), func(w *world, _ *imagetest.Web) {
		w.up(fromDebian)
		w.wantTemplates(debianImage())
		w.wantMadeOf("web", debianImage())
		w.equal("it is on the only bridge", strings.HasSuffix(w.vm("web").Config["net0"], "bridge=lan"), true)
	})
}

func TestAStoppedRunLeavesNoFileAndNoEmptyVM(t *testing.T) {
	for _, suffix := range []string{"/download-url", "/qemu"} {
		withImages(t, pvesim.Default(), func(w *world, _ *imagetest.Web) {
			stop := make(chan struct{})
			w.before("POST", suffix, func() { close(stop) })
			w.wantSays(w.untouched(func() report.Report {
				return w.engine().Do(w.Context(), up(w.stack(fromDebian)), engine.Controls{Stop: stop})
			}), "interrupted")
		})
	}
}
