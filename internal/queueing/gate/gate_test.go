package gate_test

import (
	"context"
	"slices"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"seedd/internal/queueing/gate"
)

func enter(t *testing.T, set *gate.Set, req gate.Request) *gate.Pass {
	t.Helper()
	pass, err := set.Enter(t.Context(), req)
	if err != nil {
		t.Fatal(err)
	}
	return pass
}

func at(keys ...gate.Key) gate.Request { return gate.Request{Keys: keys} }

// width counts how many get in without waiting.
func width(t *testing.T, set *gate.Set, key gate.Key) int {
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	for n := 0; ; n++ {
		pass, err := set.Enter(ctx, gate.Request{Keys: []gate.Key{key}, Queued: func(gate.Key) { cancel() }})
		if err != nil {
			return n
		}
		defer pass.Abandon()
	}
}

func TestAGateNarrowsAfterALockTimeoutAndWidensAgain(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var set gate.Set
		key := gate.Storage("pve1", "local-lvm", false)
		widths := []int{width(t, &set, key)}
		for _, crowded := range []bool{true, true, false, false} {
			enter(t, &set, at(key)).Leave(crowded)
			widths = append(widths, width(t, &set, key))
		}
		if want := []int{2, 1, 1, 2, 3}; !slices.Equal(widths, want) {
			t.Errorf("widths %v, want %v", widths, want)
		}
	})
}

func TestWaitingWorkHoldsNoGateAndFinishingWorkGoesFirst(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var set gate.Set
		busy, idle := gate.Only("busy"), gate.Only("idle")
		first := enter(t, &set, at(busy))
		order := make(chan string, 3)
		for _, name := range []string{"early", "late", "finishing"} {
			go func() {
				defer enter(t, &set,
					gate.Request{Keys: []gate.Key{idle, busy}, Finishing: name == "finishing"}).Leave(false)
				order <- name
			}()
			synctest.Wait()
		}
		if got := width(t, &set, idle); got != 1 {
			t.Errorf("the idle gate has room for %d", got)
		}
		first.Leave(false)
		if got := []string{<-order, <-order, <-order}; !slices.Equal(got, []string{"finishing", "early", "late"}) {
			t.Errorf("order %v", got)
		}
	})
}

func TestASharedStoragesGateLetsTheNextFollowOnceTheLockIsProbablyFree(t *testing.T) {
	const ms = time.Millisecond
	for took, want := range map[time.Duration][]time.Duration{
		200 * ms:  {0, 200 * ms, 300 * ms, 400 * ms},
		2000 * ms: {0, 2000 * ms, 3650 * ms, 5300 * ms},
		5000 * ms: {0, 5000 * ms, 10000 * ms, 15000 * ms},
	} {
		synctest.Test(t, func(t *testing.T) {
			var set gate.Set
			var all sync.WaitGroup
			began, entries := time.Now(), make([]time.Duration, 4)
			for i := range entries {
				all.Go(func() {
					defer enter(t, &set, gate.Request{Keys: []gate.Key{gate.Storage("", "ceph", true)},
						Work: gate.Work{Kind: "clone", Share: 0.5}}).Leave(false)
					entries[i] = time.Since(began)
					<-time.After(took)
				})
				synctest.Wait()
			}
			if all.Wait(); !slices.Equal(entries, want) {
				t.Errorf("work of %s entered at %v, want %v", took, entries, want)
			}
		})
	}
}

func TestSlowWorkWaitsTogetherOnlyAtALockThatTakesTurns(t *testing.T) {
	for _, c := range []struct {
		took        time.Duration
		turns, want int
	}{{2 * time.Second, 2, 7}, {2 * time.Second, 1, 4}, {2 * time.Second, 0, 2}, {200 * time.Millisecond, 2, 2},
		{5 * time.Second, 2, 1}} {
		synctest.Test(t, func(t *testing.T) {
			var set gate.Set
			var all sync.WaitGroup
			var mu sync.Mutex
			inside, most := 0, 0
			count := func(change int) {
				mu.Lock()
				defer mu.Unlock()
				inside += change
				most = max(most, inside)
			}
			request := gate.Request{
				Keys: []gate.Key{gate.Storage("", "ceph", true)},
				Work: gate.Work{Kind: "clone", Share: 0.6, Turns: c.turns},
			}
			for range 40 {
				all.Go(func() {
					defer enter(t, &set, request).Leave(false)
					count(1)
					<-time.After(c.took)
					count(-1)
				})
			}
			if all.Wait(); most != c.want {
				t.Errorf("work of %s with %d turns: %d at once, want %d", c.took, c.turns, most, c.want)
			}
		})
	}
}

func TestAPanicInQueuedKeepsNoPlace(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var set gate.Set
		only := []gate.Key{gate.Only("a file")}
		first, _ := set.Enter(t.Context(), gate.Request{Keys: only})
		func() {
			defer func() { _ = recover() }()
			_, _ = set.Enter(t.Context(), gate.Request{Keys: only, Queued: func(gate.Key) { panic("a bug") }})
		}()
		first.Leave(false)
		_, _ = set.Enter(t.Context(), gate.Request{Keys: only, Queued: func(gate.Key) { t.Fatal("the gate is taken") }})
	})
}
