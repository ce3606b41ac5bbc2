package console

import (
	"cmp"
	"fmt"
	"io"
	"os"
	"strings"
	"time"

	"github.com/mattn/go-runewidth"
	"github.com/vbauerster/mpb/v8"
	"github.com/vbauerster/mpb/v8/decor"
	"golang.org/x/term"
)

const (
	tallestFrame = 22
	barWidth     = 24
	longestName  = 28
	// narrowest is the least width at which a bar leaves room for the words.
	narrowest = 64
)

// live redraws a frame in place. It is one mpb bar with a fixed set of lines, so its cost does not grow with the fleet.
type live struct {
	container *mpb.Progress
	bar       *mpb.Bar
}

func startLive(out io.Writer, frame func(width, height int) []string) *live {
	var lines []string
	first := func(w io.Writer, _ decor.Statistics) error {
		lines = frame(frameSize(out))
		// The return steps back over the ^C that a terminal echoes.
		_, err := io.WriteString(w, "\r"+lines[0])
		return err
	}
	rest := make([]mpb.BarFiller, tallestFrame-1)
	for i := range rest {
		rest[i] = mpb.BarFillerFunc(func(w io.Writer, _ decor.Statistics) (err error) {
			if i+1 < len(lines) {
				_, err = fmt.Fprintln(w, lines[i+1])
			}
			return err
		})
	}
	// Given the terminal itself, mpb would count the unused lines against its height, and drop the used ones to make
	// room.
	container := mpb.New(mpb.WithOutput(struct{ io.Writer }{out}), mpb.ForceAutoRefresh(), mpb.ForceTTY())
	// Only a container that has ended refuses a bar.
	bar, _ := container.Add(0, mpb.BarFillerFunc(first), mpb.BarFillerTrim(), mpb.BarBtmExtender(rest...))
	return &live{container, bar}
}

// frameSize leaves room for the cursor, since lines that wrap or scroll off the top cannot be redrawn.
func frameSize(out io.Writer) (width, height int) {
	if file, ok := out.(*os.File); ok {
		if width, height, err := term.GetSize(int(file.Fd())); err == nil && width > 0 && height > 0 {
			return width - 1, min(max(height-2, 1), tallestFrame)
		}
	}
	return 79, tallestFrame
}

func (l *live) printAbove(lines string) { fmt.Fprint(l.container, "\r"+lines) }

func (l *live) stop() {
	l.bar.Abort(true)
	l.container.Wait()
}

// frame is a line for the run, and one for each VM. If those do not fit, it shows the busiest and sums up the rest.
func (p *Progress) frame(width, height int) []string {
	p.mu.Lock()
	defer p.mu.Unlock()
	b := &p.board
	head := strings.TrimSpace(fmt.Sprintf("%s  %s  %s", b.count(), clock(time.Since(p.began)), p.activity))
	lines := []string{p.fit(width, span{bar(b.done, b.queued, width), plain}, span{head, bold})}

	shown, rest := b.items, []*item(nil)
	if len(shown) >= height {
		shown = b.unfinished()
	}
	if len(shown) >= height {
		cut := max(height-2, 0)
		shown, rest = shown[:cut], shown[cut:]
	}
	nameWidth, nodeWidth := 0, 0
	for _, it := range b.items {
		nameWidth, nodeWidth = max(nameWidth, min(len(it.name), longestName)), max(nodeWidth, len(it.node))
	}
	for _, it := range shown {
		lines = append(lines, p.fit(width, it.spans(nameWidth, nodeWidth, width)...))
	}
	if len(rest) > 0 && height > 1 {
		lines = append(lines, p.fit(width, span{fmt.Sprintf("and %d more: %s", len(rest), overview(rest)), faint}))
	}
	return lines
}

// span is a part of a line.
type span struct {
	words string
	ink   color
}

func (it *item) spans(nameWidth, nodeWidth, lineWidth int) []span {
	var elapsed string
	if !it.began.IsZero() {
		elapsed = clock(cmp.Or(it.ended, time.Now()).Sub(it.began))
	}
	name := runewidth.Truncate(it.name, nameWidth, "~")
	spans := []span{
		{name + gap(name, nameWidth+2) + it.node + gap(it.node, nodeWidth+2), plain},
		{fmt.Sprintf("%-9s", it.phase()), colorOf(it.phase())},
		{fmt.Sprintf(" %5s  ", elapsed), plain},
	}
	if it.percent > 0 && it.result == "" {
		spans = append(spans, span{fmt.Sprintf("%s%3d%%  ", bar(it.percent, 100, lineWidth), it.percent), plain})
	}
	return append(spans, span{it.holdUp(), faint})
}

// fit cuts a line to the terminal's width, since one that wraps would throw the redrawing off.
func (p *Progress) fit(width int, spans ...span) string {
	var line strings.Builder
	for _, s := range spans {
		if width <= 0 {
			break
		}
		words := runewidth.Truncate(s.words, width, "~")
		width -= runewidth.StringWidth(words)
		line.WriteString(p.style.paint(s.ink, words))
	}
	return strings.TrimRight(line.String(), " ")
}

func bar(done, total, lineWidth int) string {
	if lineWidth < narrowest {
		return ""
	}
	var b strings.Builder
	// A strings.Builder takes every write.
	_ = mpb.BarStyle().Build().Fill(&b, decor.Statistics{
		AvailableWidth: barWidth, Total: int64(total), Current: int64(done), Completed: done == total,
	})
	return b.String() + " "
}

func clock(d time.Duration) string {
	seconds := int(d.Seconds())
	return fmt.Sprintf("%d:%02d", seconds/60, seconds%60)
}
