package apply

import (
	"context"
	"fmt"
	"strings"

	"seedd/internal/engine/observe"
	"seedd/internal/engine/plan"
	"seedd/internal/engine/shape"
	"seedd/internal/identity"
	"seedd/internal/manifest"
	"seedd/internal/queueing/gate"
	"seedd/internal/queueing/retry"
	"seedd/internal/report"
	"seedd/pve"
)

const pausedMeanwhile = "the VM is paused"

// watcher is a worker that waits for its guest.
type watcher struct {
	*worker
	spec      *manifest.VM   // says what to wait for
	mark      identity.Mark  // as it was before the wait
	stage     manifest.Wait  // the spec's, unless the guest forbids that
	nics      []manifest.NIC // as far as the running guest has been told of them
	disabled  *cloudInit     // what it said of itself, if a file disables it
	macs      []string
	reached   string // the last thing that is known to have happened
	pid       int    // of the program that runs in the guest, or zero
	staged    bool   // it has passed the stage, and only wait_command is left
	stops     int
	unstarted int  // how often in a row cloud-init did not start, for no known reason
	asked     bool // the node has said something of the guest
}

func (w *worker) watch(vm *observe.VM, spec *manifest.VM) *watcher {
	const reached = "the VM started, but its guest agent never answered"
	g := &watcher{
		worker: w, spec: spec, mark: vm.Mark, stage: spec.Wait, macs: shape.MACs(vm.Config.Current), reached: reached,
	}
	if !vm.RebootNeeded() {
		g.nics = spec.NICs
	}
	return g
}

func (g *watcher) await(ctx context.Context) error {
	return retry.Until(ctx, func() (bool, error) { return g.poll(ctx) })
}

func (g *watcher) poll(ctx context.Context) (done bool, err error) {
	// A reboot shows as a stopped VM only for a moment.
	const stopsToFail = 5
	pass, err := g.gates.Enter(ctx, gate.Request{Keys: []gate.Key{gate.Agent(g.ref.Node), gate.Workers(g.ref.Node)}})
	if err != nil {
		return false, err
	}
	defer pass.Abandon()
	done, err = g.ask(ctx)
	pass.Leave(false)
	g.asked = g.asked || (ctx.Err() == nil && !pve.KindOf(err).Passes())
	switch kind := pve.KindOf(err); {
	case kind == pve.VMStopped:
		if g.stops++; g.stops == stopsToFail {
			return false, report.Errorf(report.WaitFailed, "the VM stopped while seedd waited for it").
				Fix("look at its console; wait: none suits a guest that powers itself off")
		}
		return false, nil
	case kind == pve.NoVM:
		if _, err = g.look(ctx); missing(err) {
			err = g.lost()
		}
		return false, err
	case kind == pve.AgentDown:
		return false, g.askHalt(ctx)
	case kind.Passes():
		return false, nil
	}
	return done, err
}

func (g *watcher) ask(ctx context.Context) (_ bool, err error) {
	if !g.staged {
		g.staged, err = g.askStage(ctx)
	}
	if !g.staged || len(g.spec.WaitCommand) == 0 {
		return g.staged, err
	}
	return g.askCommand(ctx)
}

// askCommand runs wait_command until it exits with 0. Its output is never shown, since it could hold anything.
func (g *watcher) askCommand(ctx context.Context) (bool, error) {
	if !strings.HasPrefix(g.reached, "wait_command") {
		g.advanceTo("wait_command", "wait_command has not ended")
	}
	process, err := g.runInGuest(ctx, g.spec.WaitCommand...)
	switch {
	case pve.ExecNotStarted(err):
		// cloud-init may be about to install it.
		g.reached, err = "wait_command is not installed in the guest, or the agent may not run it", nil
	case process.Exited:
		g.reached = fmt.Sprintf("wait_command keeps exiting with %d", process.ExitCode)
	}
	return process.Exited && !process.Signalled && process.ExitCode == 0, err
}

// runInGuest starts the command unless it runs already, and returns its state.
func (g *watcher) runInGuest(ctx context.Context, command ...string) (process pve.Process, err error) {
	if g.pid == 0 {
		if g.pid, err = g.client.Exec(ctx, g.ref, g.cluster.Version, command...); err != nil {
			return process, err
		}
	}
	process, err = g.client.ExecStatus(ctx, g.ref, g.pid)
	if pve.KindOf(err) == pve.AgentRefused {
		// The agent forgets a process when it restarts, and once it has reported its end to a lost reply.
		g.pid, err = 0, nil
	} else if process.Exited {
		g.pid = 0
	}
	return process, err
}

func (g *watcher) askStage(ctx context.Context) (bool, error) {
	if g.stage == manifest.WaitCloudInit {
		done, err := g.askCloudInit(ctx)
		forbidden := pve.ExecForbidden(err)
		if pve.ExecReasonLost(err) {
			forbidden, err = g.cloudInitForbidden(ctx, err)
		} else {
			g.unstarted = 0
		}
		switch {
		case forbidden:
			g.stage = manifest.WaitAddress
			g.warn("its guest does not let the agent run programs, as in the RHEL family, so seedd waited for an " +
				"address instead: cloud-init may still be running, or may have failed")
		case !done || err != nil:
			return false, err
		}
	}
	addresses, err := g.client.GuestAddresses(ctx, g.ref)
	if err != nil {
		// An agent that refuses to list addresses has still answered.
		if pve.KindOf(err) == pve.AgentRefused && g.stage != manifest.WaitAddress {
			return true, nil
		}
		return false, err
	}
	usable := observe.Usable(addresses, g.macs)
	if len(usable) > 0 {
		g.row.Addresses = usable
	}
	if g.stage == manifest.WaitAddress {
		if lacking := lackingAddress(g.nics, usable); lacking != "" {
			g.advanceTo("an "+lacking, "the agent answers, but the guest got no "+lacking)
			return false, nil
		}
		g.warn(strayAddresses(g.nics, usable))
	}
	return true, nil
}

// askHalt tells a guest that is halted from one that is slow. Somebody may yet resume a paused one.
func (g *watcher) askHalt(ctx context.Context) error {
	status, err := g.client.Status(ctx, g.ref)
	switch halt := observe.HaltOf(status.QMPStatus); {
	case halt.Fault():
		return plan.Halted(halt)
	case halt == observe.Paused:
		g.advanceTo("somebody to resume it", pausedMeanwhile)
	case err == nil && g.reached == pausedMeanwhile:
		g.advanceTo("the guest agent", "the VM was resumed, but its guest agent has not answered since")
	}
	return nil
}

func (g *watcher) advanceTo(next, reached string) {
	if g.reached != reached {
		g.reached = reached
		g.waiting(next)
	}
}
