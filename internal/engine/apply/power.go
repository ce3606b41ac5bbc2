package apply

import (
	"context"
	"strings"
	"time"

	"seedd/internal/engine/observe"
	"seedd/internal/engine/plan"
	"seedd/internal/queueing/gate"
	"seedd/internal/queueing/retry"
	"seedd/internal/report"
	"seedd/internal/report/event"
	"seedd/pve"
)

// shutdownTime is how long a guest is given to shut down.
const shutdownTime = time.Minute

// power sends a start, a shutdown or a stop, and waits until the VM runs or does not.
func (w *worker) power(ctx context.Context, key gate.Key, running bool, send sender) error {
	requestOnly := false
	err := w.task(ctx, "power", []gate.Key{key}, func(ctx context.Context) (pve.UPID, error) {
		upid, err := send(ctx)
		requestOnly = strings.HasPrefix(string(upid.Type()), "ha")
		return upid, err
	})
	if err != nil || !requestOnly {
		return err
	}
	w.waiting("the HA manager")
	defer w.waiting("")
	return retry.Until(ctx, func() (bool, error) {
		status, err := w.client.Status(ctx, w.ref)
		if status.HAFailed {
			return false, report.Errorf(report.ProxmoxFailed,
				"HA has VM %d in its error state, and acts on no request", w.ref.VMID).
				Fix("run: ha-manager set vm:%d --state disabled; then run this again", w.ref.VMID)
		}
		return status.Running == running, err
	})
}

func (w *worker) start(ctx context.Context, vm *observe.VM) error {
	if w.enter(event.Start); vm.Running {
		return w.resume(ctx, vm)
	}
	return w.power(ctx, gate.Power(w.ref.Node), true, w.whileStill(vm, func(ctx context.Context) (pve.UPID, error) {
		return w.client.Start(ctx, w.ref)
	}))
}

// resume fails if the guest halts again at once, as it does while its storage is still full.
func (w *worker) resume(ctx context.Context, vm *observe.VM) error {
	err := w.power(ctx, gate.Power(w.ref.Node), true, w.whileStill(vm, func(ctx context.Context) (pve.UPID, error) {
		return w.client.Resume(ctx, w.ref)
	}))
	if err != nil {
		return err
	}
	status, err := w.client.Status(ctx, w.ref)
	if halt := observe.HaltOf(status.QMPStatus); halt != "" {
		return plan.Halted(halt)
	}
	return err
}

// switchOff is a worker that stops its VM.
type switchOff struct {
	*worker
	while    func(sender) sender // the condition on each write
	askGuest bool                // the guest is still to be asked to shut down
}

// next is told that the VM runs. It asks the guest, or once that has had no effect, powers the VM off.
func (s *switchOff) next(ctx context.Context, status pve.VMStatus) error {
	s.enter(event.Stop)
	if halt := observe.HaltOf(status.QMPStatus); s.askGuest && halt != "" {
		s.askGuest, s.row.Forced = false, true
		s.warn("it was " + string(halt) + ", so it was powered off without asking its guest")
	}
	if !s.askGuest {
		return s.power(ctx, gate.Stops(s.ref.Node), false, s.while(func(ctx context.Context) (pve.UPID, error) {
			// A pending shutdown would hold the VM's lock, but HA refuses to overrule one.
			return s.client.Stop(ctx, s.ref, !status.HAManaged && s.cluster.Version.AtLeast(8, 2))
		}))
	}
	err := s.power(ctx, gate.Power(s.ref.Node), false, s.while(func(ctx context.Context) (pve.UPID, error) {
		return s.client.Shutdown(ctx, s.ref, shutdownTime)
	}))
	if pve.KindOf(err) != pve.GuestStayedOn {
		return err
	}
	s.askGuest, s.row.Forced = false, true
	s.warn("its guest did not shut down within a minute, so it was powered off")
	return s.next(ctx, status)
}
