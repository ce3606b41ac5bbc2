package image

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"seedd/internal/engine/observe"
	"seedd/internal/identity"
	"seedd/internal/queueing/retry"
	"seedd/internal/report"
	"seedd/pve"
)

const (
	// cleanUpTime bounds the wait for a cluster that may be the reason why there is something to clean up.
	cleanUpTime = 5 * time.Minute
	// abandonedAfter is the age at which any image's file is taken for a leftover.
	abandonedAfter = 24 * time.Hour
)

// cleanUp removes what the build needed only on its way. After a failure, a VM stays only if it has its disk.
func (j *job) cleanUp(failure error) {
	ctx, cancel := context.WithTimeout(j.BeyondStop, cleanUpTime)
	defer cancel()
	if ctx.Err() != nil {
		return
	}
	prefix := j.key.FilePrefix()
	if failure != nil {
		j.discardEmpty(ctx)
		// A racing run may be about to import its own file, unless there is no room for that.
		if cause, ok := errors.AsType[*report.Error](failure); !ok || cause.Code != report.StorageFull {
			prefix = ""
		}
	} else if j.source.Checksum == "" {
		j.discardOutdated(ctx)
		prefix = identity.ImageKey{Source: j.key.Source, Place: j.key.Place}.FilePrefix()
	}
	if prefix == "" && len(j.files.begun) == 0 {
		return
	}
	j.warnings = append(j.warnings, j.deleteFiles(ctx, j.runningTasks(ctx), func(volume pve.Volume) bool {
		own := slices.ContainsFunc(j.files.begun, func(f file) bool { return f.volid == volume.ID })
		return own || (prefix != "" && hasPrefix(volume, prefix))
	})...)
}

// runningTasks leaves out a node that does not answer, whose storages will not be listed either.
func (r *Run) runningTasks(ctx context.Context) (all []pve.UPID) {
	for _, node := range r.Cluster.Online() {
		running, _ := r.Client.RunningTasks(ctx, node.Name)
		all = append(all, running...)
	}
	return all
}

// discardEmpty destroys the job's VM if it never got its disk, and nobody is giving it one.
func (j *job) discardEmpty(ctx context.Context) {
	vm, err := observe.Find(ctx, j.Client, j.ref)
	if err != nil || vm.AsImage() == nil || vm.AsImage().Mark.ImageKey != j.key {
		return
	}
	busy := slices.ContainsFunc(j.runningTasks(ctx), func(u pve.UPID) bool { return u.ID() == strconv.Itoa(vm.VMID) })
	if t := vm.AsImage(); !busy && len(vm.Disks()) == 0 {
		j.discard(ctx, t, func(now *observe.Image) bool { return now.Config.Digest == t.Config.Digest })
	}
}

// discardOutdated destroys what killed runs began of builds that the publisher has replaced since.
func (j *job) discardOutdated(ctx context.Context) {
	for _, t := range j.plan.Known {
		if t.Mark.State == identity.New && t.Mark.ImageKey != j.key {
			j.discard(ctx, t, func(now *observe.Image) bool { return now.Mark.State == identity.New })
		}
	}
}

func (j *job) discard(ctx context.Context, t *observe.Image, test func(*observe.Image) bool) {
	warnings, err := j.destroy(ctx, t, test)
	if j.warnings = append(j.warnings, warnings...); err != nil && !errors.Is(err, errChanged) {
		j.warn("the unfinished template %d is left (%v): seedd image rm %[1]d removes it", t.VMID, err)
	}
}

func (j *job) freeStrayDisks(ctx context.Context, t *observe.Image) {
	j.warnings = append(j.warnings, j.freeStrays(ctx, t)...)
}

