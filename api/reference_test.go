package api_test

import (
	"maps"
	"net/http"
	"slices"
	"strings"
	"testing"

	"seedd/internal/dev/manualtest"
	"seedd/internal/dev/servicetest"
)

func TestReferenceOfRoutes(t *testing.T) {
	var described struct {
		Paths map[string]map[string]struct{ Summary string }
	}
	servicetest.Start(t).Do("GET /openapi.json", "").Into(http.StatusOK, &described)
	var rows [][]string
	for _, path := range slices.Sorted(maps.Keys(described.Paths)) {
		for _, method := range slices.Sorted(maps.Keys(described.Paths[path])) {
			route := manualtest.Code(strings.ToUpper(method) + " " + path)
			rows = append(rows, []string{route, described.Paths[path][method].Summary})
		}
	}
	manualtest.Table(t, "service.md", "routes", rows)
}
