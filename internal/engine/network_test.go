package engine_test

import (
	"fmt"
	"io"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"seedd/internal/pvesim"
	"seedd/internal/report"
)

func containsAll(text string, parts ...string) bool {
	return !slices.ContainsFunc(parts, func(part string) bool { return !strings.Contains(text, part) })
}

func TestAnotherEndpointTakesOverFromOneThatIsDown(t *testing.T) {
	simulate(t, with(func(s *pvesim.Scenario) { s.Templates[0].Node = "pve2" }), func(w *world) {
		w.endpoints = w.sim.Endpoints()
		w.before(http.MethodPost, "/clone", func() { w.must(w.sim.SetNodeDown("pve1", true)) })
		w.up("name: web, count: 4, nodes: [pve2, pve3]")
		w.equal("clones", len(w.effects(pvesim.VMReserved)), 4)
		w.down()
	})
}

func TestAnEndpointForEachNodeSparesTheCopiesBetweenNodes(t *testing.T) {
	simulate(t, with(seedsOnEachNode), func(w *world) {
		w.endpoints = w.sim.Endpoints()
		w.up("name: web, count: 30")
		relayed := slices.DeleteFunc(w.sim.Requests(), func(r pvesim.Request) bool {
			return !strings.HasSuffix(r.Path, "/upload") || r.Params.Get("node") == r.Node
		})
		if len(relayed) > 8 {
			w.Errorf("%d of 30 uploads went through another node", len(relayed))
		}
	})
}

func TestAWrongAddressIsReportedAtOnce(t *testing.T) {
	simulate(t, pvesim.Default(), func(w *world) {
		w.endpoints = []string{"https://nowhere:8006"}
		began := time.Now()
		if w.wantSays(w.tryUp("name: web"), "cluster_unreachable", "nowhere:8006"); time.Since(began) > time.Second {
			w.Errorf("it took %s of simulated time", time.Since(began))
		}
	})
}

func TestACertificateFaultInsideTheClusterIsNotBlamedOnTheClient(t *testing.T) {
	simulate(t, with(func(s *pvesim.Scenario) {
		s.Faults = []pvesim.Fault{
			{
				Kind: pvesim.Refuse, Path: "/clone", Status: 596,
				Message: "tls_process_server_certificate: certificate verify failed",
			},
		}
	}), func(w *world) {
		result := w.tryUp("name: web")
		if w.wantSays(result, "inside the cluster"); strings.Contains(describe(result), "INSECURE") {
			w.Error("the report suggests switching verification off")
		}
	})
}

// frontEnds stand between seedd and the cluster, and pass each request on to next.
func frontEnds() map[string]func(n int64, req *http.Request, next http.RoundTripper) (*http.Response, error) {
	return map[string]func(int64, *http.Request, http.RoundTripper) (*http.Response, error){
		"a load balancer that takes each request to another node": func(n int64, req *http.Request,
			next http.RoundTripper) (*http.Response, error) {
			req.URL.Host = fmt.Sprintf("pve%d:8006", 1+n%3)
			return next.RoundTrip(req)
		},
		"a proxy that drops the status text": func(_ int64, req *http.Request, next http.RoundTripper) (*http.Response,
			error) {
			resp, err := next.RoundTrip(req)
			if err == nil {
				resp.Status = fmt.Sprint(resp.StatusCode, " ", http.StatusText(resp.StatusCode))
			}
			return resp, err
		},
		"a proxy that answers 502 with a page": func(n int64, req *http.Request,
			next http.RoundTripper) (*http.Response, error) {
			resp, err := next.RoundTrip(req)
			if err == nil && n%7 == 0 {
				resp.StatusCode, resp.Status = http.StatusBadGateway, "502 Bad Gateway"
				resp.Body = io.NopCloser(strings.NewReader("<html><h1>502 Bad Gateway</h1></html>"))
			}
			return resp, err
		},
	}
}

func TestTheWholeLifeCycleWorksBehindAFrontEnd(t *testing.T) {
	t.Parallel()
	for name, frontEnd := range frontEnds() { //nolint:bodyclose // these are functions, not responses
		for _, version := range []pvesim.Version{pvesim.V7, pvesim.V9} {
			t.Run(name+"/"+string(version), func(t *testing.T) {
				simulate(t, with(func(s *pvesim.Scenario) {
					s.Version, s.Guests = version, []pvesim.Guest{{Boot: 10 * time.Second}}
					s.Faults = []pvesim.Fault{{Kind: pvesim.NoWorker, Rate: 0.1}}
				}), func(w *world) {
					var n atomic.Int64
					w.wrap = func(next http.RoundTripper) http.RoundTripper {
						return roundTripFunc(func(req *http.Request) (*http.Response, error) {
							return frontEnd(n.Add(1), req, next)
						})
					}
					w.up("name: shared, count: 2, disk: 8G, wait: cloud-init",
						"name: own, count: 2, seed_storage: local")
					w.down()
				})
			})
		}
	}
}

func TestRepliesAreReadWhetherNumbersComeQuotedOrNot(t *testing.T) {
	for pattern, replacement := range map[string]string{`":(\d+)([,}])`: `":"$1"$2`, `":"([1-9]\d*)"([,}])`: `":$1$2`} {
		respell := regexp.MustCompile(pattern)
		simulate(t, pvesim.Default(), func(w *world) {
			w.wrap = func(next http.RoundTripper) http.RoundTripper {
				return roundTripFunc(func(req *http.Request) (*http.Response, error) {
					resp, err := next.RoundTrip(req)
					if err != nil {
						return nil, err
					}
					defer resp.Body.Close()
					body, err := io.ReadAll(resp.Body)
					resp.Body = io.NopCloser(strings.NewReader(respell.ReplaceAllString(string(body), replacement)))
					return resp, err
				})
			}
			const entry = "name: '2024', tags: ['7'], cores: 2, memory: 2G, disk: 8G, wait: cloud-init, clone: full"
			w.up(entry)
			w.wantResults(w.untouched(func() report.Report { return w.up(entry) }), report.Unchanged)
			w.down()
		})
	}
}