// freeStrays frees the disks that killed imports left beside a template. Only those that a failed import's log names
// are surely theirs.
func (r *Run) freeStrays(ctx context.Context, t *observe.Image) (warnings []string) {
	storage := t.Mark.Place[strings.IndexByte(t.Mark.Place, '/')+1:]
	own, _ := t.Disk()
	tasks, _ := r.Client.RecentTasks(ctx, t.Node, pve.TaskConfigure, t.VMID)
	var logs pve.TaskLog
	for _, task := range tasks {
		if !task.OK {
			log, _ := r.Client.Log(ctx, task.UPID)
			logs = append(logs, log...)
		}
	}
	if len(logs) == 0 {
		return nil
	}
	disks, _ := r.Client.Disks(ctx, t.Node, storage, t.VMID)
	unchanged := r.whileSame(t, func(now *observe.Image) bool { return now.Config.Digest == t.Config.Digest })
	for _, disk := range disks {
		if disk.ID == own.Volume || !logs.Mentions(disk.ID) {
			continue
		}
		err := unchanged.Then(ctx, func(ctx context.Context) error { return r.deleteFile(ctx, file{t.Node, disk.ID}) })
		if err != nil && !errors.Is(err, errChanged) {
			warnings = append(warnings, fmt.Sprintf(
				"a killed import left the disk %s (%v): free it on %s with: pvesm free %[1]s", disk.ID, err, t.Node))
		}
	}
	return warnings
}

// Tidy deletes the files that killed runs left on their way to templates that are ready, and returns warnings.
func (r *Run) Tidy(ctx context.Context) []string {
	var done []string
	for _, t := range r.Cluster.Images {
		if t.Ready() {
			done = append(done, t.Mark.FilePrefix())
		}
	}
	if len(done) == 0 {
		return nil
	}
	return r.deleteFiles(ctx, r.Cluster.Tasks, func(volume pve.Volume) bool {
		return slices.ContainsFunc(done, func(prefix string) bool { return hasPrefix(volume, prefix) })
	})
}

// deleteFiles deletes seedd's image files that are selected or abandoned, and returns warnings. It first awaits those
// of the tasks that may be about to store one.
func (r *Run) deleteFiles(ctx context.Context, tasks []pve.UPID, selected func(pve.Volume) bool) (warnings []string) {
	for _, upid := range tasks {
		fetches := upid.Type() == pve.TaskDownload && selected(pve.Volume{ID: pve.ImportVolume("any", upid.ID())})
		if fetches || (upid.Type() == pve.TaskUpload && upid.User() == r.Client.User()) {
			_, _ = r.Client.Wait(ctx, upid) // What it stored shows in the listing.
		}
	}
	for _, node := range r.Cluster.Online() {
		for _, storage := range node.Storages {
			isHome := r.Cluster.Location(node.Name, storage.Name).Node == node.Name
			if storage.Active && storage.Holds("import") && isHome {
				warnings = append(warnings, r.deleteFilesOn(ctx, node.Name, storage.Name, selected)...)
			}
		}
	}
	return warnings
}

func (r *Run) deleteFilesOn(ctx context.Context, node, storage string, selected func(pve.Volume) bool) []string {
	volumes, err := r.Client.Imports(ctx, node, storage)
	if err != nil {
		return []string{fmt.Sprintf("an image's file may be left on %s: %v", storage, err)}
	}
	var warnings []string
	for _, volume := range volumes {
		abandoned := hasPrefix(volume, identity.ImageFilePrefix) && time.Since(volume.Changed) > abandonedAfter
		if !abandoned && !selected(volume) {
			continue
		}
		if err := r.deleteFile(ctx, file{node, volume.ID}); err != nil {
			warnings = append(warnings, fmt.Sprintf("the file %s is left on %s: %v", volume.ID, node, err))
		}
	}
	return warnings
}

func (r *Run) deleteFile(ctx context.Context, f file) error {
	return retry.Do(ctx, nil, func() error {
		upid, err := r.Client.DeleteVolume(ctx, f.node, f.volid)
		if err == nil {
			_, err = r.Client.Wait(ctx, upid)
		}
		if pve.KindOf(err) == pve.NoVolume {
			return nil
		}
		return err
	})
}
