package engine_test

import (
	"bytes"
	"encoding/json"
	"os"
	"path/filepath"
	"testing"

	"seedd/internal/dev/seedtest"
	"seedd/internal/identity/seed"
	"seedd/internal/manifest"
	"seedd/internal/pvesim"
	"seedd/internal/report"
	"seedd/pve"
)

// The files are what the first release wrote. They must never be generated again.
func TestWhatTheFirstReleaseStoredIsStillUnderstood(t *testing.T) {
	simulate(t, pvesim.Default(), func(w *world) {
		read := func(name string) []byte {
			content, err := os.ReadFile(filepath.Join("../../testdata/release/stack", name))
			w.must(err)
			return content
		}
		var stored report.Report
		decoder := json.NewDecoder(bytes.NewReader(read("report.json")))
		decoder.DisallowUnknownFields()
		w.must(decoder.Decode(&stored))
		row := stored.VMs[0]
		name := pve.ISOName(row.Seed.VolID)

		stack, err := manifest.Load(w.Context(), read("seedd.yaml"), manifest.Options{})
		w.must(err)
		files, err := seedtest.Read(read(name))
		w.must(err)
		first := stack.VMs[0]
		first.Files, err = first.FirstFiles()
		w.must(err)
		w.equal("the seed's network-config", string(files["network-config"]), string(first.Files.NetworkConfig))
		w.equal("the seed's name", w.image(first).Name, name)
		if _, ok := seed.ParseName(name); !ok {
			w.Errorf("%s is not taken for a seed", name)
		}

		w.must(w.sim.PutFile(pvesim.File{Storage: "cephfs", Name: name, Data: string(read(name))}))
		w.must(w.sim.AddVM(pvesim.VM{ID: row.VMID, Name: row.Name, Running: true, Config: map[string]string{
			"description": string(read("description.txt")), "tags": "front;seedd;seedd-shop", "cores": "2",
			"memory": "2048",
			"scsi0":  "ceph:8", "scsi1": row.Seed.VolID + ",media=cdrom",
			"net0": "virtio=02:D8:E2:61:FC:32,bridge=vmbr0",
		}}))
		w.wantResults(w.untouched(func() report.Report { return w.do(w.Context(), up(stack)) }), report.Unchanged)
		w.equal("its expiry", w.list("").VMs[0].Expires.Format("2006-01-02"), "2027-01-24")
		w.down()
	})
}
