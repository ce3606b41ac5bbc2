// Package cloudinittest lets tests ask the real cloud-init and netplan, without letting those change the machine.
package cloudinittest

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
	"time"

	"seedd/internal/dev/testenv"
)

// isolate takes the folder of the unpacked packages, and a command.
const isolate = `
mount -t tmpfs none /run
mkdir /run/packages /run/etc
mount --bind -o ro "$1" /run/packages
shift
cp -RL /etc/passwd /etc/group /etc/ld.so.cache /etc/os-release /run/etc
cp -R /etc/alternatives /run/packages/etc/cloud /run/etc
mount --bind /run/etc /etc
for folder in /tmp /var /home /root; do mount -t tmpfs none $folder; done
mount -o remount,bind,ro /
cd /tmp
exec "$@"
`

// Python runs a script that reads input as JSON from its standard input, and prints the JSON that goes into output.
// Starting takes a second, so give one script many cases.
//
// The script can import cloudinit, and run netplan's generator as "$NETPLAN_GENERATE --root-dir DIR". It is root, in
// namespaces of its own: there is no network, /etc, /run, /tmp and /var are nearly empty and vanish with it, and the
// root file system is read-only. The test is skipped where that cannot be arranged.
func Python(tb testing.TB, script string, input, output any) {
	tb.Helper()
	packages := cmp.Or(os.Getenv("SEEDD_TEST_CLOUD_INIT"), "/opt/seedd-test-cloud-init")
	if _, err := os.Stat(filepath.Join(packages, "usr/lib/python3/dist-packages/cloudinit")); err != nil {
		testenv.Missing(tb, "cloud-init and netplan are not unpacked; .ci/cloud-init does that")
	}
	testenv.Program(tb, "unshare")
	ctx, cancel := context.WithTimeout(tb.Context(), 5*time.Minute)
	defer cancel()
	if said, err := isolated(ctx, packages, "true").CombinedOutput(); err != nil {
		testenv.Missing(tb, fmt.Sprintf("this user cannot make private namespaces: %s", bytes.TrimSpace(said)))
	}

	request, err := json.Marshal(input)
	if err != nil {
		tb.Fatal(err)
	}
	var stderr bytes.Buffer
	python := isolated(ctx, packages, "/usr/bin/python3", "-c", script)
	python.Stdin, python.Stderr = bytes.NewReader(request), &stderr
	reply, err := python.Output()
	if err == nil {
		err = json.Unmarshal(reply, output)
	}
	if err != nil {
		tb.Fatalf("asking cloud-init: %v\n%s", err, &stderr)
	}
}

func isolated(ctx context.Context, packages string, command ...string) *exec.Cmd {
	args := []string{"--mount", "--net", "--uts", "--pid", "--kill-child"}
	if os.Geteuid() != 0 {
		args = append(args, "--map-root-user")
	}
	args = append(args, "sh", "-ec", isolate, "sh", packages)
	cmd := exec.CommandContext(ctx, "unshare", append(args, command...)...)
	cmd.Env = []string{
		"PATH=/usr/sbin:/usr/bin:/sbin:/bin",
		"LC_ALL=C.UTF-8",
		"PYTHONPATH=/run/packages/usr/lib/python3/dist-packages",
		"NETPLAN_GENERATE=/run/packages/usr/libexec/netplan/generate",
	}
	return cmd
}
