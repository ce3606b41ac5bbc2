package manifest_test

import (
	"fmt"
	"net/netip"
	"slices"
	"strings"
	"sync"
	"testing"

	"seedd/internal/manifest"
)

func TestReadTouchesNoSeedFileAndRenderCompletesIt(t *testing.T) {
	opts, reads := filesAndVars(), map[string]int{}
	read := opts.ReadFile
	opts.ReadFile = func(path string) ([]byte, error) { reads[path]++; return read(path) }
	specs, err := manifest.Read([]byte(withFiles), opts)
	if err != nil || len(reads) > 0 {
		t.Fatal(err, reads)
	}
	want := load(t, withFiles, filesAndVars()).VMs
	var all sync.WaitGroup
	for i, vm := range slices.Concat(specs.VMs, specs.VMs) {
		all.Go(func() {
			if got, err := specs.Render(t.Context(), vm); err != nil {
				t.Error(err)
			} else if diff := differ(want[i%len(want):][:1], got.VMs); diff != "" {
				t.Error(diff)
			}
		})
	}
	all.Wait()
	if reads["base.tmpl"] != 1 || specs.VMs[0].Files.UserData != nil {
		t.Errorf("read %v, and left %s", reads, specs.VMs[0].Files)
	}
}

func TestRenderTakesAddressesThatWereFilledIn(t *testing.T) {
	const src = "vms: [{name: a, count: 2, user_data_file: u.tmpl, nics: [{address: %s}]}]"
	opts := options("u.tmpl", "#!/bin/sh\n{{ toJson .Groups.a }}")
	stack := load(t, fmt.Sprintf(src, "none"), opts)
	for i, address := range []string{"192.0.2.7/24", "192.0.2.8/24"} {
		stack.VMs[i].NICs[0].Addresses = []netip.Prefix{netip.MustParsePrefix(address)}
	}
	got, err := stack.Render(t.Context(), stack.VMs[1])
	if err != nil {
		t.Fatal(err)
	}
	if diff := differ(load(t, fmt.Sprintf(src, "192.0.2.7/24"), opts).VMs[1:], got.VMs); diff != "" {
		t.Error(diff)
	}
	if _, err := stack.Render(t.Context(), manifest.VM{Name: "b"}); err == nil {
		t.Error("a VM of no entry got a seed")
	}
}

func TestAfterLeadsThroughEmptyGroups(t *testing.T) {
	vms := load(t, `vms:
- {name: d, after: c}
- {name: c, count: 0, after: [b, other]}
- {name: b, count: 0, after: a}
- {name: a, after: first}
- {name: other}
- {name: first}`, options()).VMs
	if got := fmt.Sprint(vms[0].After, vms[1].After); got != "[c a other] [first]" {
		t.Errorf("got %s", got)
	}
}

func TestARollWithoutAWaitGetsAWarning(t *testing.T) {
	for vms, want := range map[string]string{
		"{name: a, count: 2}":                                           "all VMs of a",
		"{name: a}, {name: b, after: a}":                                "a and b",
		"{name: a}, {name: e, count: 0, after: a}, {name: b, after: e}": "a and b",
		"{name: a}, {name: b}":                                          "",
		"{name: a, count: 2, wait: agent}, {name: b, after: a}":         "",
		"{name: a, count: 2, start: false}":                             "",
		"{name: a, count: 2, on_change: reseed}":                        "",
	} {
		got := load(t, "defaults: {on_change: replace}\nvms: ["+vms+"]", options()).Warnings
		if (want == "") != (len(got) == 0) || !strings.Contains(got.Error(), want) {
			t.Errorf("%s: got %v, want %q", vms, got, want)
		}
	}
}

func TestTwoVMsCannotShareWhatOnlyOneCanHave(t *testing.T) {
	strict := options()
	strict.Strict = true
	for option, want := range map[string]string{
		"scsi1: 'ceph:vm-100-disk-1,backup=0'":                 "the volume ceph:vm-100-disk-1",
		"virtio2: 'cache=none,file=nfs:100/vm-100-disk-0.raw'": "the volume nfs:100/",
		"efidisk0: 'volume=ceph:vm-100-disk-1'":                "the volume",
		"sata0: /dev/disk/by-id/ata-1":                         "the host disk /dev/disk/by-id/ata-1",
		"smbios1: 'uuid=5b0f6dc0-0000-4000-8000-000000000001'": "the SMBIOS UUID",
		"vmgenid: 5b0f6dc0-0000-4000-8000-000000000001":        "the generation id",
		"hostpci0: '0000:01:00.0,pcie=1'":                      "the host device",
		"usb0: host=1-2":                                       "the host device",

		"scsi1: 'ceph:32', scsi2: 'ceph:0.5', scsi3: 'ceph:0,import-from=ceph:vm-100-disk-1'":        "",
		"ide0: 'local:iso/x.iso,media=cdrom', ide1: none, ide3: cdrom, sata1: 'local:iso/y.iso'":     "",
		"scsi1: 'ceph:vm-100-disk-1,ro=1', smbios1: serial=a, vmgenid: 1, serial0: socket":           "",
		"usb0: spice, hostpci0: mapping=gpu, hostpci1: '01:00.0,mdev=nvidia-63', efidisk0: 'ceph:1'": "",
	} {
		for _, src := range []string{
			"vms: [{name: a, count: 3, config: {%[1]s}}]",
			"vms: [{name: a, config: {%[1]s}}, {name: b, config: {%[1]s}}]",
			"defaults: {config: {%[1]s}}\nvms: [{name: a}, {name: b}]",
		} {
			if src = fmt.Sprintf(src, option); want == "" {
				load(t, src, strict)
			} else {
				wantOneFault(t, src, strict, want)
			}
		}
		load(t, "vms: [{name: a, config: {"+option+"}}]", strict)
	}
	wantOneFault(t, "vms: [{name: a, config: {scsi1: 'c:vm-1-d', scsi2: 'c:vm-1-d'}}]", options(), "twice")
	load(t, "defaults: {config: {scsi1: /dev/sdb}}\nvms: [{name: a, nodes: m}, {name: b, nodes: n}]", strict)
	load(t, "vms: [{name: a, count: 2, nodes: [m, n], config: {hostpci0: '01:00'}}]", strict)
}
