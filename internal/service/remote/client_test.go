package remote

import (
	"context"
	"net/http"
	"testing"
	"testing/synctest"
	"time"

	"seedd/internal/engine"
	"seedd/internal/report/event"
)

type silentServer struct{}

func (silentServer) RoundTrip(r *http.Request) (*http.Response, error) {
	<-r.Context().Done()
	return nil, r.Context().Err()
}

func TestASilentServerIsNamedWithinTenSeconds(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c, err := New("https://seedd.example.org", "token", nil)
		if err != nil {
			t.Fatal(err)
		}
		c.HTTP.Transport = silentServer{}
		ctx, cancel := context.WithTimeout(t.Context(), 10*time.Second)
		defer cancel()
		said := make(chan string, 1)
		list := engine.Request{Command: engine.List, Scope: engine.EveryStack()}
		c.Do(ctx, list, engine.Controls{Events: func(e event.Event) { said <- e.Detail }})
		if len(said) == 0 || <-said != "an answer from https://seedd.example.org" {
			t.Error("the server was not named")
		}
	})
}
