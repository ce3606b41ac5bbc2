package main

import (
	"fmt"
	"time"

	"seedd/internal/pvesim"
)

const fleetSize = 50

// oneVM takes the median of several clusters, since one VM does not average out the profile's jitter.
func (b bench) oneVM() ([]result, error) {
	const rounds, allowance = 31, 150 * time.Millisecond
	w, err := b.newWork(1, "linked")
	if err != nil {
		return nil, err
	}
	timed := func(up func(pvesim.Scenario, work) (outcome, error)) func(int) (time.Duration, error) {
		return func(round int) (time.Duration, error) {
			scenario := withProfile(pvesim.Fast())
			scenario.Seed += uint64(round)
			o, err := up(scenario, w)
			return o.wall, err
		}
	}
	ours, err := medians(rounds, timed(b.up))
	if err != nil {
		return nil, err
	}
	least := floor(pvesim.Fast(), 1, true)
	results := []result{{
		"1 VM, fast profile", show(least), "at most " + show(least+allowance),
		fmt.Sprintf("%s, the median of %d", show(ours[0]), rounds), judge(ours[0] <= least+allowance),
	}}
	if b.peer == "" {
		return results, nil
	}
	theirs, err := medians(3, timed(b.peerUp))
	if err != nil {
		return results, err
	}
	lead := ratio(theirs[0], ours[0])
	return append(results, result{
		"1 VM, against the peer", "", "at least 4 x faster",
		fmt.Sprintf("%.1f x: the peer took %s", lead, show(theirs[0])), judge(lead >= 4),
	}), nil
}

// fleet makes 50 VMs from a template with a cloud-init drive, and from one without, where the peer has the same work.
func (b bench) fleet(name string, profile pvesim.Latency, released time.Duration) ([]result, error) {
	w, err := b.newWork(fleetSize, "linked")
	if err != nil {
		return nil, err
	}
	title, scenario := fmt.Sprintf("%d VMs, %s profile", fleetSize, name), withProfile(profile)
	ours, err := b.up(scenario, w)
	if err != nil {
		return nil, err
	}
	results := []result{{
		title + ", with the drive", show(floor(profile, fleetSize, true)),
		"at most the first release's " + show(released), ours.describe(), judge(ours.wall <= released),
	}}
	if b.peer == "" {
		return results, nil
	}
	delete(scenario.Templates[0].Config, "ide2")
	if ours, err = b.up(scenario, w); err != nil {
		return results, err
	}
	theirs, err := b.peerUp(scenario, w)
	return append(results, result{
		title + ", without it", show(floor(profile, fleetSize, false)), "ahead of the peer's " + theirs.describe(),
		ours.describe(), judge(ours.wall < theirs.wall),
	}), err
}

func (o outcome) describe() string {
	return fmt.Sprintf("%s, %.1f requests a VM, %d lock timeouts",
		show(o.wall), float64(len(o.requests))/fleetSize, o.timeouts)
}

func (b bench) scale() ([]result, error) {
	few, _, err := b.cost(100)
	if err != nil {
		return nil, err
	}
	many, peak, err := b.cost(1000)
	if err != nil {
		return nil, err
	}
	growth := ratio(many.cpu, few.cpu)
	memory := result{
		"memory at 1,000 VMs", "", "under 150 MB", fmt.Sprintf("%.0f MB", float64(peak)/1e6), judge(peak < 150e6),
	}
	if peak == 0 {
		memory.figure, memory.verdict = "it is read only on Linux", skipped
	}
	return []result{{
		"CPU time, 100 to 1,000 VMs", "", "at most 12 x",
		fmt.Sprintf("%.1f x: %s to %s, in a run of %s", growth, show(few.cpu), show(many.cpu), show(many.wall)),
		judge(growth <= 12),
	}, memory}, nil
}

func (b bench) cost(vms int) (used usage, peak int, err error) {
	w, err := b.newWork(vms, "linked")
	if err != nil {
		return usage{}, 0, err
	}
	c, err := b.newCluster(withProfile(pvesim.Fast()))
	if err != nil {
		return usage{}, 0, err
	}
	defer c.Close()
	c.watch = func(pid int) { peak = max(peak, peakMemory(pid)) }
	o, err := b.upOn(c, w)
	return o.usage, peak, err
}
