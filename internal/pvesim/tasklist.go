package pvesim

import (
	"math"
	"slices"
	"strings"
)

type taskRow struct {
	UPID       string `json:"upid"`
	Node       string `json:"node"`
	PID        int    `json:"pid"`
	PStart     int    `json:"pstart"`
	StartTime  int64  `json:"starttime"`
	EndTime    int64  `json:"endtime,omitempty"`
	Type       string `json:"type"`
	ID         string `json:"id"`
	User       string `json:"user"`
	TokenID    string `json:"tokenid,omitempty"`
	Status     string `json:"status"`
	ExitStatus string `json:"exitstatus,omitempty"`
	Saved      string `json:"saved,omitempty"`
}

func (t *task) row() taskRow {
	row := taskRow{
		UPID: t.upid, Node: t.proc.node.Name, PID: t.pid, PStart: t.pstart, StartTime: t.began.Unix(), Type: t.kind,
		ID: t.id,
	}
	row.User, row.TokenID, _ = strings.Cut(t.proc.who, "!")
	return row
}

var upidPattern = lazyRegexp(`^UPID:` + dnsLabel +
	`:[0-9A-Fa-f]{8}:[0-9A-Fa-f]{8,9}:[0-9A-Fa-f]{8}:[^:\s/]+:[^:\s/]*:([^:\s/]+):$`)

// owns says whether a task of that owner is the caller's: its own, or for a user one of its tokens'.
func (p *proc) owns(owner string) bool { return p.who == owner || p.who == userOf(owner) }

// namedTask returns the task that the call names, or nil if this node never ran it.
func (r *call) namedTask(privilege string) (*task, error) {
	upid := r.params.get("upid")
	t, owner := r.tasks[upid], ""
	if t != nil {
		owner = t.proc.who
	} else if match := upidPattern().FindStringSubmatch(upid); match != nil {
		owner = match[len(match)-1]
	} else {
		return nil, badParam("upid", "unable to parse worker upid")
	}
	if !r.owns(owner) {
		if err := r.need("/nodes/"+r.node.Name, privilege); err != nil {
			return nil, err
		}
	}
	if t != nil && t.proc.node != r.node {
		t = nil
	}
	return t, nil
}

func (r *call) existingTask(privilege string) (*task, error) {
	t, err := r.namedTask(privilege)
	if err == nil && t == nil {
		err = badParam("upid", "no such task")
	}
	return t, err
}

func (r *call) taskStatus() (any, error) {
	t, err := r.existingTask("Sys.Audit")
	if err != nil {
		return nil, err
	}
	row := t.row()
	row.Status, row.ExitStatus = "stopped", t.exit
	if t.exit == "" {
		row.Status = "running"
	}
	return row, nil
}

func (r *call) stopTask() (any, error) {
	t, err := r.existingTask("Sys.Modify")
	if err == nil && t.exit == "" {
		t.proc.interrupt()
	}
	return nil, err
}

func (r *call) taskLog() (any, error) {
	type line struct {
		N int    `json:"n"`
		T string `json:"t"`
	}
	t, err := r.namedTask("Sys.Audit")
	missing := line{1, "unable to open file - No such file or directory"}
	switch {
	case err != nil:
		return nil, err
	case t == nil && r.version < V9:
		return page{missing, 1}, nil
	case t == nil:
		return page{[]line{missing}, 1}, nil
	case len(t.log) == 0:
		return page{[]line{{1, "no content"}}, 1}, nil
	}
	lines := []line{}
	from, to := r.window(len(t.log))
	for i := from; i < to; i++ {
		lines = append(lines, line{i + 1, t.log[i]})
	}
	return page{lines, len(t.log)}, nil
}

// window returns the bounds that start and limit select from a list.
func (r *call) window(length int) (from, to int) {
	from = min(r.params.number("start", 0), length)
	if limit := r.params.number("limit", 50); limit > 0 {
		return from, from + min(limit, length-from)
	}
	return from, length
}

func (r *call) listTasks() (any, error) {
	var found []*task
	wanted := r.taskFilter()
	collect := func(tasks []*task) {
		for _, t := range slices.Backward(tasks) {
			if wanted(t) {
				found = append(found, t)
			}
		}
	}
	source := r.params.get("source")
	if source == "active" || source == "all" {
		collect(r.node.active)
	}
	if source != "active" {
		collect(r.node.archive)
	}
	rows := []taskRow{}
	from, to := r.window(len(found))
	for _, t := range found[from:to] {
		row := t.row()
		if t.exit == "" {
			row.Status, row.User, row.TokenID, row.Saved = "RUNNING", t.proc.who, "", "0"
		} else {
			row.Status, row.EndTime = t.exit, t.ended.Unix()
		}
		rows = append(rows, row)
	}
	return page{rows, len(found)}, nil
}

func (r *call) taskFilter() func(*task) bool {
	auditor := r.may("/nodes/"+r.node.Name, "Sys.Audit")
	kind, id, user := r.params.get("typefilter"), r.params.get("vmid"), strings.ToLower(r.params.get("userfilter"))
	since, until := int64(r.params.number("since", 0)), int64(r.params.number("until", math.MaxInt))
	classes, onlyErrors := splitList(r.params.get("statusfilter")), r.params.on("errors")
	return func(t *task) bool {
		listedUser := t.proc.who
		if t.exit != "" {
			listedUser = userOf(listedUser)
		}
		return t.began.Unix() >= since && t.began.Unix() <= until &&
			(auditor || r.owns(t.proc.who)) && (kind == "" || t.kind == kind) && (id == "" || t.id == id) &&
			(user == "" || strings.Contains(strings.ToLower(listedUser), user)) &&
			(!onlyErrors || t.exit != "OK") && (len(classes) == 0 || slices.Contains(classes, t.class()))
	}
}

func (t *task) class() string {
	switch {
	case t.exit == "OK":
		return "ok"
	case t.succeeded():
		return "warning"
	case t.exit == "" || t.exit == statusUnknown:
		return "unknown"
	}
	return "error"
}
