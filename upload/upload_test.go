package upload_test

import (
	"net/http"
	"strings"
	"sync"
	"testing"
	"testing/synctest"

	"seedd/internal/pvesim"
	"seedd/upload"
)

const content = "the right bytes"

func sent(cluster *pvesim.Cluster) (uploads, deletes int) {
	for _, request := range cluster.Requests() {
		if strings.HasSuffix(request.Path, "/upload") {
			uploads++
		} else if request.Method == http.MethodDelete {
			deletes++
		}
	}
	return uploads, deletes
}

func TestAFileIsUploadedOnlyIfItCannotBeProvedRight(t *testing.T) {
	for name, test := range map[string]struct {
		stored           string
		noHash, attached bool
		faults           []pvesim.Fault
		uploads          int
	}{
		"absent":                      {uploads: 1},
		"intact":                      {stored: content},
		"damaged":                     {stored: "the wrong bytes", attached: true, uploads: 1},
		"cut short":                   {stored: "the right", uploads: 1},
		"absent, by size":             {noHash: true, uploads: 1},
		"of unknown origin, by size":  {stored: "the wrong bytes", noHash: true, uploads: 1},
		"attached, by size":           {stored: content, noHash: true, attached: true},
		"attached but short, by size": {stored: content[1:], noHash: true, attached: true, uploads: 1},
		"left out of a listing": {noHash: true, faults: []pvesim.Fault{{Kind: pvesim.DropEntry, Times: 2}},
			uploads: 1},
		"stored though no reply came": {faults: []pvesim.Fault{{Kind: pvesim.LoseReply, Path: "/upload", Nth: 1}},
			uploads: 1},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				file, scenario, want := describe(content), pvesim.Default(), upload.ByHash
				if scenario.Faults = test.faults; test.stored != "" {
					scenario.Files = []pvesim.File{{Node: "pve2", Storage: "local", Name: file.Name, Data: test.stored}}
				}
				if test.noHash {
					scenario.Tokens[0].Grants, want = []pvesim.Grant{{Path: "/storage",
						Privileges: []string{pvesim.Administrator}}}, upload.BySize
				}
				cluster, client := connect(scenario)
				defer cluster.Close()

				placed, err := upload.New(client).Place(t.Context(), file, upload.Target{
					Node: "pve2", Storage: "local", InUse: test.attached,
				})
				stored, _ := cluster.State().ISO("pve2", placed.VolID)
				if uploads, deletes := sent(cluster); err != nil || stored.SHA256 != file.SHA256 ||
					placed.Verified != want || uploads != test.uploads || deletes > 0 {
					t.Errorf("%+v, %v: %d uploads and %d deletes left %q", placed, err, uploads, deletes,
						stored.Bytes())
				}
			})
		})
	}
}

func TestOneNameHasOneWriter(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		cluster, client := connect(pvesim.Default())
		defer cluster.Close()
		placer := upload.New(client)
		var all sync.WaitGroup
		for _, node := range []string{"pve1", "pve2", "pve3", "pve1"} {
			all.Go(func() {
				if _, err := placer.Place(t.Context(), describe(content),
					upload.Target{Node: node, Storage: "cephfs", Shared: true}); err != nil {
					t.Error(err)
				}
			})
		}
		all.Wait()
		if uploads, _ := sent(cluster); uploads != 1 {
			t.Errorf("%d uploads", uploads)
		}
	})
}

func TestAnotherProcesssRunningCopyIsAwaitedAndNotTakenForDamage(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		cluster, client := connect(pvesim.Default())
		defer cluster.Close()
		file := describe(content)
		if err := cluster.PutFile(pvesim.File{Storage: "cephfs", Name: file.Name, Data: "the ri"}); err != nil {
			t.Fatal(err)
		}
		if _, err := client.Upload(t.Context(), "pve1", "cephfs", file); err != nil {
			t.Fatal(err)
		}
		if placed, err := upload.New(client).Place(t.Context(), file,
			upload.Target{Node: "pve3", Storage: "cephfs", Shared: true}); err != nil || placed.Uploaded {
			t.Errorf("%+v, %v", placed, err)
		}
	})
}
