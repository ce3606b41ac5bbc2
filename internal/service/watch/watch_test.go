package watch

import (
	"os"
	"path/filepath"
	"testing"
	"time"

	"seedd/internal/dev/databasetest"
)

func TestEveryKindOfDropInIsApplied(t *testing.T) {
	r := newRig(t)
	r.put("early.yml", inline("a"))
	r.start()
	r.put("plain.json", inline("b"))
	r.put(".staging/seedd.yaml", naming("data/user.yaml"))
	r.put(".staging/data/user.yaml", userData("c"))
	r.must(os.Rename(r.path(".staging"), r.path("folder")))
	r.put("bare/user-data", userData("d"))
	r.put("Any Name.yaml", "stack: named\n"+naming(r.path("bare-file")))
	r.put("bare-file", userData("e"))
	for _, name := range []string{"early", "plain", "folder", "bare", "Any Name"} {
		r.applied(name)
	}
	r.onlyRan("up early a", "up plain b", "up folder c", "push bare d", "up named e")
}

func TestWhatIsNoManifestIsLeftAlone(t *testing.T) {
	r := newRig(t)
	for _, name := range []string{
		".web.yaml.Xy12ab", ".web.yaml", "#web.yaml#", ".#web.yaml", "web.yaml~", "web.yaml.swp",
		"web.tmp.yaml", "4913",
		"web.tmp/seedd.yaml", ".git/seedd.yaml", "deep/er/seedd.yaml", "notes.txt",
	} {
		r.put(name, inline("no"))
	}
	r.put("base.yaml", "\xef\xbb\xbf"+userData("no"))
	r.put("shop.yaml", "vms: [{name: web, template: t, user_data_file: parts/user-data, meta_data_file: meta.yaml}]")
	r.put("parts/user-data", userData("used"))
	r.put("meta.yaml", "instance-id: one\n")
	r.start().applied("shop")
	r.onlyRan("up shop used")
	if statuses, _ := filepath.Glob(r.path("*" + statusSuffix)); len(statuses) != 2 {
		t.Errorf("status files besides shop's and the probe's: %q", statuses)
	}
}

func TestUnchangedContentIsAppliedOnce(t *testing.T) {
	for kind, store := range map[string]func(testing.TB) databasetest.Store{
		"sqlite": databasetest.SQLite, "postgres": databasetest.Postgres,
	} {
		t.Run(kind, func(t *testing.T) {
			r := newRig(t)
			r.store = store(t)
			r.start().put("shop.yaml", inline("a"))
			first := r.applied("shop")
			r.put("shop.yaml", inline("a"))
			r.catchUp()

			// An editor moves the old file aside, and writes the new one in place.
			r.must(os.Rename(r.path("shop.yaml"), r.path("shop.yaml~")))
			r.must(os.WriteFile(r.path("shop.yaml"), []byte(inline("a")), 0o644))
			r.catchUp()

			r.put("shop.yaml", "vms: [")
			r.refused("shop", "shop.yaml:")
			r.put("shop.yaml", inline("a"))
			r.await("shop", func(s Status) bool { return s.ID == first.ID })

			r.must(os.Remove(r.path("shop.yaml")))
			r.catchUp()
			r.stop()
			r.put("shop.yaml", inline("a"))
			r.start().catchUp()

			r.stop()
			r.store = databasetest.SQLite(t) // only the status file is left
			r.start().onlyRan("up shop a")
		})
	}
}

func TestDeletingTheStatusAsksForAnotherRun(t *testing.T) {
	r := newRig(t).start()
	r.put("shop.yaml", inline("a"))
	first := r.applied("shop")
	r.must(os.Remove(r.path("shop.status.json")))
	second := r.applied("shop", first)
	r.catchUp()
	r.stop()
	r.must(os.Remove(r.path("shop.status.json")))
	r.start().applied("shop", first, second)
	r.onlyRan("up shop a", "up shop a", "up shop a")
}

func TestACrashBeforeAnythingIsNotedRepeatsNoJob(t *testing.T) {
	r := newRig(t).start()
	r.put("shop.yaml", inline("a"))
	first := r.applied("shop")
	r.stop()
	db := r.store.Open(t)
	_, err := db.Exec(t.Context(), `DELETE FROM seedd_dropins`)
	r.must(err)
	r.must(db.Close())
	r.must(os.Remove(r.path("shop.status.json")))
	r.start().await("shop", func(s Status) bool { return s.ID == first.ID })
	r.onlyRan("up shop a")
}

