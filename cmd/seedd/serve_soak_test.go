//go:build soak && linux

package main

import (
	"slices"
	"syscall"
	"testing"
	"time"

	"seedd/internal/database/databasetest"
	"seedd/internal/pvesim"
	"seedd/internal/simtest/servicetest"
)

func TestTwoHundredJobsSurviveFiveKills(t *testing.T) { surviveKills(t, 20, 200, 5) }

func TestTwoHundredJobsSurviveTheLossOfAReplica(t *testing.T) {
	store, cluster := databasetest.Postgres(t), servicetest.NewCluster(t, pvesim.Fast())
	doomed := startDaemon(t, cluster, "--database", store.URL, "--verbose")
	survivor := startDaemon(t, cluster, "--database", store.URL, "--verbose")
	crowd := sendCrowd(t, cluster, 20, 200, doomed.Client, survivor.Client)
	crowd.awaitShare(1, 3)
	doomed.end(syscall.SIGKILL)
	killed := time.Now()
	crowd.check(survivor.Client)
	for _, line := range slices.Backward(survivor.log()) {
		if line.Attempt > 1 {
			t.Logf("the last of its jobs was running again %v after the kill", line.Time.Sub(killed).Round(time.Second))
			break
		}
	}
}

// The longer pause outlasts the time to settle, so only seeing the open file helps.
func TestTwoHundredFilesDroppedTogether(t *testing.T) {
	dropFiles(t, 200, 200*time.Millisecond, 2*time.Second)
}
