package databasetest

import (
	"bufio"
	"cmp"
	"fmt"
	"io"
	"net"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"seedd/internal/dev/testenv"
)

// The server connections are few and taken in turn, so that no client keeps its session by luck.
const poolerSettings = `[databases]
seedd = host=%s port=%s dbname=%s user=%s password='%s' connect_query='SET search_path = %s'
[pgbouncer]
listen_addr = 127.0.0.1
listen_port = %d
unix_socket_dir =
auth_type = any
pool_mode = transaction
default_pool_size = 4
server_round_robin = 1
`

// Pooled returns a PostgreSQL store behind a PgBouncer in transaction mode, which runs until the test ends.
func Pooled(tb testing.TB) Store {
	tb.Helper()
	program, store := testenv.Program(tb, "pgbouncer"), Postgres(tb)
	server, listener := store.address(tb), listen(tb)
	address := listener.Addr().(*net.TCPAddr)
	_ = listener.Close()
	password, _ := server.User.Password()
	password = cmp.Or(password, "unused") // PgBouncer cannot read an empty one
	file := filepath.Join(tb.TempDir(), "pgbouncer.ini")
	must(tb, os.WriteFile(file, fmt.Appendf(nil, poolerSettings, server.Hostname(), server.Port(), server.Path[1:],
		server.User.Username(), password, server.Query().Get("search_path"), address.Port), 0o600))

	pooler := exec.CommandContext(tb.Context(), program, file)
	if os.Getuid() == 0 {
		pooler.Args = append(pooler.Args, "--user=nobody") // it refuses to run as root
	}
	log, err := pooler.StderrPipe()
	must(tb, err)
	must(tb, pooler.Start())
	tb.Cleanup(func() { _ = pooler.Wait() })
	var said string
	for lines := bufio.NewScanner(log); !strings.Contains(said, "process up"); said += lines.Text() + "\n" {
		if !lines.Scan() {
			tb.Fatalf("PgBouncer did not start:\n%s", said)
		}
	}
	go func() { _, _ = io.Copy(io.Discard, log) }()
	store.URL = "postgres://seedd@" + address.String() + "/seedd?sslmode=disable"
	return store
}

func (s Store) address(tb testing.TB) *url.URL {
	tb.Helper()
	address, err := url.Parse(s.URL)
	if err != nil {
		tb.Fatal("the store has no URL")
	}
	return address
}

func listen(tb testing.TB) net.Listener {
	tb.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	must(tb, err)
	tb.Cleanup(func() { _ = listener.Close() })
	return listener
}

func must(tb testing.TB, err error) {
	tb.Helper()
	if err != nil {
		tb.Fatal(err)
	}
}
