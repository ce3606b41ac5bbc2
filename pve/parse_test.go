package pve

import (
	"bufio"
	"encoding/json"
	"net/http"
	"os"
	"slices"
	"strings"
	"testing"

	"seedd/internal/dev/testenv"
)

func TestDrivesAreReadAsProxmoxWritesThem(t *testing.T) {
	type facts struct {
		volume                      string
		size                        int64
		cloudInit, owned, allocates bool
	}
	for value, want := range map[string]facts{
		"local:9000/base-9000-disk-0.qcow2/100/vm-100-disk-0.qcow2,size=1G": {
			volume: "local:9000/base-9000-disk-0.qcow2/100/vm-100-disk-0.qcow2", size: 1 << 30, owned: true,
		},
		"local:100/vm-100-cloudinit.qcow2,media=cdrom,size=4M": {
			volume: "local:100/vm-100-cloudinit.qcow2", size: 4 << 20, cloudInit: true, owned: true,
		},
		"media=cdrom,file=local:iso/vm-1-cloudinit.iso,size=66K": {volume: "local:iso/vm-1-cloudinit.iso",
			size: 66 << 10},
		"/dev/disk/by-path/pci-0000:00:1f.2,size=1.5T": {volume: "/dev/disk/by-path/pci-0000:00:1f.2",
			size: 3 << 39},
		"ceph:32,discard=on": {volume: "ceph:32", owned: true, allocates: true},
		"none,media=cdrom":   {volume: "none"},
	} {
		d, _ := ParseDrive("scsi1", value)
		if got := (facts{d.Volume, d.Size, d.CloudInit(), d.Owned(), d.Allocates()}); got != want {
			t.Errorf("%s: got %+v, want %+v", value, got, want)
		}
	}
	if _, ok := ParseDrive("scsihw", "virtio-scsi-pci"); ok {
		t.Error("scsihw was taken for a drive")
	}
}

func FuzzDrive(f *testing.F) {
	f.Add("ceph:vm-100-disk-0,discard=on,size=4G")
	f.Add("=,,size=1KK,file=:iso/")
	f.Fuzz(func(t *testing.T, value string) {
		drive, _ := ParseDrive("scsi0", value)
		if drive.Size < 0 || (drive.CloudInit() && !drive.Owned()) {
			t.Errorf("%+v", drive)
		}
		if drive.Size < 1<<53 && parseSize(FormatSize(drive.Size)) != drive.Size {
			t.Errorf("%d is spelled %s", drive.Size, FormatSize(drive.Size))
		}
		properties := ParseProperties(value)
		if again := ParseProperties(properties.String()); !slices.Equal(again, properties) {
			t.Errorf("%q became %q", properties, again)
		}
	})
}

func FuzzUPID(f *testing.F) {
	f.Add("UPID:pve1:0000021B:00021A45:6B2DDB16:qmclone:9001:seedd@pve!ci:")
	f.Add("UPID:pve1:0000021B:100021A45:6B2DDB16:imgcopy::root@pam:")
	f.Add("UPID:../..:::::::")
	f.Fuzz(func(t *testing.T, text string) {
		var upid UPID
		raw, _ := json.Marshal(text)
		if json.Unmarshal(raw, &upid) != nil || upid == "" {
			return
		}
		path := apiPath("nodes", upid.Node(), "tasks", upid)
		if strings.Count(path, "/") != 4 || !strings.HasPrefix(string(upid), "UPID:"+upid.Node()+":") {
			t.Errorf("%q would be polled at %s", upid, path)
		}
	})
}

func TestAClonesLogTellsItsTarget(t *testing.T) {
	for want, log := range map[int]TaskLog{
		105: {"creating a clone of VM 9001 with ID 105"},
		106: {"create full clone of drive ide2 (local:9000/vm-9000-cloudinit.qcow2)",
			"Formatting '/var/lib/vz/images/106/vm-106-cloudinit.qcow2', fmt=qcow2"},
		0: {"create full clone of drive ide2 (ceph:vm-9000-cloudinit)"},
	} {
		if got := log.CloneTarget(); got != want {
			t.Errorf("%q: got %d", log, got)
		}
	}
}

// Every error that the real server was recorded giving, and that seedd acts on, must get its kind.
func TestRecordedErrorsGetTheirKinds(t *testing.T) {
	kinds := map[string]Kind{
		"already exists": VMExists, "Configuration file": NoVM, "unable to find configuration file": NoVM,
		"/qemu-server/lock-": Locked, "VM is locked": Locked, "pve-storage-": Busy, "cfs-lock": Busy,
		"by other user": Stale, "!= expect": Mismatch, "Invalid host name": NoVolume, "volume_size_info": NoVolume,
		".iso' does not exist": NoVolume,
		"already running":      VMRunning, "destroy failed": VMRunning, "protection mode": VMProtected,
		"agent is not running": AgentDown,
		"no worker upid":       Flaky, "unable to read tail": Flaky, "unexpected status": Flaky,
		"cannot create regular file": Flaky,
		"No space left":              Full, "Connection timed out": NodeDown, "Permission check failed": Forbidden,
		"shrinking": Other,
	}
	seen := map[string]bool{}
	for _, name := range []string{"auth-and-errors", "clone", "config", "hash-check", "lifecycle", "locks",
		"privileges", "races", "storage", "tasks", "upload"} {
		for _, e := range recordedErrors(t, testenv.Shared(t, "pve-wire", name+".jsonl")) {
			for phrase, want := range kinds {
				if strings.Contains(e.Message, phrase) {
					if seen[phrase] = true; e.Kind != want {
						t.Errorf("%s has kind %d, want %d", e.Message, e.Kind, want)
					}
				}
			}
		}
	}
	for phrase := range kinds {
		if !seen[phrase] {
			t.Errorf("no recording says %q", phrase)
		}
	}
}

func recordedErrors(t *testing.T, file string) (all []*Error) {
	recording, err := os.Open(file)
	if err != nil {
		t.Fatal(err)
	}
	defer recording.Close()
	for lines := json.NewDecoder(bufio.NewReader(recording)); lines.More(); {
		var exchange struct {
			Response struct {
				Status       int
				Reason, Body string
			}
		}
		if err := lines.Decode(&exchange); err != nil {
			t.Fatal(err)
		}
		var task struct{ Data struct{ ExitStatus string } }
		if r := exchange.Response; r.Status >= http.StatusBadRequest {
			all = append(all,
				replyError(request{}, &http.Response{StatusCode: r.Status, Status: r.Reason}, []byte(r.Body)))
		} else if json.Unmarshal([]byte(r.Body), &task) == nil && task.Data.ExitStatus != "" {
			all = append(all, taskError("", task.Data.ExitStatus, nil))
		}
	}
	return all
}

func TestADownloadsLogGivesItsProgress(t *testing.T) {
	for line, want := range map[string]int{
		"     0K .                                  100%  392M=0.003s": 100,
		" 32768K ........ ........ ........ ........  25% 11.2M 8s":    25,
		"Saving to: '/mnt/shared/import/100% a.qcow2'":                 0,
	} {
		if got, _ := (TaskLog{line}).percent(); got != want {
			t.Errorf("%q gives %d, want %d", line, got, want)
		}
	}
}
