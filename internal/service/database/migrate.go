package database

import (
	"context"
	"database/sql"
	"embed"
	"fmt"
	"strings"
)

// A migration's version is its place in name order. One that has been released never changes.
//
//go:embed migrations/*.sql
var migrations embed.FS

// migrate brings the tables up to date. serial and bytes spell the column types that differ.
func (db *DB) migrate(ctx context.Context, serial, bytes string) error {
	return db.Write(ctx, func(ctx context.Context, tx *sql.Tx) error {
		// Replicas that start together migrate one after the other.
		if err := db.Lock(ctx, tx, "seedd schema"); err != nil {
			return err
		}
		return migrate(ctx, tx, strings.NewReplacer("{serial}", serial, "{bytes}", bytes))
	})
}

func migrate(ctx context.Context, tx *sql.Tx, types *strings.Replacer) error {
	files, err := migrations.ReadDir("migrations")
	if err != nil {
		return err
	}
	_, err = tx.ExecContext(ctx, `CREATE TABLE IF NOT EXISTS seedd_schema (version INTEGER PRIMARY KEY)`)
	if err != nil {
		return err
	}
	var version int
	if err := tx.QueryRowContext(ctx, `SELECT coalesce(max(version), 0) FROM seedd_schema`).Scan(&version); err != nil {
		return err
	}
	if version > len(files) {
		return fmt.Errorf("a newer seedd wrote it (schema %d, and this one knows %d): upgrade seedd",
			version, len(files))
	}
	for _, file := range files[version:] {
		script, err := migrations.ReadFile("migrations/" + file.Name())
		if err != nil {
			return err
		}
		if _, err := tx.ExecContext(ctx, types.Replace(string(script))); err != nil {
			return fmt.Errorf("migration %s: %w", file.Name(), err)
		}
		version++
		if _, err := tx.ExecContext(ctx, `INSERT INTO seedd_schema (version) VALUES ($1)`, version); err != nil {
			return err
		}
	}
	return nil
}
