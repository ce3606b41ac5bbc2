package api

import (
	"context"
	"encoding/json"
	"errors"
	"net/http"

	"github.com/danielgtaylor/huma/v2"
	"github.com/go-chi/chi/v5"

	"seedd/internal/report"
	"seedd/internal/report/diag"
	"seedd/internal/report/wire"
	"seedd/internal/service/jobs"
	"seedd/internal/service/runner"
)

// statusClientGone is nginx's status for a request that nobody is waiting for any more. Only the log sees it.
const statusClientGone = 499

// explain turns a handler's error into what the client may know. The log gets the rest.
func (s *server) explain(ctx context.Context, err error) error {
	if problem, ok := errors.AsType[*wire.Problem](err); ok {
		return problem
	}
	if findings, ok := errors.AsType[diag.List](err); ok {
		return invalid(findings)
	}
	if failure, ok := errors.AsType[*report.Error](err); ok && statusOf(failure) != http.StatusBadGateway {
		return wire.NewProblem(statusOf(failure), failure)
	}
	switch {
	case errors.Is(err, jobs.ErrNotFound):
		return wire.NewProblem(http.StatusNotFound, report.Errorf(wire.NotFound, "there is no such job").
			Fix("ended jobs are kept for a limited time"))
	case errors.Is(err, jobs.ErrKeyReused):
		return wire.NewProblem(http.StatusUnprocessableEntity, report.Errorf(wire.KeyReused, "%v", err).
			Fix("use a new Idempotency-Key for each new request"))
	case errors.Is(err, jobs.ErrFull):
		problem := wire.NewProblem(http.StatusTooManyRequests, report.Errorf(wire.QueueFull, "%v", err).
			Fix("try again later"))
		return huma.ErrorWithHeaders(problem, http.Header{"Retry-After": {"5"}})
	case ctx.Err() != nil:
		return wire.NewProblem(statusClientGone, report.Errorf(report.Interrupted, "the client went away"))
	}
	s.Log.Error("request failed", "request_id", callOf(ctx).id, "error", err)
	return internal()
}

func internal() *wire.Problem {
	return wire.NewProblem(http.StatusInternalServerError,
		report.Errorf(report.Internal, "the service failed").Fix("its log has the cause under this request_id"))
}

func invalid(findings diag.List) *wire.Problem {
	return wire.NewProblem(http.StatusUnprocessableEntity, report.Invalid(findings))
}

// failed returns the problem of a plan or a listing that failed as a whole, or nil.
func failed(outcome report.Report) error {
	if outcome.Error == nil {
		return nil
	}
	problem := wire.NewProblem(statusOf(outcome.Error), outcome.Error)
	problem.Report = &outcome
	return problem
}

func statusOf(failure *report.Error) int {
	switch failure.Code {
	case report.InvalidInput:
		return http.StatusUnprocessableEntity
	case report.OverLimit:
		return http.StatusForbidden
	}
	return http.StatusBadGateway
}

// asProblem gives huma's own errors the shape of all others, and each the request's id.
func asProblem(ctx huma.Context, _ string, value any) (any, error) {
	if model, ok := value.(*huma.ErrorModel); ok {
		value = fromHuma(model)
	}
	if problem, ok := value.(*wire.Problem); ok {
		problem.RequestID = callOf(ctx.Context()).id
	}
	return value, nil
}

func fromHuma(model *huma.ErrorModel) *wire.Problem {
	var findings diag.List
	for _, detail := range model.Errors {
		findings = append(findings, runner.Fault(detail.Location, detail.Message, ""))
	}
	if len(findings) == 0 {
		return wire.NewProblem(model.Status, report.Errorf(wire.BadRequest, "%s", model.Detail))
	}
	return wire.NewProblem(model.Status, report.Invalid(findings))
}

func writeProblem(w http.ResponseWriter, r *http.Request, problem *wire.Problem) {
	problem.RequestID = callOf(r.Context()).id
	w.Header().Set("Content-Type", wire.ProblemType)
	w.WriteHeader(problem.Status)
	_ = json.NewEncoder(w).Encode(problem)
}

func refuse(status int, code report.Code, message string) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		writeProblem(w, r, wire.NewProblem(status, report.Errorf(code, "%s", message).
			Fix("/openapi.json lists the routes")))
	}
}

func wrongMethod(router chi.Routes) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		for _, method := range []string{http.MethodGet, http.MethodPut, http.MethodPost, http.MethodDelete} {
			if router.Match(chi.NewRouteContext(), method, r.URL.Path) {
				w.Header().Add("Allow", method)
			}
		}
		refuse(http.StatusMethodNotAllowed, wire.BadRequest, "this route does not take that method")(w, r)
	}
}
