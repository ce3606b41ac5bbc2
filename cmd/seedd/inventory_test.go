//go:build unix

package main

import (
	"encoding/json"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"seedd/internal/dev/servicetest"
	"seedd/internal/dev/testenv"
	"seedd/internal/pvesim"
)

// templateText would be worked out by Ansible, and would begin a line in ssh's config.
const templateText = "{{ 6 * 7 }}\nPort 1"

// newFleet has a static VM, one with DHCP, a stopped one, and in another stack one whose mark somebody has edited.
// No test connects to any of their addresses.
func newFleet(t *testing.T) (*servicetest.Service, pipeline) {
	t.Parallel()
	s := servicetest.Start(t)
	s.Succeeds("PUT /v1/stacks/ci-1", "defaults: {template: debian-12}\nvms:\n"+
		"  - {name: db, user: ops, nics: [{address: [2001:db8::5/64, 192.0.2.5/24]}], nodes: pve2}\n"+
		"  - {name: web, count: 1, vmid: 258}\n  - {name: spare, start: false}\n")
	s.Succeeds("PUT /v1/stacks/lab", "vms: [{name: odd, vmid: 300, template: debian-12, "+
		"nics: [{address: 2001:db8::9/64}]}]")
	vm, _ := s.State().VM(300)
	escaped := strings.NewReplacer(" ", "%20", "\n", "%0A").Replace(templateText)
	mark := strings.Replace(vm.Config["description"], "template=debian-12", "template="+escaped+" user="+escaped, 1)
	must(t, s.Configure(300, map[string]string{"description": mark}))
	p := newPipeline(t, servicetest.Client{}, nil)
	p.env = proxmoxVariables(s.Cluster)
	return s, p
}

func (p pipeline) output(line string) string {
	p.t.Helper()
	step := p.begin(line)
	step.exits(0)
	return step.stdout.String()
}

func (p pipeline) tool(program string, args ...string) string {
	p.t.Helper()
	cmd := exec.CommandContext(p.t.Context(), testenv.Program(p.t, program), args...)
	var complaints strings.Builder
	cmd.Dir, cmd.Stderr = p.dir, &complaints
	cmd.Env = slices.Concat(p.env, []string{
		"PATH=" + os.Getenv("PATH"), "HOME=" + p.dir, "LC_ALL=C.UTF-8", "GORACE=atexit_sleep_ms=0",
		"ANSIBLE_INVENTORY_UNPARSED_FAILED=1", "ANSIBLE_TRANSFORM_INVALID_GROUP_CHARS=never",
	})
	out, err := cmd.Output()
	if err != nil || strings.Contains(complaints.String(), "WARNING") {
		p.t.Fatalf("%s %q: %v\n%s%s", program, args, err, out, &complaints)
	}
	return string(out)
}

func (p pipeline) holds(text string, parts ...string) {
	p.t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			p.t.Errorf("no %q in\n%s", part, text)
		}
	}
}

func TestAnsibleReadsTheInventoryAndRunsNothingOfIt(t *testing.T) {
	_, p := newFleet(t)
	must(t, os.WriteFile(filepath.Join(p.dir, "hosts"), []byte("#!/bin/sh\nexec seedd inventory \"$@\"\n"), 0o700))
	var got map[string]struct {
		Hosts    []string
		Hostvars map[string]map[string]any
	}
	must(t, json.Unmarshal([]byte(p.tool("ansible-inventory", "-i", "hosts", "--list")), &got))
	for group, want := range map[string][]string{
		"seedd": {"db.ci-1", "odd.lab", "web-1.ci-1"}, "stack_lab": {"odd.lab"}, "group_ci_1__web": {"web-1.ci-1"},
	} {
		if !slices.Equal(slices.Sorted(slices.Values(got[group].Hosts)), want) {
			t.Errorf("%s is %q, want %q", group, got[group].Hosts, want)
		}
	}
	vars := got["_meta"].Hostvars
	if db := vars["db.ci-1"]; db["ansible_host"] != "192.0.2.5" || db["ansible_user"] != "ops" ||
		vars["web-1.ci-1"]["ansible_host"] != "10.0.1.2" || vars["odd.lab"]["ansible_user"] != nil {
		t.Errorf("got %v", vars)
	}
	// The module debug runs on the controller, and connects to nothing.
	p.holds(p.tool("ansible", "odd.lab", "-i", "hosts", "-c", "local", "-m", "debug", "-a", "msg={{seedd_template}}"),
		"{{ 6 * 7 }}")
	p.holds(p.output("inventory --host db.ci-1"), `"ansible_user": "ops"`)
	p.begin("inventory --host nobody").exits(2, "no such host")
}

