package pve

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"
)

// Error is a failed call or a failed task.
type Error struct {
	Call    string // "POST /nodes/pve1/qemu/9000/clone", or "task qmclone on pve1"
	Status  int    // HTTP status; zero for a task, or when no reply came
	Message string
	Kind    Kind

	Log         []string // the tail of a failed task's log
	Fingerprint string   // of an untrusted certificate

	inDoubt bool          // see MayHaveRun
	took    time.Duration // until the reply came
}

func (e *Error) Error() string {
	text := e.Call + ": " + e.Message
	if e.Status != 0 {
		text = fmt.Sprintf("%s: %d %s", e.Call, e.Status, e.Message)
	}
	if len(e.Log) > 0 {
		text += " (log: " + strings.Join(e.Log, " | ") + ")"
	}
	return text
}

// Kind is the cause of a failure, as far as a caller can act on it.
type Kind int

// The kinds.
const (
	Other Kind = iota

	Unreachable // no connection to the endpoint
	Dropped     // the connection, or a proxy on the way, failed before the reply
	NodeDown    // the contacted node could not pass the request on
	Flaky       // a fault that comes and goes, such as a worker that did not start
	Overloaded  // a command on a busy node or storage ran into its time limit
	Busy        // the lock of a storage, or of the cluster's user file, was not free in time
	Unexplained // a 500 whose text a proxy removed
	NoQuorum

	Untrusted    // the endpoint's certificate
	InnerTLS     // one node does not trust another
	NotProxmox   // something else answers at the endpoint
	Unauthorized // wrong credentials
	Forbidden    // a missing privilege
	Invalid      // a parameter

	Locked // the VM has a config lock, or another task holds its file lock
	Stale  // the config no longer has the digest that was sent
	NoVM
	VMExists
	VMRunning
	VMStopped
	VMProtected
	NoVolume
	Mismatch // a file does not have the checksum that was sent
	Full
	NoAgent   // the VM's config does not enable the guest agent
	AgentDown // the agent does not answer
	AgentRefused
	GuestStayedOn // it did not shut down in the time that it was given
	InnerSSH      // the contacted node cannot reach an upload's node over SSH
	BadImage      // a file for import is not what its name says, or names other files
	BaseInUse     // a template still has linked clones

	numKinds
)

// Passes reports whether the same call may well succeed a little later.
func (k Kind) Passes() bool { return passes[k] }

// passes has an entry for every kind.
var passes = map[Kind]bool{
	Unreachable: true,
	Dropped:     true,
	NodeDown:    true,
	Flaky:       true,
	Overloaded:  true,
	Busy:        true,
	Unexplained: true,
	NoQuorum:    true,

	// These need a person.
	Other:        false,
	Untrusted:    false,
	InnerTLS:     false,
	InnerSSH:     false,
	NotProxmox:   false,
	Unauthorized: false,
	Forbidden:    false,
	Invalid:      false,
	Full:         false,
	NoAgent:      false,
	BadImage:     false,
	BaseInUse:    false,

	// These tell a state, which the caller must look at before it decides.
	Locked:        false,
	Stale:         false,
	NoVM:          false,
	VMExists:      false,
	VMRunning:     false,
	VMStopped:     false,
	VMProtected:   false,
	NoVolume:      false,
	Mismatch:      false,
	AgentDown:     false,
	AgentRefused:  false,
	GuestStayedOn: false,
}

// KindOf returns the kind of the Error in err's chain, or Other.
func KindOf(err error) Kind {
	if e, ok := errors.AsType[*Error](err); ok {
		return e.Kind
	}
	return Other
}

// MayHaveRun reports whether err leaves it open that the write took effect, or still will: look before repeating it.
// Otherwise it was refused, never arrived, or has failed and ended.
func MayHaveRun(err error) bool {
	e, ok := errors.AsType[*Error](err)
	return ok && e.inDoubt
}

// endedAfter is the error of a context that has ended, with the failure that was being waited out.
// That is only quoted, so that nobody acts on its kind.
func endedAfter(ctx context.Context, failure error) error {
	return fmt.Errorf("%w, after: %s", ctx.Err(), failure.Error())
}

// Concerns reports whether Proxmox's message names the volume.
func Concerns(err error, volid string) bool {
	e, ok := errors.AsType[*Error](err)
	return ok && strings.Contains(e.Message, volid)
}
