package watch

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"time"

	"seedd/internal/report"
	"seedd/internal/report/diag"
	"seedd/internal/service/jobs"
)

// tend brings one name's job and status file into line with its drop-in, if it has one.
func (w *Watcher) tend(ctx context.Context, s *slot, c claim, now time.Time) error {
	s.lookAgain, s.current = time.Time{}, c.dropIn
	var err error
	if c.dropIn != nil {
		err = w.decide(ctx, s, c, now)
	} else {
		s.missingSince = time.Time{}
		err = w.forgetIfOld(ctx, s)
	}
	w.startFollowing(ctx, s)
	if s.stale {
		err = errors.Join(err, w.publish(ctx, s))
	}
	return err
}

func (w *Watcher) startFollowing(ctx context.Context, s *slot) {
	if s.Status.ID != "" && !s.Status.Ended() && !s.following {
		s.following = true
		job := s.Status.Job
		w.followers.Go(func() { w.follow(ctx, s, job) })
	}
}

func (w *Watcher) decide(ctx context.Context, s *slot, c claim, now time.Time) error {
	missing := w.dir.lacks(s.file())
	// Deleting a status file asks for a run, but it may also be the first step of deleting everything.
	deleted := missing && s.ShownIn != "" && s.ShownIn == w.dir.marker
	if !deleted {
		s.missingSince = time.Time{}
	} else if s.missingSince.IsZero() {
		s.missingSince = now
	}
	if due := slices.MaxFunc([]time.Time{c.readAt, s.missingSince}, time.Time.Compare).Add(w.Settle); due.After(now) {
		s.lookAgain = due
		return nil
	}
	if s.Status.ID == "" && !missing {
		w.adopt(s, c.digest)
	}
	wanted := deleted || c.digest != s.Status.Digest
	faults := slices.Concat(c.faults, c.nameTaken)
	if wanted { // a newcomer does not spoil the status of what was applied before it
		faults = append(faults, c.stackTaken...)
	}
	if wanted && s.checked != c.dropIn {
		if whole, err := w.readWhole(s, c.dropIn, now); !whole {
			return err
		}
		s.checked = c.dropIn
	}
	s.refuse(c.dropIn, faults, w.Log)
	s.stale = s.stale || missing || (s.refusal == nil && s.Status.Ended() && s.ShownIn != w.dir.marker)
	if wanted && len(faults) == 0 {
		return w.apply(ctx, s, c.dropIn, nil)
	}
	return nil
}

// readWhole reports whether the drop-in's writers had finished when it was read. If not, it asks for another look.
func (w *Watcher) readWhole(s *slot, in *dropIn, now time.Time) (bool, error) {
	for name := range in.seen {
		if w.dir.beingWritten(name) {
			s.lookAgain = now.Add(w.Settle)
			return false, fmt.Errorf("%s is still open for writing", name)
		}
	}
	// The writer may have written its last and left since the files were compared.
	if w.dir.changed(in, nil) {
		s.lookAgain = now
		return false, nil
	}
	return true, nil
}

func (in *dropIn) status(job jobs.Job) Status {
	return Status{Job: job, Source: filepath.ToSlash(in.path), Digest: in.digest}
}

// refuse has the status file show these faults in place of the job, until there are none.
func (s *slot) refuse(in *dropIn, faults diag.List, log *slog.Logger) {
	before := s.refusal
	if before == nil && len(faults) == 0 {
		return
	}
	s.refusal = nil
	if len(faults) > 0 {
		refusal := in.status(failed(jobs.Job{Kind: in.kind, Stack: in.stack, Origin: in.origin()},
			report.Invalid(faults)))
		s.refusal = &refusal
	}
	if !reflect.DeepEqual(before, s.refusal) {
		s.stale = true
		if s.refusal != nil {
			log.Warn("a dropped file has faults; its status file lists them", "source", in.path)
		}
	}
}

func (w *Watcher) apply(ctx context.Context, s *slot, in *dropIn, skip []string) error {
	request, order := in.job, in.order
	order.Skip = skip
	// After a crash before the record is saved, the same key finds this job again.
	request.Origin, request.Key = in.origin(), s.Status.ID+" "+in.path+" "+in.digest+strings.Join(skip, " ")
	job, err := order.Submit(ctx, w.Queue, request)
	if err != nil {
		s.stale = false // the old job's status would pass for an answer
		s.lookAgain = time.Now().Add(w.Settle)
		return err
	}
	s.record, s.following, s.stale = record{Status: in.status(job)}, false, true
	return w.save(ctx, s)
}

// update is news of a slot's job.
type update struct {
	slot *slot
	job  jobs.Job
}

// follow sends each change of a job's state to Run, and outlasts a failing database.
func (w *Watcher) follow(ctx context.Context, s *slot, followed jobs.Job) {
	var last jobs.Job
	for !last.Ended() && ctx.Err() == nil {
		for job, err := range w.Queue.Follow(ctx, followed.ID) {
			if errors.Is(err, jobs.ErrNotFound) {
				cause := report.Errorf(report.Interrupted, "the job's outcome is no longer known").
					Fix("delete the status file to run it again")
				job, err = failed(followed, cause), nil
			}
			news, wait := w.updates, (<-chan time.Time)(nil)
			if err != nil {
				news, wait = nil, time.After(w.rescan)
			} else if job.State == last.State {
				continue
			}
			select {
			case news <- update{s, job}:
				last = job
			case <-wait:
			case <-ctx.Done():
			}
		}
	}
}

func failed(job jobs.Job, cause *report.Error) jobs.Job {
	outcome := job.Failure(cause)
	job.State, job.Report = jobs.Failed, &outcome
	return job
}
