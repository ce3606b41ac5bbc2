package main

import (
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
)

func TestHealthPassesOnlyATrustedServerThatAnswers200(t *testing.T) {
	routes := http.NewServeMux()
	routes.HandleFunc("/healthz", func(http.ResponseWriter, *http.Request) {})
	routes.HandleFunc("/readyz", func(w http.ResponseWriter, _ *http.Request) {
		w.WriteHeader(http.StatusServiceUnavailable)
	})
	server := httptest.NewUnstartedServer(routes)
	server.Config.ErrorLog = log.New(io.Discard, "", 0)
	server.StartTLS()
	defer server.Close()
	for args, want := range map[string]string{
		"--insecure " + server.URL + "/healthz": "",
		"--insecure " + server.URL + "/readyz":  "answered 503",
		server.URL + "/healthz":                 "certificate",
		server.Listener.Addr().String():         "not an HTTP URL",
	} {
		cmd := newHealth()
		cmd.SetArgs(strings.Fields(args))
		cmd.SilenceUsage, cmd.SilenceErrors = true, true
		if err := cmd.ExecuteContext(t.Context()); (err == nil) != (want == "") ||
			(err != nil && !strings.Contains(err.Error(), want)) {
			t.Errorf("health %s: got %v, want %q", args, err, want)
		}
	}
}
