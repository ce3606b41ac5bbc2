package engine

import (
	"context"
	"fmt"
	"slices"

	"seedd/internal/engine/observe"
	"seedd/internal/engine/plan"
	"seedd/internal/report"
)

// Consent is what a request allows beforehand. The zero Consent allows nothing to be destroyed.
type Consent struct {
	Remove  bool // VMs and unused seeds
	Replace bool
	// Limited confines the consent to the VMs in Only, each given by its name or by ConsentName, and to
	// the kept disks that DoomedNames gives.
	Limited bool
	Only    []string
}

// Yes is consent to whatever the plan finds.
func Yes() Consent { return Consent{Remove: true, Replace: true} }

// ConsentName names the very VM of a plan's row, and no later one of that name.
func ConsentName(vm report.VM) string {
	if vm.Instance == "" {
		return vm.Name
	}
	return vm.Name + "@" + vm.Instance
}

// diskName is ConsentName for a kept disk.
func diskName(file report.File) string { return file.Name + "/" + file.Disk + "@" + file.Instance }

// DoomedNames returns what a limited consent calls the VMs and kept disks that a plan would destroy.
func DoomedNames(planned report.Report) (names []string) {
	for _, vm := range planned.VMs {
		if vm.Action.Destroys() {
			names = append(names, ConsentName(vm))
		}
	}
	for _, file := range planned.Files {
		if file.Disk != "" && file.Action.Destroys() {
			names = append(names, diskName(file))
		}
	}
	return names
}

func (c Consent) covers(doomed report.Report) bool {
	unnamed := func(f report.File) bool { return c.Limited && f.Disk != "" && !slices.Contains(c.Only, diskName(f)) }
	if slices.ContainsFunc(doomed.Files, unnamed) {
		return false
	}
	return (c.Remove || len(doomed.Files) == 0) && !slices.ContainsFunc(doomed.VMs, func(vm report.VM) bool {
		allowed := (vm.Action == report.Remove && c.Remove) || (vm.Action == report.Replace && c.Replace)
		named := slices.Contains(c.Only, vm.Name) || slices.Contains(c.Only, ConsentName(vm))
		return !allowed || (c.Limited && !named)
	})
}

// show returns the plan as it is put before a person, with all that each destroy would take.
func (c *command) show(ctx context.Context, p *plan.Plan) report.Report {
	shown := p.Report()
	doomed := make([]*observe.VM, len(p.Steps))
	for i, step := range p.Steps {
		if removal := step.Removal(); removal != nil {
			doomed[i] = removal.VM
		}
	}
	for i, loses := range observe.Losses(ctx, c.client, doomed) {
		shown.VMs[i].Loses = loses
	}
	return shown
}

// askConsent fails unless the plan's destroys, and the deletion of the files, are allowed or agreed to.
func (c *command) askConsent(ctx context.Context, p *plan.Plan, files []report.File) error {
	doomed := onlyDoomed(p.Report(), files)
	count := len(doomed.VMs) + len(doomed.Files)
	if count == 0 || c.Consent.covers(doomed) || (c.Ask != nil && c.Ask(onlyDoomed(c.show(ctx, p), files))) {
		return nil
	}
	first := "an unused seed"
	if len(doomed.VMs) > 0 {
		first = doomed.VMs[0].Name
	} else if file := doomed.Files[0]; file.Disk != "" {
		first = "the kept disk " + file.Disk + " of " + file.Name
	}
	if count > 1 {
		first += fmt.Sprintf(" and %d more", count-1)
	}
	return report.Errorf(report.NotConfirmed, "nothing was changed: this would destroy %s, which needs consent", first).
		Fix("give --yes; through the API, ?prune=true or ?replace=true")
}

func onlyDoomed(planned report.Report, files []report.File) report.Report {
	planned.VMs = slices.DeleteFunc(planned.VMs, func(vm report.VM) bool { return !vm.Action.Destroys() })
	planned.Files = files
	return planned
}
