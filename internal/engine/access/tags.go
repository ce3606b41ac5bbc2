package access

import (
	"context"
	"slices"
	"strings"

	"seedd/internal/engine/observe"
	"seedd/internal/engine/plan"
	"seedd/internal/identity"
	"seedd/internal/report"
	"seedd/pve"
)

// tagPolicy holds the tags that a plan adds or removes, and that the datacenter surely forbids.
type tagPolicy struct {
	forbidden []string
	user      string
}

func (t tagPolicy) check(step *plan.Step) *report.Error {
	tags := slices.DeleteFunc(changedTags(step), func(tag string) bool { return !slices.Contains(t.forbidden, tag) })
	if len(tags) == 0 {
		return nil
	}
	return report.Conflict("tags", "the datacenter's tag policy does not let %s set or remove %s",
		t.user, strings.Join(tags, ", ")).
		Fix("under Datacenter, Options, list them in User Tag Access with the mode list, and not in Registered Tags")
}

func changedTags(step *plan.Step) []string {
	set := step.Target().Diff.Main.Set
	if _, changes := set["tags"]; !changes {
		return nil
	}
	had, gets := before(step).Tags(), set.Tags()
	return slices.DeleteFunc(slices.Concat(gets, had), func(tag string) bool {
		// A static address does without its claim where that is forbidden.
		if _, isClaim := identity.ParseClaim(tag); isClaim && len(step.Spec.Auto()) == 0 {
			return true
		}
		return slices.Contains(had, tag) && slices.Contains(gets, tag)
	})
}

func readTagPolicy(ctx context.Context, client *pve.Client, cluster *observe.Cluster, p *plan.Plan) (tagPolicy, error) {
	var tags []string
	for _, step := range p.Steps {
		if step.Target() != nil {
			tags = append(tags, changedTags(step)...)
		}
	}
	if len(tags) == 0 {
		return tagPolicy{}, nil
	}
	slices.Sort(tags)
	tags, err := forbiddenTags(ctx, client, cluster, p, slices.Compact(tags))
	if err != nil || len(tags) == 0 {
		return tagPolicy{}, err
	}
	lacking, err := Missing(ctx, client, []Need{{Paths: []string{"/"}, Privileges: []string{"Sys.Modify"}}})
	if len(lacking) == 0 {
		return tagPolicy{}, err
	}
	return tagPolicy{tags, client.User()}, err
}

func forbiddenTags(
	ctx context.Context, client *pve.Client, cluster *observe.Cluster, p *plan.Plan, tags []string,
) ([]string, error) {
	policy, err := client.TagPolicy(ctx)
	if err != nil {
		// This only lets a refusal come early, so a gateway that blocks the call is no reason to stop.
		return nil, ctx.Err()
	}
	var forbidden, suspects []string
	for _, tag := range tags {
		allowed, holders := slices.Contains(policy.Allowed, tag), holdersOf(tag, cluster)
		losesLastHolder := len(holders) == 1 && removes(p, holders[0])
		switch {
		case slices.Contains(policy.Registered, tag), !allowed && policy.Mode != "" && policy.Mode != "free":
			forbidden = append(forbidden, tag)
		case policy.Mode == "existing" && !slices.Contains(policy.Listed, tag) && losesLastHolder:
			// The tag would cease to exist with the VM that is replaced.
			forbidden = append(forbidden, tag)
		case !allowed && len(holders) > 0:
			suspects = append(suspects, tag)
		}
	}
	if len(suspects) == 0 {
		return forbidden, nil
	}
	// Without Sys.Audit the mode is hidden, but a free one would allow a tag that a guest had before and has still.
	now, err := client.Resources(ctx)
	return append(forbidden, slices.DeleteFunc(suspects, func(tag string) bool {
		return !slices.ContainsFunc(now.Guests, func(g pve.Guest) bool {
			return slices.Contains(g.Tags, tag) && slices.Contains(cluster.Guests[g.VMID].Tags, tag)
		}) || slices.ContainsFunc(policy.Allowed, func(other string) bool { return strings.EqualFold(other, tag) })
	})...), err
}

func holdersOf(tag string, cluster *observe.Cluster) (vmids []int) {
	for vmid, guest := range cluster.Guests {
		if slices.Contains(guest.Tags, tag) {
			vmids = append(vmids, vmid)
		}
	}
	return vmids
}

func removes(p *plan.Plan, vmid int) bool {
	return slices.ContainsFunc(p.Steps, func(s *plan.Step) bool {
		return s.Removal() != nil && s.Removal().VM.VMID == vmid
	})
}
