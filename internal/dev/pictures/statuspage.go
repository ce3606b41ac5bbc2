package main

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/chromedp/chromedp"
)

// drawStatusPage shows the page of a service that has applied two of the examples.
func drawStatusPage(ctx context.Context, seedd program) ([]byte, error) {
	service := seedd.command(ctx, "serve", "--sim", "--scenario", "docs/examples/simulated-cluster.yaml",
		"--listen", "127.0.0.1:0", "--log-format", "json")
	log, err := service.StderrPipe()
	if err != nil {
		return nil, err
	}
	if err := service.Start(); err != nil {
		return nil, err
	}
	defer func() {
		_ = service.Process.Signal(os.Interrupt) // It may have ended already.
		_ = service.Wait()
	}()
	url, err := awaitURL(log)
	if err != nil {
		return nil, err
	}
	for _, manifest := range []string{"office/seedd.yaml", "web.yaml"} {
		up := seedd.command(ctx, "up", "--server", url, "docs/examples/"+manifest)
		if out, err := up.CombinedOutput(); err != nil {
			return nil, fmt.Errorf("%w: %s", err, out)
		}
	}
	picture, err := photograph(ctx, url)
	if err != nil {
		return nil, err
	}
	return shrink(picture)
}

func awaitURL(log io.Reader) (string, error) {
	for lines := bufio.NewScanner(log); lines.Scan(); {
		var line struct{ Msg, URL string }
		if json.Unmarshal(lines.Bytes(), &line) == nil && line.Msg == "listening" {
			go func() { _, _ = io.Copy(io.Discard, log) }()
			return line.URL, nil
		}
	}
	return "", errors.New("the service did not start")
}

// photograph signs in, and opens the newest job.
func photograph(ctx context.Context, url string) ([]byte, error) {
	options := append(chromedp.DefaultExecAllocatorOptions[:],
		chromedp.DisableGPU, chromedp.WindowSize(1200, 700), chromedp.Flag("no-proxy-server", true),
		chromedp.Flag("disable-component-update", true),
		chromedp.Flag("host-resolver-rules", "MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"))
	if os.Geteuid() == 0 {
		options = append(options, chromedp.NoSandbox)
	}
	ctx, stop := chromedp.NewExecAllocator(ctx, options...)
	defer stop()
	ctx, closeTab := chromedp.NewContext(ctx)
	defer closeTab()
	if err := chromedp.Do(ctx, chromedp.Navigate(url),
		chromedp.SendKeys(chromedp.CSS("#token"), token), chromedp.Click(chromedp.CSS("#sign-in button")),
		chromedp.Click(chromedp.CSS("#jobs a")),
		chromedp.WaitVisible(chromedp.CSS("#stacks td")), chromedp.WaitVisible(chromedp.CSS("#job .legend")),
	); err != nil {
		return nil, err
	}
	const lossless = 100
	return chromedp.Run(ctx, chromedp.FullScreenshot(lossless))
}
