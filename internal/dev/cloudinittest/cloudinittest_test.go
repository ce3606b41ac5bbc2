package cloudinittest_test

import (
	"os"
	"slices"
	"testing"

	"seedd/internal/dev/cloudinittest"
)

func TestAScriptHasBothProgramsAndLeavesNothingBehind(t *testing.T) {
	const script = `
import json, os, socket, subprocess, sys
from cloudinit import util
for path in json.load(sys.stdin):
    util.write_file(path, "")
subprocess.run([os.environ["NETPLAN_GENERATE"], "--root-dir", "/tmp"], check=True)
links = [name for _, name in socket.if_nameindex()]
json.dump({"links": links, "writable": os.access("/usr", os.W_OK)}, sys.stdout)
`
	paths := []string{"/etc/seedd-probe", "/run/seedd-probe", "/var/lib/seedd-probe"}
	var seen struct {
		Links    []string
		Writable bool
	}
	cloudinittest.Python(t, script, paths, &seen)
	if seen.Writable || !slices.Contains(seen.Links, "lo") || slices.Contains(seen.Links, "eth0") {
		t.Errorf("the script saw %+v", seen)
	}
	for _, path := range paths {
		if os.Remove(path) == nil {
			t.Errorf("%s reached the machine", path)
		}
	}
}
