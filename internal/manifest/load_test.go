package manifest_test

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net/netip"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"
	"unicode/utf16"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"seedd/internal/identity"
	"seedd/internal/manifest"
	"seedd/internal/report/diag"
	"seedd/templates"
)

const (
	publicKey = "ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIB0um7KCx5JD0Cr9gEYBcFantnEB1O3w1HTGFOUHSt43 ops"
	secret    = "hunter2"
)

// options reads m.yaml offline, with pairs of names and contents beside it.
func options(files ...string) manifest.Options {
	read := func(path string) ([]byte, error) {
		for i := 0; i < len(files); i += 2 {
			if files[i] == filepath.ToSlash(path) {
				return []byte(files[i+1]), nil
			}
		}
		return nil, &fs.PathError{Op: "open", Path: path, Err: fs.ErrNotExist}
	}
	return manifest.Options{File: "m.yaml", DefaultStack: "shop", Offline: true, ReadFile: read}
}

func load(tb testing.TB, src string, opts manifest.Options) *manifest.Stack {
	tb.Helper()
	stack, err := manifest.Load(tb.Context(), []byte(src), opts)
	if err != nil {
		tb.Fatalf("%v\nin:\n%.2000s", err, src)
	}
	return stack
}

func differ(want, got any, ignored ...string) string {
	if slices.Contains(ignored, "Files") {
		ignored = append(ignored, "SourceDigest", "GroupsDigest")
	}
	return cmp.Diff(want, got, cmpopts.EquateComparable(netip.Addr{}, netip.Prefix{}), cmpopts.EquateEmpty(),
		cmpopts.IgnoreUnexported(manifest.NIC{}),
		cmpopts.IgnoreFields(manifest.VM{}, append(ignored, "Positions", "FirstFiles")...))
}

const everyKey = `
stack: shop
vms:
  - name: db
    template: debian-12
    nodes: [pve1, pve2]
    vmid: 4100
    vmid_range: 4000-4999
    clone: full
    storage: local-lvm
    pool: team/prod
    seed_storage: cephfs
    seed_slot: ide2
    cores: 4
    memory: 1.5G
    disk: 100GiB
    tags: [Prod, db, prod]
    description: |
      Ask ops first.
    nics:
      - bridge: vmbr0
        vlan: 20
        mtu: 9000
        mac: 52-54-00-AA-34-56
        address: [192.0.2.10/24, dhcp]
        gateway: 192.0.2.1
        gateway6: 2001:db8::1
        dns: 192.0.2.53
        search: [example.org]
    config: {cpu: host, onboot: yes, keyboard: no, cpulimit: 1.50}
    user: ops
    ssh_keys: ` + publicKey + `
    instance_id: first
    start: true
    wait: cloud-init
    after: none
    on_change: reseed
    ttl: 1d12h
    protect: false
  - {name: none, count: 0, template: 9000}
`

func TestEveryKeyReachesTheVM(t *testing.T) {
	stack := load(t, everyKey, manifest.Options{Strict: true})
	want := []manifest.VM{{
		Name: "db", Group: "db", Template: "debian-12", Nodes: []string{"pve1", "pve2"},
		VMID: 4100, VMIDRange: identity.Range{First: 4000, Last: 4999}, Clone: manifest.Full, Storage: "local-lvm",
		Pool:        "team/prod",
		SeedStorage: "cephfs", SeedSlot: "ide2", Cores: 4, MemoryMiB: 1536, DiskBytes: 100 << 30,
		Tags: []string{"prod", "db"}, Description: "Ask ops first.",
		NICs: []manifest.NIC{{
			Bridge: "vmbr0", VLAN: 20, MTU: 9000, MAC: "52:54:00:aa:34:56", FixedMAC: true, DHCP: true,
			Addresses: []netip.Prefix{netip.MustParsePrefix("192.0.2.10/24")},
			Gateway:   netip.MustParseAddr("192.0.2.1"), Gateway6: netip.MustParseAddr("2001:db8::1"),
			DNS: []netip.Addr{netip.MustParseAddr("192.0.2.53")}, Search: []string{"example.org"},
		}},
		Config: map[string]string{"cpu": "host", "onboot": "1", "keyboard": "no", "cpulimit": "1.50"},
		Start:  true, Wait: manifest.WaitCloudInit, After: []string{"none"}, OnChange: manifest.Reseed,
		TTL: 36 * time.Hour, Protect: new(false), User: "ops", SSHKeys: []string{publicKey},
	}}
	if diff := differ(want, stack.VMs, "Files"); diff != "" {
		t.Fatal(diff)
	}
	vm := stack.VMs[0]
	if files := fmt.Sprintf("%s", vm.Files); !strings.Contains(files, publicKey) ||
		!strings.Contains(files, `name: "ops"`) ||
		!strings.Contains(files, `instance-id: "first"`) {
		t.Errorf("files: %s", files)
	}
	if got := vm.At("cores").String(); got != "manifest:14:12" {
		t.Errorf("cores is at %s", got)
	}
}

