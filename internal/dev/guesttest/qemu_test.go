//go:build guest

package guesttest

import (
	"cmp"
	"context"
	"crypto/sha256"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"seedd/internal/dev/testenv"
	"seedd/internal/pvesim"
)

// guestImage returns the folder with the guest's disk and kernel, and builds them if the recipe has changed.
func guestImage(t *testing.T) string {
	t.Helper()
	recipe := sha256.New()
	for _, name := range []string{"build.sh", "seed-report"} {
		script, err := os.ReadFile(filepath.Join(guestFiles, name))
		if err != nil {
			t.Fatal(err)
		}
		recipe.Write(script)
	}
	cache := cmp.Or(os.Getenv("SEEDD_GUEST_DIR"), filepath.Join(repository, ".cache", "guest"))
	dir, err := filepath.Abs(filepath.Join(cache, fmt.Sprintf("%x", recipe.Sum(nil)[:6])))
	if err != nil {
		t.Fatal(err)
	}
	if _, err := os.Stat(filepath.Join(dir, "root.qcow2")); err != nil {
		for _, program := range strings.Fields("mmdebstrap mke2fs systemctl qemu-img sfdisk mcopy syslinux") {
			testenv.Program(t, program)
		}
		t.Logf("building the guest in %s", dir)
		run(t, exec.CommandContext(t.Context(), filepath.Join(guestFiles, "build.sh"), dir))
	}
	return dir
}

// machine is the hardware that matters to a seed.
type machine struct {
	seed []byte
	slot string
	macs []string
	// forward is QEMU's rule for a port on loopback that leads to the first NIC.
	forward string
}

// machineNamed reads a VM's hardware from the cluster.
func machineNamed(t *testing.T, state pvesim.State, name string) machine {
	t.Helper()
	i := slices.IndexFunc(state.VMs, func(vm pvesim.VMState) bool { return vm.Name == name })
	if i < 0 {
		t.Fatalf("the cluster has no VM %s", name)
	}
	vm := state.VMs[i]
	if !vm.Running || len(vm.Media) != 1 {
		t.Fatalf("running is %t, with the discs %+v; want a running VM with one disc", vm.Running, vm.Media)
	}
	iso, stored := state.ISO(vm.Node, vm.Media[0].Volume)
	if !stored {
		t.Fatalf("%s does not have %s", vm.Node, vm.Media[0].Volume)
	}
	m := machine{seed: iso.Bytes(), slot: vm.Media[0].Slot}
	if controller := vm.Config["scsihw"]; strings.HasPrefix(m.slot, "scsi") &&
		!strings.HasPrefix(controller, "virtio") {
		t.Fatalf("the seed is on the controller %q, for which cloud kernels have no driver", controller)
	}
	mac := regexp.MustCompile(`([0-9a-f]{2}:){5}[0-9a-f]{2}`)
	for n := 0; vm.Config[fmt.Sprint("net", n)] != ""; n++ {
		m.macs = append(m.macs, mac.FindString(strings.ToLower(vm.Config[fmt.Sprint("net", n)])))
	}
	return m
}

// devices returns QEMU's arguments for the seed's drive and the NICs. With restrict=on, the guest reaches nothing.
func (m machine) devices(t *testing.T) []string {
	t.Helper()
	var args []string
	bus := strings.TrimRight(m.slot, "0123456789")
	switch index, _ := strconv.Atoi(m.slot[len(bus):]); bus {
	case "ide":
		args = []string{"-device", fmt.Sprintf("ide-cd,drive=seed,bus=ide.%d,unit=%d", index/2, index%2)}
	case "scsi":
		args = []string{
			"-device", "virtio-scsi-pci,id=scsi", "-device",
			fmt.Sprintf("scsi-cd,drive=seed,bus=scsi.0,scsi-id=0,lun=%d", index),
		}
	default:
		t.Fatalf("the seed is on %s, for which cloud kernels have no driver", m.slot)
	}
	for i, mac := range m.macs {
		network := fmt.Sprintf("user,id=net%d,restrict=on,ipv6=off", i)
		if i == 0 && m.forward != "" {
			network += ",hostfwd=" + m.forward
		}
		args = append(args,
			"-netdev", network,
			"-device", fmt.Sprintf("virtio-net-pci,netdev=net%d,mac=%s,romfile=", i, mac))
	}
	return args
}

// boot runs the guest on a throw-away copy of its disk, until it has reported and powered off.
func (m machine) boot(t *testing.T, image string, more ...string) report {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), 15*time.Minute)
	defer cancel()
	dir := t.TempDir()
	if err := os.WriteFile(filepath.Join(dir, "seed.iso"), m.seed, 0o600); err != nil {
		t.Fatal(err)
	}
	run(t, exec.CommandContext(ctx, testenv.Program(t, "qemu-img"),
		"create", "-q", "-f", "qcow2", "-F", "qcow2", "-b", filepath.Join(image,
			"root.qcow2"), filepath.Join(dir, "disk.qcow2")))

	args := strings.Fields(`-accel tcg -machine pc -cpu qemu64 -smp 1 -m 512 -nodefaults -display none -no-reboot
		-drive if=none,id=root,format=qcow2,cache=unsafe,file=disk.qcow2 -device virtio-blk-pci,drive=root
		-drive if=none,id=seed,media=cdrom,readonly=on,format=raw,file=seed.iso -device virtio-rng-pci
		-serial file:console.log -serial file:report.txt`)
	args = append(args, "-kernel", filepath.Join(image, "vmlinuz"), "-initrd", filepath.Join(image, "initrd.img"),
		"-append", "root=LABEL=root rw console=ttyS0 quiet panic=-1 "+
			"mitigations=off no_timer_check cryptomgr.notests fsck.mode=skip")
	qemu := exec.CommandContext(ctx, testenv.Program(t, "qemu-system-x86_64"),
		slices.Concat(args, m.devices(t), more)...)
	qemu.Dir = dir
	out, err := qemu.CombinedOutput()

	text, _ := os.ReadFile(filepath.Join(dir, "report.txt"))
	got := parseReport(string(text))
	if err != nil || got["end"] != "yes" {
		console, _ := os.ReadFile(filepath.Join(dir, "console.log"))
		t.Fatalf("the guest gave no whole report (QEMU: %v %s)\n%s\nconsole:\n%s", err, out, text, console)
	}
	t.Logf("seed on %s; the guest reports:\n%s", m.slot, text)
	return got
}

// report is what seed-report saw inside the guest.
type report map[string]string

func parseReport(text string) report {
	r := report{}
	for line := range strings.Lines(text) {
		key, value, _ := strings.Cut(line, "=")
		r[key] = strings.TrimSpace(value)
	}
	return r
}

func (r report) want(t *testing.T, want report) {
	t.Helper()
	for key, value := range want {
		if got, reported := r[key]; !reported || got != value {
			t.Errorf("%s is %q (reported: %t), want %q", key, got, reported, value)
		}
	}
}
