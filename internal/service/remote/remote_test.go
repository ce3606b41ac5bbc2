package remote_test

import (
	"context"
	"io"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"go.uber.org/goleak"

	"seedd/internal/dev/servicetest"
	"seedd/internal/engine"
	"seedd/internal/manifest"
	"seedd/internal/report"
	"seedd/internal/report/event"
	"seedd/internal/report/wire"
	"seedd/internal/service/jobs"
	"seedd/internal/service/remote"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func command(t *testing.T, server string, entries ...string) (*remote.Client, engine.Request) {
	t.Helper()
	client, err := remote.New(server, servicetest.Admin, nil)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(client.Close)
	text := []byte(servicetest.Manifest(entries...))
	stack, err := manifest.Load(t.Context(), text, manifest.Options{Stack: "shop"})
	if err != nil {
		t.Fatal(err)
	}
	return client, engine.Request{Command: engine.Up, Scope: engine.Named(stack), Source: engine.Source{Text: text}}
}

func TestOnlyWhatWasShownIsDestroyed(t *testing.T) {
	t.Parallel()
	s := servicetest.Start(t)
	s.Succeeds("PUT /v1/stacks/shop", servicetest.Manifest("name: web", "name: old"))
	c, req := command(t, s.URL, "name: web")
	var shown []string
	meanwhile := func() { s.Succeeds("PUT /v1/stacks/shop", servicetest.Manifest("name: unseen")) }
	req.Prune = true
	opts := engine.Controls{Ask: func(doomed report.Report) bool {
		for _, vm := range doomed.VMs {
			shown = append(shown, vm.Name)
		}
		meanwhile()
		return true
	}}
	if got := c.Do(t.Context(), req, opts); !got.Refused() || !slices.Equal(shown, []string{"old"}) {
		t.Errorf("shown %q, got %+v", shown, got)
	}
	s.Holds("shop/web", "shop/old", "shop/unseen")

	shown, meanwhile = nil, func() {}
	req.Command, req.Prune = engine.Down, false
	if got := c.Do(t.Context(), req, opts); !got.OK() || !slices.Equal(shown, []string{"web"}) {
		t.Errorf("shown %q, got %+v", shown, got)
	}
	_, req = command(t, s.URL, "name: old, count: 0")
	req.Command, req.Consent = engine.Down, engine.Yes()
	if got := c.Do(t.Context(), req, opts); !got.OK() {
		t.Errorf("a manifest of no VMs: %+v", got.Error)
	}
	s.Holds("shop/old", "shop/unseen")
}

func TestABadNetworkRepeatsNeitherAJobNorAnEvent(t *testing.T) {
	t.Parallel()
	s := servicetest.Start(t)
	behind, _ := url.Parse(s.URL)
	proxy := httputil.NewSingleHostReverseProxy(behind)
	proxy.Transport = s.HTTP.Transport
	var count atomic.Int32
	flaky := httptest.NewServer(http.StripPrefix("/seedd",
		http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			kept := httptest.NewRecorder()
			switch count.Add(1) {
			case 1:
				w.Header().Set("Retry-After", "0")
				http.Error(w, `{"status": 429, "code": "queue_full"}`, http.StatusTooManyRequests)
			case 2: // the job is accepted, and the answer lost
				proxy.ServeHTTP(kept, r)
				w.WriteHeader(http.StatusBadGateway)
			case 4: // the stream breaks inside its third event
				proxy.ServeHTTP(kept, r)
				before, _, _ := strings.Cut(kept.Body.String(), "id: 3\n")
				_, _ = io.WriteString(w, before+"id: 3\nevent: progress\ndata: {")
			default:
				proxy.ServeHTTP(w, r)
			}
		})))
	defer flaky.Close()

	c, req := command(t, flaky.URL+"/seedd/", "name: web")
	events := 0
	if got := c.Do(t.Context(), req, engine.Controls{Events: func(event.Event) { events++ }}); !got.OK() ||
		count.Load() != 5 {
		t.Fatalf("after %d requests: %+v", count.Load(), got.Error)
	}
	var page wire.JobPage
	if s.Do("GET /v1/jobs", "").Into(http.StatusOK, &page); len(page.Jobs) != 1 {
		t.Fatalf("jobs: %+v", page.Jobs)
	}
	if stored := strings.Count(string(s.Do("GET /v1/jobs/"+page.Jobs[0].ID+"/events", "").Body),
		"event: progress"); events != stored {
		t.Errorf("got %d events of %d", events, stored)
	}
	s.Holds("shop/web")
}

