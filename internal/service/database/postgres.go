package database

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"strings"

	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/jackc/pgx/v5/stdlib"
	"github.com/riverqueue/river/riverdriver/riverdatabasesql"
	"golang.org/x/sync/semaphore"
)

// The connections that writers leave are for reads, and for River.
const postgresConnections, postgresWriters = 10, 6

// ErrBadURL does not quote the URL, which may hold a password.
var ErrBadURL = errors.New("the database URL is not valid: write postgres://USER:PASSWORD@HOST/NAME, with special characters percent-encoded")

func (db *DB) openPostgres(ctx context.Context, url string) error {
	config, err := pgxpool.ParseConfig(url)
	if err != nil {
		return ErrBadURL
	}
	// A replica that vanishes inside a transaction must not keep a stack locked.
	config.ConnConfig.RuntimeParams["idle_in_transaction_session_timeout"] = "60s"
	listener, err := pgxpool.NewWithConfig(ctx, config)
	if err != nil {
		return err
	}
	pool := stdlib.OpenDB(*config.ConnConfig)
	pool.SetMaxOpenConns(postgresConnections)
	pool.SetMaxIdleConns(postgresConnections)
	db.closers = append(db.closers, func() error { listener.Close(); return pool.Close() })
	db.reader, db.writer, db.Shared = pool, pool, true
	db.writers = semaphore.NewWeighted(postgresWriters)
	db.River = riverdatabasesql.NewWithPgxListener(pool, listener)
	db.Now = `CAST(extract(epoch FROM clock_timestamp()) * 1000 AS BIGINT)`

	// Replicas that start together migrate one after the other.
	err = transact(ctx, pool, func(ctx context.Context, tx *sql.Tx) error {
		if err := db.Lock(ctx, tx, "seedd schema"); err != nil {
			return err
		}
		return db.migrate(ctx, strings.NewReplacer("{serial}", "BIGINT GENERATED ALWAYS AS IDENTITY PRIMARY KEY", "{bytes}", "BYTEA"))
	})
	if err != nil {
		return fmt.Errorf("cannot use the database: %w", err)
	}
	return nil
}
