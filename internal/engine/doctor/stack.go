package doctor

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"seedd/internal/engine/access"
	"seedd/internal/engine/observe"
	"seedd/internal/engine/plan"
	"seedd/internal/manifest"
	"seedd/internal/report/diag"
	"seedd/pve"
)

// plainStack stands in for a manifest: one VM from the first template, or else from an image, in a pool if the token
// may create VMs there.
func (e *exam) plainStack(ctx context.Context) (*manifest.Stack, error) {
	cluster, err := observe.Survey(ctx, e.client)
	if err != nil {
		return nil, err
	}
	rules, err := e.client.Permissions(ctx, "")
	if err != nil {
		return nil, err
	}
	settings := map[string][]string{"name": {"plain"}, "template": {anyTemplate}}
	if templates := visibleTemplates(cluster); len(templates) > 0 {
		settings["template"] = []string{strconv.Itoa(templates[0].VMID)}
	} else if canImport(cluster) {
		settings = map[string][]string{"name": {"plain"}, "image": {"debian-13"}}
	}
	for _, path := range slices.Sorted(maps.Keys(rules)) {
		_, creates := rules[path]["VM.Allocate"]
		if pool, ok := strings.CutPrefix(path, "/pool/"); ok && creates && !rules["/vms"]["VM.Allocate"] {
			settings["pool"] = []string{pool}
			break
		}
	}
	return manifest.Load(ctx, manifest.Single(settings), manifest.Options{File: manifest.Flags, Stack: "seedd-doctor"})
}

// checkStack plans the stack's creation as if none of it existed, and the update and removal of what does.
func (e *exam) checkStack(ctx context.Context, stack *manifest.Stack, cluster *observe.Cluster, given bool) error {
	empty := withoutStack(stack, cluster)
	opts := plan.Options{Now: time.Now()}
	update, updateFaults := plan.Up(stack, cluster, opts)
	creation, faults := plan.Up(stack, empty, opts)
	var guess guesses
	var surely diag.List // faults that no grant can mend
	if len(faults) > 0 {
		guess.fillIn(empty, stack)
		creation, surely = plan.Up(stack, empty, opts)
	}

	missing, err := e.missing(ctx, cluster.Version, creation, update, plan.DownAll(stack.Name, cluster, opts))
	if err != nil {
		return err
	}
	hidden := guess.hidden(missing)
	if faults = append(faults, updateFaults...); len(hidden) > 0 {
		faults = slices.DeleteFunc(surely, guess.blamedBy)
	}
	forbidden, err := access.Forbidden(ctx, e.client, cluster, creation)
	if err != nil {
		return err
	}
	e.checkPlan(stack, creation, append(faults, forbidden...), hidden, given)
	e.checkCloudInitDrives(creation)
	complete := !slices.ContainsFunc(creation.Steps, func(s *plan.Step) bool { return !s.Writes() })
	e.RunAgain = len(missing) > 0 && (len(guess) > 0 || !complete)
	e.checkPrivileges(missing, len(guess) == 0 && complete, given)

	w := &writer{client: e.client, guess: guess}
	e.Commands, err = w.commands(ctx, access.Grants(missing))
	if err != nil {
		return err
	}
	if err := e.checkPools(ctx, stack, cluster, missing); err != nil {
		return err
	}
	err = e.offerOptions(ctx, w, access.Options(creation, cluster.Version, onlineNames(cluster)), missing)
	e.Missing, e.Blanks, e.Notes = guess.named(access.Grants(missing)), w.blanks, w.notes
	return err
}

// withoutStack returns a copy of the cluster as it would be after down.
func withoutStack(stack *manifest.Stack, cluster *observe.Cluster) *observe.Cluster {
	empty := *cluster
	empty.VMs, empty.Unread, empty.Seeds = nil, nil, nil
	empty.Guests, empty.Templates = maps.Clone(cluster.Guests), maps.Clone(cluster.Templates)
	for _, vm := range cluster.VMs {
		if vm.Marked && vm.Mark.Stack == stack.Name {
			delete(empty.Guests, vm.VMID)
		}
	}
	return &empty
}

func distinct(stack *manifest.Stack, of func(manifest.VM) string) []string {
	var values []string
	for _, vm := range stack.VMs {
		if value := of(vm); value != "" && !slices.Contains(values, value) {
			values = append(values, value)
		}
	}
	return values
}

// missing leaves out what single VMs lack if the grant for new ones, on their pool or on /vms, is about to cover them.
func (e *exam) missing(
	ctx context.Context, version pve.Version, creation, update, removal *plan.Plan,
) ([]access.Need, error) {
	missing, err := access.Missing(ctx, e.client, access.Needs(creation, version))
	if err != nil {
		return nil, err
	}
	existing := &plan.Plan{Steps: slices.Concat(update.Steps, removal.Steps)}
	existing.Steps = slices.DeleteFunc(existing.Steps, func(s *plan.Step) bool { return s.Existing() == nil })
	more, err := access.Missing(ctx, e.client, access.Needs(existing, version))
	coming := map[string]bool{}
	for _, need := range missing {
		if !strings.HasPrefix(need.Paths[0], "/vms/") {
			coming[need.Privileges[0]] = true
		}
	}
	return append(missing, slices.DeleteFunc(more, func(n access.Need) bool {
		return strings.HasPrefix(n.Paths[0], "/vms/") && coming[n.Privileges[0]]
	})...), err
}

