package limits

import (
	"context"
	"maps"
	"slices"
	"strconv"

	"seedd/internal/engine"
	"seedd/internal/report"
	"seedd/internal/service/tokens"
	"seedd/pve"
)

// sums are amounts by the keys of tokens.Limits.Sums.
type sums map[string]int64

func sumsOf(uses *report.Uses) sums {
	if uses == nil {
		return sums{tokens.MaxVMs: 1}
	}
	return sums{
		tokens.MaxVMs: 1, tokens.MaxCores: uses.Cores,
		tokens.MaxMemory: uses.MemoryBytes, tokens.MaxDisk: uses.DiskBytes,
	}
}

func (s sums) add(other sums) {
	for key, amount := range other {
		s[key] += amount
	}
}

// ledger is what each of a token's stacks uses, and what a plan would add to one of them.
type ledger struct {
	grant tokens.Grant
	used  map[string]sums // by stack
	asked sums
}

// CheckPlan refuses a plan that would take the token beyond its limits, as the cluster is now.
func CheckPlan(ctx context.Context, cluster *engine.Engine, grant tokens.Grant, plan report.Report) error {
	if err := checkInherited(grant, plan); err != nil || !counts(grant, plan) {
		return err
	}
	l, err := readLedger(ctx, cluster, grant, plan)
	if err != nil {
		return err
	}
	return l.check()
}

func counts(grant tokens.Grant, plan report.Report) bool {
	return len(grant.Limits.Sums) > 0 && slices.ContainsFunc(plan.VMs,
		func(vm report.VM) bool { return vm.Uses != nil })
}

// readLedger gives no credit for what the plan removes or shrinks, since that part of it may fail.
func readLedger(ctx context.Context, cluster *engine.Engine, grant tokens.Grant, plan report.Report) (*ledger, error) {
	scope := engine.SomeStacks(grant.Allows)
	listing := cluster.Do(ctx, engine.Request{Command: engine.List, Scope: scope}, engine.Controls{})
	if listing.Error != nil {
		return nil, listing.Error
	}
	l, before := &ledger{grant: grant, used: map[string]sums{}, asked: sums{}}, map[string]sums{}
	for _, vm := range listing.VMs {
		if vm.Uses == nil && limitsSizes(grant) {
			return nil, report.Errorf(report.NodeUnreachable,
				"the limits of token %s cannot be checked: %s of stack %s is on %s, which does not answer",
				grant.Name, vm.Name, vm.Stack, vm.Node).Fix("bring %s back, and run this again", vm.Node)
		}
		if l.of(vm.Stack).add(sumsOf(vm.Uses)); vm.Stack == plan.Stack {
			before[vm.Name] = sumsOf(vm.Uses)
		}
	}
	for _, vm := range plan.VMs {
		if vm.Uses != nil {
			for key, amount := range sumsOf(vm.Uses) {
				l.asked[key] += max(0, amount-before[vm.Name][key])
			}
		}
	}
	return l, nil
}

func limitsSizes(grant tokens.Grant) bool {
	_, ofVMs := grant.Limits.Sums[tokens.MaxVMs]
	return !ofVMs || len(grant.Limits.Sums) > 1
}

func (l *ledger) of(stack string) sums {
	if l.used[stack] == nil {
		l.used[stack] = sums{}
	}
	return l.used[stack]
}

// check passes what asks for no more, so that a token which is beyond a lowered limit can still shrink.
func (l *ledger) check() error {
	used, f := sums{}, faults{Grant: l.grant}
	for _, stack := range l.used {
		used.add(stack)
	}
	for _, key := range slices.Sorted(maps.Keys(l.grant.Limits.Sums)) {
		if most := l.grant.Limits.Sums[key]; l.asked[key] > 0 && used[key]+l.asked[key] > most {
			f.add("%s is %s, with %s in use and %s more asked for",
				key, format(key, most), format(key, used[key]), format(key, l.asked[key]))
		}
	}
	return f.err("ask for less, or first remove some of the token's VMs")
}

func format(key string, amount int64) string {
	if key == tokens.MaxMemory || key == tokens.MaxDisk {
		return pve.FormatSize(amount)
	}
	return strconv.FormatInt(amount, 10)
}