func TestSSHReadsTheInventoryAndARebuiltVMIsANewHost(t *testing.T) {
	s, p := newFleet(t)
	settings := func(host string) string {
		must(t, os.WriteFile(filepath.Join(p.dir, "config"), []byte(p.output("inventory --format ssh-config")), 0o600))
		return p.tool("ssh", "-F", "config", "-G", "-T", host)
	}
	p.holds(settings("db.ci-1"), "hostname 192.0.2.5\n", "user ops\n", "seedd_known_hosts\n")
	p.holds(settings("odd.lab"), "hostname 2001:db8::9\n", "\nport 22\n")
	before := settings("web-1.ci-1")
	s.Succeeds("DELETE /v1/stacks/ci-1", "")
	s.Succeeds("PUT /v1/stacks/ci-1", "vms: [{name: web, count: 1, vmid: 258, template: debian-12}]")
	if after := settings("web-1.ci-1"); after == before || !strings.Contains(after, "hostkeyalias seedd-258-") {
		t.Errorf("after a rebuild:\n%s", after)
	}
}

func TestPrometheusReadsTheInventory(t *testing.T) {
	_, p := newFleet(t)
	targets := p.output("inventory --format prometheus --port 9256")
	p.holds(targets, `"192.0.2.5:9256"`, `"[2001:db8::9]:9256"`, `"__meta_seedd_node": "pve2"`)
	for name, text := range map[string]string{
		"targets.json": targets,
		"config.yaml":  "scrape_configs: [{job_name: vms, file_sd_configs: [{files: [targets.json]}]}]",
	} {
		must(t, os.WriteFile(filepath.Join(p.dir, name), []byte(text), 0o600))
	}
	p.holds(p.tool("promtool", "check", "config", "config.yaml"), "SUCCESS")
	if empty := p.output("inventory --format prometheus --stack none"); empty != "[]\n" {
		t.Errorf("without VMs: %q", empty)
	}
}

func TestEveryDoorGivesTheSameInventoryAndATokenOnlyItsOwn(t *testing.T) {
	s, p := newFleet(t)
	remote := newPipeline(t, s.Client, nil)
	for format, mediaType := range map[string]string{
		"ansible": "application/json", "prometheus": "application/json", "ssh-config": "text/plain; charset=utf-8",
	} {
		want, answer := p.output("inventory --format "+format), s.Do("GET /v1/inventory?format="+format, "")
		if string(answer.Body) != want || answer.Header.Get("Content-Type") != mediaType ||
			remote.output("inventory --format "+format) != want {
			t.Errorf("%s: %s, %s\nwant\n%s", format, answer.Header, answer.Body, want)
		}
		own := s.As(servicetest.CI).Do("GET /v1/inventory?format="+format, "")
		if string(own.Body) != p.output("inventory --stack ci-1 --format "+format) {
			t.Errorf("%s, for a scoped token: %s", format, own.Body)
		}
	}
	for query, status := range map[string]int{
		"format=ansible&stack=lab": http.StatusForbidden, "format=ansible&port=1": http.StatusUnprocessableEntity,
		"format=hosts": http.StatusUnprocessableEntity, "stack=ci-1": http.StatusOK,
	} {
		if got := s.As(servicetest.CI).Do("GET /v1/inventory?"+query, ""); got.Status != status {
			t.Errorf("%s: %d %s", query, got.Status, got.Body)
		}
	}
	p.holds(p.output("ls"), "2001:db8::5,192.0.2.5", "10.0.1.2")
}

func TestAnInventoryFailsRatherThanAnswerInPart(t *testing.T) {
	s, p := newFleet(t)
	fails := func(flags, query, words string) {
		t.Helper()
		step := p.begin("inventory --format prometheus" + flags)
		answer := s.Do("GET /v1/inventory?format=prometheus"+query, "")
		if step.exits(1, words); step.stdout.String() != "" || answer.Status != http.StatusBadGateway {
			t.Errorf("printed %s, and answered %d %s", &step.stdout, answer.Status, answer.Body)
		}
	}
	must(t, s.AddFault(pvesim.Fault{
		Kind: pvesim.Refuse, Path: "/agent/", Status: 500, Message: "QEMU guest agent is not running",
	}))
	fails("", "", "web-1.ci-1")
	p.begin("inventory --allow-missing").exits(0, "left out, without an address: web-1.ci-1", "192.0.2.5")
	p.holds(string(s.Do("GET /v1/inventory?format=ansible&allow_missing=true", "").Body), "192.0.2.5")
	p.begin("ls").exits(0, "web-1")

	must(t, s.SetNodeDown("pve2", true))
	fails(" --allow-missing", "&allow_missing=true", "is on pve2, which does not answer")
}
