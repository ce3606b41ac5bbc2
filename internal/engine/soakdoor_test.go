package engine_test

import (
	"context"
	"log/slog"
	"net"
	"net/http"
	"time"

	"seedd/api"
	"seedd/internal/engine"
	"seedd/internal/report"
	"seedd/internal/service"
	"seedd/internal/service/remote"
)

// door is the engine of a command's own process, or a client of the service.
type door interface {
	Do(context.Context, engine.Request, engine.Controls) report.Report
}

// serve runs the whole service on the engine until stop is called. Its client comes in by pipes, since a socket would
// stop virtual time.
func (w *world) serve(e *engine.Engine) (_ door, stop func()) {
	const token = "the-administrators-token"
	log := slog.New(slog.DiscardHandler)
	opened, err := service.Open(w.Context(), service.Config{
		Engine: e, Log: log, Listen: "127.0.0.1:0", Token: token, DataDir: w.TempDir(), Timeout: time.Hour,
	})
	w.must(err)
	server := api.NewServer(api.Config{
		Engine: e, Log: log, Queue: opened.Queue, Tokens: opened.Tokens, Metrics: opened.Metrics,
		Ready: opened.Ready, Closing: opened.Closing,
	})
	pipes, unused := pipeListener{make(chan net.Conn), make(chan struct{})}, &http.Server{ReadHeaderTimeout: 1}
	w.must(unused.Close())
	ctx, interrupt := context.WithCancel(w.Context())
	stopped := make(chan error)
	go func() { _ = server.Serve(pipes) }()
	go func() { stopped <- opened.Run(ctx, nil, unused) }()

	client, err := remote.New(opened.URL, token, nil)
	w.must(err)
	client.HTTP.Transport = &http.Transport{DialContext: pipes.dial}
	return client, func() {
		client.Close()
		interrupt()
		w.must(<-stopped)
		w.must(server.Close())
	}
}

type pipeListener struct {
	conns  chan net.Conn
	closed chan struct{}
}

func (l pipeListener) dial(context.Context, string, string) (net.Conn, error) {
	near, far := net.Pipe()
	l.conns <- far
	return near, nil
}

func (l pipeListener) Accept() (net.Conn, error) {
	select {
	case conn := <-l.conns:
		return conn, nil
	case <-l.closed:
		return nil, net.ErrClosed
	}
}

func (l pipeListener) Close() error {
	close(l.closed)
	return nil
}

func (pipeListener) Addr() net.Addr { return &net.TCPAddr{} }
