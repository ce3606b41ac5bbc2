package plan

import (
	"slices"
	"strconv"

	"seedd/internal/engine/observe"
	"seedd/internal/manifest"
	"seedd/internal/report"
)

func (p *planner) findTemplates(spec *manifest.VM) ([]observe.Guest, error) {
	if p.templates[spec.Template] == nil {
		p.templates[spec.Template] = p.cluster.TemplatesNamed(spec.Template)
	}
	all := p.templates[spec.Template]
	if len(all) == 0 {
		return nil, p.unknownTemplate(spec.Template)
	}
	var usable []observe.Guest
	for _, template := range all {
		if i := slices.IndexFunc(usable, func(g observe.Guest) bool { return g.Node == template.Node }); i >= 0 {
			return nil, report.Conflict("template", "templates %d and %d on %s are both called %q",
				usable[i].VMID, template.VMID, template.Node, spec.Template).Fix("name one by its VMID")
		}
		if p.cluster.Templates[template.VMID] != nil {
			usable = append(usable, template)
		}
	}
	if len(usable) == 0 {
		return nil, report.Errorf(report.NodeUnreachable,
			"template %s is on %s, which does not answer", spec.Template, all[0].Node).
			Fix("bring %s back, or keep a template of that name on each node", all[0].Node)
	}
	return usable, nil
}

func (p *planner) unknownTemplate(name string) error {
	var known []string
	for _, guest := range p.cluster.SortedGuests() {
		switch {
		case guest.Template && !guest.Container:
			known = append(known, guest.Name)
		case p.Confined, guest.Name != name && strconv.Itoa(guest.VMID) != name:
		case guest.Container:
			return report.Conflict("template", "%s is a container", name).Fix("name a VM's template")
		default:
			return report.Conflict("template", "%s is a guest, not a VM template", name).
				Fix("convert it with: qm template %d", guest.VMID)
		}
	}
	hint := choices(name, "templates", known)
	if p.cluster.HiddenRisk {
		return report.Conflict("template", "template %q does not exist, or is hidden from this token", name).
			Fix("%s (a template shows only with VM.Audit on it, and a new token starts with no privileges)", hint)
	}
	if len(p.cluster.Online()) < len(p.cluster.Nodes) {
		hint += " (it may also be on a node that does not answer)"
	}
	return report.Conflict("template", "template %q does not exist", name).Fix("%s", hint)
}
