package image

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"time"

	"seedd/internal/engine/explain"
	"seedd/internal/engine/observe"
	"seedd/internal/engine/plan"
	"seedd/internal/identity"
	"seedd/internal/queueing/gate"
	"seedd/internal/queueing/retry"
	"seedd/internal/report"
	"seedd/internal/report/event"
	"seedd/pve"
)

const (
	// A template needs each kind of write about once, and a round for each id that is passed.
	maxRounds = 100
	// stubPatience is how long an id may stay locked or hidden with no task in sight. A create needs a moment.
	stubPatience = 15 * time.Second
)

var errOther = errors.New("another guest has this id")

// job builds one template.
type job struct {
	*Run
	plan   *plan.Build
	source *source

	key       identity.ImageKey
	ref       pve.VMRef // where the template is, or is being made
	claimed   int       // the id that this run last tried to create
	converted string    // the instance whose conversion this run saw end well
	files     files

	stage    event.Stage
	wrote    bool
	made     *observe.Image
	warnings []string
	err      error
}

// begun returns the template of this very image that the plan saw, preferring a whole one. It also sets the key.
func (j *job) begun() (found *observe.Image) {
	j.key = identity.ImageKey{Source: j.source.Source, Checksum: j.source.checksum, Place: j.plan.Place()}
	for _, t := range j.plan.Known {
		if t.Mark.ImageKey == j.key && (found == nil || (t.Ready() && !found.Ready())) {
			found = t
		}
	}
	return found
}

func (j *job) run(ctx context.Context) error {
	begun := j.begun()
	if j.ref = (pve.VMRef{Node: j.plan.Node, VMID: j.key.Home()}); begun != nil {
		j.ref = begun.VMRef
	}
	pass, err := j.Gates.Enter(ctx, gate.Request{
		Keys: []gate.Key{gate.Only(j.key.FilePrefix())}, Queued: func(gate.Key) { j.waiting("another run") },
	})
	if err != nil {
		return err
	}
	defer pass.Abandon()
	j.made, j.files = nil, files{}
	err = j.converge(ctx)
	if j.cleanUp(err); err != nil {
		return err
	}
	// Only now is the size sure to be known.
	disk, _ := j.made.Disk()
	return j.plan.Fits(disk.Size)
}

// converge advances the template, one write a round, until it is ready.
func (j *job) converge(ctx context.Context) error {
	for range maxRounds {
		err := retry.Do(ctx, j.retrying, func() error {
			err := j.advance(ctx)
			if slices.Contains([]pve.Kind{pve.Stale, pve.NoVM, pve.VMExists}, pve.KindOf(err)) {
				// A racing run was first.
				return nil
			}
			return err
		})
		if err != nil || j.made != nil {
			return err
		}
	}
	return report.Errorf(report.ConfigMismatch, "the template does not read back as it was written").
		Fix("see whether another tool keeps changing VM %d", j.ref.VMID)
}

// look reads the template at the job's id, once no task is at work on it. It fails with ErrGone or errOther if that
// is not there.
func (j *job) look(ctx context.Context) (t *observe.Image, err error) {
	idleSince := time.Now()
	err = retry.Until(ctx, func() (bool, error) {
		vm, err := observe.Find(ctx, j.Client, j.ref)
		switch {
		case errors.Is(err, observe.ErrHidden):
			// A new VM joins its pool last.
		case errors.Is(err, observe.ErrContainer):
			return true, errOther
		case err != nil:
			return true, err
		case !vm.Stub():
			t = vm.AsImage()
			if t == nil || t.Mark.ImageKey != j.key || (t.Mark.State != identity.New && !t.Ready()) {
				return true, errOther
			}
			if j.ref = t.VMRef; t.Ready() {
				return true, nil
			}
		}
		if waited, err := j.awaitTasks(ctx, j.ref.Node, strconv.Itoa(j.ref.VMID)); waited || err != nil {
			idleSince = time.Now()
			return false, err
		}
		switch {
		case vm != nil && !vm.Stub():
			return true, nil
		case time.Since(idleSince) < stubPatience:
			j.waiting(fmt.Sprint("VM ", j.ref.VMID))
			return false, nil
		case vm != nil || j.claimed == j.ref.VMID:
			j.warn("VM %d is a stub that a failed task left: %s", j.ref.VMID,
				plan.UnlockHint(j.ref.Node, j.ref.VMID, true))
		}
		return true, errOther
	})
	return t, err
}

// awaitTasks waits for the node's tasks that work on a VM or a file, and reports whether there were any.
func (j *job) awaitTasks(ctx context.Context, node, subject string) (waited bool, err error) {
	running, err := j.Client.RunningTasks(ctx, node)
	for _, upid := range running {
		if upid.ID() == subject {
			j.waiting("another run's " + string(upid.Type()) + " task")
			// How it ends shows in the cluster.
			_, _ = j.Client.Follow(ctx, upid, j.progress)
			j.waiting("")
			waited = true
		}
	}
	return waited, errors.Join(err, ctx.Err())
}

// await sees a write to its end, also after a request to stop.
func (j *job) await(upid pve.UPID, err error) error {
	if j.wrote = j.wrote || err == nil || pve.MayHaveRun(err); err != nil {
		return err
	}
	warnings, err := j.Client.Follow(j.BeyondStop, upid, j.progress)
	j.warnings = append(j.warnings, warnings...)
	return err
}

func (j *job) finish() report.Image {
	row := j.plan.Row()
	row.Action, row.Result = "", report.Failed
	if j.made != nil {
		j.plan.Made(j.made)
		if row = Row(j.made); j.wrote {
			row.Result = report.Created
		} else {
			row.Result = report.Unchanged
		}
	}
	done := event.Event{Kind: event.Done, Result: row.Result}
	if row.Error = explain.Error(j.err); row.Error != nil {
		done.Detail = row.Error.Message
	}
	j.emit(done)
	return row
}

func (j *job) emit(e event.Event) {
	e.VM, e.VMID, e.Node, e.Stage = j.source.Label+" on "+j.plan.Place(), j.ref.VMID, j.ref.Node, j.stage
	if e.VMID == 0 {
		e.Node = j.plan.Node
	}
	j.Events.Emit(e)
}

func (j *job) enter(stage event.Stage) {
	if stage != j.stage {
		j.stage = stage
		j.emit(event.Event{Kind: event.Entered})
	}
}

func (j *job) progress(percent int) { j.emit(event.Event{Kind: event.Progress, Percent: percent}) }

func (j *job) waiting(what string) { j.emit(event.Event{Kind: event.Waiting, Detail: what}) }

func (j *job) retrying(err error) { j.emit(event.Event{Kind: event.Retrying, Detail: err.Error()}) }

func (j *job) warn(format string, args ...any) {
	j.warnings = append(j.warnings, fmt.Sprintf(format, args...))
}
