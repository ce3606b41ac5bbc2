package apply

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"time"

	"seedd/internal/event"
	"seedd/internal/explain"
	"seedd/internal/gate"
	"seedd/internal/observe"
	"seedd/internal/plan"
	"seedd/internal/report"
	"seedd/internal/retry"
	"seedd/pve"
)

// A write that is done sooner than this cannot have waited out a lock.
const shortOfLockWait = 8 * time.Second

// worker carries out one step. All of its fields belong to its goroutine.
type worker struct {
	*Run
	step *plan.Step
	row  report.VM

	ref    pve.VMRef // where the VM is, or is being made
	seenAt time.Time // when its mark was last read
	stage  event.Stage
	wrote  bool

	lastClone struct {
		upid pve.UPID
		vmid int
	}
	// dropped is a cloud-init volume that a write removed from the config, but may not have freed.
	dropped string
}

func newWorker(r *Run, step *plan.Step) *worker {
	w := &worker{Run: r, step: step, row: step.Row(), ref: pve.VMRef{Node: step.Node, VMID: step.VMID}}
	if step.Have != nil {
		w.ref = step.Have.VMRef
	}
	w.row.Action = ""
	w.emit(event.Event{Kind: event.Queued})
	return w
}

func (w *worker) run(ctx context.Context) {
	err := w.write(ctx)
	if err == nil && w.step.Waits() {
		err = w.awaitGuest(ctx)
	}
	w.finish(err)
}

