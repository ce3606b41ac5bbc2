package api

import (
	"bytes"
	"context"
	"errors"
	"io"
	"net/http"
	"os"
	"time"

	"github.com/danielgtaylor/huma/v2"
	"github.com/danielgtaylor/huma/v2/adapters/humachi"

	"seedd/internal/engine"
	"seedd/internal/manifest"
	"seedd/internal/manifest/textfile"
	"seedd/internal/report"
	"seedd/internal/report/diag"
	"seedd/internal/report/wire"
	"seedd/internal/service/runner"
)

const (
	maxLoadTime = 30 * time.Second
	largeBody   = 64 << 10
)

// orderIn leaves the query and the body to a runner.Route: curl calls YAML a form, and huma would believe it.
type orderIn struct {
	request  *http.Request
	response http.ResponseWriter
}

// Resolve implements huma.Resolver.
func (in *orderIn) Resolve(ctx huma.Context) []error {
	in.request, in.response = humachi.Unwrap(ctx)
	return nil
}

// read returns what a route was sent, and the request that it means. It adds its own faults to those given.
// kept says that the request will be done here, and not queued.
func (s *server) read(
	ctx context.Context, r runner.Route, stack string, in orderIn, faults diag.List, kept bool,
) (order runner.Order, req engine.Request, err error) {
	message := runner.Message{Query: in.request.URL.Query(), Scope: in.request.Header.Get(runner.ScopeHeader)}
	if message.Body, err = s.readBody(ctx, in); err != nil {
		return order, req, err
	}
	order, own := r.Decode(message)
	if faults = append(own, faults...); len(faults) > 0 {
		return order, req, faults
	}
	req, err = s.load(ctx, r.Command, stack, order)
	// Only loading shows what a request weighs. A heavy one waits for its turn without its seeds.
	if c := callOf(ctx); err == nil && kept && order.Weight(req) > 0 && !c.tryHold(s.heavy) {
		req = engine.Request{}
		if err = c.hold(ctx, s.heavy); err == nil {
			req, err = s.load(ctx, r.Command, stack, order)
		}
	}
	req.DryRun = r.DryRun
	return order, req, err
}

func (s *server) readBody(ctx context.Context, in orderIn) ([]byte, error) {
	var body bytes.Buffer
	_, err := body.ReadFrom(io.LimitReader(in.request.Body, largeBody))
	if err == nil && body.Len() == largeBody {
		if err := callOf(ctx).hold(ctx, s.largeBodies); err != nil {
			return nil, err
		}
		// The wait was not the client's fault.
		_ = http.NewResponseController(in.response).SetReadDeadline(time.Now().Add(s.clientTimeout))
		_, err = body.ReadFrom(io.LimitReader(in.request.Body, manifest.MaxSize+1-largeBody))
	}
	text := body.Bytes()
	switch {
	case errors.Is(err, os.ErrDeadlineExceeded):
		return nil, wire.NewProblem(http.StatusRequestTimeout,
			report.Errorf(wire.BadRequest, "the body came too slowly"))
	case err != nil:
		return nil, wire.NewProblem(http.StatusBadRequest, report.Errorf(wire.BadRequest, "the body was cut short"))
	case len(text) > manifest.MaxSize:
		return nil, wire.NewProblem(http.StatusRequestEntityTooLarge,
			report.Errorf(wire.TooLarge, "the body is larger than %d MiB", manifest.MaxSize>>20).
				Fix("split the stack, or gzip large user-data"))
	}
	return text, nil
}

// load checks an order's manifest, which can reach no file and no variable of the server.
func (s *server) load(ctx context.Context, c engine.Command, stack string, o runner.Order) (engine.Request, error) {
	// A down renders nothing, and is not to wait for those who do.
	if c != engine.Down {
		if err := s.loads.Acquire(ctx, 1); err != nil {
			return engine.Request{}, err
		}
		defer s.loads.Release(1)
	}
	ctx, cancel := context.WithTimeout(ctx, maxLoadTime)
	defer cancel()
	req, err := o.Request(ctx, c, manifest.Options{Stack: stack, ForbidConfig: callOf(ctx).grant.Scoped()})
	if errors.Is(err, context.DeadlineExceeded) {
		return req, diag.List{runner.Fault("manifest", "rendering it takes more than "+maxLoadTime.String(),
			"split the stack, or simplify its templates")}
	}
	if findings, ok := errors.AsType[diag.List](err); ok && flattened(o.Manifest) {
		problem := invalid(findings)
		problem.Hint = "the body has no line ends: with curl, send a file as --data-binary @FILE, since -d strips them"
		return req, problem
	}
	return req, err
}

// flattened reports whether a body is one line that is not JSON.
func flattened(body []byte) bool {
	text, _ := textfile.Decode(body)
	return !bytes.ContainsRune(text, '\n') && !bytes.HasPrefix(bytes.TrimSpace(text), []byte("{"))
}
