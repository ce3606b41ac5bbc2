package apply

import (
	"context"

	"seedd/internal/engine/plan"
	"seedd/internal/report"
	"seedd/internal/report/event"
)

// replace destroys the old VM, but not before its successor's seed is safely stored.
func (w *worker) replace(ctx context.Context, work *plan.Replace) error {
	old, at := work.Old.VM, work.New.At
	b := w.newBuilder(work.New.Target, at.Node, work.New.Clone)
	defer b.stopSeed()
	b.startSeed(ctx, at.Node, old.Names(b.target.Seed) && old.Node == at.Node)
	if err := b.awaitSeed(ctx, at.Node); err != nil {
		return err
	}
	w.enter(event.Stop)
	certain, err := w.remove(ctx, work.Old)
	if err != nil {
		return err
	}
	if w.ref = at; !certain && at.VMID == old.VMID && !b.nextID() {
		return report.Errorf(report.VMIDTaken,
			"VM %d was destroyed, but a destroy whose reply was lost may still reach that id", old.VMID).
			Fix("run this again to create it")
	}
	return b.converge(ctx)
}
