package apply

import (
	"context"
	"errors"
	"slices"
	"time"

	"seedd/internal/engine/fresh"
	"seedd/internal/engine/observe"
	"seedd/internal/engine/plan"
	"seedd/internal/engine/shape"
	"seedd/internal/queueing/gate"
	"seedd/internal/queueing/parallel"
	"seedd/internal/queueing/retry"
	"seedd/internal/report"
	"seedd/internal/report/event"
	"seedd/pve"
)

// remover is a worker that destroys a VM.
type remover struct {
	*worker
	plan.Remove
	off       switchOff
	disks     []string   // the volumes that its config named
	destroys  []pve.UPID // the tasks that were seen to start
	clean     pve.UPID   // one of them that is known to have left no disk
	replicas  []string   // the nodes that keep copies of its disks
	uncertain bool       // a destroy's outcome was not seen
}

// remove destroys the VM at the worker's id, if it is still the planned one, and confirms that it is gone.
// Unless it is certain, a destroy may still be on its way to that id.
func (w *worker) remove(ctx context.Context, work plan.Remove) (certain bool, err error) {
	r := &remover{worker: w, Remove: work}
	r.off = switchOff{worker: w, while: r.whileDoomed(time.Time{}), askGuest: work.Why == plan.Superseded}
	next := r.advance
	if r.plain() {
		next = r.asPlanned
	}
	for range maxRounds {
		gone := false
		err := r.attempt(ctx, func() (err error) {
			gone, err = next(ctx)
			next = r.advance
			return err
		})
		if err != nil {
			return false, err
		}
		if gone {
			r.freeLeaks(ctx)
			r.warnOfReplicas()
			return !r.uncertain, nil
		}
	}
	return false, report.Errorf(report.ConfigMismatch, "VM %d keeps running or stays protected", w.ref.VMID).
		Fix("see what starts or protects it again")
}

// plain reports whether the plan saw nothing that needs a closer look.
func (r *remover) plain() bool {
	vm := r.VM
	return !r.off.askGuest && r.Why != plan.Surplus && r.ref == vm.VMRef && r.spares(vm) == "" && vm.Lock() == "" &&
		!vm.Config.Current.On("protection") && !r.cluster.Guests[vm.VMID].HAManaged
}

// asPlanned is a first try that rests on what the plan saw. Each of its writes still has a look just before it.
func (r *remover) asPlanned(ctx context.Context) (gone bool, err error) {
	off := switchOff{worker: r.worker, while: r.whileDoomed(r.VM.Asked)}
	if err = r.needQuorum(ctx); err == nil && r.VM.Running {
		err = off.next(ctx, pve.VMStatus{Running: true})
	}
	if err == nil {
		gone, err = r.destroy(ctx, r.VM)
	}
	if err != nil && !r.sentDestroy() && ctx.Err() == nil {
		// The VM may have moved, or joined HA. A look tells.
		return false, retry.Again(err)
	}
	return gone, err
}

func (r *remover) advance(ctx context.Context) (gone bool, err error) {
	vm, err := r.look(ctx)
	switch {
	case errors.Is(err, errUnseen) && !r.sentDestroy() && r.Why != plan.Surplus:
		return false, report.Errorf(report.MayExist, "VM %d went out of the token's sight", r.ref.VMID).
			Fix("if the token has lost its rights on that VM, give them back; then run this again")
	case missing(err):
		return true, nil
	case err != nil:
		return false, err
	case r.spares(vm) != "":
		if r.planned.Action == report.Remove {
			r.warn(r.spares(vm))
		}
		return true, nil
	}
	if refusal := plan.Protected(vm, r.step.Spec); refusal != nil {
		return false, refusal
	}
	if vm.Config.Current.On("protection") {
		return false, r.configure(ctx, vm, shape.Release(vm))
	}
	status, err := r.client.Status(ctx, r.ref)
	if err == nil && status.Running {
		err = r.off.next(ctx, status)
	}
	if err != nil {
		return false, err
	}
	return r.destroy(ctx, vm)
}

// spares says why the VM that now has the id is not to be destroyed, or returns "".
func (r *remover) spares(vm *observe.VM) string {
	switch {
	case !vm.Same(r.VM):
		return "a later VM has its name and id, and stays"
	case r.Why == plan.Expired && !vm.Mark.Expired(time.Now()):
		return "its time was extended meanwhile, so it stays"
	case (r.Why == plan.Surplus && !vm.Staging()) || (r.spare != nil && r.spare(vm)):
		return "it was put to use meanwhile, so it stays"
	}
	return ""
}

func (r *remover) sentDestroy() bool { return r.uncertain || len(r.destroys) > 0 }

// whileDoomed returns a condition that looks once more just before a write, unless the VM was asked for a moment ago.
// Without quorum Proxmox would still stop the VM and erase its local disks, and only then fail.
func (r *remover) whileDoomed(asked time.Time) func(sender) sender {
	doomed := func(ctx context.Context) error {
		return r.confirm(ctx, func(vm *observe.VM) bool {
			return r.spares(vm) == "" && !vm.Newer && !vm.Config.Current.On("protection")
		})
	}
	return func(send sender) sender {
		return send.after(fresh.New(asked, fresh.Limit, func(ctx context.Context) error {
			return parallel.All(ctx, doomed, r.needQuorum)
		}))
	}
}

// destroy takes a task that ends well for Proxmox's word that the VM is gone.
func (r *remover) destroy(ctx context.Context, vm *observe.VM) (gone bool, err error) {
	r.findReplicas(ctx, vm)
	for _, disk := range vm.Disks() {
		if !slices.Contains(r.disks, disk.Volume) {
			r.disks = append(r.disks, disk.Volume)
		}
	}
	req := gate.Request{Kind: "destroy", Finishing: r.step.Target() != nil}
	for _, volid := range r.disks {
		req.Keys = append(req.Keys, r.storageGates(r.ref.Node, pve.StorageOf(volid))...)
	}
	req.Keys = append(req.Keys, gate.UserFile())
	send := r.whileDoomed(time.Time{})(func(ctx context.Context) (pve.UPID, error) {
		return r.client.Destroy(ctx, r.ref)
	})

	r.enter(event.Destroy)
	err = r.through(ctx, req, func(ctx context.Context, pass *gate.Pass) error {
		upid, err := send(ctx)
		if err != nil {
			r.uncertain = r.uncertain || pve.MayHaveRun(err)
			return err
		}
		r.destroys = append(r.destroys, upid)
		warnings, err := r.client.Watch(ctx, upid, lockWatcher(pass))
		// An earlier release logs a disk that it could not free, but counts no warning.
		if gone = err == nil && upid != ""; gone && len(warnings) == 0 && r.cluster.Version.AtLeast(9, 2) {
			r.clean = upid
		}
		return err
	})
	r.wrote = r.wrote || r.sentDestroy()
	return gone, err
}
