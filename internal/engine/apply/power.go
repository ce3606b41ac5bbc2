package apply

import (
	"context"
	"strings"
	"time"

	"seedd/internal/engine/observe"
	"seedd/internal/queueing/gate"
	"seedd/internal/queueing/retry"
	"seedd/internal/report"
	"seedd/internal/report/event"
	"seedd/pve"
)

// shutdownTime is how long a guest is given to shut down.
const shutdownTime = time.Minute

// power sends a start, a shutdown or a stop, and waits until the VM runs or does not.
func (w *worker) power(ctx context.Context, running bool, send sender) error {
	requestOnly := false
	err := w.task(ctx, []gate.Key{gate.Power(w.ref.Node)}, func(ctx context.Context) (pve.UPID, error) {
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

func (b *builder) start(ctx context.Context, vm *observe.VM) error {
	b.enter(event.Start)
	err := b.power(ctx, true, b.whileStill(vm, func(ctx context.Context) (pve.UPID, error) {
		return b.client.Start(ctx, b.ref)
	}))
	if b.known.started = err == nil; err != nil {
		// From here on, only its node can say whether it runs.
		b.known.cloned = false
	}
	return b.ifSeedMissing(err)
}

// shutDown asks the guest. If that has no effect, the next round powers the VM off.
func (r *remover) shutDown(ctx context.Context) error {
	r.enter(event.Stop)
	err := r.power(ctx, false, r.whileDoomed(func(ctx context.Context) (pve.UPID, error) {
		return r.client.Shutdown(ctx, r.ref, shutdownTime)
	}))
	if pve.KindOf(err) == pve.GuestStayedOn {
		r.warn("its guest did not shut down within a minute, so it was powered off")
		err = nil
	}
	r.askGuest = err != nil
	return err
}

func (r *remover) stop(ctx context.Context, haManaged bool) error {
	r.enter(event.Stop)
	return r.power(ctx, false, r.whileDoomed(func(ctx context.Context) (pve.UPID, error) {
		// A pending shutdown would hold the VM's lock, but HA refuses to overrule one.
		return r.client.Stop(ctx, r.ref, !haManaged && r.cluster.Version.AtLeast(8, 2))
	}))
}
