// Package engine stands behind every door: it observes, plans, asks for consent, and applies.
package engine

import (
	"context"
	"time"

	"seedd/internal/engine/apply"
	"seedd/internal/engine/explain"
	"seedd/internal/engine/image"
	"seedd/internal/engine/observe"
	"seedd/internal/queueing/gate"
	"seedd/internal/queueing/parallel"
	"seedd/internal/report"
	"seedd/internal/report/event"
	"seedd/pve"
	"seedd/upload"
)

// Engine runs commands against one cluster. Its runs may overlap, and they queue at the same gates.
type Engine struct {
	Web image.Web // where images come from; set it before the first run
	// DefaultPool is joined by each new VM whose manifest names no pool. Set it before the first run.
	DefaultPool string

	client  *pve.Client
	placer  *upload.Placer
	applier *apply.Applier

	imageGates gate.Set
}

// New returns an engine that works on at most limit VMs at once, or with zero on as many as the cluster's locks allow.
func New(client *pve.Client, limit int) *Engine {
	placer := upload.New(client)
	return &Engine{client: client, placer: placer, applier: apply.New(client, placer, limit)}
}

// FixWidth sends that many writes to each lock at once, whatever the waits. It is the yardstick for the usual rule,
// and must come before the first run.
func (e *Engine) FixWidth(width int) { e.applier.FixWidth(width) }

// Ping reports whether the cluster answers to the credentials.
func (e *Engine) Ping(ctx context.Context) error {
	_, err := e.client.Version(ctx)
	return err
}

// command is one request at work.
type command struct {
	*Engine
	Request
	Controls
	// beyondStop is the context for what has begun. The methods' own context also ends with Controls.Stop.
	beyondStop context.Context
	cluster    *observe.Cluster // set by survey
}

// Do carries a request out. Whatever goes wrong is in the report.
func (e *Engine) Do(ctx context.Context, req Request, controls Controls) report.Report {
	c := &command{Engine: e, Request: req, Controls: controls, beyondStop: ctx}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	go func() {
		select {
		case <-controls.Stop:
			cancel()
		case <-ctx.Done():
		}
	}()

	var result report.Report
	err := parallel.Safely(func() (err error) {
		result, err = c.run(ctx)
		return err
	})
	if err != nil {
		return report.Failure(req.Scope.Stack(), explain.Error(err))
	}
	result.Warnings = append(result.Warnings, c.cluster.Warnings()...)
	return result
}

// run returns an error only if it has changed nothing.
func (c *command) run(ctx context.Context) (report.Report, error) {
	if err := c.Validate(); err != nil {
		return report.Report{}, err
	}
	switch c.Command {
	case Up:
		return c.up(ctx)
	case Down:
		return c.down(ctx)
	case Start, Stop, Restart:
		return c.power(ctx, report.Action(c.Command))
	case Adopt:
		return c.adopt(ctx)
	case List:
		return c.list(ctx)
	case ListImages:
		return c.listImages(ctx)
	case PullImage:
		return c.pullImage(ctx)
	case RemoveImage:
		return c.removeImage(ctx)
	case GC:
		return c.gc(ctx)
	case Expire:
		return c.expire(ctx)
	default:
		return c.push(ctx)
	}
}

// survey takes the first look at the cluster.
func (c *command) survey(ctx context.Context) (err error) {
	const unusual = 5 * time.Second
	told := make(chan struct{})
	timer := time.AfterFunc(unusual, func() {
		defer close(told)
		c.waiting("an answer from the cluster")
	})
	c.cluster, err = observe.Survey(ctx, c.client)
	if !timer.Stop() {
		<-told
		c.waiting("")
	}
	return err
}

// surveySettled is survey, once those of this token's tasks have ended that an earlier run left and that matter.
func (c *command) surveySettled(ctx context.Context, matters func(pve.UPID) bool) error {
	if err := c.survey(ctx); err != nil || c.DryRun {
		return err
	}
	waited := false
	for _, upid := range c.cluster.Tasks {
		if upid.User() == c.client.User() && matters(upid) && !c.applier.Awaits(upid) {
			c.waiting("this token's " + string(upid.Type()) + " task on " + upid.Node())
			// How it ends shows in the cluster, which is read again.
			_, _ = c.client.Wait(ctx, upid)
			waited = true
		}
	}
	if !waited {
		return nil
	}
	c.waiting("")
	return c.survey(ctx)
}

func (c *command) waiting(what string) { c.Events.Emit(event.Event{Kind: event.Waiting, Detail: what}) }

func (c *command) begin() *apply.Run { return c.applier.Begin(c.beyondStop, c.cluster, c.Events) }
