package plan

import (
	"slices"

	"seedd/internal/engine/observe"
	"seedd/internal/identity"
	"seedd/internal/report"
	"seedd/pve"
)

// Report returns the plan as users see it.
func (p *Plan) Report() report.Report {
	r := report.Report{Stack: p.Stack, VMs: make([]report.VM, len(p.Steps)), Warnings: p.Warnings}
	for i, step := range p.Steps {
		r.VMs[i] = p.Row(step)
	}
	for _, build := range p.Builds {
		r.Images = append(r.Images, build.Row())
	}
	return r
}

// Row returns the step as a plan shows it.
func (p *Plan) Row(s *Step) report.VM {
	row := report.VM{Name: s.Name, Reason: s.Reason, Warnings: slices.Clone(s.Warnings), Uses: s.uses()}
	if p.Stack == "" {
		row.Stack = s.Stack
	}
	s.Work.describe(&row)
	_, kept := s.Work.(*Keep)
	_, switched := s.Work.(*Power)
	switch {
	case s.Spec == nil:
	case switched || (kept && len(s.Spec.NICs) == 0):
		// The power commands read no NICs from the manifest.
		row.Addresses = s.Existing().AddressTexts()
	case kept || s.Target() != nil:
		row.Addresses = s.Spec.StaticAddresses()
	}
	if kept && s.Waits() && s.Existing().Mark.Wait != identity.WaitPassed {
		row.Action = report.Wait
	}
	return row
}

func (c *Create) describe(row *report.VM) {
	row.Action, row.Node, row.VMID = report.Create, c.At.Node, c.At.VMID
	row.Changes = []string{c.Clone.String()}
	if slices.ContainsFunc(c.Clone.Config.Drives(), pve.Drive.CloudInit) {
		row.Changes[0] += ", without its cloud-init drive"
	}
	c.describeTarget(row)
}

func (f *Finish) describe(row *report.VM) {
	describeVM(row, report.Create, f.VM)
	row.Node = f.Node
	f.describeTarget(row)
}

func (u *Update) describe(row *report.VM) {
	describeVM(row, report.Update, u.VM)
	row.Changes = u.Diff.Changes
	u.describeTarget(row)
}

func (r *Replace) describe(row *report.VM) {
	r.New.describe(row)
	row.Action, row.Instance = report.Replace, r.Old.VM.Instance()
}

func (r *Remove) describe(row *report.VM) { describeVM(row, report.Remove, r.VM) }

func (r *Reserve) describe(row *report.VM) { r.For.Work.describe(row) }

func (a *Adopt) describe(row *report.VM) { describeVM(row, report.Adopt, a.VM) }

func (p *Power) describe(row *report.VM) { describeVM(row, p.To, p.VM) }

func (k *Keep) describe(row *report.VM) {
	describeVM(row, report.Keep, k.VM)
	row.RebootNeeded = k.VM.RebootNeeded()
}

func (e *Extra) describe(row *report.VM) { describeVM(row, report.KeepExtra, e.VM) }

func (*Gone) describe(row *report.VM) { row.Action = report.Keep }

func (*Probe) describe(row *report.VM) { row.Action = report.Keep }

func (r *Refuse) describe(row *report.VM) {
	row.Action, row.Node, row.VMID, row.Error = report.CannotPlan, r.At.Node, r.At.VMID, r.Err
	if r.VM != nil {
		describeVM(row, report.CannotPlan, r.VM)
	}
	if r.Err.Code == report.Drift {
		row.Action = report.KeepDrift
	}
}

func describeVM(row *report.VM, action report.Action, vm *observe.VM) {
	row.Action, row.Node, row.VMID, row.Instance = action, vm.Node, vm.VMID, vm.Instance()
	if vm.Mark.Seed != "" {
		row.Seed = &report.Seed{VolID: vm.Mark.Seed}
	}
}

func (t *Target) describeTarget(row *report.VM) {
	row.Warnings = append(row.Warnings, t.Diff.Warnings...)
	if t.Place != nil {
		row.Seed = &report.Seed{VolID: t.Seed, SHA256: t.Place.File.SHA256}
	}
}
