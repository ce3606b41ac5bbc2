package sweep

import (
	"cmp"
	"context"
	"errors"

	"seedd/internal/engine/apply"
	"seedd/internal/engine/explain"
	"seedd/internal/queueing/parallel"
	"seedd/internal/report"
	"seedd/pve"
)

// keptError is the reason why a file stays after all.
type keptError string

func (e keptError) Error() string { return string(e) }

// Delete deletes the files that Prove left, each only while the proof is fresh. It returns their rows and the kept.
func (s *Sweep) Delete(ctx context.Context, run *apply.Run) []report.File {
	var rows []report.File
	for i, err := range parallel.Errors(s.Files, func(_ int, file File) error { return s.delete(ctx, run, file) }) {
		row := s.Files[i].row()
		switch why, kept := errors.AsType[keptError](err); {
		case err == nil:
			row.Result = report.Removed
		case kept:
			row.Result, row.Reason = report.Skipped, string(why)
		default:
			row.Result, row.Error = report.Failed, explain.Error(err)
		}
		rows = append(rows, row)
	}
	return append(rows, s.Kept...)
}

func (s *Sweep) delete(ctx context.Context, run *apply.Run, file File) error {
	inDoubt := false // a delete was sent, and its outcome not seen
	whileUnused := func(ctx context.Context, write func(context.Context) error) error {
		return s.proof.look.Then(ctx, func(ctx context.Context) error {
			why, err := s.unread(ctx, file)
			if why = cmp.Or(s.proof.latest.Load().objection(file), why); why != "" {
				return keptError(why)
			} else if err != nil {
				return err
			}
			if err = write(ctx); pve.KindOf(err) == pve.Forbidden {
				storage := pve.StorageOf(file.ID)
				return keptError("it stays, because deleting needs Datastore.Allocate on /storage/" + storage)
			}
			inDoubt = inDoubt || pve.MayHaveRun(err)
			return err
		})
	}
	for i, node := range file.Nodes {
		if i > 0 {
			// The first delete has done for all nodes, unless the storage is not really shared.
			if size, err := s.client.VolumeSize(ctx, node, file.ID); err == nil && size == 0 {
				continue
			}
		}
		err := run.DeleteVolume(ctx, node, file.ID, whileUnused)
		if _, kept := errors.AsType[keptError](err); kept && inDoubt {
			err = s.confirmKept(ctx, node, file, err)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// confirmKept returns kept if the file has outlived a delete whose reply was lost. A node may run that much later.
func (s *Sweep) confirmKept(ctx context.Context, node string, file File, kept error) error {
	switch size, err := s.client.VolumeSize(ctx, node, file.ID); {
	case err != nil:
		return err
	case size > 0:
		return kept
	case s.proof.latest.Load().names(file):
		return report.Errorf(report.ProxmoxFailed, "a VM came to use it while node %s held its delete back", node).
			Fix("run seedd up for that VM, which places the seed again")
	}
	return nil
}
