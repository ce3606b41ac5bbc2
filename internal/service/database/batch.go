package database

import (
	"context"
	"database/sql"
	"errors"
	"sync"

	"seedd/internal/queueing/parallel"
)

// batcher lets the changes that arrive during one commit share the next, and with it one flush to disk.
type batcher struct {
	pool *sql.DB
	turn chan struct{} // held while a batch is written

	mu   sync.Mutex
	next *batch // the one that is still taking changes
}

type batch struct {
	changes []Change
	errs    []error // of each change
	err     error   // of the whole
	done    chan struct{}
}

// write does not give up on a change that it has queued: its caller could not know the outcome.
func (b *batcher) write(ctx context.Context, change Change) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	b.mu.Lock()
	if b.next == nil {
		b.next = &batch{done: make(chan struct{})}
	}
	mine, place := b.next, len(b.next.changes)
	mine.changes = append(mine.changes, change)
	b.mu.Unlock()

	if place == 0 {
		b.commit(mine)
	}
	<-mine.done
	if mine.err != nil {
		return mine.err
	}
	return mine.errs[place]
}

func (b *batcher) commit(batch *batch) {
	defer close(batch.done)
	b.turn <- struct{}{}
	defer func() { <-b.turn }()
	// No caller's context is used, since interrupting one statement would undo everybody's changes.
	batch.err = transact(context.Background(), b.pool, func(ctx context.Context, tx *sql.Tx) error {
		b.seal()
		return batch.apply(ctx, tx)
	})
	if batch.errs == nil {
		b.seal() // the transaction never began
	}
}

func (b *batcher) seal() {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.next = nil
}

func (b *batch) apply(ctx context.Context, tx *sql.Tx) error {
	b.errs = make([]error, len(b.changes))
	for i, change := range b.changes {
		if _, err := tx.ExecContext(ctx, `SAVEPOINT change`); err != nil {
			return err
		}
		end := `RELEASE change`
		if b.errs[i] = parallel.Safely(func() error { return change(ctx, tx) }); b.errs[i] != nil {
			end = `ROLLBACK TO change; RELEASE change`
		}
		if _, err := tx.ExecContext(ctx, end); err != nil {
			return errors.Join(b.errs[i], err)
		}
	}
	return nil
}
