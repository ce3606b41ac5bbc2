package seed_test

import (
	"crypto/sha256"
	"fmt"
	"regexp"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"seedd/internal/dev/seedtest"
	"seedd/internal/identity/seed"
	"seedd/templates"
)

const anyHash = "0f3a9c51d27be840aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaa"

func fourFiles() templates.Files {
	return templates.Files{
		UserData:      []byte("#cloud-config\nhostname: web-1\n"),
		MetaData:      []byte("instance-id: web-1\n"),
		NetworkConfig: []byte("version: 2\n"),
		VendorData:    []byte("#!/bin/sh\n"),
	}
}

func mustBuild(t *testing.T, files templates.Files) seed.Image {
	t.Helper()
	image, err := seed.Build("shop", "web-1", files)
	if err != nil {
		t.Fatal(err)
	}
	return image
}

// Clusters hold these values. A new digest makes every VM look changed.
func TestStoredFormatsStayAsTheyAre(t *testing.T) {
	pushed, err := seed.BuildPushed("shop", "web-1", fourFiles())
	if err != nil {
		t.Fatal(err)
	}
	got := []string{
		seed.Digest(fourFiles()), seed.Digest(templates.Files{}), mustBuild(t, fourFiles()).Name, pushed.Name,
	}
	want := []string{
		"1d1dd10dcaf7bd53", "66687aadf862bd77",
		"seedd_shop_web-1_80335c6b38eaa979.iso", "seedd-push_shop_web-1_80335c6b38eaa979.iso",
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}

func TestTheNameCarriesTheHashOfTheBytes(t *testing.T) {
	image := mustBuild(t, fourFiles())
	sum := fmt.Sprintf("%x", sha256.Sum256(image.Bytes))
	name, ok := seed.ParseName(image.Name)
	if want := (seed.Name{Stack: "shop", VM: "web-1", Hash: sum[:16]}); !ok || name != want || image.SHA256 != sum {
		t.Errorf("got %+v and %s, want %+v and %s", name, image.SHA256, want, sum)
	}
}

func TestOnlyAnEmptyNetworkConfigIsLeftOut(t *testing.T) {
	all := fourFiles()
	for _, c := range []struct {
		files templates.Files
		want  map[string][]byte
	}{
		{all, map[string][]byte{
			"user-data": all.UserData, "meta-data": all.MetaData, "network-config": all.NetworkConfig,
			"vendor-data": all.VendorData,
		}},
		{
			templates.Files{NetworkConfig: []byte{}}, map[string][]byte{
				"user-data": {}, "meta-data": {}, "vendor-data": {},
			},
		},
	} {
		got, err := seedtest.Read(mustBuild(t, c.files).Bytes)
		if diff := cmp.Diff(c.want, got); err != nil || diff != "" {
			t.Error(err, diff)
		}
	}
}

func TestACutImageDoesNotReadBack(t *testing.T) {
	files := fourFiles()
	files.VendorData = make([]byte, 256<<10)
	iso := mustBuild(t, files).Bytes
	for size := 0; size < len(iso); size += 2048 {
		if _, err := seedtest.Read(iso[:size]); err == nil {
			t.Errorf("%d of %d bytes read back", size, len(iso))
		}
	}
}

func TestTheDigestTellsWhichFileHoldsTheText(t *testing.T) {
	a, b, ab := []byte("a"), []byte("b"), []byte("ab")
	seen := map[string]templates.Files{}
	for _, files := range []templates.Files{
		{}, {UserData: ab}, {MetaData: ab}, {NetworkConfig: ab}, {VendorData: ab}, {UserData: a, MetaData: b},
		{UserData: b, MetaData: a},
	} {
		digest := seed.Digest(files)
		if other, taken := seen[digest]; taken {
			t.Errorf("%q and %q share a digest", files, other)
		}
		seen[digest] = files
	}
}

func TestAnOwnerThatCannotBeReadBackIsRefused(t *testing.T) {
	for _, label := range []string{"", "a_b", "Shop", "a/b", "a b", strings.Repeat("a", 64)} {
		if _, err := seed.Build(label, "web", fourFiles()); err == nil {
			t.Errorf("stack %q was accepted", label)
		}
		if _, err := seed.BuildPushed("shop", label, fourFiles()); err == nil {
			t.Errorf("name %q was accepted", label)
		}
	}
}

func TestAnyFileGetsANameThatProxmoxKeeps(t *testing.T) {
	kept := regexp.MustCompile(`^[A-Za-z0-9_.-]{1,251}\.(iso|img)$`)
	for original, want := range map[string]string{
		"debian-12.5.iso":                 "debian-12.5_0f3a9c51d27be840.iso",
		"/srv/images/My Seed (2).ISO":     "My-Seed-2_0f3a9c51d27be840.iso",
		`C:\images\disk_one.img`:          "disk-one_0f3a9c51d27be840.img",
		"shop_web.iso":                    "shop-web_0f3a9c51d27be840.iso",
		"..a..b.raw":                      "a.b.raw_0f3a9c51d27be840.iso",
		"種.iso":                           "image_0f3a9c51d27be840.iso",
		"":                                "image_0f3a9c51d27be840.iso",
		strings.Repeat("x", 300) + ".iso": strings.Repeat("x", 100) + "_0f3a9c51d27be840.iso",
	} {
		got := seed.PushedFileName(original, anyHash)
		if got != "seedd-push_"+want || !kept.MatchString(got) {
			t.Errorf("%q: got %s, want seedd-push_%s", original, got, want)
		}
		if name, ok := seed.ParseName(got); !ok || name != (seed.Name{Pushed: true, Hash: anyHash[:16]}) {
			t.Errorf("%s reads back as %+v, %t", got, name, ok)
		}
	}
}

func TestOtherPeoplesFilesAreNotTakenForSeeds(t *testing.T) {
	for _, fileName := range []string{
		"", "debian-12.iso", "0f3a9c51d27be840.iso", "seedd_0f3a9c51d27be840.iso", "seedd_shop_0f3a9c51d27be840.iso",
		"seedd__web_0f3a9c51d27be840.iso", "seedd_shop_web_x_0f3a9c51d27be840.iso",
		"seedd_Shop_web_0f3a9c51d27be840.iso",
		"seedd_shop_web_0F3A9C51D27BE840.iso", "seedd_shop_web_0f3a9c51d27be84.iso",
		"seedd_shop_web_0f3a9c51d27be840.img",
		"seedd_shop_web_0f3a9c51d27be840.iso.bak.iso", "my-seedd_shop_web_0f3a9c51d27be840.iso",
		"seedd-push_a_0f3a9c51d27be840.raw", "local:iso/seedd_shop_web_0f3a9c51d27be840.iso",
	} {
		if name, ok := seed.ParseName(fileName); ok {
			t.Errorf("%q was read as %+v", fileName, name)
		}
	}
}

func BenchmarkBuild(b *testing.B) {
	files := fourFiles()
	for b.Loop() {
		if _, err := seed.Build("shop", "web-1", files); err != nil {
			b.Fatal(err)
		}
	}
}
