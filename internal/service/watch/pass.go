package watch

import (
	"cmp"
	"context"
	"path/filepath"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"seedd/internal/queueing/parallel"
	"seedd/internal/report/diag"
	"seedd/internal/service/jobs"
)

// slotsAtOnce lets the writes for many files share their flushes to disk.
const slotsAtOnce = 32

// pass does what the directory asks for now, and returns when to look again.
func (w *Watcher) pass(ctx context.Context) time.Time {
	// Whatever is decided on must have been quiet since before it was looked at.
	now := time.Now()
	next := now.Add(w.rescan)
	markerErr := w.dir.readMarker()
	sources, folders, err := w.dir.list()
	w.unreadable = err
	w.trouble.log(w.Log, cmp.Or(err, markerErr))
	if err == nil {
		w.refresh(ctx, sources, folders)
	}
	if w.notifier.cover(folders) {
		next = now
	}
	if err != nil || ctx.Err() != nil {
		return next
	}

	claims := w.claims(sources)
	for name := range claims {
		if w.slots[name] == nil {
			w.slots[name] = &slot{name: name}
		}
	}
	w.each(w.slots, func(s *slot) error { return w.tend(ctx, s, claims[s.name], now) })
	for name, s := range w.slots {
		if !s.lookAgain.IsZero() && s.lookAgain.Before(next) {
			next = s.lookAgain
		}
		if claims[name].dropIn == nil && s.Status.ID == "" {
			delete(w.slots, name)
		}
	}
	return next
}

func (w *Watcher) each(slots map[string]*slot, do func(*slot) error) {
	var group errgroup.Group
	group.SetLimit(slotsAtOnce)
	for _, s := range slots {
		group.Go(func() error {
			s.trouble.log(w.Log, parallel.Safely(func() error { return do(s) }), "name", s.name)
			return nil
		})
	}
	_ = group.Wait()
}

// refresh reads what has changed, and adds the folders that it depends on.
func (w *Watcher) refresh(ctx context.Context, sources []source, folders map[string]bool) {
	current := map[string]*dropIn{}
	for _, from := range sources {
		in := w.dropIns[from.path]
		if in == nil || w.dir.changed(in, w.notifier.touched) {
			in = w.dir.load(ctx, from)
		}
		current[from.path] = in
		for name := range in.seen {
			if filepath.IsLocal(name) {
				folders[filepath.Dir(name)] = true
			}
		}
	}
	w.dropIns = current
	clear(w.notifier.touched)
}

// claim is the drop-in that has a name, and what stands against applying it.
type claim struct {
	*dropIn
	nameTaken, stackTaken diag.List
}

func (w *Watcher) claims(sources []source) map[string]claim {
	active := w.active(sources)
	byStack := map[string][]*dropIn{}
	for _, in := range active {
		if in.kind == jobs.Up && in.stack != "" {
			byStack[in.stack] = append(byStack[in.stack], in)
		}
	}
	claims := map[string]claim{}
	for _, in := range active {
		if first, taken := claims[in.name]; taken {
			first.nameTaken = append(first.nameTaken,
				first.fault(in.path+" has the same name", "remove or rename one of them"))
			claims[in.name] = first
			continue
		}
		c := claim{dropIn: in}
		for _, rival := range byStack[in.stack] {
			if in.kind == jobs.Up && rival.name != in.name {
				c.stackTaken = append(c.stackTaken,
					in.fault(rival.path+" also claims stack "+in.stack, "remove one of them, or give it another stack"))
			}
		}
		claims[in.name] = c
	}
	return claims
}

// active leaves out the files that are only parts of a seed, such as a network-config in net.yaml.
func (w *Watcher) active(sources []source) (active []*dropIn) {
	named := map[string]bool{}
	for _, from := range sources {
		in := w.dropIns[from.path]
		for name := range in.seen {
			named[name] = named[name] || (name != in.path && in.kind == jobs.Up)
		}
		active = append(active, in)
	}
	return slices.DeleteFunc(active, func(in *dropIn) bool {
		return in.userData || (named[in.path] && (in.kind == jobs.Push || in.faults != nil))
	})
}
