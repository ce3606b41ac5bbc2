package console

import (
	"fmt"
	"io"
	"sync"
	"time"

	"seedd/internal/report"
	"seedd/internal/report/event"
)

const (
	// reminderInterval is how often plain output says what takes so long.
	reminderInterval = 20 * time.Second
	// namedAtMost is how many VMs get a line each, before one line sums them up.
	namedAtMost = 8
)

// Progress shows a run's events as they come.
// A terminal is left alone until the first VM is queued, so a prompt can come before.
type Progress struct {
	out   io.Writer
	style Style
	began time.Time

	// writing orders the output. It is never taken by the live display, which reads the board from its own goroutine.
	writing  sync.Mutex
	live     *live
	reminder *time.Timer
	closed   bool

	mu       sync.Mutex
	board    board
	activity string // of the run as a whole
}

// NewProgress returns a Progress that writes to out. Close it before writing anything else there.
func NewProgress(out io.Writer, style Style) *Progress {
	return &Progress{out: out, style: style, began: time.Now(), board: board{byName: map[string]*item{}}}
}

// Event shows one event.
func (p *Progress) Event(e event.Event) {
	p.writing.Lock()
	defer p.writing.Unlock()
	line := p.record(e)
	if p.style.Quiet || p.closed {
		return
	}
	switch {
	case e.Kind != event.Queued:
	case p.style.Terminal && p.live == nil:
		p.live = startLive(p.out, p.frame)
	case !p.style.Terminal && p.reminder == nil:
		p.reminder = time.AfterFunc(reminderInterval, p.remind)
	}
	if line != "" && p.live == nil {
		p.log(line)
	}
}

// record returns the line that the event is worth in plain output, if any.
func (p *Progress) record(e event.Event) string {
	p.mu.Lock()
	defer p.mu.Unlock()
	if e.VM == "" {
		p.activity = activity(e)
		return p.activity
	}
	repeats := p.board.byName[e.VM] != nil && p.board.byName[e.VM].retries == text(e.Detail)
	switch it := p.board.apply(e); {
	case e.Kind == event.Queued:
		p.activity = ""
	case e.Kind == event.Entered:
		return it.String()
	case e.Kind == event.Retrying && !repeats:
		return it.name + ": will try again: " + it.retries
	case e.Kind == event.Done && (it.stage != "" || (e.Result != report.Unchanged && e.Result != report.Extra)):
		return it.name + ": " + it.phase()
	}
	return ""
}

// activity words an event of the run as a whole.
func activity(e event.Event) string {
	switch {
	case e.Kind == event.Waiting && e.Detail != "":
		return "waiting for " + text(e.Detail)
	case e.Kind == event.Retrying:
		return "trying again after: " + text(e.Detail)
	}
	return text(string(e.Stage))
}

func (p *Progress) log(line string) {
	fmt.Fprintf(p.out, "%6.1fs %s\n", time.Since(p.began).Seconds(), line)
}

func (p *Progress) remind() {
	p.writing.Lock()
	defer p.writing.Unlock()
	if p.closed {
		return
	}
	for _, line := range p.standing() {
		p.log(line)
	}
	p.reminder.Reset(reminderInterval)
}

// standing says what is unfinished.
func (p *Progress) standing() []string {
	p.mu.Lock()
	defer p.mu.Unlock()
	items := p.board.unfinished()
	if len(items) > namedAtMost {
		return []string{p.board.count() + "; " + overview(items)}
	}
	lines := make([]string, len(items))
	for i, it := range items {
		lines[i] = it.String()
	}
	return lines
}

// Interrupted says that nothing new is started, and what goes on in the cluster.
func (p *Progress) Interrupted() {
	p.writing.Lock()
	defer p.writing.Unlock()
	const message = "Interrupted: nothing new is started, and running tasks are awaited.\n" +
		"Press Ctrl-C again to exit now and leave them to the cluster.\n"
	switch standing := p.standing(); {
	case p.closed:
	case p.live != nil:
		p.live.printAbove(message)
	case len(standing) == 0:
		fmt.Fprintln(p.out, "Interrupted.")
	default:
		fmt.Fprint(p.out, message)
		for _, line := range standing {
			fmt.Fprintln(p.out, " ", line)
		}
	}
}

// Close ends the display, and wipes a live one off the terminal.
func (p *Progress) Close() {
	p.writing.Lock()
	defer p.writing.Unlock()
	p.closed = true
	if p.reminder != nil {
		p.reminder.Stop()
	}
	if p.live != nil {
		p.live.stop()
	}
}
