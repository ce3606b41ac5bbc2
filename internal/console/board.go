package console

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"seedd/internal/report"
	"seedd/internal/report/event"
)

// board is where each VM of a run stands.
type board struct {
	items               []*item // in the order of the plan
	byName              map[string]*item
	queued, done, fails int
}

// item is one VM, or one pushed file.
type item struct {
	name, node   string
	vmid         int
	stage        event.Stage
	waitsFor     string
	retries      string
	percent      int
	queued       bool
	result       report.Result
	began, ended time.Time
}

func (b *board) apply(e event.Event) *item {
	it := b.byName[e.VM]
	if it == nil {
		it = &item{name: text(e.VM)}
		b.byName[e.VM], b.items = it, append(b.items, it)
	}
	it.node, it.vmid = cmp.Or(text(e.Node), it.node), cmp.Or(e.VMID, it.vmid)
	switch e.Kind {
	case event.Queued:
		b.queue(it)
	case event.Entered:
		it.stage, it.waitsFor, it.retries, it.percent = e.Stage, "", "", 0
		if it.began.IsZero() {
			it.began = time.Now()
		}
	case event.Waiting:
		it.waitsFor = text(e.Detail)
	case event.Retrying:
		it.retries = text(e.Detail)
	case event.Progress:
		it.percent, it.retries = min(max(e.Percent, 0), 100), ""
	case event.Done:
		it.result, it.ended = e.Result, time.Now()
		if b.done++; e.Result == report.Failed {
			b.fails++
		}
	}
	return it
}

// queue counts an item once, and forgets how it ended: a job that a server resumes queues its VMs again.
func (b *board) queue(it *item) {
	if !it.queued {
		b.queued++
	}
	if it.result != "" {
		b.done--
	}
	if it.result == report.Failed {
		b.fails--
	}
	*it = item{name: it.name, node: it.node, vmid: it.vmid, queued: true}
}

// unfinished returns those at work, then those that are held up, then those that have not begun.
func (b *board) unfinished() []*item {
	items := slices.DeleteFunc(slices.Clone(b.items), func(it *item) bool { return it.result != "" })
	rank := func(it *item) int {
		switch {
		case it.stage == "":
			return 2
		case it.waitsFor != "":
			return 1
		}
		return 0
	}
	slices.SortStableFunc(items, func(a, b *item) int { return rank(a) - rank(b) })
	return items
}

func (b *board) count() string {
	count := fmt.Sprintf("%d of %d done", b.done, b.queued)
	if b.fails > 0 {
		count += fmt.Sprintf(", %d failed", b.fails)
	}
	return count
}

// overview says in one phrase what many items are doing, the most common first.
func overview(items []*item) string {
	var doing tally
	for _, it := range items {
		switch {
		case it.waitsFor != "":
			doing.add("waiting for " + it.waitsFor)
		case it.stage != "":
			doing.add("at " + text(string(it.stage)))
		default:
			doing.add("queued")
		}
	}
	slices.SortStableFunc(doing.words, func(a, b string) int { return doing.counts[b] - doing.counts[a] })
	const shown = 4
	if len(doing.words) > shown {
		doing.words = doing.words[:shown]
		return doing.String() + ", and others"
	}
	return doing.String()
}

func (it *item) phase() string { return text(cmp.Or(string(it.result), string(it.stage), "queued")) }

func (it *item) place() string {
	switch {
	case it.vmid != 0:
		return fmt.Sprintf(" (VM %d on %s)", it.vmid, it.node)
	case it.node != "":
		return " (on " + it.node + ")"
	}
	return ""
}

// holdUp says why an unfinished item is not getting on, if it is not.
func (it *item) holdUp() string {
	switch {
	case it.result != "":
	case it.waitsFor != "":
		return "waiting for " + it.waitsFor
	case it.retries != "":
		return "trying again after: " + it.retries
	}
	return ""
}

func (it *item) String() string {
	line := it.name + ": " + it.phase() + it.place()
	if it.percent > 0 {
		line += fmt.Sprintf(", %d%%", it.percent)
	}
	if why := it.holdUp(); why != "" {
		line += ", " + why
	}
	return line
}
