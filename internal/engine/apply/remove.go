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
	replicas  []string   // the nodes that keep copies of its disks
	uncertain bool       // a destroy's outcome was not seen
}

// remove destroys the VM at the worker's id, if it is still the planned one, and confirms that it is gone.
// Unless it is certain, a destroy may still be on its way to that id.
func (w *worker) remove(ctx context.Context, work plan.Remove) (certain bool, err error) {
	r := &remover{worker: w, Remove: work}
	r.off = switchOff{worker: w, while: r.whileDoomed, askGuest: work.Why == plan.Superseded}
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
			r.warnOfReplicas()
			return !r.uncertain, nil
		}
	}
	return false, report.Errorf(report.ConfigMismatch, "VM %d keeps running or stays protected", w.ref.VMID).
		Fix("see what starts or protects it again")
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
	r.findReplicas(ctx, vm)
	return false, r.destroy(ctx, vm)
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

// whileDoomed returns a sender that looks once more just before its write. Without quorum Proxmox would still stop the
// VM and erase its local disks, and only then fail.
func (r *remover) whileDoomed(send sender) sender {
	doomed := func(ctx context.Context) error {
		return r.confirm(ctx, func(vm *observe.VM) bool {
			return r.spares(vm) == "" && !vm.Newer && !vm.Config.Current.On("protection")
		})
	}
	quorate := func(ctx context.Context) error {
		if has, err := r.client.HasQuorum(ctx, r.ref.Node); has || err != nil {
			return err
		}
		return retry.Again(plan.NoQuorum())
	}
	return send.after(fresh.New(time.Time{}, fresh.Limit, func(ctx context.Context) error {
		return parallel.All(ctx, doomed, quorate)
	}))
}

func (r *remover) destroy(ctx context.Context, vm *observe.VM) error {
	for _, disk := range vm.Disks() {
		if !slices.Contains(r.disks, disk.Volume) {
			r.disks = append(r.disks, disk.Volume)
		}
	}
	req := gate.Request{Finishing: r.step.Target() != nil}
	for _, volid := range r.disks {
		req.Keys = append(req.Keys, r.storageGates(r.ref.Node, pve.StorageOf(volid))...)
	}
	req.Keys = append(req.Keys, gate.UserFile())
	send := r.whileDoomed(func(ctx context.Context) (pve.UPID, error) { return r.client.Destroy(ctx, r.ref) })

	r.enter(event.Destroy)
	err := r.through(ctx, req, func(ctx context.Context, _ *gate.Pass) error {
		upid, err := send(ctx)
		if err != nil {
			r.uncertain = r.uncertain || pve.MayHaveRun(err)
			return err
		}
		r.destroys = append(r.destroys, upid)
		_, err = r.client.Wait(ctx, upid)
		return err
	})
	r.wrote = r.wrote || r.sentDestroy()
	return err
}
