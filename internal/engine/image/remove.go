package image

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"seedd/internal/engine/explain"
	"seedd/internal/engine/observe"
	"seedd/internal/engine/plan"
	"seedd/internal/identity"
	"seedd/internal/manifest"
	"seedd/internal/manifest/catalogue"
	"seedd/internal/queueing/retry"
	"seedd/internal/report"
	"seedd/pve"
)

// Removal is the templates that a name stands for, and what is to become of each.
type Removal struct {
	Rows      []report.Image
	templates []*observe.Image
	sources   []string // whose files go too
}

// PlanRemoval finds the templates of an image. The name may also be that of a template or of its file, or its VMID.
func (r *Run) PlanRemoval(ctx context.Context, name string) (*Removal, error) {
	removal := &Removal{}
	name, _, _ = strings.Cut(name, "?")
	for _, t := range r.Cluster.Images {
		row := Row(t)
		source, _, _ := strings.Cut(row.Name, "?")
		isItsPath := strings.HasPrefix(source, manifest.FileSourcePrefix) && !strings.Contains(name, "://") &&
			filepath.Base(name) == t.Mark.Label
		if !isItsPath && !slices.Contains([]string{source, row.Template, t.Mark.Label, strconv.Itoa(t.VMID)}, name) {
			continue
		}
		var err error
		if row.UsedBy, err = r.usedBy(ctx, t); err != nil {
			return nil, err
		}
		if row.Action, row.Error = report.Remove, r.indestructible(t, row); row.Error != nil {
			row.Action = report.CannotPlan
		}
		removal.Rows, removal.templates = append(removal.Rows, row), append(removal.templates, t)
		removal.sources = append(removal.sources, row.Name)
	}
	if _, listed := catalogue.Find(name); len(removal.Rows) == 0 && !listed && !strings.Contains(name, "://") {
		return nil, report.Errorf(report.InvalidInput, "no image and no template of one is called %.100q", name).
			Fix("seedd image ls lists them")
	}
	removal.sources = append(removal.sources, name)
	return removal, nil
}

func (r *Run) indestructible(t *observe.Image, row report.Image) *report.Error {
	storage, _ := r.Cluster.Node(t.Node).Storage(row.Storage)
	switch {
	case len(row.UsedBy) > 0:
		ids := strings.ReplaceAll(strings.Trim(fmt.Sprint(row.UsedBy), "[]"), " ", ", ")
		return inUse(t, "VM "+ids)
	case t.Config.Current.On("protection"):
		return report.Errorf(report.Protected, "template %d is protected", t.VMID).Fix("lift that in Proxmox first")
	case storage.Offline:
		return report.Errorf(report.StorageUnreachable, "storage %s is offline on %s", storage.Name, t.Node).
			Fix("it holds the template's disk: bring it back, or disable it to give the disk up")
	}
	return nil
}

func inUse(t *observe.Image, by string) *report.Error {
	return report.Errorf(report.ImageInUse, "template %d has linked clones, which need it: %s", t.VMID, by).
		Fix("remove those VMs first; one that is made with clone: full does not need its template")
}

// Remove destroys the very templates that were planned, and deletes the image's files.
func (r *Run) Remove(ctx context.Context, removal *Removal) report.Report {
	result := report.Report{VMs: []report.VM{}}
	for i, t := range removal.templates {
		row := removal.Rows[i]
		if row.Action, row.Result = "", report.Removed; row.Error == nil {
			warnings, err := r.destroy(ctx, t, func(*observe.Image) bool { return true })
			result.Warnings = append(result.Warnings, warnings...)
			if errors.Is(err, errChanged) {
				row.Result, row.Reason = report.Unchanged, "another guest has its id now, and stays"
			} else {
				row.Error = explain.Error(err)
			}
		}
		if row.Error != nil {
			row.Result = report.Failed
		}
		result.Images = append(result.Images, row)
	}
	result.Warnings = append(result.Warnings, r.deleteFiles(ctx, r.Cluster.Tasks, func(volume pve.Volume) bool {
		return slices.ContainsFunc(removal.sources, func(source string) bool {
			return hasPrefix(volume, identity.ImageKey{Source: source}.FilePrefix())
		})
	})...)
	return result
}

// destroy removes the template that was seen, if it still passes the test, and confirms that it is gone. It fails
// with errChanged if the id holds anything else.
func (r *Run) destroy(
	ctx context.Context, t *observe.Image, test func(*observe.Image) bool,
) (warnings []string, err error) {
	sent := false
	err = retry.Do(ctx, nil, func() error {
		now, err := r.settled(ctx, t)
		switch {
		case errors.Is(err, observe.ErrGone), sent && errors.Is(err, errChanged):
			return nil
		case err != nil:
			return err
		case !test(now):
			return errChanged
		}
		warnings = append(warnings, r.freeStrays(ctx, now)...)
		upid, err := r.sendDestroy(ctx, now, test)
		if sent = sent || err == nil || pve.MayHaveRun(err); err == nil {
			_, err = r.Client.Wait(r.BeyondStop, upid)
			log, _ := r.Client.Log(r.BeyondStop, upid) // Without it there is only less to tell.
			for _, volid := range log.LeakedVolumes() {
				warnings = append(warnings,
					fmt.Sprintf("Proxmox left the disk %s: free it with: pvesm free %[1]s", volid))
			}
		}
		switch kind := pve.KindOf(err); {
		case kind == pve.BaseInUse:
			return inUse(t, "the token may not see them, or they are new")
		case kind == pve.NoVM, errors.Is(err, errChanged):
			return retry.Again(err)
		}
		return err
	})
	return warnings, err
}

// settled reads the template again, once the tasks on it have ended.
func (r *Run) settled(ctx context.Context, t *observe.Image) (*observe.Image, error) {
	running, err := r.Client.RunningTasks(ctx, t.Node)
	if err != nil {
		return nil, err
	}
	for _, upid := range running {
		if upid.ID() == strconv.Itoa(t.VMID) {
			_, _ = r.Client.Wait(ctx, upid) // How it ends shows in the cluster.
		}
	}
	vm, err := observe.Find(ctx, r.Client, t.VMRef)
	switch {
	case errors.Is(err, observe.ErrGone), err != nil && !observe.Absent(err):
		return nil, err
	case err != nil, vm.AsImage() == nil, !same(vm.AsImage(), t):
		return nil, errChanged
	}
	return vm.AsImage(), nil
}

// sendDestroy looks once more just before. Without quorum Proxmox would erase a local disk, and only then fail.
func (r *Run) sendDestroy(ctx context.Context, t *observe.Image, test func(*observe.Image) bool) (pve.UPID, error) {
	if quorate, err := r.Client.HasQuorum(ctx, t.Node); err != nil {
		return "", err
	} else if !quorate {
		return "", plan.NoQuorum()
	}
	var upid pve.UPID
	err := r.whileSame(t, test).Then(r.BeyondStop, func(ctx context.Context) (err error) {
		upid, err = r.Client.Destroy(ctx, t.VMRef)
		return err
	})
	return upid, err
}
