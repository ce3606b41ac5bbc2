package api_test

import (
	"encoding/json"
	"net/http"
	"strings"
	"testing"

	"seedd/internal/dev/servicetest"
	"seedd/internal/report"
	"seedd/internal/report/wire"
	"seedd/internal/service/jobs"
)

// routes returns every route of the OpenAPI description, so that a new one cannot go untested.
func routes(t *testing.T, s *servicetest.Service) (all []string) {
	t.Helper()
	var description struct {
		Paths map[string]map[string]json.RawMessage
	}
	s.As("").Do("GET /openapi.json", "").Into(http.StatusOK, &description)
	for path, methods := range description.Paths {
		for method := range methods {
			all = append(all, strings.ToUpper(method)+" "+path)
		}
	}
	if len(all) != 18 {
		t.Fatalf("routes: %q", all)
	}
	return all
}

func TestEveryRouteButTheOpenOnesNeedsAToken(t *testing.T) {
	t.Parallel()
	s := servicetest.Start(t)
	for _, route := range append(routes(t, s), "GET /metrics", "GET /docs", "POST /healthz", "GET /static/../metrics") {
		for _, header := range []string{
			"", "Bearer", "Bearer " + servicetest.Admin + "x", "Basic " + servicetest.Admin, servicetest.Admin,
		} {
			s.As("").Do(route, web, "Authorization", header).Problem(http.StatusUnauthorized, wire.Unauthorized)
		}
	}
	for _, path := range []string{"/healthz", "/readyz", "/", "/static/page.js"} {
		if got := s.As("").Do("GET "+path, ""); got.Status != http.StatusOK {
			t.Errorf("%s: %d", path, got.Status)
		}
	}
}

func TestAScopedTokenNeitherSeesNorTouchesOtherStacks(t *testing.T) {
	t.Parallel()
	s := servicetest.Start(t)
	ci, board := s.As(servicetest.CI), s.As(servicetest.ReadOnly)
	theirs := s.Ends(s.Do("PUT /v1/stacks/shop", web).Job(), jobs.Succeeded)
	ci.Succeeds("PUT /v1/stacks/ci-1", web)

	for _, route := range routes(t, s) {
		request := strings.NewReplacer("{stack}", "shop", "{id}", theirs.ID).Replace(route)
		answer := ci.Do(request, "stack: shop\n"+web)
		switch {
		case strings.Contains(route, "{id}"):
			answer.Problem(http.StatusNotFound, wire.NotFound)
		case route == "GET /v1/jobs" || route == "GET /v1/stacks" || route == "GET /v1/inventory":
			if text := string(answer.Body); strings.Contains(text, "shop") || !strings.Contains(text, "ci-1") {
				t.Errorf("%s: %s", route, text)
			}
		case route == "GET /v1/watch":
			answer.Into(http.StatusOK, new(wire.Watched))
		default:
			answer.Problem(http.StatusForbidden, wire.Forbidden)
		}
		if answer = board.Do(request, "stack: shop\n"+web); !strings.HasPrefix(route, "GET") {
			answer.Problem(http.StatusForbidden, wire.Forbidden)
		} else if answer.Status != http.StatusOK {
			t.Errorf("read-only %s: %s", route, answer.Body)
		}
	}
	ci.Do("GET /v1/jobs?stack=shop", "").Problem(http.StatusForbidden, wire.Forbidden)
	ci.Do("POST /v1/seeds?push=true&stack=shop", web).Problem(http.StatusForbidden, wire.Forbidden)
	ci.Do("GET /v1/jobs?stack=ci-%25", "").Problem(http.StatusUnprocessableEntity, report.InvalidInput)
	ci.Do("PUT /v1/stacks/ci-1", "stack: shop\n"+web).Problem(http.StatusUnprocessableEntity, report.InvalidInput)

	raw := servicetest.Manifest("name: web, config: {sockets: 2}")
	ci.Do("PUT /v1/stacks/ci-1", raw).Problem(http.StatusUnprocessableEntity, report.InvalidInput)
	s.Succeeds("PUT /v1/stacks/ci-1", raw)
	s.Holds("shop/web", "ci-1/web")
}
