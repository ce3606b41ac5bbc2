package grid_test

import (
	"fmt"
	"math/rand/v2"
	"net/http"
	"slices"
	"strings"
	"sync"
	"time"

	"seedd/internal/pvesim"
)

// cell is one kind of cluster. Whatever it does not name is as in the fast profile, jitter included.
type cell struct {
	sharedLock bool
	clone      time.Duration
	locked     int // percent of the clone
	version    pvesim.Version
	drive      bool // the template has a cloud-init drive
	sharedSeed bool
	disturbed  bool // one poll is late, and a stranger uses the lock
}

func allCells() []cell {
	cells := []cell{{}}
	cells = vary(cells, []bool{true, false}, func(c *cell, v bool) { c.sharedLock = v })
	cells = vary(cells, []time.Duration{time.Second / 10, time.Second, 4 * time.Second, 30 * time.Second},
		func(c *cell, v time.Duration) { c.clone = v })
	cells = vary(cells, []int{5, 30, 90}, func(c *cell, v int) { c.locked = v })
	cells = vary(cells, []pvesim.Version{pvesim.V8, pvesim.V9}, func(c *cell, v pvesim.Version) { c.version = v })
	cells = vary(cells, []bool{true, false}, func(c *cell, v bool) { c.drive = v })
	cells = vary(cells, []bool{true, false}, func(c *cell, v bool) { c.sharedSeed = v })
	return vary(cells, []bool{false, true}, func(c *cell, v bool) { c.disturbed = v })
}

func vary[T any](cells []cell, values []T, set func(*cell, T)) []cell {
	var all []cell
	for _, c := range cells {
		for _, value := range values {
			set(&c, value)
			all = append(all, c)
		}
	}
	return all
}

func (c cell) String() string {
	return fmt.Sprintf("%s,%s,%d%%,%s,%s,%s,%s", either(c.sharedLock, "rbd", "lvmthin"), c.clone, c.locked, c.version,
		either(c.drive, "drive", "plain"), either(c.sharedSeed, "cephfs", "local"),
		either(c.disturbed, "disturbed", "quiet"))
}

func either(first bool, a, b string) string {
	if first {
		return a
	}
	return b
}

func (c cell) scenario() pvesim.Scenario {
	s := pvesim.Default()
	s.Version = c.version
	s.Latency.LinkedClone, s.Latency.CloneLock = c.clone, c.clone*time.Duration(c.locked)/100
	storage := either(c.sharedLock, "ceph", "local-lvm")
	s.Templates = []pvesim.VM{pvesim.CloudTemplate(9000, "debian-12", storage)}
	if !c.drive {
		delete(s.Templates[0].Config, "ide2")
	}
	if !c.sharedSeed {
		s.Storages = slices.DeleteFunc(s.Storages, func(st pvesim.Storage) bool { return st.Name == "cephfs" })
	}
	if c.disturbed {
		s.Locks = stranger(storage, s.Seed, time.Minute+2*fleetSize*c.clone)
	}
	return s
}

// stranger holds the storage's lock for half a second, about every five.
func stranger(storage string, seed uint64, until time.Duration) []pvesim.Lock {
	var locks []pvesim.Lock
	chance := rand.New(rand.NewPCG(seed, 0))
	for at := time.Duration(0); at < until; at += 5 * time.Second {
		after := at + time.Duration(chance.Int64N(int64(4*time.Second)))
		locks = append(locks, pvesim.Lock{Storage: storage, After: after, For: time.Second / 2})
	}
	return locks
}

// latePoll holds the first question about a clone back for five seconds, as a node without a free worker does.
type latePoll struct {
	http.RoundTripper
	once sync.Once
}

func (l *latePoll) RoundTrip(req *http.Request) (*http.Response, error) {
	var delay time.Duration
	if strings.Contains(req.URL.Path, ":qmclone:") {
		l.once.Do(func() { delay = 5 * time.Second })
	}
	<-time.After(delay)
	return l.RoundTripper.RoundTrip(req)
}
