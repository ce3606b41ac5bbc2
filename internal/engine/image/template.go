package image

import (
	"context"
	"crypto/rand"
	"errors"
	"maps"
	"strings"
	"time"

	"seedd/internal/engine/fresh"
	"seedd/internal/engine/observe"
	"seedd/internal/identity"
	"seedd/internal/queueing/retry"
	"seedd/internal/report/event"
	"seedd/pve"
)

const bootOrder = "order=" + observe.ImageSlot

var errChanged = errors.New("the template changed meanwhile")

// advance looks at the template and sends the next write that it lacks.
func (j *job) advance(ctx context.Context) error {
	t, err := j.look(ctx)
	switch {
	case errors.Is(err, errOther):
		j.ref = pve.VMRef{Node: j.plan.Node, VMID: j.ref.VMID + 1}
		return nil
	case errors.Is(err, observe.ErrGone):
		j.ref.Node = j.plan.Node
	case err != nil:
		return err
	case t.Ready():
		j.made = t
		return nil
	case t.Config.Next[observe.ImageSlot] != "":
		return j.complete(t)
	}
	// The file comes first, so that a bad one leaves no VM.
	switch {
	case j.files.stored.node != j.ref.Node:
		return j.storeFile(ctx)
	case t == nil:
		return j.create()
	}
	return j.importDisk(t)
}

// create takes the id with a VM that has no disk: while a create lasts, only root can remove its VM.
func (j *job) create() error {
	j.enter(event.Import)
	options := maps.Clone(j.plan.Hardware)
	options["description"] = identity.ImageMark{
		ImageKey: j.key, Label: j.source.Label[:min(len(j.source.Label), 100)], VMID: j.ref.VMID,
		State: identity.New, Created: time.Now(), Instance: randomWord(),
	}.String()
	upid, err := j.Client.Create(j.BeyondStop, j.ref, j.plan.Pool, options)
	if pve.KindOf(err) != pve.VMExists {
		j.claimed = j.ref.VMID
	}
	return j.await(upid, err)
}

func randomWord() string { return strings.ToLower(rand.Text()[:12]) }

// importDisk sends the digest, without which a second import would push the first aside.
func (j *job) importDisk(t *observe.Image) error {
	j.enter(event.Import)
	disk := j.plan.Disks.NewDrive(0) + ",import-from=" + j.files.stored.volid + ",discard=on"
	change := pve.Change{Set: pve.Options{observe.ImageSlot: disk}}
	err := j.await(j.Client.StartConfigure(j.BeyondStop, t.VMRef, t.Config.Digest, change))
	switch pve.KindOf(err) {
	case pve.NoVolume:
		j.files.stored = file{}
		return retry.Again(err)
	case pve.Full:
		return full(j.plan.Disks.Name, "storage", err)
	}
	return err
}

// complete takes a VM that has its disk one step nearer to a ready template.
func (j *job) complete(t *observe.Image) error {
	j.enter(event.Import)
	configure := func(key, value string) error {
		change := pve.Change{Set: pve.Options{key: value}}
		return j.await("", j.Client.Configure(j.BeyondStop, t.VMRef, t.Config.Digest, change))
	}
	switch {
	case t.Config.HasPending() || t.Config.Current["boot"] != bootOrder:
		// This also applies a disk that a killed task left pending.
		return configure("boot", bootOrder)
	case j.converted != t.Mark.Instance || !t.Config.Current.On("template"):
		// The config does not tell whether an earlier conversion ended, since some storages rename nothing.
		var upid pve.UPID
		err := j.whileSame(t, func(*observe.Image) bool { return true }).Then(j.BeyondStop,
			func(ctx context.Context) (err error) {
				upid, err = j.Client.MakeTemplate(ctx, t.VMRef, observe.ImageSlot)
				return err
			})
		if err = j.await(upid, err); err == nil {
			j.converted = t.Mark.Instance
		} else if errors.Is(err, errChanged) {
			return nil
		}
		return err
	}
	j.freeStrayDisks(j.BeyondStop, t)
	return configure("description", identity.ReadyImage(t.Config.Current["description"]))
}

// whileSame is the look before a write that takes no digest. It fails with errChanged unless the id still holds the
// very template that was seen, and that passes the test.
func (r *Run) whileSame(seen *observe.Image, test func(*observe.Image) bool) *fresh.Look {
	return fresh.New(time.Time{}, fresh.Limit, func(ctx context.Context) error {
		vm, err := observe.Find(ctx, r.Client, seen.VMRef)
		if observe.Absent(err) {
			return errChanged
		} else if err != nil {
			return err
		}
		if now := vm.AsImage(); now == nil || !same(now, seen) || now.VMRef != seen.VMRef || !test(now) {
			return errChanged
		}
		return nil
	})
}

func same(a, b *observe.Image) bool { return a.VMID == b.VMID && a.Mark.Instance == b.Mark.Instance }
