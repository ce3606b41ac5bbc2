// Package engine stands behind every door: it observes, plans, asks for consent, and applies.
package engine

import (
	"context"

	"seedd/internal/engine/apply"
	"seedd/internal/engine/explain"
	"seedd/internal/engine/observe"
	"seedd/internal/report"
	"seedd/internal/report/event"
	"seedd/pve"
	"seedd/upload"
)

// Engine runs commands against one cluster. Its runs may overlap, and they queue at the same gates.
// Its methods return no error: whatever goes wrong is in the report.
type Engine struct {
	client  *pve.Client
	placer  *upload.Placer
	applier *apply.Applier
}

// New returns an engine that works on at most limit VMs at once, or with zero on as many as the cluster's locks allow.
func New(client *pve.Client, limit int) *Engine {
	placer := upload.New(client)
	return &Engine{client: client, placer: placer, applier: apply.New(client, placer, limit)}
}

// Options are what a door adds to a run.
type Options struct {
	Events event.Sink
	// Stop, once closed, lets running tasks end and starts nothing new.
	Stop <-chan struct{}
	// Confirm is asked once, before anything is destroyed. Nil refuses.
	Confirm func(doomed report.Report) bool

	Prune bool // up: remove the stack's VMs that the manifest does not name
	Start bool // up: start finished VMs that are stopped
}

// untilStop returns a context that also ends at a request to stop.
func (o Options) untilStop(ctx context.Context) (context.Context, context.CancelFunc) {
	ctx, cancel := context.WithCancel(ctx)
	go func() {
		select {
		case <-o.Stop:
			cancel()
		case <-ctx.Done():
		}
	}()
	return ctx, cancel
}

// Ping reports whether the cluster answers to the credentials.
func (e *Engine) Ping(ctx context.Context) error {
	_, err := e.client.Version(ctx)
	return err
}

// settle awaits this token's tasks that an earlier run left behind, and reports whether there were any.
func (e *Engine) settle(ctx context.Context, cluster *observe.Cluster, events event.Sink, matters func(pve.UPID) bool) bool {
	waited := false
	for _, upid := range cluster.Tasks {
		if upid.User() == e.client.User() && matters(upid) && !e.applier.Awaits(upid) {
			events.Emit(event.Event{Kind: event.Waiting, Detail: "this token's " + string(upid.Type()) + " task on " + upid.Node()})
			// How it ends shows in the cluster, which is read again.
			_, _ = e.client.Wait(ctx, upid)
			waited = true
		}
	}
	return waited
}

func refuse(stack string, err error) report.Report {
	return report.Failure(stack, explain.Error(err))
}

func offlineNodes(cluster *observe.Cluster) []string {
	var warnings []string
	for _, node := range cluster.Nodes {
		if !node.Online {
			warnings = append(warnings, "node "+node.Name+" does not answer, so whatever is on it was not seen")
		}
	}
	return warnings
}
