package apply

import (
	"context"

	"seedd/internal/engine/observe"
	"seedd/internal/engine/plan"
	"seedd/internal/report"
	"seedd/internal/report/event"
)

// adopt sends the planned write, unless the VM has changed since, and reads it back.
func (w *worker) adopt(ctx context.Context, work *plan.Adopt) error {
	w.enter(event.Configure)
	return w.attempt(ctx, func() error {
		vm, err := observe.Find(ctx, w.client, w.ref)
		switch {
		case observe.Absent(err):
			return w.lost()
		case err != nil || vm.Is(w.step.Stack, w.step.Name):
			return err
		case vm.Config.Digest != work.VM.Config.Digest:
			return report.Errorf(report.ConfigMismatch, "VM %d has changed since this run's plan", vm.VMID).
				Fix("run this again")
		}
		w.ref = vm.VMRef
		if err := w.configure(ctx, vm, work.Change); err != nil {
			return err
		}
		return w.confirm(ctx, func(now *observe.VM) bool { return now.Is(w.step.Stack, w.step.Name) })
	})
}
