package engine_test

import (
	"flag"
	"io"
	"net/http"
	"slices"
	"strings"
	"testing"
)

var (
	lifeCycles = flag.Int("life-cycles", 100, "how many VM life cycles the soak runs")
	stories    = flag.Bool("stories", false, "log all that happened in each cluster with a violation")
	firstSeed  = flag.Uint64("first-seed", 1, "the seed of the soak's first cluster")
)

func TestNothingIsLostDoubledLeakedOrWronglyDestroyedUnderFaults(t *testing.T) {
	t.Parallel()
	var total tally
	seed := *firstSeed
	for ; total.lifeCycles < *lifeCycles && len(total.violations) < 20; seed++ {
		soakOnce(t, seed, &total, nil)
	}
	t.Logf("%d life cycles in %d simulated clusters, %d of them through the service; %d of %d requests faulted",
		total.lifeCycles, seed-*firstSeed, total.served, total.faulted, total.requests)
	t.Logf("%d runs, of which %d needed a second invocation; besides, %d were paused beside a rival, "+
		"%d met a split cluster, and %d a stub that only root can remove",
		total.runs, total.secondRuns, total.pauses, total.splitRuns, total.stubRuns)
	t.Logf("%d clusters needed one more sweep, for a scoped token or listings that left a seed out", total.secondSweeps)
	for _, rerun := range total.reruns {
		t.Log("second invocation:", rerun)
	}
	for _, late := range total.lateWrites {
		t.Log("a write that its node held back:", late)
	}
	for _, violation := range total.violations {
		t.Error(violation)
	}
	if total.secondRuns > max(1, total.runs/1000) {
		t.Error("fewer than 99.9% of the runs succeeded at once")
	}
}

// sabotages break seedd from outside: each makes it act as a tool without one of its safeguards would.
func sabotages() map[string]func(*http.Request) *http.Response {
	nothingToDo := &http.Response{StatusCode: http.StatusOK}
	return map[string]func(*http.Request) *http.Response{
		"unverified seed": func(req *http.Request) *http.Response {
			if strings.HasSuffix(req.URL.Path, "/download-url") {
				return nothingToDo
			}
			return nil
		},
		"is left": func(req *http.Request) *http.Response {
			if req.Method == http.MethodDelete && strings.Contains(req.URL.Path, "/content/") {
				return nothingToDo
			}
			return nil
		},
		"has no mark": func(req *http.Request) *http.Response {
			if strings.HasSuffix(req.URL.Path, "/clone") {
				form, _ := io.ReadAll(req.Body)
				req.Body = io.NopCloser(strings.NewReader(strings.Replace(string(form), "seedd+v", "other+v", 1)))
			}
			return nil
		},
		"a stranger's file": func(req *http.Request) *http.Response {
			if req.Method == http.MethodDelete && strings.Contains(req.URL.Path, "/content/") {
				req.URL.Path, req.URL.RawPath = "/api2/json/nodes/pve1/storage/local/content/local:iso/stranger.iso", ""
			}
			return nil
		},
	}
}

// pretendDone is the reply that Proxmox would give if the write, and then its task, had gone well.
func pretendDone(req *http.Request) io.ReadCloser {
	data := `"UPID:pve1:1:1:1:pretended::seedd@pve:"`
	switch req.Method {
	case http.MethodPut:
		data = "null"
	case http.MethodGet:
		data = `{"status":"stopped","exitstatus":"OK"}`
	}
	return io.NopCloser(strings.NewReader(`{"data":` + data + "}"))
}

func TestTheSoakNoticesABrokenSeedd(t *testing.T) {
	for want, sabotage := range sabotages() { //nolint:bodyclose // these are functions, not responses
		t.Run(want, func(t *testing.T) {
			t.Parallel()
			var total tally
			for seed := range uint64(30) {
				soakOnce(t, seed, &total, func(next http.RoundTripper) http.RoundTripper {
					return roundTripFunc(func(req *http.Request) (*http.Response, error) {
						if canned := sabotage(req); canned != nil {
							return &http.Response{StatusCode: canned.StatusCode, Body: pretendDone(req)}, nil
						} else if strings.Contains(req.URL.Path, ":pretended:") {
							return &http.Response{StatusCode: http.StatusOK, Body: pretendDone(req)}, nil
						}
						return next.RoundTrip(req)
					})
				})
				if slices.ContainsFunc(total.violations, func(v string) bool { return strings.Contains(v, want) }) {
					return
				}
			}
			t.Errorf("no violation says %q: %q", want, total.violations)
		})
	}
}
