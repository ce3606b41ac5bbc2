//go:build guest

package guesttest

import (
	"bufio"
	"context"
	"crypto/sha256"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"seedd/internal/dev/testenv"
	"seedd/internal/pvesim"
)

func TestAGuestFromAnImageGetsTheAgentAndLetsItsOwnerIn(t *testing.T) {
	t.Parallel()
	disk, s := filepath.Join(guestImage(t), "root.qcow2"), newSite(t)
	ctx, cancel := context.WithTimeout(t.Context(), 15*time.Minute)
	defer cancel()
	testenv.Program(t, "ssh")
	must(t, os.Mkdir(s.path(".ssh"), 0o700))
	key := s.path(".ssh/id_ed25519")
	run(t, exec.CommandContext(ctx, testenv.Program(t, "ssh-keygen"), "-q", "-t", "ed25519", "-N", "", "-f", key))
	run(t, s.seedd("up", "--strict", "--name", "web", "--image", disk, "--user", "ops"))

	state, port := s.State(), freePort(t)
	vm := machineNamed(t, state, "web")
	vm.forward = "tcp:127.0.0.1:" + port + "-:22"
	agent := vm.start(ctx, t, disk, diskMadeFrom(t, state, disk))
	if interfaces := askAgent(ctx, t, agent); !strings.Contains(interfaces, `"10.0.2.15"`) ||
		!strings.Contains(interfaces, vm.macs[0]) {
		t.Errorf("the agent reports %s", interfaces)
	}

	ssh := s.seedd("ssh", "web", "--address", "127.0.0.1", "--port", port, "-i", key, "-o", "BatchMode=yes", "--",
		"echo $(whoami)@$(hostname) $(df -BG --output=size /) $(cloud-init status --wait | tail -1); exit 7")
	var said strings.Builder
	ssh.Stderr = &said
	out, _ := ssh.Output()
	if string(out) != "ops@web 1G-blocks 20G status: done\n" || ssh.ProcessState.ExitCode() != 7 {
		t.Errorf("seedd ssh ended with %s, and printed %q\n%s", ssh.ProcessState, out, &said)
	}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func freePort(t *testing.T) string {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	defer listener.Close()
	return strconv.Itoa(listener.Addr().(*net.TCPAddr).Port)
}

// diskMadeFrom returns the size of web's disk, having seen that it has the image's bytes and the hardware of start.
func diskMadeFrom(t *testing.T, state pvesim.State, image string) pvesim.Size {
	file, err := os.Open(image)
	must(t, err)
	defer file.Close()
	sum := sha256.New()
	_, err = io.Copy(sum, file)
	must(t, err)
	config := state.VMs[slices.IndexFunc(state.VMs, func(vm pvesim.VMState) bool { return vm.Name == "web" })].Config
	i := slices.IndexFunc(state.Disks, func(d pvesim.VolumeState) bool {
		return strings.HasPrefix(config["scsi0"], d.ID+",") && d.SHA256 == fmt.Sprintf("%x", sum.Sum(nil))
	})
	if i < 0 || !strings.HasPrefix(config["boot"], "order=scsi0") || config["agent"] != "1" ||
		config["serial0"] == "" || config["bios"] != "" {
		t.Fatalf("the VM has %q, and the disks are %+v", config, state.Disks)
	}
	return state.Disks[i].Size
}

// start boots a grown copy of the disk from its own boot loader, and returns the agent's socket.
// The guest runs until ctx or the test ends.
func (m machine) start(ctx context.Context, t *testing.T, disk string, size pvesim.Size) (agent string) {
	dir, err := os.MkdirTemp("", "guest") // a test's own folder has too long a name for a socket
	must(t, err)
	t.Cleanup(func() { os.RemoveAll(dir) })
	must(t, os.WriteFile(filepath.Join(dir, "seed.iso"), m.seed, 0o600))
	run(t, exec.CommandContext(ctx, testenv.Program(t, "qemu-img"), "create", "-q", "-f", "qcow2", "-F", "qcow2",
		"-b", disk, filepath.Join(dir, "disk.qcow2"), strconv.FormatInt(int64(size), 10)))
	args := strings.Fields(`-accel tcg -machine pc -cpu qemu64 -smp 1 -m 512 -nodefaults -display none -no-reboot
		-drive if=none,id=root,format=qcow2,cache=unsafe,file=disk.qcow2
		-device virtio-scsi-pci,id=scsi0 -device scsi-hd,drive=root,bus=scsi0.0,bootindex=1
		-drive if=none,id=seed,media=cdrom,readonly=on,format=raw,file=seed.iso -device virtio-rng-pci
		-serial file:console.log -chardev socket,id=agent,path=agent,server=on,wait=off
		-device virtio-serial -device virtserialport,chardev=agent,name=org.qemu.guest_agent.0`)
	qemu := exec.CommandContext(ctx, testenv.Program(t, "qemu-system-x86_64"), append(args, m.devices(t)...)...)
	var said strings.Builder
	qemu.Dir, qemu.Stderr = dir, &said
	must(t, qemu.Start())
	t.Cleanup(func() {
		if _ = qemu.Wait(); t.Failed() {
			console, _ := os.ReadFile(filepath.Join(dir, "console.log"))
			t.Logf("QEMU: %s\nconsole:\n%s", &said, console)
		}
	})
	return filepath.Join(dir, "agent")
}

// askAgent waits until the guest has an agent, and returns its answer about the network's interfaces.
func askAgent(ctx context.Context, t *testing.T, socket string) string {
	for range time.Tick(time.Second) {
		must(t, ctx.Err())
		conn, err := new(net.Dialer).DialContext(ctx, "unix", socket)
		if err != nil {
			continue
		}
		must(t, conn.SetDeadline(time.Now().Add(10*time.Second)))
		fmt.Fprintln(conn, `{"execute": "guest-network-get-interfaces"}`)
		answer, err := bufio.NewReader(conn).ReadString('\n')
		if conn.Close(); err == nil && strings.Contains(answer, `"return"`) {
			return answer
		}
	}
	return ""
}
