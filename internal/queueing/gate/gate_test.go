package gate_test

import (
	"context"
	"slices"
	"testing"
	"testing/synctest"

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
func width(t *testing.T, set *gate.Set, req gate.Request) int {
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	req.Queued = func(gate.Key) { cancel() }
	for n := 0; ; n++ {
		pass, err := set.Enter(ctx, req)
		if err != nil {
			return n
		}
		defer pass.Abandon()
	}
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
		if got := width(t, &set, at(idle)); got != 1 {
			t.Errorf("the idle gate has room for %d", got)
		}
		first.Leave(false)
		if got := []string{<-order, <-order, <-order}; !slices.Equal(got, []string{"finishing", "early", "late"}) {
			t.Errorf("order %v", got)
		}
	})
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
