// Package grid_test measures seedd's rule for locks against fixed widths, on simulated clusters in virtual time, which
// only a test can have. Run it with make bench-grid. A missed target is a result; only work done wrongly is an error.
package grid_test

import (
	"flag"
	"fmt"
	"math"
	"regexp"
	"strings"
	"testing"
	"time"

	"seedd/internal/pvesim"
)

var only = flag.String("cells", "", "measure only the cells whose name matches this `pattern`")

// widths has seedd's own rule first.
func widths() []int { return []int{0, 1, 2, 4, 8, 16} }

// line is a cell's outcome at each width.
type line []outcome

// best returns the quickest fixed width without a lock timeout, or else the narrowest.
func (l line) best() time.Duration {
	best := l[1].took
	for _, o := range l[2:] {
		if o.timeouts == 0 {
			best = min(best, o.took)
		}
	}
	return best
}

func (l line) ratio() float64 { return float64(l[0].took) / float64(l.best()) }

func (l line) String() string {
	var text strings.Builder
	for _, o := range l {
		timeouts := either(o.timeouts > 0, fmt.Sprintf("(%d)", o.timeouts), "")
		fmt.Fprintf(&text, "%8.1f s %-5s", o.took.Seconds(), timeouts)
	}
	return fmt.Sprintf("%s %.2f x", &text, l.ratio())
}

func TestGrid(t *testing.T) {
	pattern, err := regexp.Compile(*only)
	must(t, err)
	cells := allCells()
	lines := make([]line, len(cells))
	t.Run("cells", func(t *testing.T) {
		for i, c := range cells {
			if !pattern.MatchString(c.String()) {
				continue
			}
			t.Run(c.String(), func(t *testing.T) {
				t.Parallel()
				for _, width := range widths() {
					lines[i] = append(lines[i], trial{c.scenario(), c.disturbed, width, "linked"}.run(t))
				}
			})
		}
	})
	fmt.Printf("Simulated times for %d VMs, with lock timeouts in brackets: seedd, then the widths %v\n",
		fleetSize, widths()[1:])
	var measured []line
	for i, l := range lines {
		if l != nil {
			fmt.Printf("%-46s%s\n", cells[i], l)
			measured = append(measured, l)
		}
	}
	summarise(measured)
}

func summarise(lines []line) {
	const allowed = 1.15
	beyond, worst := 0, 0.0
	for _, l := range lines {
		if worst = max(worst, l.ratio()); l.ratio() > allowed {
			beyond++
		}
	}
	fmt.Printf("\n%d of %d cells take over %.2f x their best width, and the worst %.2f x\n",
		beyond, len(lines), allowed, worst)
	fmt.Printf("geometric mean against each cell's best width: %.2f x\n", geometricMean(lines, line.ratio))
	for i, width := range widths() {
		timeouts, cells := 0, 0
		for _, l := range lines {
			timeouts, cells = timeouts+l[i].timeouts, cells+min(1, l[i].timeouts)
		}
		fmt.Printf("%-9s geometric mean %5.1f s; %d lock timeouts in %d cells\n",
			either(width == 0, "seedd", fmt.Sprint("width ", width)),
			geometricMean(lines, func(l line) float64 { return l[i].took.Seconds() }), timeouts, cells)
	}
}

func geometricMean(lines []line, of func(line) float64) float64 {
	sum := 0.0
	for _, l := range lines {
		sum += math.Log(of(l))
	}
	return math.Exp(sum / float64(len(lines)))
}

func TestFullClones(t *testing.T) {
	for name, profile := range map[string]pvesim.Latency{"fast": pvesim.Fast(), "slow": pvesim.Slow()} {
		scenario := pvesim.Default()
		scenario.Latency = profile
		o := trial{scenario: scenario, clone: "full"}.run(t)
		least := fleetSize * profile.FullClone.Seconds() / profile.Copies
		fmt.Printf("%d full clones, %s profile: %.1f s, %.2f x what the bandwidth allows\n",
			fleetSize, name, o.took.Seconds(), o.took.Seconds()/least)
	}
}
