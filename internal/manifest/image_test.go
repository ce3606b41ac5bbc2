package manifest_test

import (
	"bytes"
	"compress/gzip"
	"crypto/sha256"
	"crypto/sha512"
	"encoding/base64"
	"fmt"
	"io"
	"slices"
	"strings"
	"testing"

	"seedd/internal/dev/cloudinittest"
	"seedd/internal/manifest"
)

const anySum = "sha256:9f86d081884c7d659a2feaa0c55ad015a3bf4f1b2b0b822cd15d6c15b0f00a08" // of "test"

// withImages is options for a run that may read images from the same files.
func withImages(files ...string) manifest.Options {
	opts := options(files...)
	opts.Offline = false
	opts.OpenImage = func(path string) (io.ReadCloser, error) {
		content, err := opts.ReadFile(path)
		return io.NopCloser(bytes.NewReader(content)), err
	}
	return opts
}

func oneVM(keys string) string { return "vms: [{name: web, " + keys + "}]" }

func TestAnImageIsANameAURLOrAFile(t *testing.T) {
	const url, digest = "https://example.org/a/disk.img", "file-9f86d081884c7d65"
	for keys, want := range map[string]manifest.Image{
		"image: debian-13": {Source: "debian-13", Label: "debian-13"},
		"image: arch, image_checksum: sha256:" + strings.ToUpper(anySum[7:]): {
			Source: "arch", Label: "arch", Checksum: anySum},
		"image: '" + url + "', image_checksum: " + anySum: {Source: url, Label: "disk.img", URL: url, Checksum: anySum},
		"image: '" + url + "?test', image_checksum: " + anySum: {
			Source: url + "?9f86d081884c", Label: "disk.img", URL: url + "?test", Checksum: anySum},
		"image: disk.qcow2": {Source: digest, Label: "disk.qcow2", Path: "disk.qcow2", Checksum: anySum},
		fmt.Sprintf("image: ./arch, image_checksum: sha512:%x", sha512.Sum512([]byte("test"))): {
			Source: digest, Label: "arch", Path: "arch", Checksum: anySum},
	} {
		vm := load(t, oneVM(keys), withImages("disk.qcow2", "test", "arch", "test")).VMs[0]
		if *vm.Image != want || vm.Template != "image:"+want.Source || vm.DiskBytes != 20<<30 {
			t.Errorf("%s: got %+v, %s, %d", keys, *vm.Image, vm.Template, vm.DiskBytes)
		}
	}
}

func TestImageAndTemplateReplaceEachOthersDefault(t *testing.T) {
	vms := load(t, "defaults: {image: arch, image_checksum: "+anySum+", image_storage: local}\n"+
		"vms: [{name: a}, {name: b, template: old}, {name: c, image: debian-13, disk: 4G}]", withImages()).VMs
	a, b, c := vms[0], vms[1], vms[2]
	if a.Image.Checksum != anySum || b.Image != nil || b.Template != "old" || b.DiskBytes != 0 ||
		c.Image.Checksum != "" || c.ImageStorage != "local" || c.DiskBytes != 4<<30 {
		t.Errorf("got %+v", vms)
	}
	vm := load(t, "defaults: {template: old}\n"+oneVM("image: arch"), withImages()).VMs[0]
	if vm.Template != "image:arch" || manifest.ImageUser(vm.Template) != "arch" || manifest.ImageUser("arch") != "" {
		t.Errorf("got %+v", vm)
	}
}

func TestEachFaultOfAnImageIsNamed(t *testing.T) {
	const sum = ", image_checksum: " + anySum
	for keys, want := range map[string]string{
		"image: arch, template: old":                             "cannot go with image",
		"image: debain-13":                                       `did you mean "debian-13"?`,
		"image: arch, image_checksum: abc":                       "sha256:HEX",
		"template: old" + sum:                                    "image_checksum needs image",
		"template: old, image_storage: local":                    "image_storage needs image",
		"image: 'https://example.org/disk.img'":                  "needs image_checksum",
		"image: 'file:///disk.img'" + sum:                        "not an HTTPS or HTTP URL",
		"image: 'https://example.org/a b'" + sum:                 "not an HTTPS or HTTP URL",
		"image: 'https://example.org/a/%2e%2e/b'" + sum:          "has .. in its path",
		"image: 'https://me:" + secret + "@example.org/a'" + sum: "holds credentials",
		"image: missing.qcow2":                                   `cannot read the image "missing.qcow2"`,
		"image: disk.qcow2" + sum:                                "not image_checksum's",
	} {
		wantOneFault(t, oneVM(keys), withImages("disk.qcow2", "other"), want)
	}
	wantOneFault(t, oneVM("image: disk.qcow2"), options("disk.qcow2", "test"), "cannot name a file here")
}

