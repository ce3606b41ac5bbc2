// Package parallel runs work side by side. A panic becomes an error, since in a goroutine it would end the process.
package parallel

import (
	"context"
	"fmt"
	"runtime/debug"

	"golang.org/x/sync/errgroup"
)

// Safely returns the error of do, or its panic as an error with the trace.
func Safely(do func() error) (err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("seedd has a bug: %v\n%s", cause, debug.Stack())
		}
	}()
	return do()
}

// Unlimited is the limit of work that queues elsewhere.
const Unlimited = -1

// Each calls do for every item, at most limit at once. The first error ends the others' context, and is returned.
func Each[T any](ctx context.Context, limit int, items []T, do func(ctx context.Context, i int, item T) error) error {
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(limit)
	for i, item := range items {
		group.Go(func() error { return Safely(func() error { return do(ctx, i, item) }) })
	}
	return group.Wait()
}

// All is Each for a few different jobs.
func All(ctx context.Context, jobs ...func(context.Context) error) error {
	return Each(ctx, Unlimited, jobs, func(ctx context.Context, _ int, job func(context.Context) error) error {
		return job(ctx)
	})
}

// Errors calls do for all items at once, and returns the error of each.
func Errors[T any](items []T, do func(i int, item T) error) []error {
	errs := make([]error, len(items))
	var group errgroup.Group
	for i, item := range items {
		group.Go(func() error {
			errs[i] = Safely(func() error { return do(i, item) })
			return nil
		})
	}
	_ = group.Wait()
	return errs
}
