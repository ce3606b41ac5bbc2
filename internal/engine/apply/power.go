package apply

import (
	"context"
	"strings"

	"seedd/internal/queueing/gate"
	"seedd/internal/queueing/retry"
	"seedd/internal/report"
	"seedd/internal/report/event"
	"seedd/pve"
)

func (b *builder) start(ctx context.Context) error {
	b.enter(event.Start)
	requestOnly := false
	err := b.task(ctx, []gate.Key{gate.Power(b.ref.Node)}, func(ctx context.Context) (pve.UPID, error) {
		if err := b.recheck(ctx); err != nil {
			return "", err
		}
		upid, err := b.client.Start(ctx, b.ref)
		requestOnly = strings.HasPrefix(string(upid.Type()), "ha")
		return upid, err
	})
	if err == nil && requestOnly {
		err = b.awaitPower(ctx, true)
	}
	if err != nil {
		// From here on, only its node can say whether it runs.
		b.cloned = false
		return b.ifSeedMissing(err)
	}
	b.started = true
	return nil
}

// awaitPower waits for the HA manager to carry out a request.
func (w *worker) awaitPower(ctx context.Context, running bool) error {
	w.waiting("the HA manager")
	defer w.waiting("")
	return retry.Until(ctx, func() (bool, error) {
		status, err := w.client.Status(ctx, w.ref)
		if status.HAFailed {
			return false, report.Errorf(report.ProxmoxFailed, "HA has VM %d in its error state, and acts on no request", w.ref.VMID).
				Fix("run: ha-manager set vm:%d --state disabled; then run this again", w.ref.VMID)
		}
		return status.Running == running, err
	})
}

func (r *remover) stop(ctx context.Context, haManaged bool) error {
	r.enter(event.Stop)
	err := r.task(ctx, []gate.Key{gate.Power(r.ref.Node)}, func(ctx context.Context) (pve.UPID, error) {
		if err := r.confirm(ctx); err != nil {
			return "", err
		}
		// A pending shutdown would hold the VM's lock, but HA refuses to overrule one.
		return r.client.Stop(ctx, r.ref, !haManaged && r.cluster.Version.AtLeast(8, 2))
	})
	if err == nil && haManaged {
		return r.awaitPower(ctx, false)
	}
	return err
}
