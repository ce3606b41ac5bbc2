package gate_test

import (
	"slices"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"seedd/internal/queueing/gate"
)

func clone(shared bool) gate.Request {
	return gate.Request{Keys: []gate.Key{gate.Storage("pve1", "disks", shared)}, Kind: "clone"}
}

// busy returns a gate in which that many clones have had their turn at the lock without waiting, and still run.
func busy(t *testing.T, clones int) *gate.Set {
	var set gate.Set
	for range clones {
		enter(t, &set, clone(false)).Saw(true, 0)
	}
	return &set
}

func wantRoom(t *testing.T, set *gate.Set, want int) {
	t.Helper()
	if got := width(t, set, clone(false)); got != want {
		t.Errorf("there is room for %d, want %d", got, want)
	}
}

func TestALocksGateWidensWhileNobodyWaitsThere(t *testing.T) {
	for clones, want := range map[int]int{0: 2, 1: 2, 2: 3, 5: 6, 40: 12} {
		synctest.Test(t, func(t *testing.T) { wantRoom(t, busy(t, clones), want) })
	}
}

func TestALongWaitNarrowsAGateUntilItIsSeenToHaveBeenAStrangersDoing(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		set := busy(t, 12)
		waiter := enter(t, set, clone(false))
		waiter.Saw(true, 2*time.Second)
		wantRoom(t, set, 3)
		waiter.Leave(false)
		for range 12 {
			enter(t, set, clone(false)).Leave(false)
		}
		wantRoom(t, set, 12)
	})
}

func TestAWaitInACrowdIsNoSignOfLongTurnsOnceTheCrowdHasGone(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		set := busy(t, 12)
		var crowd []*gate.Pass
		for range 12 {
			crowd = append(crowd, enter(t, set, clone(false)))
		}
		crowd[0].Saw(true, 3*time.Second)
		for _, pass := range crowd[1:] {
			pass.Saw(true, 0)
		}
		wantRoom(t, set, 12)
	})
}

func TestTimeoutsBehindOurOwnWorkKeepWorkApartAndThoseBehindAStrangerDoNot(t *testing.T) {
	for firstWaits, want := range map[time.Duration]int{0: 0, 20 * time.Second: 1} {
		synctest.Test(t, func(t *testing.T) {
			var set gate.Set
			first := enter(t, &set, clone(false))
			first.Saw(true, firstWaits)
			for range 2 {
				second := enter(t, &set, clone(false))
				<-time.After(11 * time.Second)
				second.Leave(true)
			}
			wantRoom(t, &set, want)
		})
	}
}

func TestNobodyJoinsThoseWhoWaitAtANodesOwnLock(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		set := busy(t, 12)
		waiter := enter(t, set, clone(false))
		waiter.Saw(false, time.Second)
		wantRoom(t, set, 0)
		waiter.Saw(true, time.Second)
		wantRoom(t, set, 6)
	})
}

func TestWorkThatIsStuckHoldsUpTheRestForAMinuteAtMost(t *testing.T) {
	for _, shared := range []bool{true, false} {
		synctest.Test(t, func(t *testing.T) {
			var set gate.Set
			began := time.Now()
			for range 3 {
				defer enter(t, &set, clone(shared)).Abandon()
			}
			if waited := time.Since(began); waited > 62*time.Second {
				t.Errorf("the third waited for %s", waited)
			}
		})
	}
}

func TestBriefWorkFollowsCloselyWhileTheFirstReplyIsLate(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const clones, took = 50, 100 * time.Millisecond
		var set gate.Set
		var all sync.WaitGroup
		defer enter(t, &set, clone(true)).Abandon()
		began := time.Now()
		for range clones {
			all.Go(func() {
				defer enter(t, &set, clone(true)).Leave(false)
				<-time.After(took)
			})
		}
		all.Wait()
		if limit := clones * took * 3 / 4; time.Since(began) > limit {
			t.Errorf("they took %s, want at most %s", time.Since(began), limit)
		}
	})
}

// The lock here is polled: whoever finds it taken sleeps for a second.
func TestBriefWorkFollowsEverCloserToAPolledLockAndSeldomMeetsThere(t *testing.T) {
	const clones, took = 100, 300 * time.Millisecond
	for _, held := range []time.Duration{took / 10, took / 2, took} {
		synctest.Test(t, func(t *testing.T) {
			var set gate.Set
			var all sync.WaitGroup
			var lock sync.Mutex
			began, sleeps := time.Now(), make([]bool, clones)
			for i := range clones {
				all.Go(func() {
					defer enter(t, &set, clone(true)).Leave(false)
					for !lock.TryLock() {
						sleeps[i] = true
						<-time.After(time.Second)
					}
					<-time.After(held - time.Millisecond)
					lock.Unlock()
					<-time.After(took - held + time.Millisecond)
				})
			}
			all.Wait()
			slept := len(slices.DeleteFunc(sleeps, func(slept bool) bool { return !slept }))
			if limit := clones*held*5/4 + 6*time.Second; time.Since(began) > limit || slept > clones/5 {
				t.Errorf("holding it for %s took %s, want at most %s; %d slept", held, time.Since(began), limit, slept)
			}
		})
	}
}
