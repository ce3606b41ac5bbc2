package pvesim_test

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/url"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/google/go-cmp/cmp"

	"seedd/internal/dev/testenv"
	"seedd/internal/pvesim"
)

// exchange is one line of a recording of the real server.
type exchange struct {
	Name, Note string
	PVE        pvesim.Version
	Contacted  string
	ElapsedMS  int `json:"elapsed_ms"`
	Request    recordedRequest
	Response   struct {
		Status              int
		Reason, Body, Error string
	}
	Observed struct {
		Stored     *bool
		StoredSize *int     `json:"stored_size"`
		StoredAs   []string `json:"stored_as"`
		ExitStatus string
		Config     any       // options, or in a cluster the file's path
		StoredOn   *[]string `json:"stored_on"`
		ImportDir  *[]string `json:"import_dir"`
	}
}

// Each series of recordings shared one server, and is replayed on one cluster.
var series = [][]string{
	{"upload"}, {"multipart"}, {"filenames"}, {"split"}, {"go-client"}, {"hash-check"}, {"storage"}, {"tasks"},
	{"auth-and-errors"}, {"privileges"}, {"races"}, {"clone", "config", "locks", "lifecycle"},
}

// otherCalls are the exchanges about calls that seedd never makes. All the rest must match.
var otherCalls = map[string]string{
	"storage/storage-index": "a directory index", "tasks/task-index": "a directory index",
	"tasks/cluster-tasks": "the cluster-wide task list",
}

type tally struct {
	needed, neededMatched, other, otherMatched int
	reasons                                    map[string]int
	exempt                                     map[string]string
}

func TestTheSimulatorAnswersAsTheRecordedServerDid(t *testing.T) {
	dir := testenv.Shared(t, "pve-wire")
	count := tally{reasons: map[string]int{}, exempt: otherCalls}
	for _, files := range series {
		for _, version := range []pvesim.Version{pvesim.V9, pvesim.V8} {
			t.Run(files[0]+"/"+string(version), func(t *testing.T) {
				synctest.Test(t, func(t *testing.T) {
					r := newReplayer(t, version)
					for _, file := range files {
						for _, e := range readRecording(t, dir+"/"+file+".jsonl", version) {
							count.add(r, file+"/"+e.Name, e)
						}
					}
				})
			})
		}
	}
	count.report(t)
}

func (n *tally) report(t *testing.T) {
	t.Logf("calls that seedd makes: %d of %d exchanges match", n.neededMatched, n.needed)
	t.Logf("other calls: %d of %d match", n.otherMatched, n.other)
	for _, reason := range slices.Sorted(maps.Keys(n.reasons)) {
		t.Logf("%d %s", n.reasons[reason], reason)
	}
	if n.needed == 0 {
		t.Error("nothing was replayed")
	}
}

func (n *tally) add(r *replayer, name string, e exchange) {
	if strings.Contains(e.Response.Error, "write") {
		n.reasons["left out: the recorded client's write failed before it read the reply"]++
		return
	}
	diff := r.replay(name, e)
	what, isOther := n.exempt[name]
	switch {
	case isOther && diff == "":
		n.other, n.otherMatched = n.other+1, n.otherMatched+1
	case isOther:
		n.other++
		n.reasons["not simulated: "+what]++
	case diff == "":
		n.needed, n.neededMatched = n.needed+1, n.neededMatched+1
	default:
		n.needed++
		r.t.Errorf("%s differs (-recorded +simulated):\n%s", name, diff)
	}
}

func readRecording(t *testing.T, file string, version pvesim.Version) []exchange {
	text, err := os.ReadFile(file)
	check(t, err)
	var exchanges []exchange
	for decoder := json.NewDecoder(bytes.NewReader(text)); ; {
		var e exchange
		if err := decoder.Decode(&e); errors.Is(err, io.EOF) {
			return exchanges
		} else if err != nil {
			t.Fatal(err)
		}
		if e.PVE == version {
			exchanges = append(exchanges, e)
		}
	}
}

// replayer sends recorded requests, with the simulator's ids in place of the recorded ones.
type replayer struct {
	*client
	sim     *pvesim.Cluster
	version pvesim.Version
	current exchange
	ids     map[string]string
	images  map[string][]byte // stand-ins for recorded files whose content matters, by hash
	// lastUpload and lastVM are what an exchange's observations are about.
	lastUpload, lastVM string
	shutdown           answer
	release            func()
	took               time.Duration // the last exchange
}

var (
	upidText = regexp.MustCompile(`UPID:\w+:[0-9A-F]{8}:[0-9A-F]{8,9}:[0-9A-F]{8}:[^:]+:[^:]*:[^:]+:`)
	vmPrefix = regexp.MustCompile(`/nodes/pve1/qemu/\d+`)
)

