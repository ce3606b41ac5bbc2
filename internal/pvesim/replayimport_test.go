package pvesim_test

import (
	"bytes"
	"crypto/sha512"
	"encoding/binary"
	"fmt"
	"net/http"
	"net/http/httptest"
	"path"
	"regexp"
	"strings"
	"testing"
	"testing/synctest"

	"github.com/google/go-cmp/cmp"

	"seedd/internal/dev/testenv"
	"seedd/internal/pvesim"
)

// importExempt are the exchanges about images that need not match, and why.
func importExempt() map[string]string {
	exempt := map[string]string{}
	for why, names := range map[string]string{
		"wget's own output": "download/log download/img-url-qcow2-name/log download/bad-checksum/log " +
			"download/404/log download/refused/status download/refused/log download/wrong-format/log",
		"which of several missing privileges is named": "create/lacks-VM.Config.HWType " +
			"create/lacks-VM.Config.Options create/lacks-VM.Config.Memory",
		"how often a copy reports": "import/repeat/log",
	} {
		for name := range strings.FieldsSeq(names) {
			exempt["images/"+name] = why
		}
	}
	return exempt
}

func TestTheSimulatorImportsImagesAsTheRecordedClusterDid(t *testing.T) {
	file := testenv.Shared(t, "pve-wire", "cluster", "import.jsonl")
	wanted := regexp.MustCompile(`^(upload|list|download|create|config|import|import-file|resize|template|clone)\b`)
	neverSent := regexp.MustCompile(`^(download/compressed|create/with-(missing-)?import|template/running)`)
	count := tally{reasons: map[string]int{}, exempt: importExempt()}
	synctest.Test(t, func(t *testing.T) {
		r := newImportReplayer(t)
		exchanges := readRecording(t, file, pvesim.V9)
		r.standInForImages(exchanges)
		for _, e := range exchanges {
			if !wanted.MatchString(e.Name) || neverSent.MatchString(e.Name) {
				continue
			}
			r.grantAsNoted(e.Note)
			if e.Name == "template" {
				r.succeed(r.put(vmPath("pve1", 500)+"/config", "delete=scsi1,unused0", "force=1"))
			}
			count.add(r, "images/"+e.Name, e)
			r.compareImports(e)
		}
	})
	count.report(t)
}

func newImportReplayer(t *testing.T) *replayer {
	sim := start(t, pvesim.Scenario{
		Version: pvesim.V9, Seed: 1, Latency: pvesim.Fast(), Nodes: pvesim.Default().Nodes,
		Storages: []pvesim.Storage{
			{Name: "shared", Type: "dir", Content: []string{"iso", "images", "import"}, Shared: true,
				Path: "/mnt/shared"},
			{Name: "noimport", Type: "dir", Content: []string{"iso"}},
		},
		Pools: []pvesim.Pool{{Name: "lab"}},
		Users: []pvesim.User{{ID: "img@pve", Grants: grant("/", pvesim.Administrator)}},
		Tokens: []pvesim.Token{
			{ID: "img@pve!all", Secret: replaySecret, Unseparated: true},
			{ID: "img@pve!ci", Secret: replaySecret, Grants: grant("/storage/noimport", "Datastore.AllocateTemplate")},
		},
	})
	c := newClient(t, sim.Transport(), sim.Endpoint(), sim.Token())
	return &replayer{client: c, sim: sim, version: pvesim.V9, ids: map[string]string{}, images: map[string][]byte{}}
}

// grantAsNoted gives the token what the recorder noted that it held. It only ever gained privileges.
func (r *replayer) grantAsNoted(note string) {
	_, held, _ := strings.Cut(strings.TrimSuffix(note, "."), "The token holds: ")
	for rule := range strings.SplitSeq(held, "; ") {
		if where, privileges, ok := strings.Cut(rule, ": "); ok {
			check(r.t, r.sim.Grant("img@pve!ci", grant(where, strings.Split(privileges, ",")...)[0]))
		}
	}
}

// standInForImages makes up the recorded images, and serves them to the nodes.
func (r *replayer) standInForImages(exchanges []exchange) {
	served := map[string][]byte{}
	for _, e := range exchanges {
		for _, part := range e.Request.Multipart {
			if part.Filename == nil || (*part.Filename != "small.qcow2" && *part.Filename != "backed.qcow2") {
				continue
			}
			image := make([]byte, part.Size)
			copy(image, "QFI\xfb")
			if binary.BigEndian.PutUint64(image[24:], 4<<20); *part.Filename == "backed.qcow2" {
				image[15] = 1
			}
			r.images[part.SHA256], served["/"+*part.Filename] = image, image
		}
		if checksum := fmt.Sprint(e.Request.Form["checksum"]); e.Name == "download/img-url-qcow2-name" {
			served["/latest/cloud.img"] = served["/small.qcow2"]
			r.ids[checksum] = fmt.Sprintf("%x", sha512.Sum512(served["/small.qcow2"]))
		} else if e.Name == "download/wrong-format" {
			served["/small.raw"] = r.standIn(checksum, 4<<20)
		}
	}
	r.sim.SetWeb(web(served))
}

// web serves files by their paths.
type web map[string][]byte

func (w web) RoundTrip(req *http.Request) (*http.Response, error) {
	reply := httptest.NewRecorder()
	if content, ok := w[req.URL.Path]; ok {
		_, _ = bytes.NewReader(content).WriteTo(reply)
	} else {
		reply.WriteHeader(http.StatusNotFound)
	}
	return reply.Result(), nil
}

func (r *replayer) compareImports(e exchange) {
	if e.Observed.ImportDir == nil {
		return
	}
	names := []string{}
	for _, file := range r.sim.State().Imports {
		names = append(names, path.Base(file.ID))
	}
	if diff := cmp.Diff(*e.Observed.ImportDir, names); diff != "" {
		r.t.Errorf("after %s, the files differ (-recorded +simulated):\n%s", e.Name, diff)
	}
}
