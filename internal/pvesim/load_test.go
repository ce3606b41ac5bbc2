package pvesim_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"seedd/internal/pvesim"
)

func load(t *testing.T, text string) (pvesim.Scenario, error) {
	file := filepath.Join(t.TempDir(), "scenario.yaml")
	check(t, os.WriteFile(file, []byte(text), 0o600))
	return pvesim.Load(file)
}

func TestAScenarioChangesOnlyWhatItNames(t *testing.T) {
	got, err := load(t, "version: 8.4\nprofile: slow\nlatency: {resize: 3s}\nnodes: [{name: solo, memory: 8G}]")
	check(t, err)
	want := pvesim.Default()
	want.Version, want.Latency, want.Nodes = pvesim.V8, pvesim.Slow(), []pvesim.Node{{Name: "solo", Memory: 8 << 30}}
	want.Latency.Resize = 3 * time.Second
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}

func TestABadScenarioIsRefusedWithItsReason(t *testing.T) {
	for text, reason := range map[string]string{
		"nodez: []":                                  "nodez",
		"latency: {uplaod: 1s}":                      "uplaod",
		"latency: {upload: soon}":                    "soon",
		"latency: {upload: -1s}":                     "negative",
		"seed: 1\n---\nseed: 2":                      "one YAML document",
		"profile: quick":                             "use fast, slow or instant",
		"version: 6.4":                               "use 7.4, 8.4 or 9.2",
		"nodes: []":                                  "at least one node",
		"nodes: [{name: a, memory: lots}]":           "not a size",
		"storages: []":                               "storage 'ceph' does not exist",
		"storages: [{name: s3, type: bucket}]":       "unknown type",
		"vms: [{id: 9000}]":                          "must be free",
		"vms: [{id: 100, node: pve9}]":               "no such cluster node 'pve9'",
		"tokens: [{id: 'a@pve!t', secret: s}]":       "a user that exists",
		"faults: [{kind: gremlins}]":                 "unknown kind of fault",
		"faults: [{kind: lose_reply, rate: 10}]":     "between 0 and 1",
		"faults: [{kind: lose_reply, method: post}]": "GET, POST, PUT or DELETE",
		"guests: [{addresses: [192.0.2.1]}]":         "192.0.2.1",
		"locks: [{for: 1s}]":                         "needs vmid, storage or pools",
	} {
		s, err := load(t, text)
		if err == nil {
			_, err = pvesim.New(s)
		}
		wantText(t, "the error for "+text, fmt.Sprint(err), reason)
	}
}

func TestTheManualsScenarioStarts(t *testing.T) {
	manual, err := os.ReadFile("../../docs/simulator.md")
	check(t, err)
	_, text, _ := strings.Cut(string(manual), "```yaml")
	text, _, _ = strings.Cut(text, "```")
	s, err := load(t, text)
	check(t, err)
	wantEqual(t, "the number of VMs", len(start(t, s).State().VMs), 2003)
}
