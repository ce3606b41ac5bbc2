package database_test

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"seedd/internal/dev/databasetest"
	"seedd/internal/service/database"
)

func TestAFailedChangeLeavesNothingAndSparesItsNeighbours(t *testing.T) {
	databasetest.Each(t, func(t *testing.T, store databasetest.Store) {
		db := store.Open(t)
		refusal := errors.New("refused")
		var writers sync.WaitGroup
		for i := range 40 {
			writers.Go(func() {
				want := []error{nil, refusal}[i%2]
				got := db.Write(t.Context(), func(ctx context.Context, tx *sql.Tx) error {
					_, err := tx.ExecContext(ctx, `INSERT INTO seedd_dropins VALUES ($1, $2)`, fmt.Sprint(i),
						fmt.Sprint(want))
					return errors.Join(err, want)
				})
				if !errors.Is(got, want) {
					t.Errorf("change %d: got %v, want %v", i, got, want)
				}
			})
		}
		writers.Wait()
		kept, err := database.Select(t.Context(), db, database.Column[string], `SELECT record FROM seedd_dropins`)
		if err != nil || strings.Join(kept, "") != strings.Repeat("<nil>", 20) {
			t.Errorf("kept %q, %v", kept, err)
		}
	})
}

func TestASchemaFromANewerReleaseIsRefused(t *testing.T) {
	databasetest.Each(t, func(t *testing.T, store databasetest.Store) {
		db := store.Open(t)
		if _, err := db.Exec(t.Context(), `INSERT INTO seedd_schema VALUES (999)`); err != nil {
			t.Fatal(err)
		}
		db.Close()
		if _, err := database.Open(t.Context(), store.Dir, store.URL); err == nil ||
			!strings.Contains(err.Error(), "upgrade seedd") {
			t.Errorf("got %v", err)
		}
	})
}

func TestOneProcessOwnsADataDirectory(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "odd ?#% name")
	if err := os.Mkdir(dir, 0o700); err != nil {
		t.Fatal(err)
	}
	databasetest.Store{Dir: dir}.Open(t)
	if _, err := database.Open(t.Context(), dir, ""); err == nil || !strings.Contains(err.Error(), "another seedd") {
		t.Errorf("got %v", err)
	}
	files, _ := os.ReadDir(dir)
	if len(files) != 4 {
		t.Errorf("files: %v, want the lock and SQLite's three", files)
	}
	for _, file := range files {
		if info, _ := file.Info(); info.Mode().Perm() != 0o600 {
			t.Errorf("%s has mode %v", file.Name(), info.Mode())
		}
	}
}

func TestReplicasMayStartTogether(t *testing.T) {
	store := databasetest.Postgres(t)
	var replicas sync.WaitGroup
	for range 3 {
		replicas.Go(func() {
			db, err := database.Open(t.Context(), store.Dir, store.URL)
			if err != nil {
				t.Error(err)
				return
			}
			db.Close()
		})
	}
	replicas.Wait()
}

func TestABadURLIsNotQuoted(t *testing.T) {
	_, err := database.Open(t.Context(), t.TempDir(), "postgres://seedd:hunter%zz@127.0.0.1/seedd")
	if !errors.Is(err, database.ErrBadURL) || strings.Contains(err.Error(), "hunter") {
		t.Errorf("got %v", err)
	}
}

func TestAChangeThatPanicsFailsAloneAndIsNotTakenForDone(t *testing.T) {
	databasetest.Each(t, func(t *testing.T, store databasetest.Store) {
		db := store.Open(t)
		var writers sync.WaitGroup
		for i := range 40 {
			writers.Go(func() {
				defer func() { _ = recover() }() // as an HTTP handler does
				err := db.Write(t.Context(), func(ctx context.Context, tx *sql.Tx) error {
					_, err := tx.ExecContext(ctx, `INSERT INTO seedd_dropins VALUES ($1, '')`, fmt.Sprint(i))
					if i%4 == 3 {
						panic("bug")
					}
					return err
				})
				if (err != nil) != (i%4 == 3) {
					t.Errorf("change %d: %v", i, err)
				}
			})
		}
		writers.Wait()
		kept, err := database.Select(t.Context(), db, database.Column[string], `SELECT name FROM seedd_dropins`)
		if err != nil || len(kept) != 30 {
			t.Errorf("kept %q, %v", kept, err)
		}
	})
}

// The server's limits run in real time. Were the lock passed from one frozen transaction to the next, all would get it.
func TestAFrozenReplicaHoldsALockOnlyOnce(t *testing.T) {
	t.Parallel()
	store := databasetest.Pooled(t)
	frozen, other := store.Open(t), store.Open(t)
	begun, locked, thaw := make(chan struct{}, 3), make(chan struct{}, 3), make(chan struct{})
	var transactions sync.WaitGroup
	for range 3 {
		transactions.Go(func() {
			_ = frozen.Write(t.Context(), func(ctx context.Context, tx *sql.Tx) error {
				begun <- struct{}{}
				if frozen.Lock(ctx, tx, t.Name()) == nil {
					locked <- struct{}{}
				}
				<-thaw
				return errors.New("too late")
			})
		})
		<-begun
	}
	<-locked
	ctx, cancel := context.WithTimeout(t.Context(), 30*time.Second)
	defer cancel()
	began := time.Now()
	err := other.Write(ctx, func(ctx context.Context, tx *sql.Tx) error { return other.Lock(ctx, tx, t.Name()) })
	if t.Logf("held up for %v", time.Since(began)); err != nil || len(locked) > 0 {
		t.Errorf("%d more of its transactions got the lock: %v", len(locked), err)
	}
	close(thaw)
	transactions.Wait()
}
