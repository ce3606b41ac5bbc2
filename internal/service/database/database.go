// Package database opens the service's store, SQLite or PostgreSQL, and hides how the two differ.
package database

import (
	"context"
	"database/sql"
	"errors"
	"slices"

	"golang.org/x/sync/semaphore"

	"seedd/internal/queueing/parallel"
)

// DB is an open store with today's schema. Queries use $1 placeholders and the SQL that both databases know.
type DB struct {
	// Shared says that other processes may be using the store too.
	Shared bool
	// Now is the SQL for the store's clock in Unix milliseconds, on which replicas agree.
	Now string
	// SkipLocked ends a SELECT that is to lock its rows, and to pass over those that another replica has locked.
	SkipLocked string

	reader, writer *sql.DB
	batch          *batcher            // SQLite's one writer
	writers        *semaphore.Weighted // PostgreSQL's: database/sql would serve those who wait in random order
	closers        []func() error
}

// Change is the body of a transaction. It must use the context that it is given, and may be run again.
type Change func(ctx context.Context, tx *sql.Tx) error

// Open connects to the PostgreSQL database at url or, if url is empty, to the SQLite file in dir.
func Open(ctx context.Context, dir, url string) (*DB, error) {
	db := &DB{}
	var err error
	if url == "" {
		err = db.openSQLite(ctx, dir)
	} else {
		err = db.openPostgres(ctx, url)
	}
	if err != nil {
		return nil, errors.Join(err, db.Close())
	}
	return db, nil
}

// Close releases the store.
func (db *DB) Close() error {
	var errs []error
	for _, closer := range slices.Backward(db.closers) {
		errs = append(errs, closer())
	}
	return errors.Join(errs...)
}

// Write applies change wholly or not at all, and returns once it is on disk.
func (db *DB) Write(ctx context.Context, change Change) error {
	if db.batch != nil {
		return db.batch.write(ctx, change)
	}
	return db.writePostgres(ctx, change)
}

// Exec is Write for one statement. It reports whether any row was touched.
func (db *DB) Exec(ctx context.Context, statement string, args ...any) (touched bool, err error) {
	err = db.Write(ctx, func(ctx context.Context, tx *sql.Tx) error {
		touched, err = Touch(ctx, tx, statement, args...)
		return err
	})
	return touched, err
}

// Touch runs a statement and reports whether any row was touched.
func Touch(ctx context.Context, tx *sql.Tx, statement string, args ...any) (bool, error) {
	result, err := tx.ExecContext(ctx, statement, args...)
	if err != nil {
		return false, err
	}
	rows, err := result.RowsAffected()
	return rows > 0, err
}

// Lock makes transactions that name the same thing take turns.
func (db *DB) Lock(ctx context.Context, tx *sql.Tx, name string) error {
	if !db.Shared {
		return nil // SQLite has one writer
	}
	_, err := tx.ExecContext(ctx, `SELECT pg_advisory_xact_lock(hashtextextended($1, 0))`, name)
	return err
}

// Scrub wipes deleted rows from SQLite's write-ahead log. PostgreSQL leaves that to its vacuum.
func (db *DB) Scrub(ctx context.Context) error {
	if db.Shared {
		return nil
	}
	var busy, frames, moved int
	err := db.writer.QueryRowContext(ctx, `PRAGMA wal_checkpoint(TRUNCATE)`).Scan(&busy, &frames, &moved)
	if err != nil {
		return err
	}
	if busy != 0 {
		return errors.New("a reader keeps the write-ahead log in use")
	}
	return nil
}

// QueryContext reads outside any transaction.
func (db *DB) QueryContext(ctx context.Context, query string, args ...any) (*sql.Rows, error) {
	return db.reader.QueryContext(ctx, query, args...)
}

// Querier is a DB or a transaction.
type Querier interface {
	QueryContext(ctx context.Context, query string, args ...any) (*sql.Rows, error)
}

// Select returns every row of a query, each filled by scan.
func Select[T any](
	ctx context.Context, from Querier, scan func(*sql.Rows, *T) error, query string, args ...any,
) ([]T, error) {
	rows, err := from.QueryContext(ctx, query, args...)
	if err != nil {
		return nil, err
	}
	defer rows.Close()
	all := []T{}
	for rows.Next() {
		var row T
		if err := scan(rows, &row); err != nil {
			return nil, err
		}
		all = append(all, row)
	}
	return all, rows.Err()
}

// Column scans a row of one column, for Select.
func Column[T any](rows *sql.Rows, into *T) error { return rows.Scan(into) }

func transact(ctx context.Context, pool *sql.DB, change Change) error {
	return parallel.Safely(func() error {
		tx, err := pool.BeginTx(ctx, nil)
		if err != nil {
			return err
		}
		defer func() { _ = tx.Rollback() }()
		if err := change(ctx, tx); err != nil {
			return err
		}
		return tx.Commit()
	})
}
