package statuspage_test

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/chromedp/chromedp"

	"seedd/internal/dev/servicetest"
	"seedd/internal/dev/testenv"
	"seedd/internal/pvesim"
	"seedd/internal/service/jobs"
)

type browser struct {
	t   *testing.T
	ctx context.Context
}

func openBrowser(t *testing.T) browser {
	options := append(chromedp.DefaultExecAllocatorOptions[:],
		chromedp.ExecPath(testenv.Program(t, "chromium")), chromedp.DisableGPU, chromedp.WindowSize(1360, 900),
		chromedp.Flag("disable-component-update", true), chromedp.Flag("disable-quic", true),
		chromedp.Flag("no-proxy-server", true),
		// The page must need nothing from outside, and the browser is to reach nothing there.
		chromedp.Flag("host-resolver-rules", "MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"),
		chromedp.WSURLReadTimeout(time.Minute))
	if os.Geteuid() == 0 {
		options = append(options, chromedp.NoSandbox)
	}
	ctx, stop := chromedp.NewExecAllocator(context.Background(), options...)
	t.Cleanup(stop)
	ctx, closeTab := chromedp.NewContext(ctx)
	t.Cleanup(closeTab)
	return browser{t, ctx}
}

func (b browser) do(steps ...chromedp.Action[chromedp.Void]) {
	b.t.Helper()
	if err := chromedp.Do(b.ctx, steps...); err != nil {
		b.t.Fatal(err)
	}
}

// until outlasts a reload, during which nothing can be evaluated.
func (b browser) until(condition string) {
	b.t.Helper()
	servicetest.Await(b.t, condition, func() bool {
		holds, _ := chromedp.Run(b.ctx, chromedp.Evaluate[bool]("!!("+condition+")"))
		return holds
	})
}

func (b browser) shows(selector, text string) {
	b.t.Helper()
	b.until(fmt.Sprintf(
		"[...document.querySelectorAll(%q)].some((e) => e.checkVisibility() && e.innerText.includes(%q))",
		selector, text))
}

func (b browser) signIn(token string) {
	b.t.Helper()
	b.do(chromedp.SendKeys(chromedp.CSS("#token"), token), chromedp.Click(chromedp.CSS("#sign-in button")))
}

func (b browser) open(job jobs.Job) {
	b.t.Helper()
	b.do(chromedp.Click(chromedp.CSS(`#jobs a[href="#` + job.ID + `"]`)))
}

func (b browser) lacks(selector, text string) {
	b.t.Helper()
	b.until(fmt.Sprintf("!document.querySelector(%q).innerText.includes(%q)", selector, text))
}

// enter replaces a field's value, as pasting does.
func (b browser) enter(id, text string) {
	b.t.Helper()
	b.until(fmt.Sprintf(`Object.assign(document.getElementById(%q), {value: %q}).dispatchEvent(new Event("input")) &&
		document.getElementById(%[1]q).dispatchEvent(new Event("change"))`, id, text))
}

// photograph keeps a picture for people to look at, under go test -artifacts.
func (b browser) photograph(name string) {
	b.t.Helper()
	picture, err := chromedp.Run(b.ctx, chromedp.FullScreenshot(100))
	if err == nil {
		err = os.WriteFile(filepath.Join(b.t.ArtifactDir(), name+".png"), picture, 0o644)
	}
	if err != nil {
		b.t.Fatal(err)
	}
}

func TestThePageShowsStacksJobsAndALiveTimeline(t *testing.T) {
	const markup = `<img src=x id=injected><b>bold</b>`
	b := openBrowser(t)
	s := servicetest.NewCluster(t, pvesim.Fast()).Serve()
	b.do(chromedp.Navigate(s.URL))
	b.signIn("wrong")
	b.shows("#refused", "not accepted")
	b.photograph("sign-in")
	b.signIn(servicetest.ReadOnly)
	b.shows("#jobs", "No jobs yet")

	if err := s.AddFault(pvesim.Fault{Kind: pvesim.FailTask, Path: "/clone$", Nth: 2, Message: markup}); err != nil {
		t.Fatal(err)
	}
	failed := s.Ends(s.Do("PUT /v1/stacks/shop",
		servicetest.Manifest("name: web-with-a-name-too-long-for-a-phone, count: 4, disk: 8G, ttl: 2d")).Job(),
		jobs.Failed)
	running := s.As(servicetest.CI).Do("PUT /v1/stacks/ci-17",
		servicetest.Manifest("name: db", "name: stuck, wait: agent")).Job()
	b.open(running)
	b.shows("#job h2", "up ci-17 running")
	b.shows(".lane", "Waiting: the guest agent")
	b.shows("#stacks", "web-")
	b.photograph("running")
	s.Do("DELETE /v1/jobs/"+running.ID, "")
	b.shows("#job h2", "cancelled")

	b.shows("#jobs", "cancelled")
	b.open(failed)
	b.shows(".failure", markup)
	b.shows(".legend", "resize")
	b.until(`document.querySelectorAll(".lane").length == 4 && !document.querySelector("#injected")`)
	b.shows("#job > .lane:nth-child(1 of .lane)", markup)
	b.shows("#attention", markup)
	b.photograph("failed")
	b.do(chromedp.EmulateViewport(390, 844))
	b.until(`document.documentElement.scrollWidth <= 390 &&
		document.querySelector("#stacks table").getBoundingClientRect().right <= 390`)
	for _, vm := range failed.Report.VMs {
		if vm.Error == nil {
			b.shows("#stacks td", fmt.Sprint(vm.VMID))
		}
	}
	b.photograph("phone")

	b.do(chromedp.Click(chromedp.CSS("#sign-out")))
	b.shows("#sign-in", "API token")
	b.signIn(servicetest.CI)
	b.shows("#job", "no such job")
	b.shows("#stacks", "ci-17")
	b.until(`!document.body.innerText.includes("shop")`)
}
