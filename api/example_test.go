package api_test

import (
	"fmt"
	"log"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"strings"

	"seedd/api"
	"seedd/internal/service/metrics"
	"seedd/internal/service/tokens"
)

// Building a seed takes neither a cluster nor a queue.
func ExampleNewServer() {
	var accepted tokens.Set
	if err := accepted.AddAdmin("a-long-random-token"); err != nil {
		log.Fatal(err)
	}
	server := api.NewServer(api.Config{Tokens: &accepted, Metrics: metrics.New(), Log: slog.New(slog.DiscardHandler)})

	manifest := `vms: [{name: web, user_data: "#cloud-config\npackages: [nginx]\n"}]`
	request := httptest.NewRequest(http.MethodPost, "/v1/seeds?stack=shop", strings.NewReader(manifest))
	request.Header.Set("Authorization", "Bearer a-long-random-token")
	answer := httptest.NewRecorder()
	server.Handler.ServeHTTP(answer, request)

	fmt.Println(answer.Code, answer.Header().Get("Content-Type"))
	// Output: 200 application/x-iso9660-image
}
