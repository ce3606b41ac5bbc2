package manifest_test

import (
	"fmt"
	"io"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"seedd/internal/manifest"
)

const (
	lower = `stack: dev
vars: {a: base, b: base, gone: base}
defaults: {cores: 1, tags: [base], config: {cpu: host}, user_data_parts: part.tmpl}
vms:
  - {name: db, cores: 2, ttl: 1h}
  - {name: web, count: 1, template: old, members: {1: {memory: 1G}}}
  - {name: debug}
`
	upper = `stack: prod
vars: {b: prod, gone: null}
defaults: {cores: 8, tags: [prod], config: {numa: 1}, user_data_parts: part.tmpl}
vms:
  - {name: cache}
  - {name: web, count: 2, members: {1: {cores: 3}}}
  - {name: db, ttl: null}
  - {name: debug, count: 0}
`
)

func layerFiles() manifest.Options {
	opts := options(
		"shared/base.yaml",
		lower,
		"shared/part.tmpl",
		"#cloud-config\nruncmd: [{{ toJson .Vars | quote }}]",
		"part.tmpl",
		"#cloud-config\nruncmd: [prod]",
		"loop.yaml",
		"extends: m.yaml",
		"typo.yaml",
		"\nvms: [{name: a, cores: x}]",
	)
	opts.Vars = map[string]string{"a": "flag"}
	return opts
}

func TestLaterManifestsLieOverEarlierOnes(t *testing.T) {
	asBase := layerFiles()
	asBase.Bases = []manifest.Base{{Name: "shared/base.yaml", Text: []byte(lower)}}
	for src, opts := range map[string]manifest.Options{
		upper: asBase, upper + "extends: shared/base.yaml": layerFiles(),
		upper + "extends: [./shared/base.yaml]": asBase,
	} {
		inlined, stack := checkInline(t, src, opts)
		at := stack.VMs[1].At("template")
		got := []string{stack.Name, fmt.Sprint(at.File, ":", at.Line)}
		for _, vm := range stack.VMs {
			got = append(got, fmt.Sprint(vm.Name, " ", vm.Cores, vm.MemoryMiB, vm.TTL, vm.Tags, vm.Config))
		}
		got = append(got, string(stack.VMs[0].Files.UserData))
		if diff := cmp.Diff([]string{
			"prod", "shared/base.yaml:6",
			"db 2 0 0s [prod] map[cpu:host numa:1]", "web-1 3 1024 0s [prod] map[cpu:host numa:1]",
			"web-2 8 0 0s [prod] map[cpu:host numa:1]", "cache 8 0 0s [prod] map[cpu:host numa:1]",
			"#cloud-config\nruncmd:\n" + `  - "{\"a\":\"flag\",\"b\":\"prod\"}"` + "\n  - prod\n",
		}, got); diff != "" {
			t.Error(diff, inlined)
		}

		opts.NamesOnly = true
		names, err := manifest.Inline([]byte(src), opts)
		if err != nil {
			t.Fatal(err)
		}
		if down, err := manifest.Names(names, manifest.Options{}); err != nil || len(down.VMs) != len(stack.VMs) {
			t.Errorf("it cannot be taken down: %v\n%s", err, names)
		}
	}
}

func TestAnImageFileIsRelativeToTheManifestThatNamesIt(t *testing.T) {
	opts := options("shared/base.yaml", "vms: [{name: a, count: 2, image: disk.qcow2}]")
	opts.OpenImage = func(string) (io.ReadCloser, error) { return io.NopCloser(strings.NewReader("")), nil }
	vms := load(t, "extends: shared/base.yaml\nvms: [{name: a, members: {2: {template: debian-12}}}]", opts).VMs
	if filepath.ToSlash(vms[0].Image.Path) != "shared/disk.qcow2" || vms[1].Image != nil || vms[1].DiskBytes != 0 {
		t.Errorf("got %+v, and %+v", vms[0].Image, vms[1])
	}
}

func TestFaultsOfLayersAreNamedInTheirFile(t *testing.T) {
	for src, want := range map[string]string{
		"extends: typo.yaml":          "typo.yaml:2:24: error: cores",
		"extends: gone.yaml":          `cannot read "gone.yaml"`,
		"extends: loop.yaml":          `loop.yaml:1:10: error: extends leads back to "m.yaml"`,
		"extends: part.tmpl":          "this is user-data",
		"extends: {name: a}":          "has an item without text",
		"extends: {text: 'vms: 1'}":   "m.yaml (extends 1):1:6",
		"extends: {text: 'stack: a'}": "has no vms",
		"extends: {name: b, text: 'vms: [{name: a, count: 1}]'}\nvms: [{name: a-1}]": "already used at b:1:14",
		"extends: {text: 'vms: [{name: a}]'}\nvms: [{name: a}, {name: a}]":           "already used",
		"extends: [" + strings.Repeat("{text: '{}'},", 32) + "]":                     "more than 32 manifests",
	} {
		wantOneFault(t, src, layerFiles(), want)
	}
	wantOneFault(t, "extends: /etc/passwd", manifest.Options{Stack: "s"}, "cannot name a file here")
	wantOneFault(t, "extends: {text: 'defaults: {config: {cpu: host}}'}\nvms: []",
		manifest.Options{Stack: "s", ForbidConfig: true}, "not allowed here")
}
