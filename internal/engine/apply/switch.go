package apply

import (
	"context"
	"time"

	"seedd/internal/engine/observe"
	"seedd/internal/engine/plan"
	"seedd/internal/manifest"
	"seedd/internal/report"
	"seedd/internal/report/event"
	"seedd/pve"
)

// switchPower starts, stops or restarts the very VM that was planned. A restart is a stop and a start, so the VM gets
// a new process, with its pending changes.
func (w *worker) switchPower(ctx context.Context, work *plan.Power) error {
	// Where no wait is asked for, the guest's agent still shows when a restart is over.
	byAgent := work.To == report.Restart && !w.step.Waits() && work.VM.HasAgent()
	answered, unknown := byAgent && work.VM.Up() && w.agentAnswers(ctx), byAgent && !work.VM.Up()
	if work.To == report.Restart {
		// Without quorum the VM would stop, and then not start.
		if err := w.attempt(ctx, func() error { return w.needQuorum(ctx) }); err != nil {
			return err
		}
	}
	if work.To != report.Start {
		if err := w.bringTo(ctx, work.VM, false); err != nil {
			return err
		}
		if w.wrote && !w.row.Forced {
			w.row.Changes = []string{"shut down cleanly"}
		}
	}
	if work.To == report.Stop {
		return nil
	}
	if err := w.bringTo(ctx, work.VM, true); err != nil || (!answered && !unknown) {
		return err
	}
	w.enter(event.Wait)
	guest := w.watch(work.VM, &manifest.VM{Wait: manifest.WaitAgent})
	if answered {
		return guest.await(ctx)
	}
	// It may have no agent at all.
	const longestBoot = 2 * time.Minute
	limited, cancel := context.WithTimeout(ctx, longestBoot)
	defer cancel()
	_ = guest.await(limited)
	return ctx.Err()
}

func (w *worker) agentAnswers(ctx context.Context) bool {
	_, err := w.client.GuestAddresses(ctx, w.ref)
	return err == nil || pve.KindOf(err) == pve.AgentRefused
}

// bringTo sends what it takes until the VM's node says that it runs, or that it does not.
func (w *worker) bringTo(ctx context.Context, planned *observe.VM, running bool) error {
	still := func(send sender) sender { return w.whileStill(planned, send) }
	off := &switchOff{worker: w, while: still, askGuest: true}
	for range maxRounds {
		done := false
		err := w.attempt(ctx, func() error {
			vm, err := w.look(ctx)
			if missing(err) || (err == nil && !vm.Same(planned)) {
				return w.lost()
			} else if err != nil {
				return err
			}
			status, err := w.client.Status(ctx, w.ref)
			vm.TakeStatus(status)
			switch done = (running && vm.Up()) || (!running && !vm.Running); {
			case done || err != nil:
				return err
			case running:
				return w.start(ctx, vm)
			}
			return off.next(ctx, status)
		})
		if pve.KindOf(err) == pve.NoVolume {
			return report.Errorf(report.NotReady, "%v",
				err).Fix("if that is its seed, seedd up --start places it again")
		} else if done || err != nil {
			return err
		}
	}
	return report.Errorf(report.ConfigMismatch, "something keeps switching VM %d back", w.ref.VMID).
		Fix("see whether HA or another tool starts or stops it")
}