func (r *replayer) replay(name string, e exchange) string {
	r.current = e
	r.prepare(name)
	recorded := answer{e.Response.Status, e.Response.Reason, []byte(e.Response.Body)}
	if task := data[taskStatus](recorded); task.Status == "stopped" && r.ids[task.UPID] != "" {
		r.finish(started(r.ids[task.UPID]))
	}
	began := time.Now()
	got := r.sendRecorded(e)
	r.took = time.Since(began)
	if was, is := upidText.FindAll(recorded.body, 2), upidText.FindAll(got.body, 2); len(was) == 1 && len(is) == 1 {
		r.ids[string(was[0])] = string(is[0])
	}
	if login := data[struct{ Ticket, CSRFPreventionToken string }](got); login.Ticket != "" {
		r.ids[data[struct{ Ticket string }](recorded).Ticket], r.ids["<csrf>"] = login.Ticket, login.CSRFPreventionToken
	}
	if path := vmPrefix.FindString(e.Request.Path); path != "" {
		r.lastVM = path
	}
	diff := cmp.Diff(normalise(recorded), normalise(got))
	if e.Contacted != "" {
		return diff + r.compareCluster(e)
	}
	return diff + r.compareObserved(r.current, got)
}

func started(upid string) answer {
	return answer{status: http.StatusOK, body: fmt.Appendf(nil, `{"data":%q}`, upid)}
}

// is says that the task which the current exchange asks about is the one that a call has just started.
func (r *replayer) is(a answer) {
	path, _ := url.PathUnescape(r.current.Request.Path)
	r.ids[upidText.FindString(path)] = data[string](a)
}

// compareObserved holds the cluster's state to what was seen on the real server's disk.
func (r *replayer) compareObserved(e exchange, got answer) string {
	seen := e.Observed
	// A doubled upload ends in one of four ways, by chance, on both servers. It has a test of its own.
	if e.Request.endsWithLateNewline() {
		r.sim.Wait()
		return ""
	}
	var diff string
	if seen.ExitStatus != "" {
		diff += cmp.Diff(normaliseText(seen.ExitStatus), normaliseText(r.finish(got)))
	}
	if r.lastUpload != "" && seen.Stored != nil &&
		(e.Request.Multipart != nil || strings.HasSuffix(e.Name, "/status")) {
		stored, exists := r.sim.State().ISO("pve1", r.lastUpload)
		diff += cmp.Diff(*seen.Stored, exists)
		if seen.StoredSize != nil {
			diff += cmp.Diff(*seen.StoredSize, int(stored.Size))
		}
	}
	for _, file := range seen.StoredAs {
		if _, exists := r.sim.State().ISO("pve1", "local:iso/"+file); !exists {
			diff += file + " is not stored\n"
		}
	}
	if options, ok := seen.Config.(map[string]any); ok {
		config := data[map[string]any](r.get(r.lastVM + "/config"))
		for key, want := range options {
			diff += cmp.Diff(want, config[key])
		}
	}
	return diff
}

type normalAnswer struct {
	Status int
	Reason string
	Body   any
}

func normalise(a answer) normalAnswer {
	var body any
	if json.Unmarshal(a.body, &body) != nil {
		body = string(a.body)
	}
	if a.status == 0 {
		a.reason = ""
	}
	return normalAnswer{a.status, normaliseText(a.reason), normaliseValue(body)}
}

var (
	idText = regexp.MustCompile(`:[0-9A-F]{8}:[0-9A-F]{8,9}:[0-9A-F]{8}:|[0-9a-f]{32,}|` +
		`[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}|` +
		`BC:24:11(:[0-9A-F]{2}){3}|ctime=\d+|\.tmp(_dwnl)?\.\d+|(\d{4}-\d\d-\d\d )?\d\d:\d\d:\d\d\b`)
	// These fields must be present and of the same type, but their values are ids, times or facts of the hardware.
	volatile = strings.Fields(`pid pstart starttime endtime ctime uptime ticket CSRFPreventionToken ssl_fingerprint
		cpu mem disk avail used_fraction cgroup-mode`)
)

func normaliseText(text string) string { return idText.ReplaceAllString(text, "<id>") }

func normaliseValue(value any) any {
	switch value := value.(type) {
	case string:
		return normaliseText(value)
	case map[string]any:
		return normaliseObject(value)
	case []any:
		for i := range value {
			value[i] = normaliseValue(value[i])
		}
		// Only task lists have an order of their own; a log's lines carry their numbers.
		if !strings.Contains(fmt.Sprint(value), "upid:") {
			slices.SortFunc(value, func(a, b any) int { return strings.Compare(fmt.Sprint(a), fmt.Sprint(b)) })
		}
	}
	return value
}

func normaliseObject(object map[string]any) map[string]any {
	masked := volatile
	switch {
	case object["type"] == "node":
		masked = slices.Concat(masked, []string{"maxcpu", "maxmem", "maxdisk"})
	case object["type"] == "dir" || object["content"] == "images":
		masked = slices.Concat(masked, []string{"used"})
	case strings.Contains(fmt.Sprint(object["data"]), "endtime:"):
		// The recorded server had run tasks that are in no recording.
		masked = slices.Concat(masked, []string{"total"})
	}
	for key, value := range object {
		text, isText := value.(string)
		switch {
		case slices.Contains(masked, key):
			object[key] = fmt.Sprintf("<%T>", value)
		case key == "content" && isText:
			object[key] = slices.Sorted(strings.SplitSeq(text, ","))
		default:
			object[key] = normaliseValue(value)
		}
	}
	return object
}
