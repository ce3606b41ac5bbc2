package database

import (
	"context"
	"database/sql"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"strings"

	"github.com/gofrs/flock"
	_ "modernc.org/sqlite" // the driver
)

// File is the name of the SQLite database in the data directory.
const File = "jobs.db"

const (
	// A job that was answered with 202 outlives a power cut, and a deleted manifest is overwritten.
	writerSettings = "_txlock=immediate&_pragma=busy_timeout(5000)&_pragma=journal_mode(wal)" +
		"&_pragma=synchronous(full)&_pragma=secure_delete(on)&_pragma=foreign_keys(on)&_pragma=temp_store(memory)"
	readerSettings = "_pragma=busy_timeout(5000)&_pragma=query_only(on)"
	sqliteReaders  = 4
)

func (db *DB) openSQLite(ctx context.Context, dir string) error {
	if err := db.lockDirectory(dir); err != nil {
		return err
	}
	path, err := filepath.Abs(filepath.Join(dir, File))
	if err != nil {
		return err
	}
	if err := makePrivate(path); err != nil {
		return err
	}
	if db.writer, err = db.sqlitePool(path, writerSettings, 1); err != nil {
		return err
	}
	if db.reader, err = db.sqlitePool(path, readerSettings, sqliteReaders); err != nil {
		return err
	}
	db.Now = `CAST(unixepoch('subsec') * 1000 AS INTEGER)`
	db.batch = &batcher{pool: db.writer, turn: make(chan struct{}, 1)}
	if err := db.migrate(ctx, "INTEGER PRIMARY KEY AUTOINCREMENT", "BLOB"); err != nil {
		return fmt.Errorf("cannot use %s: %w", path, err)
	}
	return nil
}

// lockDirectory makes this process the only one, so that any job it finds running is known to be orphaned.
func (db *DB) lockDirectory(dir string) error {
	lock := flock.New(filepath.Join(dir, "lock"))
	locked, err := lock.TryLock()
	if err != nil {
		return fmt.Errorf("cannot lock the data directory: %w", err)
	}
	if !locked {
		return fmt.Errorf("another seedd is using %s: stop it, choose another --data-dir, "+
			"or share a PostgreSQL --database", dir)
	}
	db.closers = append(db.closers, lock.Close)
	return nil
}

// makePrivate creates the file before SQLite does, which gives its other files the same mode.
func makePrivate(path string) error {
	file, err := os.OpenFile(path, os.O_CREATE|os.O_RDWR, 0o600)
	if err != nil {
		return err
	}
	defer file.Close()
	return file.Chmod(0o600)
}

func (db *DB) sqlitePool(path, settings string, size int) (*sql.DB, error) {
	address := url.URL{Scheme: "file", Path: "/" + strings.TrimPrefix(filepath.ToSlash(path), "/"), RawQuery: settings}
	pool, err := sql.Open("sqlite", address.String())
	if err != nil {
		return nil, err
	}
	pool.SetMaxOpenConns(size)
	pool.SetMaxIdleConns(size)
	db.closers = append(db.closers, pool.Close)
	return pool, nil
}