// write does the step's writes, within the process's limit.
func (w *worker) write(ctx context.Context) error {
	if w.step.Probe {
		return w.probe(ctx)
	} else if !w.step.Action.Writes() {
		return nil
	}
	if w.slots != nil {
		select {
		case w.slots <- struct{}{}:
			defer func() { <-w.slots }()
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	if w.step.Action == report.Remove {
		_, err := w.remove(ctx)
		return err
	}
	return w.converge(ctx)
}

func (w *worker) finish(err error) {
	w.row.VMID, w.row.Node, w.row.Result = w.ref.VMID, w.ref.Node, w.result()
	if err != nil {
		w.row.Result, w.row.Error = report.Failed, explain.Error(err)
		switch w.row.Error.Code {
		case report.Drift:
			w.row.Result = report.Drifted
		case report.Interrupted:
			w.row.Error.Message = w.whereItStopped(err)
		}
	}
	done := event.Event{Kind: event.Done, Result: w.row.Result}
	if w.row.Error != nil {
		done.Detail = w.row.Error.Message
	}
	w.emit(done)
}

func (w *worker) whereItStopped(err error) string {
	switch {
	case !w.wrote:
		return "interrupted before anything was done to it"
	case w.patient.Err() == nil:
		return fmt.Sprintf("interrupted at the %s stage, with no task left running", w.stage)
	}
	return fmt.Sprintf("interrupted at the %s stage: %v", w.stage, err)
}

func (w *worker) result() report.Result {
	switch action := w.step.Action; {
	case action == report.CannotPlan:
		return report.Failed
	case action == report.KeepDrift:
		return report.Drifted
	case action == report.KeepExtra:
		return report.Extra
	case action == report.Keep || !w.wrote:
		// A racing run may have left nothing to do.
		return report.Unchanged
	case action == report.Remove:
		return report.Removed
	case action == report.Update:
		return report.Updated
	}
	return report.Created
}

func (w *worker) failed() bool {
	return w.row.Result == report.Failed || w.row.Result == report.Skipped
}

func (w *worker) skip(why string) {
	if w.step.Err != nil {
		w.finish(nil)
		return
	}
	w.row.Result, w.row.Changes, w.row.Seed = report.Skipped, nil, nil
	w.row.Error = report.Errorf(report.DependencyFailed, "%s", why).Fix("mend that failure, and run this again")
	if w.step.Have == nil {
		w.row.VMID, w.row.Node, w.row.Addresses = 0, "", nil
	}
	w.emit(event.Event{Kind: event.Done, Result: report.Skipped, Detail: why})
}

func (w *worker) emit(e event.Event) {
	e.VM, e.VMID, e.Node = w.step.Name, w.ref.VMID, w.ref.Node
	if e.Stage == "" {
		e.Stage = w.stage
	}
	w.events.Emit(e)
}

func (w *worker) enter(stage event.Stage) {
	if stage != w.stage {
		w.stage = stage
		w.emit(event.Event{Kind: event.Entered})
	}
}

func (w *worker) waiting(what string) { w.emit(event.Event{Kind: event.Waiting, Detail: what}) }

func (w *worker) retrying(err error) { w.emit(event.Event{Kind: event.Retrying, Detail: err.Error()}) }

func (w *worker) warn(warnings ...string) {
	for _, text := range warnings {
		if !slices.Contains(w.row.Warnings, text) {
			w.row.Warnings = append(w.row.Warnings, text)
		}
	}
}

// storageGates returns the gates for the storages, as the node sees them.
func (r *Run) storageGates(node string, storages ...string) []gate.Key {
	keys := make([]gate.Key, len(storages))
	for i, name := range storages {
		storage, _ := r.cluster.Node(node).Storage(name)
		keys[i] = gate.Storage(node, name, storage.Shared)
	}
	return keys
}

// through calls do within the gates. Once it has begun, a request to stop no longer reaches it.
func (w *worker) through(ctx context.Context, req gate.Request, do func(ctx context.Context, pass *gate.Pass) error) error {
	queued := false
	req.Queued = func(key gate.Key) {
		queued = true
		w.waiting(key.String())
	}
	pass, err := w.gates.Enter(ctx, req)
	if err != nil {
		return err
	}
	if queued {
		w.waiting("")
	}
	err = do(w.patient, pass)
	if pve.MayHaveRun(err) {
		w.settle(w.patient)
	}
	leave(pass, err)
	return err
}

func leave(pass *gate.Pass, err error) {
	if crowded := retry.Crowded(err); crowded || err == nil {
		pass.Leave(crowded)
	} else {
		pass.Abandon()
	}
}

// task sends a write within the gates, and awaits its task.
func (w *worker) task(ctx context.Context, keys []gate.Key, send func(ctx context.Context) (pve.UPID, error)) error {
	return w.pacedTask(ctx, keys, gate.Work{}, send)
}

func (w *worker) pacedTask(ctx context.Context, keys []gate.Key, work gate.Work, send func(ctx context.Context) (pve.UPID, error)) error {
	return w.through(ctx, gate.Request{Keys: keys, Work: work, Finishing: true}, func(ctx context.Context, _ *gate.Pass) error {
		upid, err := send(ctx)
		if err == nil {
			var warnings []string
			warnings, err = w.client.Wait(ctx, upid)
			w.warn(warnings...)
		}
		w.wrote = w.wrote || err == nil || pve.MayHaveRun(err) || ctx.Err() != nil
		return err
	})
}

// settle awaits the tasks on the VM, since a write whose reply was lost may have started one.
// If they cannot be listed, the VM's own lock still keeps a second attempt from overlapping the first.
func (w *worker) settle(ctx context.Context) {
	running, _ := w.client.RunningTasks(ctx, w.ref.Node)
	for _, upid := range running {
		if upid.ID() == strconv.Itoa(w.ref.VMID) && upid.User() == w.client.User() {
			_, _ = w.client.Wait(ctx, upid)
		}
	}
}

// configure writes a change, within the gates of the storages on which it frees or allocates a volume.
func (w *worker) configure(ctx context.Context, vm *observe.VM, change pve.Change) error {
	if vm.Hibernated() {
		return plan.Hibernated(vm)
	}
	var storages []string
	allocates := false
	for _, drive := range vm.Config.Current.Drives() {
		if drive.CloudInit() && (change.Set[drive.Slot] != "" || slices.Contains(change.Delete, drive.Slot)) {
			storages, w.dropped = append(storages, pve.StorageOf(drive.Volume)), drive.Volume
		}
	}
	for _, drive := range change.Set.Drives() {
		if drive.Allocates() {
			storages, allocates = append(storages, pve.StorageOf(drive.Volume)), true
		}
	}
	keys := w.storageGates(w.ref.Node, storages...)
	if allocates {
		return w.task(ctx, keys, func(ctx context.Context) (pve.UPID, error) {
			return w.client.StartConfigure(ctx, w.ref, vm.Config.Digest, change)
		})
	}
	return w.pacedTask(ctx, append(keys, gate.Workers(w.ref.Node)), gate.Work{Kind: "config write", Share: 1}, func(ctx context.Context) (pve.UPID, error) {
		began := time.Now()
		err := w.client.Configure(ctx, w.ref, vm.Config.Digest, change)
		if err == nil && len(storages) > 0 && time.Since(began) < shortOfLockWait {
			w.dropped = ""
		}
		return "", err
	})
}

// attempt calls step until it succeeds. Besides faults that pass, it retries those which only say that
// the VM changed since it was read, because every step begins by reading it.
func (w *worker) attempt(ctx context.Context, step func() error) error {
	return retry.Do(ctx, w.retrying, func() error {
		err := step()
		if slices.Contains([]pve.Kind{pve.Stale, pve.NoVM, pve.VMExists, pve.VMRunning, pve.VMProtected}, pve.KindOf(err)) {
			return retry.Again(err)
		}
		return err
	})
}