func TestABareVMGetsTheDocumentedDefaults(t *testing.T) {
	want := []manifest.VM{{
		Name: "007", Group: "007", VMIDRange: identity.Range{First: 100000, Last: 999999},
		Start: true, Wait: manifest.WaitNone, OnChange: manifest.Refuse,
	}}
	if diff := differ(want, load(t, "vms: [{name: 007}]", options()).VMs, "Files"); diff != "" {
		t.Error(diff)
	}
}

func TestDefaultsMergeMapsReplaceTheRestAndNullUnsets(t *testing.T) {
	vms := load(t, `
x-small: &small {cores: 1, memory: 512}
defaults:
  cores: 8
  disk: 10G
  tags: [a, b]
  after: [db]
  wait: agent
  config: {cpu: host, numa: 1}
  user_data_file: base.yaml
vms:
  - {name: db, start: false}
  - <<: *small
    name: web
    disk: null
    tags: [c]
    config: {numa: null, balloon: 0}
    user_data: "#!/bin/sh"
    user_data_base64: null
  - {name: plain, user_data: null, config: null}
`, options("base.yaml", "#cloud-config\nruncmd: [date]\n")).VMs
	for i, want := range []string{
		"8 0 10 [a b] [] none map[cpu:host numa:1] #cloud-config\nruncmd",
		"1 512 0 [c] [db] agent map[balloon:0 cpu:host] #!/bin/sh",
		"8 0 10 [a b] [db] agent map[] #cloud-config\nhostna",
	} {
		vm := vms[i]
		got := fmt.Sprintf("%d %d %d %v %v %s %v %.20s", vm.Cores, vm.MemoryMiB, vm.DiskBytes>>30, vm.Tags, vm.After,
			vm.Wait, vm.Config, vm.Files.UserData)
		if got != want {
			t.Errorf("%s: got %q, want %q", vm.Name, got, want)
		}
	}
}

