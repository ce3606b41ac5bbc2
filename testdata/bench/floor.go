package main

import (
	"time"

	"seedd/internal/pvesim"
)

// floor is the least time in which a cluster of three nodes can clone, seed, verify and start that many VMs from
// one template on shared storage: the longest chain of tasks, or the busiest lock or worker pool.
// It comes from the profile alone, and allows nothing for connecting, looking or polling.
func floor(profile pvesim.Latency, vms int, drive bool) time.Duration {
	const nodes, workers = 3, 3
	chain := max(profile.LinkedClone, profile.Upload+profile.HashCheck) + profile.ConfigWrite + profile.Start +
		profile.ConfigWrite // the last write marks it ready
	storageLock := time.Duration(vms) * profile.CloneLock
	if drive {
		storageLock += time.Duration(vms) * profile.Free
	}
	// The template's node takes every clone call, and its share of the calls to upload, hash, configure and start.
	workerPool := time.Duration(vms+4*vms/nodes) * profile.Request / workers
	return max(chain, storageLock, workerPool)
}
