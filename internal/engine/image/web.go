package image

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"

	"github.com/cenkalti/backoff/v4"

	"seedd/internal/report"
)

// stallTime is how long a server may send nothing.
const stallTime = time.Minute

// Web is how seedd reaches the publishers of images. The zero Web goes straight to them.
type Web struct {
	Mirror    string            // a URL that has the catalogue's files, in a folder for each publisher's host
	Transport http.RoundTripper // replaces net/http's
}

// Check refuses a mirror that no image's URL can follow. It never quotes it, since it may hold a password.
func (w Web) Check() error {
	u, err := url.Parse(w.Mirror)
	if w.Mirror != "" && (err != nil || (u.Scheme != "https" && u.Scheme != "http") || u.Host == "" ||
		strings.ContainsAny(w.Mirror, "?#")) {
		return errors.New("it must be an HTTPS or HTTP URL without a query")
	}
	return nil
}

// webError is a request that failed. It names its URL without any secret.
type webError struct {
	address string
	status  int // zero without a reply
	cause   error
}

func (e *webError) Error() string { return fmt.Sprintf("cannot download %s: %v", e.address, e.cause) }

func (e *webError) gone() bool { return e.status == http.StatusNotFound || e.status == http.StatusGone }

// explainWeb gives a webError its code and its fix, and returns any other error as it is.
func explainWeb(err error) error {
	failure, ok := errors.AsType[*webError](err)
	switch {
	case !ok:
		return err
	case failure.gone():
		return report.Errorf(report.DownloadFailed, "%v", failure).
			Fix("if the publisher has moved it, give its new URL with image_checksum")
	}
	return report.Errorf(report.DownloadFailed, "%v", failure).
		Fix("check this machine's way there (HTTPS_PROXY is used); or download the image elsewhere, and name the file")
}

// public returns a URL without its credentials and query, and whether it had neither.
func public(address string) (string, bool) {
	u, err := url.Parse(address)
	if err != nil {
		return "the image", false
	}
	bare := u.User == nil && u.RawQuery == ""
	u.User, u.RawQuery = nil, ""
	return u.String(), bare
}

// fetch is one download.
type fetch struct {
	url   string
	first int // if not zero, only this many bytes are wanted
	// unchecked says that no checksum covers the content, so that it must not leave HTTPS.
	unchecked bool
	// read gets the content, and the whole file's length or zero. It is called again for each attempt.
	read func(content io.Reader, length int64) error
}

// get tries a few times, unless the server refuses or read fails for a reason of its own.
func (w Web) get(ctx context.Context, f fetch) error {
	const retries = 2
	return backoff.Retry(func() error {
		err := w.attempt(ctx, f)
		failure, ok := errors.AsType[*webError](err)
		if ok && (failure.status == 0 || failure.status >= 500 || failure.status == http.StatusTooManyRequests) {
			return err
		}
		return backoff.Permanent(err)
	}, backoff.WithContext(backoff.WithMaxRetries(backoff.NewExponentialBackOff(), retries), ctx))
}

func (w Web) attempt(outer context.Context, f fetch) error {
	ctx, cancel := context.WithCancelCause(outer)
	defer cancel(nil)
	watchdog := time.AfterFunc(stallTime, func() { cancel(fmt.Errorf("nothing came for %s", stallTime)) })
	defer watchdog.Stop()
	address, _ := public(f.url)
	failed := func(err error) error {
		if wrapped, ok := errors.AsType[*url.Error](err); ok {
			err = wrapped.Err
		}
		return cmp.Or[error](outer.Err(), &webError{address: address, cause: cmp.Or(context.Cause(ctx), err)})
	}
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, f.url, nil)
	if err != nil {
		return failed(err)
	}
	// The checksum is of the file as it is published, so net/http must not unpack it.
	if req.Header.Set("Accept-Encoding", "identity"); f.first > 0 {
		req.Header.Set("Range", fmt.Sprint("bytes=0-", f.first-1))
	}
	resp, err := (&http.Client{Transport: w.Transport, CheckRedirect: f.checkRedirect}).Do(req)
	if err != nil {
		return failed(err)
	}
	defer resp.Body.Close()
	length := max(resp.ContentLength, 0)
	if _, whole, _ := strings.Cut(resp.Header.Get("Content-Range"), "/"); whole != "" && f.first > 0 {
		length, _ = strconv.ParseInt(whole, 10, 64)
	}
	if resp.StatusCode != http.StatusOK && (resp.StatusCode != http.StatusPartialContent || f.first == 0) {
		cause := fmt.Errorf("%d %s", resp.StatusCode, http.StatusText(resp.StatusCode))
		return &webError{address: address, status: resp.StatusCode, cause: cause}
	}
	body := &meter{Reader: resp.Body, moved: func(int64) { watchdog.Reset(stallTime) }}
	if err = f.read(body, length); body.err != nil {
		return failed(body.err)
	}
	return err
}

func (f fetch) checkRedirect(req *http.Request, via []*http.Request) error {
	const most = 10
	req.Header.Del("Referer")
	switch {
	case len(via) >= most:
		return errors.New("it redirects without end")
	case f.unchecked && via[0].URL.Scheme == "https" && req.URL.Scheme != "https":
		return errors.New("it redirects from HTTPS to plain HTTP")
	}
	return nil
}

// meter tells how much has been read, and keeps its reader's failure apart from those of whoever reads.
type meter struct {
	io.Reader
	moved func(total int64)
	total int64
	err   error
}

func (m *meter) Read(p []byte) (int, error) {
	n, err := m.Reader.Read(p)
	if m.total += int64(n); err != io.EOF {
		m.err = cmp.Or(m.err, err)
	}
	m.moved(m.total)
	return n, err
}

// withProgress reports each new percent that is read of length.
func withProgress(content io.Reader, length int64, progress func(percent int)) *meter {
	last := 0
	return &meter{Reader: content, moved: func(total int64) {
		if percent := int(total * 100 / max(length, 1)); length > 0 && percent > last {
			last = percent
			progress(percent)
		}
	}}
}