func (e *exam) checkPlan(stack *manifest.Stack, creation *plan.Plan, faults diag.List, hidden []string, given bool) {
	before := len(e.Checks)
	for _, fault := range faults {
		if given {
			e.add("manifest", Failed, fault.Hint, "%s: %s", fault.Position, fault.Message)
		} else if stack.VMs[0].Template != anyTemplate {
			e.add("plain VM", Warning, fault.Hint, "%s", fault.Message)
		}
	}
	if !given {
		return
	}
	for _, step := range creation.Steps {
		if refusal, ok := step.Work.(*plan.Refuse); ok && refusal.Err.Key == "" {
			e.fail("manifest", refusal.Err)
		}
	}
	if len(hidden) > 0 {
		e.add("manifest", Unknown, "", "hidden from %s, or not there: %s", e.User, some(hidden))
	}
	if len(e.Checks) == before {
		e.add("manifest", Passed, "", "stack %s fits this cluster", stack.Name)
		for _, warning := range creation.Warnings {
			e.add("manifest", Warning, "", "%s", warning)
		}
	}
}

// checkCloudInitDrives tells what a template's own cloud-init drive costs, where there is more than one VM to make.
func (e *exam) checkCloudInitDrives(creation *plan.Plan) {
	clones := map[int]int{}
	for _, step := range creation.Steps {
		create := step.Creation()
		if create == nil || create.Clone == nil {
			continue
		}
		template, drives := create.Clone.Template.VMID, create.Clone.Config.Drives()
		i := slices.IndexFunc(drives, pve.Drive.CloudInit)
		if clones[template]++; clones[template] == 2 && i >= 0 {
			e.add("speed", Warning,
				fmt.Sprintf("unless another tool needs it, run: qm set %d --delete %s", template, drives[i].Slot),
				"template %d has a cloud-init drive that seedd does not use: copying and removing it takes each VM "+
					"two more turns at the lock of storage %s", template, pve.StorageOf(drives[i].Volume))
		}
	}
}

func (e *exam) checkPrivileges(missing []access.Need, sure, given bool) {
	purpose, hint := "to create, update and remove this stack", ""
	if !given {
		purpose, hint = "for one plain VM", "seedd doctor MANIFEST checks exactly what a manifest needs"
	}
	switch {
	case len(missing) > 0:
		e.add("privileges", Failed, hint, "not enough %s", purpose)
	case sure:
		e.add("privileges", Passed, hint, "enough %s", purpose)
	default:
		e.add("privileges", Unknown, hint, "none is known to be missing, but not every VM could be planned")
	}
}

// checkPools offers to create each pool that cannot be seen. One that the token would see, if it existed, is a fault.
func (e *exam) checkPools(
	ctx context.Context, stack *manifest.Stack, cluster *observe.Cluster, missing []access.Need,
) error {
	for _, pool := range distinct(stack, func(vm manifest.VM) string { return vm.Pool }) {
		if slices.Contains(cluster.Pools, pool) {
			continue
		}
		path, create := "/pool/"+pool, "pveum pool add "+quote(pool)
		held, err := e.client.Permissions(ctx, path)
		if err != nil {
			return err
		}
		needed := slices.ContainsFunc(missing, func(n access.Need) bool { return n.Paths[0] == path })
		if _, wouldSee := held[path]["Pool.Audit"]; wouldSee {
			e.add("pool", Failed, "", "pool %s does not exist", pool)
			e.Commands = slices.Insert(e.Commands, 0, create)
		} else if len(held[path]) == 0 && needed {
			e.Commands = slices.Insert(e.Commands, 0, create)
		}
	}
	return nil
}

func (e *exam) offerOptions(ctx context.Context, w *writer, options []access.Option, required []access.Need) error {
	for _, option := range options {
		lacking, err := access.Missing(ctx, e.client, option.Needs)
		if err == nil && len(lacking) > 0 && len(option.Otherwise) > 0 {
			var also []access.Need
			if also, err = access.Missing(ctx, e.client, option.Otherwise); len(also) == 0 {
				lacking = nil
			}
		}
		if err != nil {
			return err
		}
		if len(lacking) > 0 && len(access.Beyond(lacking, required)) == 0 {
			continue
		}
		commands, err := w.commands(ctx, access.Grants(lacking))
		if err != nil {
			return err
		}
		e.Optional = append(e.Optional, Option{
			Name: option.Name, Buys: option.Buys, Granted: len(lacking) == 0, Commands: commands,
		})
	}
	return nil
}
