package console

import (
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"seedd/internal/event"
)

// Progress shows a run's events as they come.
type Progress struct {
	mu    sync.Mutex
	out   io.Writer
	began time.Time
	busy  map[string]event.Event // the stage that each unfinished VM is in
}

// NewProgress returns a Progress that writes to out.
func NewProgress(out io.Writer, _ Style) *Progress {
	return &Progress{out: out, began: time.Now(), busy: map[string]event.Event{}}
}

// Event shows one event.
func (p *Progress) Event(e event.Event) {
	p.mu.Lock()
	defer p.mu.Unlock()
	var line string
	switch e.Kind {
	case event.Entered:
		p.busy[e.VM] = e
		line = string(e.Stage)
		if e.VMID != 0 {
			line += fmt.Sprintf(" (VM %d on %s)", e.VMID, e.Node)
		}
	case event.Retrying:
		line = "will try again: " + e.Detail
	case event.Done:
		delete(p.busy, e.VM)
		line = string(e.Result)
	default:
		return
	}
	fmt.Fprintf(p.out, "%6.1fs %s\n", time.Since(p.began).Seconds(), text(strings.TrimPrefix(e.VM+": "+line, ": ")))
}

// Interrupted says that nothing new is started, and what goes on in the cluster.
func (p *Progress) Interrupted() {
	p.mu.Lock()
	defer p.mu.Unlock()
	fmt.Fprintln(p.out, "Interrupted: nothing new is started, and tasks that are running go on in the cluster. Press Ctrl-C again to exit without waiting for them.")
	for _, name := range slices.Sorted(maps.Keys(p.busy)) {
		e := p.busy[name]
		fmt.Fprintf(p.out, "  %s: %s (VM %d on %s)\n", text(name), e.Stage, e.VMID, text(e.Node))
	}
}

// Close ends the display.
func (p *Progress) Close() {}
