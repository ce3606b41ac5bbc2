package main

import (
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	"seedd/internal/pvesim"
)

func isWrite(r pvesim.Request) bool { return r.Method != http.MethodGet }

func isAboutTasks(r pvesim.Request) bool { return !isWrite(r) && strings.Contains(r.Path, "/tasks") }

// polls are the questions about tasks that follow the first write. Earlier ones are part of looking around.
func polls(requests []pvesim.Request) (found []pvesim.Request) {
	written := false
	for _, r := range requests {
		if written = written || isWrite(r); written && isAboutTasks(r) {
			found = append(found, r)
		}
	}
	return found
}

func (b bench) longClone() ([]result, error) {
	w, err := b.newWork(1, "full")
	if err != nil {
		return nil, err
	}
	profile := pvesim.Fast()
	profile.FullClone, profile.Jitter = 6*time.Minute, 0
	o, err := b.up(withProfile(profile), w)
	if err != nil {
		return nil, err
	}
	isClone := func(e pvesim.Effect) bool { return e.Kind == pvesim.VMCreated }
	cloned := o.journal[slices.IndexFunc(o.journal, isClone)].Time
	next := slices.IndexFunc(o.requests, func(r pvesim.Request) bool { return r.Time.After(cloned) && isWrite(r) })
	if next < 0 {
		return nil, errors.New("no write followed the clone")
	}
	asked := len(slices.DeleteFunc(polls(o.requests), func(r pvesim.Request) bool {
		return !strings.Contains(r.Path, ":qmclone:")
	}))
	delay := o.requests[next].Time.Sub(cloned)
	return []result{
		{"polls for a six-minute clone", "", "under 100", fmt.Sprint(asked), judge(asked < 100)},
		{"from its end to the next write", "", "at most 5 s", show(delay), judge(delay <= 5*time.Second)},
	}, nil
}

func (b bench) down() ([]result, error) {
	w, err := b.newWork(fleetSize, "linked")
	if err != nil {
		return nil, err
	}
	c, err := b.newCluster(withProfile(pvesim.Fast()))
	if err != nil {
		return nil, err
	}
	defer c.Close()
	made, err := b.upOn(c, w)
	if err != nil {
		return nil, err
	}
	used, err := c.run(b.seedd, "down", w.manifest, "--yes")
	if state := c.State(); err == nil && (len(state.VMs) != c.others || len(state.ISOs) > 0) {
		err = errors.New("VMs or seeds are left")
	}
	o := outcome{usage: used, requests: c.Requests()[len(made.requests):], timeouts: c.LockTimeouts() - made.timeouts}
	return []result{{
		"down of 50 VMs, fast profile", "", "at most 10 requests a VM", o.describe(),
		judge(len(o.requests) <= 10*fleetSize),
	}}, err
}

// unchanged only counts requests, so its cluster takes no time.
func (b bench) unchanged() ([]result, error) {
	const vms, limit = 200, 200 + 20
	w, err := b.newWork(vms, "linked")
	if err != nil {
		return nil, err
	}
	c, err := b.newCluster(withProfile(pvesim.Instant()))
	if err != nil {
		return nil, err
	}
	defer c.Close()
	if _, err := b.upOn(c, w); err != nil {
		return nil, err
	}
	again, err := b.upOn(c, w)
	if err != nil {
		return nil, err
	}
	all := len(again.requests)
	writes := all - len(slices.DeleteFunc(again.requests, isWrite))
	return []result{{
		"nothing to do, 200 VMs", "", fmt.Sprintf("at most %d requests, no write", limit),
		fmt.Sprintf("%d requests, %d writes", all, writes),
		judge(all <= limit && writes == 0 && len(again.journal) == 0),
	}}, nil
}

func (b bench) crowded() ([]result, error) {
	w, err := b.newWork(1, "linked")
	if err != nil {
		return nil, err
	}
	scenario := withProfile(pvesim.Fast())
	empty, err := b.up(scenario, w)
	if err != nil {
		return nil, err
	}
	for i, count := range []int{667, 667, 666} {
		node := scenario.Nodes[i].Name
		scenario.VMs = append(scenario.VMs,
			pvesim.VM{ID: 10000 + 1000*i, Count: count, Name: "other-" + node, Node: node})
	}
	full, err := b.up(scenario, w)
	if err != nil {
		return nil, err
	}
	more := len(full.requests) - len(empty.requests)
	return []result{{
		"1 VM among 2,000 others", "", "at most 10 more requests",
		fmt.Sprintf("%+d: %d against %d, in %s", more, len(full.requests), len(empty.requests), show(full.wall)),
		judge(more <= 10),
	}}, nil
}