func TestPatternsAllowOnlyTheImagesThatTheyName(t *testing.T) {
	patterns := []string{"debian-*", "https://*.example.org/images/*"}
	for image, want := range map[string][2]bool{ // by the patterns, and by none
		"debian-13":                            {true, true},
		"arch":                                 {false, true},
		"https://a.example.org/images/x/y.img": {true, false},
		"https://a.example.org/images/y?k=v":   {true, false},
		"http://a.example.org/images/y":        {},
		"https://a.example.org/other/images/y": {},
		"https://a.example.org:81/images/y":    {},
		"https://b.test/a.example.org/images/": {},
		"https://b.test?.example.org/images/y": {},
		"debian-13.qcow2":                      {},
	} {
		got := load(t, oneVM("image: '"+image+"', image_checksum: "+anySum), withImages("debian-13.qcow2", "test"))
		if i := got.VMs[0].Image; [2]bool{i.AllowedBy(patterns), i.AllowedBy(nil)} != want || i.AllowedBy([]string{}) {
			t.Errorf("%s: want %v", image, want)
		}
	}
}

func vendorData(t *testing.T, own string) []byte {
	keys := "image: arch"
	if own != "" {
		keys += ", vendor_data_base64: " + base64.StdEncoding.EncodeToString([]byte(own))
	}
	return load(t, oneVM(keys), withImages()).VMs[0].Files.VendorData
}

// Any change would make every VM that was made from an image drift.
func TestTheAgentsScriptNeverChanges(t *testing.T) {
	got := fmt.Sprintf("%.8x %.8x", sha256.Sum256(vendorData(t, "")), sha256.Sum256(vendorData(t, "#!/bin/sh\n")))
	if want := "75971389213d9cc2 e6beab68066502f3"; got != want {
		t.Errorf("the digests are %s, want %s", got, want)
	}
}

func TestCloudInitFindsTheAgentsScriptBesideAnyVendorData(t *testing.T) {
	const config, script = "#cloud-config\nruncmd: [date]\n", "#!/bin/sh\necho é\n"
	var packed bytes.Buffer
	packer := gzip.NewWriter(&packed)
	fmt.Fprint(packer, config)
	packer.Close()
	mime := "Content-Type: multipart/mixed; boundary=b\nMIME-Version: 1.0\n\n--b\nContent-Type: text/cloud-config\n\n" +
		config + "\n--b--\n"
	agent := "text/x-shellscript " + string(vendorData(t, ""))
	var inputs [][]byte
	var wants [][]string
	for own, want := range map[string]string{
		config: "text/cloud-config " + config, packed.String(): "text/cloud-config " + config,
		mime: "text/cloud-config " + config, script: "text/x-shellscript " + script,
	} {
		inputs, wants = append(inputs, vendorData(t, own)), append(wants, []string{want, agent})
	}
	var got [][]string
	cloudinittest.Python(t, `
import base64, json, sys
from cloudinit import helpers, user_data, util
def parts(blob):
    message = user_data.UserDataProcessor(helpers.Paths({})).process(base64.b64decode(blob))
    return [p.get_content_type() + " " + util.decode_binary(util.fully_decoded_payload(p))
            for p in message.walk() if not p.is_multipart()]
json.dump([parts(blob) for blob in json.load(sys.stdin)], sys.stdout)`, inputs, &got)
	if !slices.EqualFunc(got, wants, slices.Equal) {
		t.Errorf("cloud-init finds\n%q, want\n%q", got, wants)
	}
}
