// Package identity is how seedd knows its own VMs: a line in the description, with a name, tags and an id to find it
// by. What it writes and derives is a stored format.
package identity

import (
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/google/uuid"
)

const (
	opening = "<!-- seedd "
	closing = " -->"
	version = "1"
	// The first release would attach a seed to an adopted VM, destroy one with a disk that is to be kept, and follow
	// on_change when it takes a corrected seed for a changed one. It leaves a mark with this version alone.
	guardedVersion = "1.1"
)

// State is how far a VM has come.
type State string

// The states.
const (
	New   State = "new"   // cloned, but its first start is not confirmed
	Ready State = "ready" // finished
)

// Wait is how the wait for a VM's guest stands.
type Wait string

// The outcomes of a wait.
const (
	WaitPassed  Wait = ""        // or none was asked for
	WaitPending Wait = "pending" // no run has seen it end
	WaitFailed  Wait = "failed"
)

// Mark is the first line of a VM's description.
type Mark struct {
	Stack    string
	Name     string
	VMID     int
	State    State
	Template string // as the manifest spelled it
	Files    string // the digest of the seed's files
	Seed     string // its volume id
	Expires  time.Time

	Instance  string     // drawn for each clone; the first release wrote none
	Group     string     // the name of its entry in the manifest
	Inputs    string     // short digests of the seed's files and of what they were made from
	Unclaimed bool       // the tag policy refused the tags for its addresses
	Keeps     []string   // the names of its disks that must outlive it
	Holds     []KeptDisk // of a holder
	Adopted   bool       // it has no seed of seedd's, and keeps the one that it came with
	OnChange  string     // the manifest's when the seed was written, unless that was refuse
	Wait      Wait
	Reseeded  int // the VM's process id when its seed was swapped under it

	// These tell how to reach the guest, which only its seed knows otherwise. They are written with the seed.
	User      string
	Addresses []string // the static ones

	// These record what the manifest asked for, so that a later one can take it back.
	TTL  time.Duration
	Tags []string
	Text string // finds the manifest's description among people's notes

	// Unknown is the fields of a later release, as it wrote them.
	Unknown []string
}

// NewMark returns the mark that a clone is made with.
func NewMark(stack, name string, vmid int, template string) Mark {
	const digits = 12
	id := uuid.NewString()
	return Mark{Stack: stack, Name: name, VMID: vmid, State: New, Template: template, Instance: id[len(id)-digits:]}
}

// The reasons why a description has no usable mark.
var (
	ErrNone  = errors.New("no mark")
	ErrNewer = errors.New("the mark was written by a newer seedd")
)

// ParseMark splits a description into its mark and the text below. With ErrNewer, the identity is still filled in.
func ParseMark(description string) (m Mark, rest string, err error) {
	line, rest, _ := strings.Cut(description, "\n")
	body, opens := strings.CutPrefix(strings.TrimSpace(line), opening)
	body, closes := strings.CutSuffix(body, closing)
	if !opens || !closes {
		return Mark{}, description, ErrNone
	}
	fields, known := map[string]string{}, m.fields()
	var unknown []string
	for text := range strings.FieldsSeq(body) {
		key, value, _ := strings.Cut(text, "=")
		fields[key], _ = url.PathUnescape(value)
		if !slices.ContainsFunc(known, func(f field) bool { return f.key == key }) {
			unknown = append(unknown, text)
		}
	}
	m = Mark{
		Stack: fields["stack"], Name: fields["name"], State: State(fields["state"]),
		Template: fields["template"], Files: fields["files"], Seed: fields["seed"], Text: fields["text"],
		Tags:     strings.FieldsFunc(fields["tags"], func(r rune) bool { return r == ',' }),
		Instance: fields["instance"], Wait: Wait(fields["wait"]), Unknown: unknown,
		Inputs: fields["inputs"], Unclaimed: fields["claims"] == "none", Adopted: fields["adopted"] != "",
		Keeps: strings.FieldsFunc(fields["keeps"], func(r rune) bool { return r == ',' }),
		Holds: parseKept(fields["holds"]), OnChange: fields["on_change"],
	}
	m.User, m.Group = fields["user"], fields["group"]
	m.Addresses = strings.FieldsFunc(fields["addresses"], func(r rune) bool { return r == ',' })
	m.Reseeded, _ = strconv.Atoi(fields["reseeded"])
	m.VMID, _ = strconv.Atoi(fields["vmid"])
	m.Expires, _ = time.Parse(time.RFC3339, fields["expires"])
	m.TTL, _ = time.ParseDuration(fields["ttl"])
	switch {
	case m.Stack == "" || m.Name == "" || m.VMID == 0 || fields["v"] == "":
		return Mark{}, description, ErrNone
	case fields["v"] != version && fields["v"] != guardedVersion:
		return m, rest, ErrNewer
	case m.State != New && m.State != Ready:
		return Mark{}, description, ErrNone
	}
	return m, rest, nil
}

