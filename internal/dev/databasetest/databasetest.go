// Package databasetest gives tests empty stores of both kinds.
package databasetest

import (
	"context"
	"crypto/rand"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/jackc/pgx/v5"

	"seedd/internal/dev/testenv"
	"seedd/internal/service/database"
)

// Store is where a database is: the arguments of database.Open.
type Store struct{ Dir, URL string }

// SQLite returns a data directory whose database has no rows.
func SQLite(tb testing.TB) Store {
	tb.Helper()
	store := Store{Dir: tb.TempDir()}
	content, err := migrated()
	if err == nil {
		err = os.WriteFile(filepath.Join(store.Dir, database.File), content, 0o644)
	}
	if err != nil {
		tb.Fatal(err)
	}
	return store
}

// migrated is made once, because under the race detector migrating takes longer than most tests.
var migrated = sync.OnceValues(func() ([]byte, error) {
	dir, err := os.MkdirTemp("", "seedd-test-")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(dir)
	db, err := database.Open(context.Background(), dir, "")
	if err == nil {
		err = db.Close()
	}
	if err != nil {
		return nil, err
	}
	return os.ReadFile(filepath.Join(dir, database.File))
})

// Postgres returns an empty schema on the server that SEEDD_TEST_POSTGRES names, and skips the test without one.
func Postgres(tb testing.TB) Store {
	tb.Helper()
	server := os.Getenv("SEEDD_TEST_POSTGRES")
	if server == "" {
		testenv.Missing(tb, "SEEDD_TEST_POSTGRES does not name a PostgreSQL server")
	}
	address, err := url.Parse(server)
	if err != nil {
		tb.Fatal("SEEDD_TEST_POSTGRES is not a URL")
	}
	schema := "test_" + strings.ToLower(rand.Text())
	execute(tb, server, "CREATE SCHEMA "+schema)
	tb.Cleanup(func() { execute(tb, server, "DROP SCHEMA "+schema+" CASCADE") })
	query := address.Query()
	query.Set("search_path", schema)
	address.RawQuery = query.Encode()
	return Store{Dir: tb.TempDir(), URL: address.String()}
}

// Each runs test on each kind of store.
func Each(t *testing.T, test func(*testing.T, Store)) {
	t.Helper()
	t.Parallel()
	t.Run("sqlite", func(t *testing.T) { t.Parallel(); test(t, SQLite(t)) })
	t.Run("postgres", func(t *testing.T) { t.Parallel(); test(t, Postgres(t)) })
}

// Open opens the store until the test ends.
func (s Store) Open(tb testing.TB) *database.DB {
	tb.Helper()
	db, err := database.Open(tb.Context(), s.Dir, s.URL)
	if err != nil {
		tb.Fatal(err)
	}
	tb.Cleanup(func() { _ = db.Close() })
	return db
}

func execute(tb testing.TB, server, statement string) {
	tb.Helper()
	ctx := context.Background()
	conn, err := pgx.Connect(ctx, server)
	if err != nil {
		tb.Fatal(err)
	}
	defer conn.Close(ctx)
	if _, err := conn.Exec(ctx, statement); err != nil {
		tb.Fatal(err)
	}
}
