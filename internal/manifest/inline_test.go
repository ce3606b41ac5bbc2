package manifest_test

import (
	"errors"
	"strings"
	"testing"

	"seedd/internal/manifest"
	"seedd/internal/report/diag"
)

const withFiles = `x-unused: hunter2
defaults:
  user_data_file: base.tmpl
  vendor_data_file: packed.gz
vms:
  - name: a
    count: 2
    vars: {e: vm, long: "` + "0123456789012345678901234567890123456789012345678901234567890123456789" + `"}
  - name: b
    user_data_base64: null
    user_data_file: base.tmpl
    vendor_data_file: headed.tmpl
    network_config_file: empty
    template: debian-12
  - {name: c, user_data_file: windows.ps1, vendor_data: null}
`

func filesAndVars() manifest.Options {
	return withOutsideVars(options(
		"base.tmpl", asUTF16("#!/bin/sh\r\necho é {{ .Name }} {{ toJson .Vars }}\r\n"),
		"headed.tmpl", "\ufeff## template: go\n#!/bin/sh\n{{ .Index }}",
		"packed.gz", "\x1f\x8b\x08\x00\x00\x00\x00\x00\x00\x03\x03\x00\x00\x00\x00\x00\x00\x00\x00\x00",
		"windows.ps1", "#ps1\r\necho {{ x }}\r\n",
		"empty", "",
	))
}

// checkInline inlines a valid manifest and demands the same VMs from it, with no files and no vars at hand.
func checkInline(t *testing.T, src string, opts manifest.Options) (string, *manifest.Stack) {
	t.Helper()
	want := load(t, src, opts)
	inlined, err := manifest.Inline([]byte(src), opts)
	if err != nil {
		t.Fatal(err)
	}
	got := load(t, string(inlined), manifest.Options{Offline: true, NoLint: opts.NoLint})
	if diff := differ(want.VMs, got.VMs); diff != "" || got.Name != want.Name {
		t.Fatalf("stack %s: %s\n%s", got.Name, diff, inlined)
	}
	return string(inlined), got
}

func TestAnInlinedManifestGivesTheSameSeeds(t *testing.T) {
	checkInline(t, everyKey, filesAndVars())
	checkInline(t, layeredVars, filesAndVars())
	text, stack := checkInline(t, withFiles, filesAndVars())
	if line := stack.VMs[2].At("template").Line; line != 14 {
		t.Errorf("template moved from line 14 to %d", line)
	}
	if strings.Contains(text, secret) {
		t.Errorf("an unused value is sent along: %s", text)
	}
}

func TestInliningWritesASharedFileOnceAndRefusesTooMuch(t *testing.T) {
	src := []byte("vms: [{name: a, user_data_file: f}, {name: b, user_data_file: f}, {name: c, vendor_data_file: f}]")
	if _, err := manifest.Inline(src, options("f", strings.Repeat("#", 1<<20))); err != nil {
		t.Error(err)
	}
	if _, err := manifest.Inline(src, options("f", strings.Repeat("#", 3<<20))); err == nil ||
		!strings.Contains(err.Error(), "4 MiB") {
		t.Errorf("got %v", err)
	}
}

func FuzzLoad(f *testing.F) {
	for _, src := range []string{everyKey, layeredVars, withFiles, withParts, "extends: {text: 'vms: [{name: a}]'}",
		`{"vms": [{"name": "a", "count": 2, "nics": {"address": "::1/0"}}]}`} {
		f.Add(src)
	}
	f.Fuzz(func(t *testing.T, src string) {
		stack, err := manifest.Load(t.Context(), []byte(src), filesAndVars())
		names, namesErr := manifest.Names([]byte(src), filesAndVars())
		if err != nil {
			if faults, ok := errors.AsType[diag.List](err); !ok || faults.Err() == nil {
				t.Fatalf("not a list of faults: %v", err)
			}
			return
		}
		if namesErr != nil || len(names.VMs) != len(stack.VMs) {
			t.Fatalf("what can be brought up cannot be taken down: %v", namesErr)
		}
		for _, vm := range stack.VMs {
			if !manifest.ValidName(vm.Name) || !manifest.ValidStack(stack.Name) || vm.Files.UserData == nil ||
				vm.Files.MetaData == nil {
				t.Fatalf("accepted %s/%+v", stack.Name, vm)
			}
		}
		checkInline(t, src, filesAndVars())
	})
}
