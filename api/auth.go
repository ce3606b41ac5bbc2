package api

import (
	"context"
	"net/http"
	"strings"

	"github.com/danielgtaylor/huma/v2"
	"github.com/danielgtaylor/huma/v2/adapters/humachi"

	"seedd/internal/diag"
	"seedd/internal/manifest"
	"seedd/internal/report"
	"seedd/internal/wire"
)

func (s *server) authenticate(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		scheme, token, _ := strings.Cut(r.Header.Get("Authorization"), " ")
		grant, known := s.Tokens.Lookup(strings.TrimSpace(token))
		if !known || !strings.EqualFold(scheme, "Bearer") {
			w.Header().Set("WWW-Authenticate", `Bearer realm="seedd"`)
			writeProblem(w, r, wire.NewProblem(http.StatusUnauthorized,
				report.Errorf(wire.Unauthorized, "the token is missing or wrong").Fix("send the header Authorization: Bearer TOKEN")))
			return
		}
		callOf(r.Context()).grant = grant
		if grant.ReadOnly && r.Method != http.MethodGet {
			writeProblem(w, r, wire.NewProblem(http.StatusForbidden, report.Errorf(wire.Forbidden, "token %s is read-only", grant.Name)))
			return
		}
		next.ServeHTTP(w, r)
	})
}

// guardStack checks the stack of every route that has one, so that no handler can forget to.
func guardStack(ctx huma.Context, next func(huma.Context)) {
	if strings.Contains(ctx.Operation().Path, "{stack}") {
		if problem := mayUse(ctx.Context(), ctx.Param("stack")); problem != nil {
			r, w := humachi.Unwrap(ctx)
			writeProblem(w, r, problem)
			return
		}
	}
	next(ctx)
}

// mayUse answers the same whether or not the stack exists.
func mayUse(ctx context.Context, stack string) *wire.Problem {
	if !manifest.ValidStack(stack) {
		return invalid(diag.List{fault("stack", "this is not a stack's name", "use 1 to 40 lower-case letters, digits and inner hyphens")})
	}
	if grant := callOf(ctx).grant; !grant.Allows(stack) {
		return wire.NewProblem(http.StatusForbidden, report.Errorf(wire.Forbidden, "token %s may not use stack %s", grant.Name, stack).
			Fix("its stacks are [%s]", strings.Join(grant.Stacks, ", ")))
	}
	return nil
}
