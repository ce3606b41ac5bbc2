package retry_test

import (
	"context"
	"errors"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"seedd/internal/queueing/retry"
	"seedd/pve"
)

func TestTheKindOrTheMarkDecidesTheAttempts(t *testing.T) {
	flaky, invalid := &pve.Error{Kind: pve.Flaky}, &pve.Error{Kind: pve.Invalid}
	for name, test := range map[string]struct {
		err      error
		attempts int
	}{
		"it passes":           {flaky, 16},
		"it passes, but stop": {retry.Stop(flaky), 1},
		"it stays":            {invalid, 1},
		"it stays, but again": {retry.Again(invalid), 16},
		"a lock":              {&pve.Error{Kind: pve.Locked}, 40},
	} {
		synctest.Test(t, func(t *testing.T) {
			attempts := 0
			err := retry.Do(t.Context(), nil, func() error {
				if attempts++; attempts == 40 {
					return retry.Stop(test.err)
				}
				return test.err
			})
			if attempts != test.attempts || pve.KindOf(err) != pve.KindOf(test.err) {
				t.Errorf("%s: %d attempts, %#v", name, attempts, err)
			}
		})
	}
}

func TestTheTimeLimitQuotesTheFailureBeforeIt(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
		defer cancel()
		var failure error = &pve.Error{Kind: pve.NodeDown, Message: "node pve3 does not answer"}
		err := retry.Do(ctx, func(error) { failure = nil }, func() error {
			if failure == nil {
				<-ctx.Done()
				return ctx.Err()
			}
			return failure
		})
		if !errors.Is(err, context.DeadlineExceeded) || !strings.Contains(err.Error(), "pve3") {
			t.Error(err)
		}
	})
}
