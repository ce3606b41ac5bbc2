package api_test

import (
	"log/slog"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"seedd/api"
	"seedd/internal/dev/servicetest"
	"seedd/internal/pvesim"
	"seedd/internal/report"
)

func serve(t *testing.T, config api.Config) servicetest.Client {
	config.Log = slog.New(slog.DiscardHandler)
	server := httptest.NewServer(api.NewServer(config).Handler)
	t.Cleanup(server.Close)
	return servicetest.Client{TB: t, URL: server.URL, Token: "t", HTTP: server.Client()}
}

func TestAWrongConfigIsAnError(t *testing.T) {
	t.Parallel()
	for want, config := range map[string]api.Config{"set Token": {}, "without spaces": {Token: "a b"}} {
		if _, err := api.New(config); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("want %q, got %v", want, err)
		}
		got := serve(t, config).Do("GET /healthz", "")
		if got.Status != http.StatusInternalServerError || !strings.Contains(string(got.Body), want) {
			t.Errorf("want %q, got %d %s", want, got.Status, got.Body)
		}
	}
}

func TestAServerOfPublicPartsHasTheRoutesThatItCanAnswer(t *testing.T) {
	t.Parallel()
	alone := serve(t, api.Config{Token: "t"})
	connected := serve(t, api.Config{Token: "t", Proxmox: servicetest.NewCluster(t, pvesim.Instant()).Connect()})
	for request, want := range map[string][2]int{
		"GET /readyz":                         {200, 200},
		"GET /metrics":                        {200, 200},
		"POST /v1/seeds?stack=shop":           {200, 200},
		"POST /v1/seeds?stack=shop&push=true": {422, 422},
		"POST /v1/stacks/shop/plan":           {404, 200},
		"GET /v1/stacks":                      {404, 200},
		"PUT /v1/stacks/shop":                 {404, 405},
		"GET /v1/jobs":                        {404, 404},
	} {
		if got := [2]int{alone.Do(request, web).Status, connected.Do(request, web).Status}; got != want {
			t.Errorf("%s: got %v, want %v", request, got, want)
		}
	}
	var plan report.Report
	if connected.Do("POST /v1/stacks/shop/plan", web).Into(http.StatusOK, &plan); !plan.HasChanges() {
		t.Errorf("plan: %+v", plan)
	}
}