func TestGivingUpCancelsTheJob(t *testing.T) {
	t.Parallel()
	s := servicetest.Start(t)
	c, req := command(t, s.URL, "name: stuck, wait: agent")
	ctx, giveUp := context.WithCancel(t.Context())
	defer giveUp()
	if got := c.Do(ctx, req, engine.Controls{Events: func(event.Event) { giveUp() }}); got.OK() ||
		got.Error.Code != report.Interrupted {
		t.Errorf("got %+v", got)
	}
	var page wire.JobPage
	s.Do("GET /v1/jobs", "").Into(http.StatusOK, &page)
	s.Ends(page.Jobs[0], jobs.Cancelled)
}

func TestAServerWithoutTLSIsNamedAsSuch(t *testing.T) {
	t.Parallel()
	server := httptest.NewServer(http.NotFoundHandler())
	defer server.Close()
	c, _ := command(t, "https://"+server.Listener.Addr().String(), "name: web")
	list := engine.Request{Command: engine.List, Scope: engine.EveryStack()}
	if got := c.Do(t.Context(), list, engine.Controls{}); got.OK() ||
		!strings.Contains(got.Error.Hint, "write http://") {
		t.Errorf("got %+v", got.Error)
	}
}

func TestAServerThatIsNoSeeddIsNotBelieved(t *testing.T) {
	t.Parallel()
	for name, handler := range map[string]http.Handler{
		"404":      http.NotFoundHandler(),
		"redirect": http.RedirectHandler("/login", http.StatusFound),
		"page": http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
			_, _ = io.WriteString(w, "<html>")
		}),
		"json": http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, "{}") }),
	} {
		server := httptest.NewServer(handler)
		c, req := command(t, server.URL, "name: web")
		if got := c.Do(t.Context(), req, engine.Controls{}); got.OK() || got.Error.Code != remote.Unreachable {
			t.Errorf("%s: %+v", name, got)
		}
		server.Close()
	}
}

// firstRelease stands before a server, and knows only what the first release knew: no plan of a down, and no scope.
func firstRelease(t *testing.T, s *servicetest.Service) string {
	behind, _ := url.Parse(s.URL)
	proxy := httputil.NewSingleHostReverseProxy(behind)
	proxy.Transport = s.HTTP.Transport
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Del("Seedd-Scope"); strings.HasSuffix(r.URL.Path, "/plan-down") {
			http.Error(w, `{"status": 404, "code": "not_found"}`, http.StatusNotFound)
			return
		}
		proxy.ServeHTTP(w, r)
	}))
	t.Cleanup(server.Close)
	return server.URL
}

func TestADryRunNeverBecomesAJob(t *testing.T) {
	t.Parallel()
	s := servicetest.Start(t)
	s.Succeeds("PUT /v1/stacks/shop", servicetest.Manifest("name: web", "name: old"))
	agree := engine.Controls{Ask: func(report.Report) bool { return true }}
	for server, plansDown := range map[string]bool{s.URL: true, firstRelease(t, s): false} {
		c, up := command(t, server, "name: web")
		up.DryRun, up.Consent = true, engine.Yes()
		down, all := up, engine.Request{Command: engine.Down, Scope: engine.WholeStack("shop"), DryRun: true}
		up.Prune, down.Command = true, engine.Down
		gc := all
		gc.Command = engine.GC
		for req, plans := range map[*engine.Request]bool{&up: true, &down: plansDown, &all: plansDown, &gc: false} {
			if got := c.Do(t.Context(), *req, agree); got.HasChanges() != plans || got.Refused() == plans {
				t.Errorf("%s, where a down can be planned: %v: %+v", req.Command, plansDown, got)
			}
		}
	}
	var page wire.JobPage
	if s.Do("GET /v1/jobs", "").Into(http.StatusOK, &page); len(page.Jobs) != 1 {
		t.Errorf("jobs: %+v", page.Jobs)
	}
	s.Holds("shop/web", "shop/old")
}

func TestConsentDoesNotPassToALaterVMOfTheSameName(t *testing.T) {
	t.Parallel()
	s := servicetest.Start(t)
	for _, kind := range []engine.Command{engine.Down, engine.Up} {
		s.Succeeds("PUT /v1/stacks/shop", servicetest.Manifest("name: web"))
		c, req := command(t, s.URL, "name: web")
		if req.Command = kind; kind == engine.Up {
			c, req = command(t, s.URL, "name: web, count: 0")
			req.Prune = true
		}
		var shown report.VM
		got := c.Do(t.Context(), req, engine.Controls{Ask: func(doomed report.Report) bool {
			shown = doomed.VMs[0]
			s.Succeeds("DELETE /v1/stacks/shop", "")
			s.Succeeds("PUT /v1/stacks/shop", servicetest.Manifest("name: web"))
			return true
		}})
		if !got.Refused() || len(shown.Loses) == 0 {
			t.Errorf("%s showed %+v, and gave %+v", kind, shown, got)
		}
		s.Holds("shop/web")
	}
}
