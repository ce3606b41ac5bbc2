package api_test

import (
	"fmt"
	"log"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"strings"

	"seedd/api"
)

// Building a seed takes neither a cluster nor a queue.
func ExampleNew() {
	server, err := api.New(api.Config{Token: "a-long-random-token", Log: slog.New(slog.DiscardHandler)})
	if err != nil {
		log.Fatal(err)
	}

	manifest := `vms: [{name: web, user_data: "#cloud-config\npackages: [nginx]\n"}]`
	request := httptest.NewRequest(http.MethodPost, "/v1/seeds?stack=shop", strings.NewReader(manifest))
	request.Header.Set("Authorization", "Bearer a-long-random-token")
	answer := httptest.NewRecorder()
	server.Handler.ServeHTTP(answer, request)

	fmt.Println(answer.Code, answer.Header().Get("Content-Type"))
	// Output: 200 application/x-iso9660-image
}