// Derived MACs and instance ids are stored formats.
func TestAGroupCountsUpAndItsDerivedValuesNeverChange(t *testing.T) {
	const src = "vms: [{name: web, count: %d, vmid: 500, nics: [{address: [192.0.2.255/23, '2001:db8::ffff/64']}, {}]}]"
	vms := load(t, fmt.Sprintf(src, 2), options()).VMs
	var got []string
	for _, vm := range vms {
		id, _, _ := strings.Cut(string(vm.Files.MetaData), "\n")
		got = append(got, fmt.Sprintf("%s %s %d %v %s %s %s", vm.Name, vm.Group, vm.VMID, vm.NICs[0].Addresses,
			vm.NICs[0].MAC, vm.NICs[1].MAC, id))
	}
	want := []string{
		`web-1 web 500 [192.0.2.255/23 2001:db8::ffff/64] 02:26:d4:78:c6:1a 02:f2:ec:35:07:f2 instance-id: ` +
			`"web-1-1907fe6650162a21"`,
		`web-2 web 501 [192.0.3.0/23 2001:db8::1:0/64] 02:05:2d:0e:0a:0b 02:c0:b8:dc:46:15 instance-id: ` +
			`"web-2-43c0fa3643ab4824"`,
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
	if diff := differ(vms, load(t, fmt.Sprintf(src, 3), options()).VMs[:2]); diff != "" {
		t.Errorf("growing the group changed its VMs: %s", diff)
	}
}

func TestChangingBridgeVLANOrMTUKeepsTheSeed(t *testing.T) {
	before := load(t, "vms: [{name: a, nics: [{}]}]", options()).VMs[0]
	after := load(t, "vms: [{name: a, nics: [{bridge: vmbr7, vlan: 7, mtu: 9000}]}]", options()).VMs[0]
	if diff := cmp.Diff(before.Files, after.Files); diff != "" {
		t.Error(diff)
	}
}

const layeredVars = `
vars: {a: top, b: top, c: top, d: top, e: top, gone: top, version: 1.10, zip: 007, country: no, debug: False}
defaults:
  vars: {b: defaults, c: defaults, d: defaults, e: defaults}
  user_data: |
    ## template: go
    #!/bin/sh
    {{ toJson .Vars }}
vms:
  - name: web
    vars: {c: vm, d: vm, e: vm, gone: null}
`

func withOutsideVars(opts manifest.Options) manifest.Options {
	opts.VarFiles = []manifest.VarFile{
		{Name: "1.yaml", Text: []byte("d: first\ne: first\nlist: [1, true]")},
		{Name: "2.json", Text: []byte(`{"d": "second", "e": "second"}`)},
	}
	opts.Vars = map[string]string{"e": "flag", "quiet": "false"}
	return opts
}

func TestVarsAreLayeredAndStayText(t *testing.T) {
	got := string(load(t, layeredVars, withOutsideVars(options())).VMs[0].Files.UserData)
	want := `#!/bin/sh
{"a":"top","b":"defaults","c":"vm","country":"no","d":"second","debug":false,` +
		`"e":"flag","list":["1",true],"quiet":false,"version":"1.10","zip":"007"}
`
	if got != want {
		t.Errorf("got  %swant %s", got, want)
	}
}

func TestTemplatesSeeGroupsAndTheInstanceID(t *testing.T) {
	vms := load(t, `
vms:
  - {name: agent, count: 2, user_data_file: join.tmpl, meta_data_file: meta.tmpl}
  - {name: server, count: 2, nics: [{}, {address: 192.0.2.10/24}]}
`, options("join.tmpl", "#!/bin/sh\n{{ .Index }}/{{ .Count }} {{ toJson .Groups.server }}",
		"meta.tmpl", "instance-id: {{ .InstanceID }}")).VMs
	want := `#!/bin/sh
2/2 {"Addresses":["192.0.2.10","192.0.2.11"],"Names":["server-1","server-2"]}`
	if got := vms[1].Files; string(got.UserData) != want ||
		string(got.MetaData) != "instance-id: "+templates.InstanceID("shop", "agent-2", got) {
		t.Errorf("got %s", got)
	}
}

func TestFilesThatAreNotTemplatesGoInAsTheyAre(t *testing.T) {
	for _, content := range []string{
		"", "## template: jinja\n#cloud-config\nhostname: {{ v1.local_hostname }}", "#ps1\r\necho {{ x }}\r\n",
	} {
		opts := options("dir/u", content)
		opts.File = "dir/m.yaml"
		if got := load(t, "vms: [{name: a, user_data_file: u}]", opts).VMs[0].Files.UserData; string(got) != content {
			t.Errorf("got %q, want %q", got, content)
		}
	}
}

func asUTF16(text string) string {
	var raw []byte
	for _, unit := range utf16.Encode([]rune("\ufeff" + text)) {
		raw = append(raw, byte(unit), byte(unit>>8))
	}
	return string(raw)
}

func TestFilesGiveTheSameResultHoweverTheyWereSaved(t *testing.T) {
	crlf := func(text string) string { return strings.ReplaceAll(text, "\n", "\r\n") }
	loadSaved := func(save func(string) string) []manifest.VM {
		opts := options("u", save("## template: go\n#!/bin/sh\necho {{ .Vars.é }}\n"),
			"n", save("version: 2\nethernets: {eth0: {dhcp4: true}}\n"))
		opts.VarFiles = []manifest.VarFile{{Name: "v", Text: []byte(save("é: |\n  a\n  b\n"))}}
		return load(t, save("vms:\n- name: a\n  user_data_file: u\n  network_config_file: n\n"+
			"  vendor_data: |\n    #!/bin/sh\n    date\n"), opts).VMs
	}
	want := loadSaved(func(text string) string { return text })
	for name, save := range map[string]func(string) string{
		"CRLF":   crlf,
		"CR":     func(text string) string { return strings.ReplaceAll(text, "\n", "\r") },
		"BOM":    func(text string) string { return "\ufeff" + text },
		"UTF-16": func(text string) string { return asUTF16(crlf(text)) },
	} {
		if diff := differ(want, loadSaved(save)); diff != "" {
			t.Errorf("%s: %s", name, diff)
		}
	}
}

func TestOtherSpellingsMeanTheSame(t *testing.T) {
	want := load(t, "vms: [{name: a, cores: 2, memory: 2048, start: false, protect: true, nodes: [n], ttl: 90m}]",
		options()).VMs
	for _, src := range []string{
		`{"$schema": "s.json", "vms": [{"name": "a", "cores": "2", "memory": "2 GB", "start": "false", ` +
			`"protect": 1, "nodes": "n", "ttl": "1.5h"}]}`,
		"---\nvms: [{name: a, cores: 2.0, memory: 2Gi, start: No, protect: True, nodes: [n, n], ttl: 1h30m}]\n...\n",
	} {
		if diff := differ(want, load(t, src, options()).VMs); diff != "" {
			t.Errorf("%s: %s", src, diff)
		}
	}
}

func TestNamesNeedsNoVarsFilesOrTemplate(t *testing.T) {
	const src = "stack: s\ndefaults: {user_data_file: gone.tmpl, protect: false}\n" +
		"vms: [{name: a, count: 2, memory: lots}, {name: b, protect: null}]"
	stack, err := manifest.Names([]byte(src), manifest.Options{})
	if err != nil {
		t.Fatal(err)
	}
	var got []string
	for _, vm := range stack.VMs {
		got = append(got, fmt.Sprint(stack.Name, "/", vm.Group, "/", vm.Name, " ", vm.Protect != nil))
	}
	if diff := cmp.Diff([]string{"s/a/a-1 true", "s/a/a-2 true", "s/b/b false"}, got); diff != "" {
		t.Error(diff)
	}
	if _, err := manifest.Names([]byte("stack: s\nvms: [{name: a, cuont: 2}]"), manifest.Options{}); err == nil {
		t.Error("a mistyped count would remove the wrong VMs, and was accepted")
	}
}

func TestFlagsGiveTheSameVMAsAManifest(t *testing.T) {
	src := manifest.Single(map[string][]string{
		"name": {"null"}, "tags": {"a", "b"}, "address": {"192.0.2.9/24"}, "description": {"a: \"b\" #c"},
	})
	want := load(t, `vms: [{name: "null", tags: [a, b], nics: [{address: 192.0.2.9/24}], description: 'a: "b" #c'}]`,
		options())
	if diff := differ(want.VMs, load(t, string(src), options()).VMs); diff != "" {
		t.Error(diff)
	}
}

func TestACancelledLoadIsNotAFaultOfTheInput(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	_, err := manifest.Load(ctx, []byte(layeredVars), options())
	if _, isFault := errors.AsType[diag.List](err); isFault || !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
}

func BenchmarkLoad(b *testing.B) {
	opts := options("join.tmpl",
		"#cloud-config\nfqdn: {{ quote .Name }}\nruncmd:\n  - [join, {{ index .Groups.w.Addresses 0 | quote }}]\n")
	for _, count := range []int{100, 1000, 5000} {
		src := fmt.Sprintf("vms: [{name: w, count: %d, user_data_file: join.tmpl, "+
			"nics: [{address: 10.0.0.2/16, gateway: 10.0.0.1}]}]", count)
		b.Run(fmt.Sprint(count, " VMs"), func(b *testing.B) {
			for b.Loop() {
				load(b, src, opts)
			}
		})
	}
}