func TestAChangeToANamedFileCounts(t *testing.T) {
	r := newRig(t).start()
	r.put("shop/seedd.yaml", naming("../common/deep/base"))
	r.put("common/deep/other", "")
	r.refused("shop", "no such file")
	r.put("common/deep/base", userData("a"))
	first := r.applied("shop")

	// Neither the size nor the time gives this one away.
	file := r.path("common/deep/base")
	before, err := os.Stat(file)
	r.must(err)
	r.must(os.WriteFile(file, []byte(userData("b")), 0o644))
	r.must(os.Chtimes(file, before.ModTime(), before.ModTime()))
	r.applied("shop", first)
	r.onlyRan("up shop a", "up shop b")
}

func TestSwappedLinksAreFollowed(t *testing.T) {
	r := newRig(t).start()
	for _, version := range []string{"a", "b"} {
		r.put(".releases/"+version+"/shop.yaml", inline(version))
		r.put(".releases/"+version+"/seedd.yaml", inline(version))
	}
	r.link(".releases/a", "..data") // as Kubernetes mounts a ConfigMap
	r.link("..data/shop.yaml", "shop.yaml")
	r.link(r.path(".releases/a"), "folder")
	shop, folder := r.applied("shop"), r.applied("folder")
	r.link(".releases/b", "..data")
	r.link(r.path(".releases/b"), "folder")
	r.applied("shop", shop)
	second := r.applied("folder", folder)
	r.put(".releases/b/seedd.yaml", inline("c"))
	r.applied("folder", folder, second)
	r.onlyRan("up shop a", "up shop b", "up folder a", "up folder b", "up folder c")
}

func TestAReplacedDirectoryGetsItsStatusFilesBack(t *testing.T) {
	r := newRig(t).start()
	r.put("same.yaml", inline("a"))
	r.put("changed.yaml", inline("a"))
	same, changed := r.applied("same"), r.applied("changed")
	r.catchUp()
	r.put("../next/same.yaml", inline("a"))
	r.put("../next/changed.yaml", inline("b"))
	r.must(os.Rename(r.dir, r.dir+".old"))
	r.must(os.Rename(r.path("../next"), r.dir))
	r.applied("changed", changed)
	r.await("same", func(s Status) bool { return s.ID == same.ID })
	r.onlyRan("up same a", "up changed a", "up changed b")
}

func TestTheRescanFindsWhatNoNotificationTells(t *testing.T) {
	r := newRig(t)
	r.rescan = 200 * time.Millisecond
	r.put(".hidden/shop.yaml", inline("a"))
	r.link(".hidden/shop.yaml", "shop.yaml")
	first := r.start().applied("shop")
	r.catchUp()
	r.put(".hidden/shop.yaml", inline("b"))
	r.applied("shop", first)
}

func TestReferencesCannotLeaveTheDirectory(t *testing.T) {
	r := newRig(t)
	r.put("../secret", userData("secret"))
	r.put("../elsewhere/seedd.yaml", inline("secret"))
	r.put("dots.yaml", naming("../secret"))
	r.put("absolute.yaml", naming(r.path("../secret")))
	r.put("linked.yaml", naming("shortcut"))
	r.link("../secret", "shortcut")
	r.link("../elsewhere", "folder")
	r.link("../elsewhere/seedd.yaml", "manifest.yaml")
	r.link("../secret", "good.status.json")
	r.put("good.yaml", inline("a"))
	r.put("loop.yaml", naming("good.status.json"))
	r.start()
	for _, name := range []string{"dots", "absolute", "linked", "folder", "manifest"} {
		r.refused(name, "outside the watched directory")
	}
	r.refused("loop", "status file")
	r.onlyRan("up good a")
	if secret, _ := os.ReadFile(r.path("../secret")); string(secret) != userData("secret") {
		t.Errorf("a status was written through a link: %s", secret)
	}
}

func TestTwoFilesCannotClaimOneStackOrName(t *testing.T) {
	r := newRig(t).start()
	r.put("shop.yaml", inline("a"))
	first := r.applied("shop")
	r.put("rival.yaml", "stack: shop\n"+naming("base"))
	r.put("base", userData("rival"))
	r.refused("rival", "shop.yaml also claims stack shop")
	r.await("shop", func(s Status) bool { return s.ID == first.ID })
	r.put("shop.yaml", inline("b"))
	r.refused("shop", "rival.yaml also claims stack shop")

	r.put("shop.json", inline("twin"))
	r.catchUp()
	r.must(os.Remove(r.path("rival.yaml")))
	r.catchUp()
	r.refused("shop", "has the same name")
	r.must(os.Remove(r.path("shop.json")))
	r.applied("shop", first)
	r.onlyRan("up shop a", "up shop b")
}