type field struct{ key, value string }

// fields lists every field that this release knows, in the order of writing.
func (m Mark) fields() []field {
	var expires, ttl, reseeded string
	if !m.Expires.IsZero() {
		expires = m.Expires.UTC().Format(time.RFC3339)
	}
	if m.TTL != 0 {
		ttl = m.TTL.String()
	}
	if m.Reseeded != 0 {
		reseeded = strconv.Itoa(m.Reseeded)
	}
	v, claims := version, ""
	if m.Unclaimed {
		claims = "none"
	}
	var adopted string
	if m.Adopted {
		adopted = "yes"
	}
	if _, isHolder := m.HoldsFor(); m.Adopted || isHolder || len(m.Keeps) > 0 || m.OnChange != "" {
		v = guardedVersion
	}
	return []field{
		{"v", v}, {"stack", m.Stack}, {"name", m.Name}, {"vmid", strconv.Itoa(m.VMID)},
		{"state", string(m.State)}, {"template", m.Template}, {"files", m.Files}, {"seed", m.Seed},
		{"expires", expires}, {"ttl", ttl}, {"tags", strings.Join(m.Tags, ",")}, {"text", m.Text},
		{"instance", m.Instance}, {"wait", string(m.Wait)}, {"reseeded", reseeded}, {"inputs", m.Inputs},
		{"claims", claims}, {"adopted", adopted}, {"keeps", strings.Join(m.Keeps, ",")}, {"holds", formatKept(m.Holds)},
		{"group", m.Group}, {"user", m.User}, {"addresses", strings.Join(m.Addresses, ",")},
		{"on_change", m.OnChange},
	}
}

func (m Mark) String() string {
	var written []string
	for _, f := range m.fields() {
		if f.value != "" {
			written = append(written, f.key+"="+escape(f.value))
		}
	}
	return opening + strings.Join(append(written, m.Unknown...), " ") + closing
}

// escape keeps a value from ending its field or the comment.
func escape(value string) string {
	var b strings.Builder
	for _, c := range []byte(value) {
		if c <= ' ' || c > '~' || strings.IndexByte("%<>", c) >= 0 {
			fmt.Fprintf(&b, "%%%02X", c)
		} else {
			b.WriteByte(c)
		}
	}
	return b.String()
}

// Above returns the description that has m as its first line.
func (m Mark) Above(rest string) string {
	return strings.TrimRight(m.String()+"\n"+rest, " \t\r\n")
}

// Expired reports whether the VM's time to live has passed.
func (m Mark) Expired(now time.Time) bool { return !m.Expires.IsZero() && !now.Before(m.Expires) }

// WithTTL returns the mark with another time to live, counted from the VM's creation,
// or from now if it had none and so that moment is not on record.
func (m Mark) WithTTL(ttl time.Duration, now time.Time) Mark {
	switch {
	case ttl == 0:
		m.Expires = time.Time{}
	case m.Expires.IsZero() || m.TTL == 0:
		m.Expires = now.Add(ttl).UTC().Truncate(time.Second)
	default:
		m.Expires = m.Expires.Add(ttl - m.TTL)
	}
	m.TTL = ttl
	return m
}
