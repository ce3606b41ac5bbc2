package console

import (
	"fmt"
	"io"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"seedd/internal/report"
	"seedd/internal/report/event"
)

func queueFleet(p *Progress, count int) {
	for i := 1; i <= count; i++ {
		name := fmt.Sprint("web-", i)
		p.Event(event.Event{Kind: event.Queued, VM: name, VMID: 100 + i, Node: "pve1"})
		p.Event(event.Event{Kind: event.Waiting, VM: name, Detail: "storage ceph"})
	}
}

func TestALongCopyGetsALineNowAndThen(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var out strings.Builder
		p := NewProgress(&out, Style{})
		queueFleet(p, 2)
		p.Event(event.Event{Kind: event.Done, VM: "web-2", Result: report.Unchanged})
		p.Event(event.Event{Kind: event.Entered, VM: "web-1", Stage: event.Clone})
		for range 5 {
			p.Event(event.Event{Kind: event.Retrying, VM: "web-1", Detail: "got timeout"})
		}
		for percent := 1; percent <= 100; percent++ {
			<-time.After(450 * time.Millisecond)
			p.Event(event.Event{Kind: event.Progress, VM: "web-1", Percent: percent})
		}
		p.Event(event.Event{Kind: event.Done, VM: "web-1", Result: report.Created})
		p.Close()
		expect(t, out.String(), `
   0.0s web-1: clone (VM 101 on pve1)
   0.0s web-1: will try again: got timeout
  20.0s web-1: clone (VM 101 on pve1), 44%
  40.0s web-1: clone (VM 101 on pve1), 88%
  45.0s web-1: created
`)
	})
}

func TestAWaitingFleetGetsOneLine(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var out strings.Builder
		p := NewProgress(&out, Style{})
		queueFleet(p, 1000)
		<-time.After(30 * time.Second)
		p.Close()
		<-time.After(time.Minute)
		expect(t, out.String(), "  20.0s 0 of 1000 done; 1000 waiting for storage ceph\n")
	})
}

func TestAResumedJobSaysSoAndCountsEachVMOnce(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var out strings.Builder
		p := NewProgress(&out, Style{})
		queueFleet(p, 10)
		p.Event(event.Event{Kind: event.Done, VM: "web-1", Result: report.Failed})
		p.Event(event.Event{Kind: event.Retrying, Detail: "the service was interrupted"})
		queueFleet(p, 10)
		<-time.After(30 * time.Second)
		p.Close()
		expect(t, out.String(), `
   0.0s web-1: failed
   0.0s trying again after: the service was interrupted
  20.0s 0 of 10 done; 10 waiting for storage ceph
`)
	})
}

func TestQuietSpeaksOnlyOfAnInterrupt(t *testing.T) {
	var out strings.Builder
	p := NewProgress(&out, Style{Terminal: true, Quiet: true})
	queueFleet(p, 1)
	p.Event(event.Event{Kind: event.Entered, VM: "web-1", Stage: event.Clone})
	p.Interrupted()
	p.Close()
	expect(t, out.String(), `
Interrupted: nothing new is started, and running tasks are awaited.
Press Ctrl-C again to exit now and leave them to the cluster.
  web-1: clone (VM 101 on pve1)
`)
}

func TestAFrameFitsTheScreenAndShowsTheBusiest(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := NewProgress(io.Discard, Style{Quiet: true})
		queueFleet(p, 1000)
		p.Event(event.Event{Kind: event.Done, VM: "web-1", Result: report.Failed})
		p.Event(event.Event{Kind: event.Entered, VM: "web-900", Stage: event.Clone})
		p.Event(event.Event{Kind: event.Progress, VM: "web-900", Percent: 50})
		<-time.After(75 * time.Second)
		expect(t, strings.Join(p.frame(70, 4), "\n"), `
[----------------------] 1 of 1000 done, 1 failed  1:15
web-900   pve1  clone      1:15  [==========>-----------]  50%
web-2     pve1  queued           waiting for storage ceph
and 997 more: 997 waiting for storage ceph`)
		expect(t, strings.Join(p.frame(39, 3), "\n"), `
1 of 1000 done, 1 failed  1:15
web-900   pve1  clone      1:15   50%
and 998 more: 998 waiting for storage ~`)

		for _, size := range [][2]int{{1, 1}, {10, 2}, {40, 3}, {200, 22}} {
			lines := p.frame(size[0], size[1])
			for _, line := range lines {
				if len(line) > size[0] || len(lines) > size[1] {
					t.Fatalf("%v cannot hold %q", size, lines)
				}
			}
		}
	})
}

func TestTheLiveDisplayIsWipedAtTheEnd(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var out strings.Builder
		p := NewProgress(&out, Style{Terminal: true})
		queueFleet(p, 2)
		<-time.After(time.Second)
		p.Close()
		const upThreeLinesAndErase = "\x1b[3A\x1b[J"
		if got := out.String(); !strings.Contains(got, "web-2  pve1  queued") ||
			!strings.HasSuffix(got, upThreeLinesAndErase) {
			t.Errorf("got %q", got)
		}
	})
}

func TestNoTextInAnEventSteersTheTerminal(t *testing.T) {
	var out strings.Builder
	p := NewProgress(&out, Style{})
	defer p.Close()
	for _, kind := range []event.Kind{event.Queued, event.Entered, event.Retrying, event.Waiting, event.Done} {
		for _, name := range []string{"", hostile} {
			p.Event(event.Event{Kind: kind, VM: name, Node: hostile, Stage: hostile, Detail: hostile, Result: hostile})
			p.Interrupted()
			fmt.Fprintln(&out, strings.Join(p.frame(300, 5), "\n"))
		}
	}
	inert(t, out.String())
}
