package pvesim

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"time"
)

// FaultKind is one way in which a request goes wrong.
type FaultKind string

// The faults. Each strikes only requests that it can affect.
const (
	LoseRequest  FaultKind = "lose_request"   // the connection drops, and nothing ran
	LoseReply    FaultKind = "lose_reply"     // the call ran, then the connection drops
	HopRefused   FaultKind = "hop_refused"    // 595, and nothing ran
	HopTimeout   FaultKind = "hop_timeout"    // the call runs at once, and 596 comes after 30 s
	HopLate      FaultKind = "hop_late"       // 596 comes after 30 s, and the call runs After that (1 s if zero)
	Refuse       FaultKind = "refuse"         // Status and Message, and nothing ran
	NoWorker     FaultKind = "no_worker"      // "got no worker upid": the task is killed unborn
	TaskListLock FaultKind = "task_list_lock" // a lock timeout in place of the UPID, though the task runs
	KillTask     FaultKind = "kill_task"      // the task dies After that long, or else at a seeded step
	FailTask     FaultKind = "fail_task"      // the task fails with Message before doing anything
	WarnTask     FaultKind = "warn_task"      // the task logs Message as a counted warning
	FlipBit      FaultKind = "flip_bit"       // an upload is stored with one bit changed, and ends OK
	DiskFull     FaultKind = "disk_full"      // an upload, a download, an import or a clone finds no space
	BusyVolume   FaultKind = "busy_volume"    // a config write drops a cloud-init drive, and cannot free its volume
	DropEntry    FaultKind = "drop_entry"     // a content listing lacks its newest entry
	StrangeReply FaultKind = "strange_reply"  // the call ran, and a proxy answers 200 with Message or a seeded oddity
	Intercept    FaultKind = "intercept"      // the same answer, and nothing ran
)

// Fault injects one kind of failure into matching requests. A request suffers the first fault that strikes it.
type Fault struct {
	Kind   FaultKind `yaml:"kind"`
	Method string    `yaml:"method"` // any if empty
	// Path is a regular expression, searched for in the unescaped path after /api2/json.
	Path string `yaml:"path"`
	// Nth is the first match to strike, counted from 1 since the fault was added.
	Nth int `yaml:"nth"`
	// Times limits the strikes. Zero means once if Nth is set, and otherwise no limit.
	Times int `yaml:"times"`
	// Rate is the seeded chance that a match is struck. Zero means always.
	Rate    float64       `yaml:"rate"`
	After   time.Duration `yaml:"after"`
	Status  int           `yaml:"status"`
	Message string        `yaml:"message"`
}

type armedFault struct {
	Fault
	path             *regexp.Regexp
	affects          func(*route) bool
	chance           *rand.Rand
	matches, strikes int
}

func (k FaultKind) affects() func(*route) bool {
	switch k {
	case LoseRequest, LoseReply, HopRefused, HopTimeout, HopLate, Refuse, StrangeReply, Intercept:
		return func(*route) bool { return true }
	case NoWorker, TaskListLock, KillTask, FailTask, WarnTask:
		return func(rt *route) bool { return rt.forks }
	case FlipBit:
		return func(rt *route) bool { return rt.endsIn("upload") }
	case DiskFull:
		return func(rt *route) bool {
			return slices.ContainsFunc([]string{"upload", "download-url", "clone", "config"}, rt.endsIn)
		}
	case BusyVolume:
		return func(rt *route) bool { return rt.endsIn("config") && rt.method != get }
	case DropEntry:
		return func(rt *route) bool { return rt.endsIn("content") }
	}
	return nil
}

func (w *world) addFault(f Fault) error {
	path, err := regexp.Compile(f.Path)
	switch {
	case err != nil:
		return fmt.Errorf("fault %s: %w", f.Kind, err)
	case f.Kind.affects() == nil:
		return fmt.Errorf("unknown kind of fault %q", f.Kind)
	case !slices.Contains([]string{"", get, post, put, remove}, f.Method):
		return fmt.Errorf("fault %s: the method is GET, POST, PUT or DELETE", f.Kind)
	case f.Rate < 0 || f.Rate > 1:
		return errors.New("a fault's rate is a chance between 0 and 1")
	case f.Kind == Refuse && f.Status < 400:
		return errors.New("the fault refuse needs a status of 400 or more")
	case f.Kind == FailTask && f.Message == "":
		return errors.New("the fault fail_task needs a message")
	}
	if f.Nth > 0 && f.Times == 0 {
		f.Times = 1
	}
	chance := rand.New(rand.NewPCG(w.scenario.Seed, uint64(100+len(w.faults))))
	w.faults = append(w.faults, &armedFault{Fault: f, path: path, affects: f.Kind.affects(), chance: chance})
	return nil
}

func (w *world) pickFault(r *call) *Fault {
	var picked *Fault
	for _, f := range w.faults {
		if r.route == nil || !f.affects(r.route) || (f.Method != "" && f.Method != r.method) ||
			!f.path.MatchString(r.path) {
			continue
		}
		f.matches++
		drawn := f.Rate == 0 || f.chance.Float64() < f.Rate
		if picked == nil && drawn && f.matches >= f.Nth && (f.Times == 0 || f.strikes < f.Times) {
			f.strikes++
			picked = &f.Fault
		}
	}
	return picked
}

// strangeReply is what a proxy makes of a reply. None of the seeded ones is a reply that the call could really give,
// except that null is the whole answer to some writes.
func (r *call) strangeReply(genuine reply) reply {
	bodies := []string{
		"", "{}", "null", `{"data":null}`, `{"success":1}`, `{"data":"ok"}`, `{"data":[{}]}`,
		"<html><body>Please sign in</body></html>", string(genuine.body[:len(genuine.body)/2]),
	}
	if !r.route.endsIn("permissions") {
		bodies = append(bodies, `{"data":{}}`)
	}
	body := r.fault.Message
	if body == "" {
		body = bodies[r.ids.IntN(len(bodies))]
	}
	// The request's body may be unread, so the connection cannot go on.
	return reply{
		status: http.StatusOK, reason: "OK", body: []byte(body), isJSON: strings.HasPrefix(body, "{"), close: true,
	}
}
