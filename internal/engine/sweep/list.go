// Package sweep deletes seeds that nothing names. What it cannot prove unused, it keeps.
package sweep

import (
	"cmp"
	"context"
	"slices"

	"seedd/internal/engine/observe"
	"seedd/internal/identity/seed"
	"seedd/internal/report"
	"seedd/pve"
)

// Scope says which files to consider.
type Scope struct {
	Files func(observe.Stored) bool
	// Known are files to consider even if the listing leaves them out.
	Known []observe.Stored
	// Owners are the VMs that the plan found. Any VM at all may have a seed whose own VM is not among them.
	Owners []*observe.VM
	// Moved is where each of them is to have its seed, by its name, if its manifest names the storage.
	Moved map[string]observe.Stored
	Stack string // if set, its VMs that the plan overlooked are warned of
}

// File is a seed that may be deleted.
type File struct {
	pve.Volume
	Name  seed.Name
	Nodes []string // more than one where a storage is shared only by an administrator's word

	movedTo string // the volume id of the same seed on a storage that was seen to be another directory
}

func (f File) row() report.File {
	return report.File{Name: f.Name.VM, Seed: report.Seed{VolID: f.ID}, Nodes: f.Nodes}
}

// Sweep is the files that a run may delete. It never takes up another.
type Sweep struct {
	Files    []File
	Kept     []report.File // those that could not be proved unused
	Warnings []string

	client *pve.Client
	seen   *observe.Cluster
	scope  Scope
	proof  proof
}

// List finds the scope's files on the storages that were seen, and warns of those that it cannot look at.
func List(ctx context.Context, client *pve.Client, seen *observe.Cluster, scope Scope) *Sweep {
	s := &Sweep{client: client, seen: seen, scope: scope}
	places, offline := seen.Locations()
	for _, storage := range offline {
		s.warn("seeds may be left: storage " + storage + " is offline")
	}
	// A listing can drop an entry, and rarely drops the same one twice.
	first, _ := observe.ListSeeds(ctx, client, places)
	second, unlisted := observe.ListSeeds(ctx, client, places)
	for _, err := range unlisted {
		s.warn("seeds may be left: " + err.Error())
	}
	copies := slices.DeleteFunc(slices.Concat(second, first, scope.Known), func(c observe.Stored) bool {
		return !scope.Files(c)
	})
	slices.SortStableFunc(copies, func(a, b observe.Stored) int {
		return cmp.Or(cmp.Compare(a.ID, b.ID), cmp.Compare(a.Node, b.Node))
	})
	for _, c := range copies {
		s.add(c)
	}
	for i, file := range s.Files {
		to := scope.Moved[file.Name.VM]
		if to.ID != file.ID && pve.ISOName(to.ID) == pve.ISOName(file.ID) && s.apart(ctx, file, to, second) {
			s.Files[i].movedTo = to.ID
		}
	}
	return s
}

// apart reports whether the file is surely not the one that is or will be at to, under another name.
func (s *Sweep) apart(ctx context.Context, file File, to observe.Stored, listed []observe.Stored) bool {
	i := slices.IndexFunc(listed, func(c observe.Stored) bool { return c.ID == to.ID && c.Node == to.Node })
	if i >= 0 {
		return listed[i].Size == file.Size && !listed[i].Changed.Equal(file.Changed)
	}
	size, err := s.client.VolumeSize(ctx, to.Node, to.ID)
	return size == 0 && err == nil
}

// add takes copies in order, and makes one file of those that nodes see on one shared storage.
func (s *Sweep) add(c observe.Stored) {
	if last := len(s.Files) - 1; last >= 0 && s.Files[last].ID == c.ID {
		file := &s.Files[last]
		if slices.Contains(file.Nodes, c.Node) {
			return
		} else if storage, _ := s.seen.Node(c.Node).Storage(pve.StorageOf(c.ID)); storage.Shared {
			file.Nodes = append(file.Nodes, c.Node)
			return
		}
	}
	s.Files = append(s.Files, File{Volume: c.Volume, Name: c.Name, Nodes: []string{c.Node}})
}

// Planned returns a row for each file that may still be deleted.
func (s *Sweep) Planned() []report.File {
	var rows []report.File
	for _, file := range s.Files {
		row := file.row()
		row.Action, row.Reason = report.Remove, "nothing names it"
		rows = append(rows, row)
	}
	return rows
}

// Keep gives up on the files for which why gives a reason.
func (s *Sweep) Keep(why func(File) string) {
	s.Files = slices.DeleteFunc(s.Files, func(file File) bool {
		row := file.row()
		if row.Result, row.Reason = report.Skipped, why(file); row.Reason != "" {
			s.Kept = append(s.Kept, row)
		}
		return row.Reason != ""
	})
}

func (s *Sweep) warn(text string) {
	if !slices.Contains(s.Warnings, text) {
		s.Warnings = append(s.Warnings, text)
	}
}
