package database

import (
	"context"
	"database/sql"
	"errors"
	"fmt"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/jackc/pgx/v5/stdlib"
	"golang.org/x/sync/semaphore"
)

const (
	// The connections that writers leave are for reads.
	postgresConnections, postgresWriters = 10, 6

	// A replica that freezes holds its locks for the sum of these at most: without the first, its transactions would
	// inherit a lock one after the other. They are set in each transaction, since a pooler keeps no session.
	transactionLimits = `SET LOCAL lock_timeout = '2s'; SET LOCAL idle_in_transaction_session_timeout = '6s'`
	lockNotAvailable  = "55P03"
)

// ErrBadURL does not quote the URL, which may hold a password.
var ErrBadURL = errors.New("the database URL is not valid: " +
	"write postgres://USER:PASSWORD@HOST/NAME, with special characters percent-encoded")

func (db *DB) openPostgres(ctx context.Context, url string) error {
	// Unlike pgx's own parser, this one does not pass a URL's pool_ settings on to the server.
	config, err := pgxpool.ParseConfig(url)
	if err != nil {
		return ErrBadURL
	}
	config.ConnConfig.DefaultQueryExecMode = pgx.QueryExecModeCacheDescribe // a pooler would lose named statements
	pool := stdlib.OpenDB(*config.ConnConfig)
	pool.SetMaxOpenConns(postgresConnections)
	pool.SetMaxIdleConns(postgresConnections)
	db.closers = append(db.closers, pool.Close)
	db.reader, db.writer, db.Shared = pool, pool, true
	db.writers = semaphore.NewWeighted(postgresWriters)
	db.Now = `CAST(extract(epoch FROM clock_timestamp()) * 1000 AS BIGINT)`
	db.SkipLocked = ` FOR UPDATE SKIP LOCKED`
	if err := db.migrate(ctx, "BIGINT GENERATED ALWAYS AS IDENTITY PRIMARY KEY", "BYTEA"); err != nil {
		return fmt.Errorf("cannot use the database: %w", err)
	}
	return nil
}

// writePostgres begins anew each time that it has waited too long for a lock.
func (db *DB) writePostgres(ctx context.Context, change Change) error {
	for {
		if err := db.writers.Acquire(ctx, 1); err != nil {
			return err
		}
		err := transact(ctx, db.writer, func(ctx context.Context, tx *sql.Tx) error {
			if _, err := tx.ExecContext(ctx, transactionLimits); err != nil {
				return err
			}
			return change(ctx, tx)
		})
		db.writers.Release(1)
		if refusal, ok := errors.AsType[*pgconn.PgError](err); !ok || refusal.Code != lockNotAvailable {
			return err
		}
	}
}
