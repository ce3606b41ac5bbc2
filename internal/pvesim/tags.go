package pvesim

import (
	"cmp"
	"slices"
)

func (p *proc) mayRetag(id int, before, after string) error {
	if err := p.need(vmACLPath(id), "VM.Config.Options"); err != nil || p.may("/", "Sys.Modify") {
		return err
	}
	old, wanted := splitList(before), splitList(after)
	for _, tag := range slices.Concat(old, wanted) {
		if slices.Contains(old, tag) != slices.Contains(wanted, tag) && !p.tagIsFree(tag) {
			return forbidden("/, Sys.Modify for modifying tag '" + tag + "'")
		}
	}
	return nil
}

func (p *proc) tagIsFree(tag string) bool {
	policy := p.scenario.TagPolicy
	if cmp.Or(policy.Allow, "free") == "free" {
		return !slices.Contains(policy.Registered, tag)
	}
	return slices.Contains(p.allowedTags(), tag)
}

func (p *proc) allowedTags() []string {
	policy, privileged := p.scenario.TagPolicy, p.may("/", "Sys.Modify")
	tags := []string{}
	if policy.Allow != "none" || privileged {
		tags = append(tags, policy.List...)
	}
	if privileged || (policy.Allow != "none" && policy.Allow != "list") {
		for _, v := range p.vms {
			if v.config["tags"] != "" && (privileged || p.may(vmACLPath(v.id), "VM.Audit")) {
				tags = append(tags, splitList(v.config["tags"])...)
			}
		}
	}
	if privileged {
		tags = append(tags, policy.Registered...)
	} else {
		tags = slices.DeleteFunc(tags, func(tag string) bool { return slices.Contains(policy.Registered, tag) })
	}
	slices.Sort(tags)
	return slices.Compact(tags)
}

// showOptions knows only the datacenter's options for tags.
func (r *call) showOptions() (any, error) {
	type access struct {
		Allow string   `json:"user-allow,omitempty"`
		List  []string `json:"user-allow-list,omitempty"`
	}
	options := struct {
		Allowed    []string `json:"allowed-tags"`
		Access     access   `json:"user-tag-access,omitzero"`
		Registered []string `json:"registered-tags,omitempty"`
	}{Allowed: r.allowedTags()}
	if policy := r.scenario.TagPolicy; r.may("/", "Sys.Audit") {
		options.Access, options.Registered = access{policy.Allow, policy.List}, policy.Registered
	}
	return options, nil
}
