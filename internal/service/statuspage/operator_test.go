package statuspage_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/chromedp/chromedp"

	"seedd/internal/dev/servicetest"
	"seedd/internal/pvesim"
	"seedd/internal/service"
	"seedd/internal/service/jobs"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func visit(t *testing.T, address string) browser {
	b := openBrowser(t)
	b.do(chromedp.Navigate(address))
	b.signIn(servicetest.ReadOnly)
	b.shows("#pulse", "Live")
	return b
}

// front is a proxy that keeps one address for whichever service is behind it, and can hang.
type front struct {
	URL    string
	behind atomic.Pointer[servicetest.Service]
	hangs  atomic.Bool
}

func newFront(t *testing.T, s *servicetest.Service) *front {
	f := &front{}
	f.behind.Store(s)
	proxy := &httputil.ReverseProxy{
		Rewrite: func(r *httputil.ProxyRequest) {
			target, _ := url.Parse(f.behind.Load().URL)
			r.SetURL(target)
		},
		ErrorHandler: func(w http.ResponseWriter, _ *http.Request, _ error) { w.WriteHeader(http.StatusBadGateway) },
	}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if f.hangs.Load() {
			<-r.Context().Done()
			return
		}
		proxy.ServeHTTP(w, r)
	}))
	t.Cleanup(server.Close)
	f.URL = server.URL
	return f
}

func TestThePageSaysWhenItIsNotLiveAndRecovers(t *testing.T) {
	s := servicetest.Start(t)
	f := newFront(t, s)
	b := visit(t, f.URL)
	f.hangs.Store(true)
	b.shows("#pulse", "does not answer")
	b.shows("#heard", "Last heard at")
	b.photograph("stale")
	f.hangs.Store(false)
	b.shows("#pulse", "Live")

	first := s.Do("PUT /v1/stacks/shop", servicetest.Manifest("name: web", "name: stuck, wait: agent")).Job()
	second := s.Do("PUT /v1/stacks/shop", servicetest.Manifest("name: db")).Job()
	b.open(first)
	b.shows(".lane", "created")
	s.Stop()
	b.shows("#pulse", "does not answer")
	s = s.Serve(func(c *service.Config) { c.DataDir = s.Config.DataDir })
	f.behind.Store(s)
	b.shows("#job", "resumed this job")
	s.Do("DELETE /v1/jobs/"+first.ID, "")
	b.shows("#job h2", "cancelled")
	b.shows(`.lane[data-key="web"] .badge`, "created")
	b.shows(`.lane[data-key="web"]`, "An earlier attempt")
	b.photograph("resumed")
	s.Ends(second, jobs.Succeeded)
	b.shows("#stacks", "db")
}

func TestAnyVMAndAnyJobIsFoundAndItsLinkShared(t *testing.T) {
	s := servicetest.Start(t, func(c *service.Config) { c.Workers = 1 })
	oldest := s.Ends(s.Do("PUT /v1/stacks/old", servicetest.Manifest("name: web, template: no")).Job(), jobs.Failed)
	vms := s.Succeeds("PUT /v1/stacks/shop", servicetest.Manifest("name: db, wait: address", "name: web")).VMs
	s.Do("PUT /v1/stacks/busy", servicetest.Manifest("name: stuck, wait: agent")).Job()
	for range 500 {
		s.Do("POST /v1/seeds?push=true&stack=many", servicetest.Manifest("name: web")).Job()
	}
	b := visit(t, s.URL)
	for _, text := range []string{"DB.shop", fmt.Sprint(vms[0].VMID), vms[0].Addresses[0]} {
		b.enter("find", "nothing")
		b.shows("#stacks", "No VM matches")
		b.enter("find", text)
		b.shows("#stacks .vm", vms[0].Addresses[0])
		b.until(`document.querySelectorAll(".vm").length == 1`)
	}
	for range 10 {
		before, err := chromedp.Run(b.ctx, chromedp.Evaluate[string](`document.querySelector(".job").hash`))
		must(t, err)
		b.do(chromedp.Click(chromedp.CSS("#older")))
		b.until(fmt.Sprintf(`document.querySelector(".job").hash != %q`, before))
	}
	b.shows("#jobs", "up old")
	b.enter("stack", "shop")
	b.lacks("#jobs", "old")
	b.enter("stack", "")
	b.enter("state", "failed")
	b.lacks("#jobs", "shop")
	b.open(oldest)
	b.shows("#job .failure", `"no" does not exist, for web`)

	link, err := chromedp.Run(b.ctx, chromedp.Evaluate[string]("location.href"))
	must(t, err)
	b = visit(t, link)
	b.shows("#job h2", "up old")
	b.until(`document.querySelectorAll(".job").length == 1 && document.querySelectorAll(".vm").length == 1`)
}

func TestThePageKeepsItsPlaceWhileJobsArrive(t *testing.T) {
	// The page leaves out a stage that took no millisecond.
	s := servicetest.NewCluster(t, pvesim.Latency{ConfigWrite: 10 * time.Millisecond}).Serve()
	release, err := s.HoldLock(pvesim.Lock{Storage: "ceph"})
	must(t, err)
	first := s.Do("PUT /v1/stacks/shop", servicetest.Manifest("name: web, nodes: [pve3], cores: 1")).Job()
	b := visit(t, s.URL)
	b.shows(".lane", "clone")
	b.shows(".lane .name", "pve3")
	b.until(`!document.querySelector(".job").focus()`)
	queued := s.Do("PUT /v1/stacks/shop", servicetest.Manifest("name: web, nodes: [pve3], cores: 4")).Job()
	b.shows("#jobs", "queued")
	b.until(fmt.Sprintf(`document.activeElement.hash == "#%s" && job.innerText.includes(%[1]q)`, first.ID))

	// The list no longer has the open job, which must move on all the same.
	b.open(queued)
	b.shows("#job", "Waiting for an earlier job")
	b.enter("state", "failed")
	b.shows("#jobs", "No job matches")
	release()
	b.shows("#job h2", "succeeded")
	b.shows(".lane", "cores: 1 to 4")
	b.shows(".lane", "reboot needed")
	b.shows(".lane .remarks", "configure ")
	b.shows("#stacks", "reboot needed")
	b.shows("#attention", "web.shop")

	must(t, os.WriteFile(filepath.Join(s.Config.Watch, "blog.yaml"), []byte("vms: [{name: web, cores: many}]"), 0o644))
	b.shows("#attention .failure", "cores")
	b.photograph("attention")
}

func TestTimesComeFromTheServiceAndAPastedTokenIsUnderstood(t *testing.T) {
	s := servicetest.Start(t)
	s.Do("PUT /v1/stacks/shop", servicetest.Manifest("name: stuck, wait: agent, ttl: 330m")).Job()
	b := openBrowser(t)
	b.do(chromedp.Navigate(s.URL))
	b.until(fmt.Sprintf(`(Date.now = ((real) => () => real() + %d)(Date.now))`, 30*time.Hour/time.Millisecond))
	b.enter("token", strings.Replace(servicetest.ReadOnly, "-", "–", 1))
	b.do(chromedp.Click(chromedp.CSS("#sign-in button")))
	b.shows("#refused", "That is no token")
	b.enter("token", "“"+servicetest.ReadOnly+"” ")
	b.do(chromedp.Click(chromedp.CSS("#sign-in button")))
	b.shows("#pulse", "Live")
	b.shows("#stacks", "(in 5 h)")
	b.until(`/ran (\d+ ms|[\d.]+ s|\d min)/.test(job.innerText)`)
}
