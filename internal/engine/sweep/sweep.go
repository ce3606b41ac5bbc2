// Package sweep deletes seeds that nothing names. What it cannot prove unused, it keeps.
package sweep

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"sync"

	"golang.org/x/sync/errgroup"

	"seedd/internal/engine/explain"
	"seedd/internal/engine/observe"
	"seedd/internal/identity"
	"seedd/internal/report"
	"seedd/pve"
)

// Scope says which files to consider, and whose references count.
type Scope struct {
	Files func(observe.Stored) bool
	VMs   func(observe.Guest) bool
	// Known are files to consider even if the listing leaves them out.
	Known []observe.Stored
}

// Found is the outcome of a search.
type Found struct {
	Unused   []observe.Stored
	Kept     []report.File // those that could not be proved unused
	Warnings []string
}

// Find lists the files on the storages that were seen, and only then reads the VMs: so a file that is attached meanwhile is seen to be.
func Find(ctx context.Context, client *pve.Client, seen *observe.Cluster, scope Scope) (Found, error) {
	var found Found
	files := found.list(ctx, client, seen, scope)
	if len(files) == 0 {
		return found, ctx.Err()
	}
	cluster, err := observe.Survey(ctx, client)
	if err != nil {
		return found, err
	}
	mayOwn := mayOwnAny(files)
	if err := cluster.Read(ctx, client, func(g observe.Guest) bool { return scope.VMs(g) || mayOwn(g) }); err != nil {
		return found, err
	}
	named, err := cluster.Named(ctx, client)
	if err != nil {
		return found, err
	}
	found.Unused = slices.DeleteFunc(files, func(s observe.Stored) bool { return named[pve.ISOName(s.ID)] })
	for _, vm := range cluster.VMs {
		if guest := cluster.Guests[vm.VMID]; vm.Marked && guest.Untagged() && !scope.VMs(guest) {
			found.Warnings = append(found.Warnings, fmt.Sprintf("VM %d is %s, but was overlooked because it has lost its tags: give it the tag %s",
				vm.VMID, vm.Mark.Name, identity.StackTag(vm.Mark.Stack)))
		}
	}
	if len(cluster.Unread) > 0 {
		away := cluster.Unread[0]
		found.Keep(fmt.Sprintf("VM %d may use it, and its node %s does not answer", away.VMID, away.Node))
	}
	return found, found.keepForHidden(ctx, client, cluster)
}

// list returns the scope's files, and warns of the storages that it could not look at.
func (f *Found) list(ctx context.Context, client *pve.Client, seen *observe.Cluster, scope Scope) []observe.Stored {
	shelves, offline := seen.Shelves()
	for _, storage := range offline {
		f.Warnings = append(f.Warnings, "seeds may be left: storage "+storage+" is offline")
	}
	// A listing can drop an entry, and rarely drops the same one twice.
	first, _ := observe.ListSeeds(ctx, client, shelves)
	second, unlisted := observe.ListSeeds(ctx, client, shelves)
	for _, err := range unlisted {
		f.Warnings = append(f.Warnings, "seeds may be left: "+err.Error())
	}
	files := slices.DeleteFunc(slices.Concat(second, first), func(s observe.Stored) bool { return !scope.Files(s) })
	files = append(files, scope.Known...)
	slices.SortStableFunc(files, func(a, b observe.Stored) int { return cmp.Or(cmp.Compare(a.ID, b.ID), cmp.Compare(a.Node, b.Node)) })
	return slices.CompactFunc(files, func(a, b observe.Stored) bool { return a.ID == b.ID && a.Node == b.Node })
}

// mayOwnAny selects the guests without seedd's tag that have the name or the id of one of the files' VMs.
func mayOwnAny(files []observe.Stored) func(observe.Guest) bool {
	names, ids := map[string]bool{}, map[int]bool{}
	for _, file := range files {
		names[file.Name.VM], ids[identity.DefaultVMID(file.Name.Stack, file.Name.VM)] = true, true
	}
	return func(g observe.Guest) bool { return g.Untagged() && (names[g.Name] || ids[g.VMID]) }
}

// keepForHidden keeps a seed if a guest that the token cannot see has the id that its VM would have.
// No list and no rule shows a VM on which the token has no privilege at all.
func (f *Found) keepForHidden(ctx context.Context, client *pve.Client, cluster *observe.Cluster) error {
	holders := make([]int, len(f.Unused))
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(observe.ParallelReads)
	for i, stored := range f.Unused {
		home := identity.DefaultVMID(stored.Name.Stack, stored.Name.VM)
		if _, visible := cluster.Guests[home]; !visible && !stored.Name.Pushed {
			group.Go(func() error {
				free, err := client.VMIDFree(ctx, home)
				if !free {
					holders[i] = home
				}
				return err
			})
		}
	}
	err := group.Wait()
	all := f.Unused
	f.Unused = nil
	for i, stored := range all {
		if holders[i] == 0 {
			f.Unused = append(f.Unused, stored)
		} else {
			f.keep(stored, fmt.Sprintf("VM %d may use it, and is hidden from the token", holders[i]))
		}
	}
	return err
}

// Keep gives up on the unused files, for a reason.
func (f *Found) Keep(why string) {
	for _, stored := range f.Unused {
		f.keep(stored, why)
	}
	f.Unused = nil
}

func (f *Found) keep(stored observe.Stored, why string) {
	row := rowOf(stored)
	row.Result, row.Reason = report.Skipped, why
	f.Kept = append(f.Kept, row)
}

// Planned returns a row for each file that Delete would delete.
func (f *Found) Planned() []report.File {
	var rows []report.File
	for _, stored := range f.Unused {
		row := rowOf(stored)
		row.Action, row.Reason = report.Remove, "nothing names it"
		rows = append(rows, row)
	}
	return rows
}

func rowOf(stored observe.Stored) report.File {
	return report.File{Name: stored.Name.VM, Seed: report.Seed{VolID: stored.ID}, Nodes: []string{stored.Node}}
}

// Delete deletes the unused files with remove, and returns a row for each file that was found.
func (f *Found) Delete(ctx context.Context, remove func(ctx context.Context, node, volid string) error) []report.File {
	rows := make([]report.File, len(f.Unused))
	var all sync.WaitGroup
	for i, stored := range f.Unused {
		all.Go(func() {
			rows[i] = rowOf(stored)
			switch err := remove(ctx, stored.Node, stored.ID); {
			case err == nil:
				rows[i].Result = report.Removed
			case pve.KindOf(err) == pve.Forbidden:
				rows[i].Result, rows[i].Reason = report.Skipped, "it stays, because deleting needs Datastore.Allocate on /storage/"+pve.StorageOf(stored.ID)
			default:
				rows[i].Result, rows[i].Error = report.Failed, explain.Error(err)
			}
		})
	}
	all.Wait()
	return append(rows, f.Kept...)
}
