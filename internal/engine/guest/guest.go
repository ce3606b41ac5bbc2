// Package guest reaches into a running VM: it finds the way for the user's ssh, and reads cloud-init's logs.
// All that a guest says is checked before it is used, since the guest may be anyone's.
package guest

import (
	"context"
	"slices"
	"strings"

	"seedd/internal/engine"
	"seedd/internal/engine/observe"
	"seedd/internal/manifest"
	"seedd/internal/report"
	"seedd/internal/report/diag"
	"seedd/internal/report/event"
	"seedd/pve"
)

// Guest is a running VM that has seedd's mark.
type Guest struct {
	Row report.VM // as ls shows it

	client *pve.Client
	vm     *observe.VM
	events event.Sink
}

// Find takes VM.STACK, or VM where only one stack has that name.
func Find(ctx context.Context, client *pve.Client, name string, events event.Sink) (*Guest, error) {
	name, stack, qualified := strings.Cut(name, ".")
	scope := engine.EveryStack()
	if qualified {
		scope = engine.WholeStack(stack)
	}
	if !manifest.ValidName(name) || (qualified && !manifest.ValidStack(stack)) {
		return nil, report.Errorf(report.InvalidInput, "that cannot be a VM's name").Fix("write VM, or VM.STACK")
	}
	list := engine.Request{Command: engine.List, Scope: scope}
	listing := engine.New(client, 0).Do(ctx, list, engine.Controls{Events: events})
	if listing.Error != nil {
		return nil, listing.Error
	}
	row, err := only(listing, name)
	if err != nil {
		return nil, err
	}
	switch {
	case row.State == report.Unreachable:
		return nil, report.Errorf(report.NodeUnreachable, "%s is on %s, which does not answer", name, row.Node).
			Fix("bring the node back")
	case row.Status != "running":
		return nil, stopped(name)
	}
	vm, err := observe.Find(ctx, client, pve.VMRef{Node: row.Node, VMID: row.VMID})
	if observe.Absent(err) || (err == nil && !vm.Is(row.Stack, name)) {
		return nil, report.Errorf(report.VMLost, "%s was removed just now", name)
	}
	return &Guest{Row: row, client: client, vm: vm, events: events}, err
}

func stopped(name string) error {
	return report.Errorf(report.WaitFailed, "%s is not running", name).Fix("start it, as with seedd up --start")
}

func only(listing report.Report, name string) (report.VM, error) {
	var found []report.VM
	var names, full []string
	for _, row := range listing.VMs {
		if names = append(names, row.Name); row.Name == name {
			found, full = append(found, row), append(full, name+"."+row.Stack)
		}
	}
	switch full = slices.Compact(full); {
	case len(found) == 1:
		return found[0], nil
	case len(full) > 1:
		return report.VM{}, report.Errorf(report.InvalidInput, "several stacks have a VM called %s", name).
			Fix("write one of %s", strings.Join(full, ", "))
	case len(found) > 1:
		return report.VM{}, report.Errorf(report.Duplicate, "VMs %d and %d both carry the mark of %s",
			found[0].VMID, found[1].VMID, full[0]).Fix("remove one of them")
	}
	// The guests of an offline node lose their names.
	if i := slices.Index(names, ""); i >= 0 {
		return report.VM{}, report.Errorf(report.NodeUnreachable, "%s may be VM %d, whose node %s does not answer",
			name, listing.VMs[i].VMID, listing.VMs[i].Node).Fix("bring the node back")
	}
	failure := report.Errorf(report.InvalidInput, "no VM with seedd's mark is called %s", name)
	if closest := diag.Closest(name, names); closest != "" {
		return report.VM{}, failure.Fix("did you mean %s?", closest)
	}
	return report.VM{}, failure.Fix("seedd ls lists them")
}
