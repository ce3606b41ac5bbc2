//go:build guest

package guesttest

import (
	"encoding/base64"
	"fmt"
	"os"
	"regexp"
	"strings"
	"testing"

	"seedd/pve"
)

func TestAFileOnAKeptDiskOutlivesARebuild(t *testing.T) {
	t.Parallel()
	image, s := guestImage(t), newSite(t)
	page, err := os.ReadFile(repository + "/docs/database.md")
	must(t, err)
	example := regexp.MustCompile("(?s)```yaml\n(.*?)```").FindSubmatch(page)[1]
	must(t, os.WriteFile(s.path("shop.yaml"), fmt.Appendln(example, `      runcmd:
        - echo boot >>/srv/data/boots; mkdir /etc/seed-test; cp /srv/data/boots /etc/seed-test
        - ls /dev/disk/by-id >/etc/seed-test/ids`), 0o600))

	for boots, flags := range [][]string{nil, {"--replace", "db", "--yes"}} {
		run(t, s.seedd(append([]string{"up", "--strict", s.path("shop.yaml")}, flags...)...))
		got := machineNamed(t, s.State(), "db").boot(t, image, s.dataDisk("db")...)
		want := base64.StdEncoding.EncodeToString([]byte(strings.Repeat("boot\n", boots+1)))
		got.want(t, report{"file:/etc/seed-test/boots": want, "errors": "[]", "warnings": ""})
	}
}

// dataDisk returns QEMU's arguments for the VM's drive that has a serial, as Proxmox VE 9 gives them. Each volume
// gets a file of its own, which starts empty.
func (s site) dataDisk(name string) []string {
	for _, vm := range s.State().VMs {
		for slot, drive := range vm.Config {
			serial := pve.ParseProperties(drive).Get("serial")
			if vm.Name != name || !strings.HasPrefix(slot, "scsi") || serial == "" {
				continue
			}
			volume, _, _ := strings.Cut(drive, ",")
			file, err := os.OpenFile(s.path(fmt.Sprintf("%x", volume)), os.O_CREATE|os.O_WRONLY, 0o600)
			must(s.t, err)
			must(s.t, file.Truncate(256<<20))
			must(s.t, file.Close())
			return []string{
				"-drive", "if=none,id=data,format=raw,file=" + file.Name(), "-device", "virtio-scsi-pci,id=datahba",
				"-device", fmt.Sprintf("scsi-hd,drive=data,bus=datahba.0,device_id=drive-%s,serial=%s", slot, serial),
			}
		}
	}
	s.t.Fatalf("%s has no data disk", name)
	return nil
}
