package api

import (
	"cmp"
	"context"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/danielgtaylor/huma/v2"
	"github.com/danielgtaylor/huma/v2/adapters/humachi"

	"seedd/internal/manifest"
	"seedd/internal/report"
	"seedd/internal/report/diag"
	"seedd/internal/report/wire"
	"seedd/internal/service/runner"
)

func (s *server) authenticate(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		scheme, token, _ := strings.Cut(r.Header.Get("Authorization"), " ")
		grant, known := s.Tokens.Lookup(strings.TrimSpace(token))
		if !known || !strings.EqualFold(scheme, "Bearer") {
			w.Header().Set("WWW-Authenticate", `Bearer realm="seedd"`)
			writeProblem(w, r, wire.NewProblem(http.StatusUnauthorized,
				report.Errorf(wire.Unauthorized, "the token is missing or wrong").
					Fix("send the header Authorization: Bearer TOKEN")))
			return
		}
		callOf(r.Context()).grant = grant
		if grant.ReadOnly && r.Method != http.MethodGet {
			writeProblem(w, r, wire.NewProblem(http.StatusForbidden,
				report.Errorf(wire.Forbidden, "token %s is read-only", grant.Name)))
			return
		}
		next.ServeHTTP(w, r)
	})
}

// guard checks the stack of every route that has one, so that no handler can forget to, and then the query.
func guard(ctx huma.Context, next func(huma.Context)) {
	r, w := humachi.Unwrap(ctx)
	var problem *wire.Problem
	if strings.Contains(ctx.Operation().Path, "{stack}") {
		problem = mayUse(ctx.Context(), ctx.Param("stack"))
	}
	if problem = cmp.Or(problem, checkQuery(r.URL.RawQuery, ctx.Operation())); problem != nil {
		writeProblem(w, r, problem)
		return
	}
	next(ctx)
}

// checkQuery refuses what could be taken for an absent parameter, such as a misspelt or an empty confirm.
func checkQuery(raw string, op *huma.Operation) *wire.Problem {
	var faults diag.List
	query, err := url.ParseQuery(raw)
	if err != nil {
		faults = append(faults,
			runner.Fault("query", "it cannot be read", "separate parameters with &, and percent-encode their values"))
	}
	var known []string
	for _, p := range op.Parameters {
		if p.In == "query" {
			known = append(known, p.Name)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(query)) {
		switch values := query[name]; {
		case !slices.Contains(known, name):
			faults = append(faults, runner.Fault("query."+name, "unknown query parameter",
				"this route takes "+cmp.Or(strings.Join(known, ", "), "none")))
		case len(values) > 1 || (values[0] == "" && name != "cursor" && name != "file"):
			faults = append(faults, runner.Fault("query."+name, "it needs exactly one value",
				"write a switch as NAME=true, and a list with commas"))
		}
	}
	if faults == nil {
		return nil
	}
	return invalid(faults)
}

// mayUse answers the same whether or not the stack exists.
func mayUse(ctx context.Context, stack string) *wire.Problem {
	if !manifest.ValidStack(stack) {
		return invalid(diag.List{runner.Fault("stack", "this is not a stack's name",
			"use 1 to 40 lower-case letters, digits and inner hyphens")})
	}
	if grant := callOf(ctx).grant; !grant.Allows(stack) {
		return wire.NewProblem(http.StatusForbidden,
			report.Errorf(wire.Forbidden, "token %s may not use stack %s", grant.Name, stack).
				Fix("its stacks are [%s]", strings.Join(grant.Stacks, ", ")))
	}
	return nil
}
