// Package provision is the engine behind every door: it observes, plans, asks for consent, and applies.
package provision

import (
	"context"
	"fmt"
	"slices"

	"seedd/internal/access"
	"seedd/internal/apply"
	"seedd/internal/event"
	"seedd/internal/explain"
	"seedd/internal/observe"
	"seedd/internal/plan"
	"seedd/internal/report"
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

func (o Options) consent(planned report.Report) error {
	planned.VMs = slices.DeleteFunc(slices.Clone(planned.VMs), func(vm report.VM) bool { return !vm.Action.Destroys() })
	if len(planned.VMs)+len(planned.Files) == 0 || o.Confirm != nil && o.Confirm(planned) {
		return nil
	}
	first := "an unused seed"
	if len(planned.VMs) > 0 {
		first = planned.VMs[0].Name
	}
	if more := len(planned.VMs) + len(planned.Files) - 1; more > 0 {
		first += fmt.Sprintf(" and %d more", more)
	}
	return report.Errorf(report.NotConfirmed, "nothing was changed: this would destroy %s, which needs consent", first).
		Fix("give --yes; through the API, ?prune=true or ?replace=true")
}

// Ping reports whether the cluster answers to the credentials.
func (e *Engine) Ping(ctx context.Context) error {
	_, err := e.client.Version(ctx)
	return err
}

// check is everything that can stop a plan before its first write.
func (e *Engine) check(ctx context.Context, p *plan.Plan, cluster *observe.Cluster) error {
	if !p.Writes() {
		return nil
	}
	if cluster.NoQuorum {
		return report.Errorf(report.NoQuorum, "the cluster has no quorum, so it takes no changes").Fix("bring enough nodes back, and run this again")
	}
	if err := e.checkPools(ctx, p, cluster); err != nil {
		return err
	}
	return e.require(ctx, access.Needs(p, cluster.Version))
}

func (e *Engine) require(ctx context.Context, needs []access.Need) error {
	missing, err := access.Missing(ctx, e.client, needs)
	if len(missing) > 0 && err == nil {
		return access.Refusal(e.client.User(), missing)
	}
	return err
}

// checkPools refuses a pool that the token would see if it existed.
func (e *Engine) checkPools(ctx context.Context, p *plan.Plan, cluster *observe.Cluster) error {
	checked := slices.Clone(cluster.Pools)
	for _, step := range p.Steps {
		if step.Clone == nil || step.Spec.Pool == "" || slices.Contains(checked, step.Spec.Pool) {
			continue
		}
		pool := step.Spec.Pool
		checked = append(checked, pool)
		hidden, err := access.Missing(ctx, e.client, []access.Need{{Paths: []string{"/pool/" + pool}, Privileges: []string{"Pool.Audit"}}})
		if err != nil {
			return err
		}
		if len(hidden) == 0 {
			return report.Errorf(report.InvalidInput, "%s: pool %q does not exist", step.Spec.At("pool"), pool).Fix("create it with: pveum pool add %s", pool)
		}
	}
	return nil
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
	return report.Report{Stack: stack, VMs: []report.VM{}, Error: explain.Error(err)}
}
