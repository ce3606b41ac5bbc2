// Package remote runs commands through a seedd server, with the events and reports that a local run would give.
package remote

import (
	"bytes"
	"context"
	"crypto/tls"
	"crypto/x509"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"maps"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"

	"seedd/internal/report"
	"seedd/internal/report/event"
	"seedd/internal/report/wire"
)

// Unreachable is also the code of a run whose server was no seedd.
const Unreachable report.Code = "server_unreachable" // the seedd server does not answer

// Client talks to one server.
type Client struct {
	Log  *slog.Logger // if set, it gets each request's method, path and status
	HTTP *http.Client

	server *url.URL
	token  string
}

// New checks its arguments and makes no request. If ca holds certificates in PEM, only they are trusted.
func New(server, token string, ca []byte) (*Client, error) {
	address, err := url.Parse(server)
	if err != nil || (address.Scheme != "http" && address.Scheme != "https") || address.Host == "" ||
		address.User != nil || address.RawQuery != "" {
		return nil, report.Errorf(report.InvalidInput, "the server must be a URL, without a password or a query").
			Fix("write it like https://seedd.example.org:8080")
	}
	token = strings.TrimSpace(token)
	if token == "" || strings.ContainsFunc(token, func(r rune) bool { return r <= ' ' }) {
		return nil, report.Errorf(report.InvalidInput, "set SEEDD_API_TOKEN to a token of that server")
	}
	transport := http.DefaultTransport.(*http.Transport).Clone()
	transport.ResponseHeaderTimeout = restart
	if ca != nil {
		transport.TLSClientConfig = &tls.Config{RootCAs: x509.NewCertPool()}
		if !transport.TLSClientConfig.RootCAs.AppendCertsFromPEM(ca) {
			return nil, report.Errorf(report.InvalidInput, "SEEDD_CA_FILE holds no certificate in PEM")
		}
	}
	// A redirect could turn a PUT into a GET, or take the manifest elsewhere.
	stay := func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
	return &Client{server: address, token: token, HTTP: &http.Client{Transport: transport, CheckRedirect: stay}}, nil
}

// Close drops idle connections.
func (c *Client) Close() { c.HTTP.CloseIdleConnections() }

// request is safe to repeat: it reads, or it has an idempotency key.
type request struct {
	method, path string
	query        url.Values
	header       http.Header
	body         []byte
	stop         <-chan struct{} // once closed, there is no further attempt
	events       event.Sink
}

// slowAnswer is when the user is told what the command waits for.
const slowAnswer = 5 * time.Second

// call decodes the answer into out, and tries again while that may help.
func (c *Client) call(ctx context.Context, r request, out any) error {
	waiting := event.Event{Kind: event.Waiting, Detail: "an answer from " + c.server.String()}
	defer time.AfterFunc(slowAnswer, func() { r.events.Emit(waiting) }).Stop()
	return persist(ctx, r.stop, firstContact, func(func()) error {
		body, err := c.open(ctx, r)
		if err != nil {
			return err
		}
		defer body.Close()
		text, err := io.ReadAll(body)
		if err == nil && json.Unmarshal(text, out) != nil {
			return foreign("something that is not JSON")
		}
		return err
	})
}

// open returns the body of a successful answer.
func (c *Client) open(ctx context.Context, r request) (io.ReadCloser, error) {
	address := c.server.JoinPath(r.path)
	address.RawQuery = r.query.Encode()
	req, err := http.NewRequestWithContext(ctx, r.method, address.String(), bytes.NewReader(r.body))
	if err != nil {
		return nil, err
	}
	maps.Copy(req.Header, r.header)
	req.Header.Set("Authorization", "Bearer "+c.token)
	resp, err := c.HTTP.Do(req)
	if _, untrusted := errors.AsType[*tls.CertificateVerificationError](err); untrusted {
		return nil, report.Errorf(report.UntrustedTLS, "%v", err).
			Fix("set SEEDD_CA_FILE to the certificate that signed the server's")
	}
	if errors.Is(err, http.ErrSchemeMismatch) {
		return nil, report.Errorf(Unreachable, "%s answers in plain HTTP", c.server).
			Fix("write http://, or give seedd serve --tls-cert and --tls-key")
	}
	if err != nil {
		return nil, err
	}
	if c.Log != nil {
		c.Log.Debug(r.method+" "+r.path, "status", resp.StatusCode)
	}
	if resp.StatusCode == http.StatusOK || resp.StatusCode == http.StatusAccepted {
		return resp.Body, nil
	}
	defer resp.Body.Close()
	return nil, refusal(resp)
}

func refusal(resp *http.Response) error {
	var problem wire.Problem
	if json.NewDecoder(resp.Body).Decode(&problem) != nil || problem.Code == "" {
		if resp.StatusCode >= http.StatusInternalServerError { // a proxy, while the server restarts
			return fmt.Errorf("HTTP status %d", resp.StatusCode)
		}
		return foreign(fmt.Sprintf("HTTP status %d", resp.StatusCode))
	}
	if seconds, err := strconv.Atoi(resp.Header.Get("Retry-After")); err == nil {
		problem.RetryAfter = new(time.Duration(seconds) * time.Second)
	}
	return &problem
}

func foreign(answer string) *report.Error {
	return report.Errorf(Unreachable, "the server answered with %s, not as seedd would", answer).
		Fix("check --server, and whether it needs https")
}

// failure turns an error into the report whose exit status a local run would have had.
func (c *Client) failure(ctx context.Context, stack string, err error) report.Report {
	outcome := report.Report{Stack: stack, VMs: []report.VM{}}
	var problem *wire.Problem
	switch {
	case errors.As(err, &outcome.Error):
	case errors.As(err, &problem) && problem.Report != nil:
		return *problem.Report
	case problem != nil:
		outcome.Error = problem.Failure()
		switch problem.Code {
		case wire.Unauthorized:
			outcome.Error = report.Errorf(report.AuthFailed, "%s does not accept the token", c.server).
				Fix("check SEEDD_API_TOKEN")
		case wire.Forbidden:
			outcome.Error.Code = report.MissingPrivilege
		case wire.TooLarge:
			outcome.Error.Code = report.InvalidInput
		}
	case errors.Is(err, context.DeadlineExceeded) && ctx.Err() != nil:
		outcome.Error = report.Errorf(report.Timeout, "the time limit has passed").Fix("raise --timeout")
	case errors.Is(err, context.Canceled):
		outcome.Error = report.Errorf(report.Interrupted, "interrupted")
	default:
		outcome.Error = report.Errorf(Unreachable, "cannot reach %s: %v", c.server, err).
			Fix("check --server, and that seedd serve is running")
	}
	return outcome
}
