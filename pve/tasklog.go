package pve

import (
	"context"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
)

// TaskLog is a task's output, a line an element.
type TaskLog []string

// Log reads a task's whole log.
func (c *Client) Log(ctx context.Context, upid UPID) (TaskLog, error) { return c.logFrom(ctx, upid, 0) }

type logRow struct {
	Text *text `json:"t"`
}

func (r logRow) complete() bool { return r.Text != nil }

func (c *Client) logFrom(ctx context.Context, upid UPID, start int) (TaskLog, error) {
	params := url.Values{"start": {strconv.Itoa(start)}, "limit": {"0"}}
	req := request{method: http.MethodGet, path: apiPath("nodes", upid.Node(), "tasks", upid, "log"), params: params}
	var rows list[logRow]
	err := c.read(ctx, req, func(body []byte) bool {
		if into(&rows)(body) {
			return true
		}
		// In 8.4, the line that says that the log is missing comes without a list.
		var only logRow
		if into(&only)(body) {
			rows = append(rows, only)
		}
		return rows != nil
	})
	var log TaskLog
	for _, row := range rows {
		if *row.Text != "no content" {
			log = append(log, string(*row.Text))
		}
	}
	return log, err
}

// LeakedVolumes returns the disks that a destroy could not remove, although it ended well.
func (l TaskLog) LeakedVolumes() []string {
	var volumes []string
	for _, line := range l {
		if _, rest, ok := strings.Cut(line, "Could not remove disk '"); ok {
			volume, _, _ := strings.Cut(rest, "'")
			volumes = append(volumes, volume)
		}
	}
	return volumes
}

// CloneTarget returns the id that a clone's log shows it to be making, or zero if the log does not tell.
func (l TaskLog) CloneTarget() int {
	target := regexp.MustCompile(`^creating a clone of .* with ID (\d+)|\bvm-(\d+)-(?:disk|cloudinit)`)
	for _, line := range l {
		// The line that announces a drive names the template's volume.
		if match := target.FindStringSubmatch(line); match != nil && !strings.HasPrefix(line, "create ") {
			vmid, _ := strconv.Atoi(match[1] + match[2])
			return vmid
		}
	}
	return 0
}

// Mentions reports whether the log names the volume, by the last part of its id.
func (l TaskLog) Mentions(volid string) bool {
	name := volid[strings.LastIndexAny(volid, ":/")+1:]
	return slices.ContainsFunc(l, regexp.MustCompile(regexp.QuoteMeta(name)+`\b`).MatchString)
}

func (l TaskLog) warnings() []string {
	var warnings []string
	for _, line := range l {
		if warning, ok := strings.CutPrefix(line, "WARN: "); ok {
			warnings = append(warnings, oneLine(warning))
		}
	}
	return warnings
}

// LockState is where a task stands with the locks of storages and of the cluster.
type LockState struct {
	// Served says that it has had its turn. Only a clone's log tells that, since only a clone announces the step.
	Served bool
	Waited time.Duration // its longest wait so far
}

// lockState is told the age of the last line. A wait for a node's lock is announced once, and OK follows it. One for
// the cluster's is announced about once a second, and its end is not.
func (l TaskLog) lockState(age time.Duration) (state LockState) {
	const longestSilence = 1900 * time.Millisecond
	var seconds time.Duration
	for _, line := range l {
		state.Served = state.Served || strings.Contains(line, " clone of drive ")
		if seconds += time.Second; !strings.HasPrefix(line, "trying to acquire cfs lock") {
			seconds = 0
		}
		state.Waited = max(state.Waited, seconds)
	}
	if len(l) > 0 && strings.HasPrefix(l[len(l)-1], "trying to acquire lock") {
		return LockState{Waited: max(state.Waited, age, time.Millisecond)}
	}
	state.Served = state.Served && (seconds == 0 || age >= longestSilence)
	return state
}

func (l TaskLog) succeeded() bool { return len(l) > 0 && l[len(l)-1] == "TASK OK" }

func (l TaskLog) ended() bool {
	return len(l) > 0 && strings.HasPrefix(l[len(l)-1], "TASK ")
}

// percent returns the last figure from lines such as "transferred 1.0 GiB of 4.0 GiB (25.00%)", or from
// a download's "32768K ........ ........  25% 11.2M 8s".
func (l TaskLog) percent() (int, bool) {
	for _, line := range slices.Backward(l) {
		if open := strings.LastIndexByte(line, '('); open >= 0 && strings.Contains(line, "transferred ") {
			figure, _, _ := strings.Cut(line[open+1:], "%")
			if value, err := strconv.ParseFloat(figure, 64); err == nil {
				return int(value), true
			}
		}
		if dots, _, ok := strings.Cut(line, "% "); ok && strings.Contains(dots, "K .") {
			if value, err := strconv.Atoi(strings.TrimSpace(dots[len(dots)-3:])); err == nil {
				return value, true
			}
		}
	}
	return 0, false
}

// tail returns the last lines that say more than the exit status does.
func (l TaskLog) tail() []string {
	const lines = 5
	var tail []string
	for _, line := range l {
		if !strings.HasPrefix(line, "TASK ") && !strings.HasPrefix(line, "transferred ") {
			tail = append(tail, oneLine(line))
		}
	}
	return tail[max(0, len(tail)-lines):]
}
