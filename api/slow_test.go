package api_test

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"log/slog"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"seedd/api"
	"seedd/internal/dev/databasetest"
	"seedd/internal/service/jobs"
)

// serveIdleQueue serves a queue that nobody works on, and reports each connection that it closes.
func serveIdleQueue(t *testing.T) (dial func(request string) net.Conn, queue *jobs.Queue, closed <-chan struct{}) {
	t.Parallel()
	log := slog.New(slog.DiscardHandler)
	queue = jobs.New(jobs.Config{DB: databasetest.SQLite(t).Open(t), Log: log})
	server := httptest.NewUnstartedServer(nil)
	server.Config = api.NewServer(api.Config{Queue: queue, Token: "t", Log: log}.WithClientTimeout(time.Second))
	closes := make(chan struct{}, 10)
	server.Config.ConnState = func(_ net.Conn, state http.ConnState) {
		if state == http.StateClosed {
			closes <- struct{}{}
		}
	}
	server.Start()
	t.Cleanup(server.Close)
	return func(request string) net.Conn {
		conn, err := (&net.Dialer{}).DialContext(context.Background(), "tcp", server.Listener.Addr().String())
		if err == nil {
			t.Cleanup(func() { conn.Close() })
			_, err = io.WriteString(conn, request)
		}
		if err != nil {
			t.Fatal(err)
		}
		return conn
	}, queue, closes
}

const authorized = " HTTP/1.1\r\nHost: seedd\r\nAuthorization: Bearer t\r\n"

func TestAClientThatStopsSendingIsDropped(t *testing.T) {
	dial, _, _ := serveIdleQueue(t)
	for conn, want := range map[net.Conn]string{
		dial("PUT /v1/stacks/shop" + authorized):                                          "",
		dial("PUT /v1/stacks/shop" + authorized + "Content-Length: 99\r\n\r\nvms:"):       "408 Request Timeout",
		dial("PUT /v1/stacks/shop HTTP/1.1\r\nHost: seedd\r\nContent-Length: 99\r\n\r\n"): "",
	} {
		if got, _ := io.ReadAll(conn); !strings.Contains(string(got), want) {
			t.Errorf("want %q before the close, got %s", want, got)
		}
	}
}

func TestAClientThatStopsReadingIsDropped(t *testing.T) {
	dial, _, closed := serveIdleQueue(t)
	// The answer is more than the sockets' buffers take.
	body := `vms: [{name: web, user_data: "## template: go\n#!/bin/sh\n{{range 15000}}` + strings.Repeat("#", 1000) +
		`{{end}}"}]`
	conn := dial(fmt.Sprintf("POST /v1/seeds?stack=shop&no_lint=true%sContent-Length: %d\r\n\r\n%s", authorized,
		len(body), body))
	<-closed
	if got, _ := io.ReadAll(conn); !strings.HasPrefix(string(got), "HTTP/1.1 200") || len(got) > 15e6 {
		t.Errorf("got %d bytes: %.300s", len(got), got)
	}
}

func TestAQuietStreamOutlastsTheLimits(t *testing.T) {
	dial, queue, _ := serveIdleQueue(t)
	job, err := queue.Submit(t.Context(), jobs.Request{Kind: jobs.Up, Stack: "shop"})
	if err != nil {
		t.Fatal(err)
	}
	lines := bufio.NewScanner(dial("GET /v1/jobs/" + job.ID + "/events" + authorized + "\r\n"))
	for beats := 0; lines.Scan() && lines.Text() != "event: end"; {
		if lines.Text() != ": open" {
			continue
		}
		if beats++; beats == 4 {
			if _, err := queue.Cancel(t.Context(), job.ID); err != nil {
				t.Fatal(err)
			}
		}
	}
	if lines.Text() != "event: end" {
		t.Errorf("the stream broke: %v", lines.Err())
	}
}
