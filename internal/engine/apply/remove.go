package apply

import (
	"context"
	"slices"
	"time"

	"seedd/internal/engine/observe"
	"seedd/internal/engine/plan"
	"seedd/internal/engine/shape"
	"seedd/internal/queueing/gate"
	"seedd/internal/queueing/retry"
	"seedd/internal/report"
	"seedd/internal/report/event"
	"seedd/pve"
)

// remover is a worker that destroys a VM.
type remover struct {
	*worker
	disks     []string   // the volumes that its config named
	destroys  []pve.UPID // the tasks that were seen to start
	uncertain bool       // a destroy's outcome was not seen
}

// remove destroys the VM and confirms that it is gone. Unless it is certain, a destroy may still be on its way to that id.
func (w *worker) remove(ctx context.Context) (certain bool, err error) {
	r := &remover{worker: w}
	for range maxRounds {
		gone := false
		err := r.attempt(ctx, func() (err error) {
			gone, err = r.advance(ctx)
			return err
		})
		if err != nil {
			return false, err
		}
		if gone {
			r.freeLeaks(ctx)
			return !r.uncertain, nil
		}
	}
	return false, report.Errorf(report.ConfigMismatch, "VM %d keeps running or stays protected", w.ref.VMID).Fix("see what starts or protects it again")
}

func (r *remover) advance(ctx context.Context) (gone bool, err error) {
	vm, err := r.look(ctx)
	if missing(err) || err == nil && !r.doomed(vm) {
		return true, nil
	} else if err != nil {
		return false, err
	}
	if refusal := plan.Protected(vm, r.step.Spec); refusal != nil {
		return false, refusal
	}
	if vm.Config.Current.On("protection") {
		return false, r.configure(ctx, vm, shape.Release(vm))
	}
	status, err := r.client.Status(ctx, r.ref)
	if err != nil {
		return false, err
	}
	if status.Running {
		if err := r.stop(ctx, status.HAManaged); err != nil {
			return false, err
		}
	}
	return false, r.destroy(ctx, vm)
}

// doomed reports whether this is still the VM that was meant, and not a successor with the same identity.
func (r *remover) doomed(vm *observe.VM) bool {
	switch {
	case !vm.Is(r.step.Stack, r.step.Name):
		return false
	case r.step.OnlyExpired:
		return vm.Mark.Expired(time.Now())
	case r.step.Action == report.Replace:
		return observe.Differs(vm, r.step.Spec)
	}
	return true
}

// confirm reads the mark just before a stop or a destroy, neither of which takes a digest.
func (r *remover) confirm(ctx context.Context) error {
	config, err := r.client.Config(ctx, r.ref)
	if pve.KindOf(err) == pve.Forbidden || err == nil && !r.doomed(observe.NewVM(r.ref, config)) {
		return retry.Again(errChanged)
	}
	return err
}

func (r *remover) destroy(ctx context.Context, vm *observe.VM) error {
	var storages []string
	for _, drive := range vm.Drives() {
		if drive.Owned() && !slices.Contains(r.disks, drive.Volume) {
			r.disks = append(r.disks, drive.Volume)
		}
	}
	for _, volid := range r.disks {
		storages = append(storages, pve.StorageOf(volid))
	}
	r.enter(event.Destroy)
	keys := append(r.storageGates(r.ref.Node, storages...), gate.UserFile())
	err := r.through(ctx, gate.Request{Keys: keys, Finishing: r.step.Action == report.Replace}, func(ctx context.Context, _ *gate.Pass) error {
		if err := r.confirm(ctx); err != nil {
			return err
		}
		upid, err := r.client.Destroy(ctx, r.ref)
		if err != nil {
			r.uncertain = r.uncertain || pve.MayHaveRun(err)
			return err
		}
		r.destroys = append(r.destroys, upid)
		_, err = r.client.Wait(ctx, upid)
		return err
	})
	r.wrote = r.wrote || r.uncertain || len(r.destroys) > 0
	return err
}
