package pve

import (
	"crypto/tls"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
)

// Statuses of the hop from the contacted node to the node or daemon that does the work.
const (
	hopNotConnected = 595
	hopTimedOut     = 596
	hopLast         = 599
)

const longestMessage = 600

// kindOfText is the one place that gives Proxmox's texts a meaning. The first match wins.
func kindOfText(text string) Kind {
	has := func(parts ...string) bool {
		return slices.ContainsFunc(parts, func(part string) bool { return strings.Contains(text, part) })
	}
	switch {
	case has("no quorum"), has("unable to open file '/etc/pve/") && has("Permission denied"):
		// Without quorum, the cluster's file system is read-only.
		return NoQuorum
	case has("linked clone") && has("still in use"):
		return BaseInUse
	case has("VM is locked", "can't lock file '/var/lock/qemu-server/"):
		return Locked
	case has("got lock request timeout", "can't lock file '/var/lock/pve-manager/"):
		return Busy
	case has("No space left", "Disk quota exceeded", "out of space", "nsufficient free space",
		"not enough free space"):
		return Full
	case has("file change by other user"):
		return Stale
	case has("checksum mismatch"):
		return Mismatch
	case has("config file already exists"), has("atomic file") && has("File exists"),
		has("vmid: VM ", "unable to create VM ") && has("already exists"):
		return VMExists
	case has("unable to find configuration file for VM"), has("Configuration file") && has("does not exist"):
		return NoVM
	case has("already running", "is running - destroy failed", "can't migrate running VM"):
		return VMRunning
	case has("VM quit/powerdown failed", "VM is paused - cannot shutdown"):
		return GuestStayedOn
	case has("protection mode enabled"):
		return VMProtected
	case has("No QEMU guest agent configured"):
		return NoAgent
	case has("guest agent is not running"), has("guest-") && has("got timeout"):
		return AgentDown
	case has("Agent error"):
		return AgentRefused
	case has("VM ") && has("not running"):
		return VMStopped
	case has("volume_size_info on", "has size zero", "Invalid host name", "failed to stat '"),
		has("volume ") && has("does not exist"), has("Could not open '") && has("/import/") && has("No such file"):
		return NoVolume
	case has("locked command timed out", "failed: got timeout", "timeout waiting on systemd", "no zvol device link"):
		return Overloaded
	case has("can't activate storage", "mkdir failed") && has("/ssh ") && has("exit code 255"):
		return InnerSSH
	case has("got no worker upid", ".active.lock", "import failed", "temporary file", "upload failed", "interrupt",
		"is not online", "unable to activate storage", "can't activate storage", "mkdir failed"):
		return Flaky
	case has("failed to verify file", "for untrusted image", "Image is not in "):
		return BadImage
	case has("Permission check failed", "only root can"):
		return Forbidden
	}
	return Other
}

// replyError reads a reply whose status is not 200.
func replyError(req request, resp *http.Response, body []byte) *Error {
	e := &Error{Call: req.String(), Status: resp.StatusCode, Message: replyText(resp, body)}
	switch status := resp.StatusCode; {
	case status == http.StatusUnauthorized:
		e.Kind = Unauthorized
	case status == http.StatusForbidden:
		// A refusal that cuts an upload short can come without its text.
		if e.Kind = Forbidden; req.upload != nil && !strings.Contains(e.Message, "Datastore.") {
			e.Message = strings.TrimSpace(e.Message + " (uploading needs Datastore.AllocateTemplate on that storage)")
		}
	case status == http.StatusBadRequest:
		if e.Kind = kindOfText(e.Message); e.Kind == Other {
			e.Kind = Invalid
		}
	case status == http.StatusInternalServerError && strings.HasSuffix(req.path, "/content") &&
		strings.Contains(e.Message, "qemu-img"):
		// A listing opens each disk, and fails as a whole if one is deleted meanwhile.
		e.Kind = Flaky
	case status == http.StatusInternalServerError:
		e.Kind, e.inDoubt = handlerFailure(e.Message)
	case status == http.StatusTooManyRequests, status == http.StatusRequestTimeout:
		e.Kind = Flaky
	case status == http.StatusNotFound, status < http.StatusBadRequest:
		e.Kind = NotProxmox
	case status >= hopNotConnected && status <= hopLast:
		e.Kind, e.inDoubt = hopFailure(status, e.Message)
		if node := req.node(); node != "" && e.Kind == NodeDown {
			e.Message += " (node " + node + " does not answer)"
		}
	case status == http.StatusNotImplemented:
		e.Kind = kindOfText(e.Message)
	case status > http.StatusNotImplemented:
		e.Kind, e.inDoubt = Dropped, true
	}
	e.inDoubt = e.inDoubt && !req.repeatable()
	return e
}

func handlerFailure(text string) (kind Kind, inDoubt bool) {
	switch {
	case text == "", text == http.StatusText(http.StatusInternalServerError):
		return Unexplained, true
	case strings.Contains(text, ".active.lock"):
		// The task list is locked after the worker was released.
		return Flaky, true
	case strings.Contains(text, "got no worker upid"):
		return Flaky, false
	}
	return kindOfText(text), false
}

func hopFailure(status int, text string) (kind Kind, inDoubt bool) {
	switch {
	case strings.Contains(text, "certificate"):
		return InnerTLS, false
	case status == hopNotConnected:
		return NodeDown, false
	}
	return NodeDown, true
}

// replyText finds the message: in the body since 8.4, and otherwise in the status line alone.
func replyText(resp *http.Response, body []byte) string {
	var reply struct {
		Message string            `json:"message"`
		Errors  map[string]string `json:"errors"`
	}
	text := strings.TrimPrefix(resp.Status, strconv.Itoa(resp.StatusCode))
	if json.Unmarshal(body, &reply) != nil {
		if plain := strings.TrimSpace(string(body)); plain != "" && !strings.Contains(plain, "<") {
			text = plain
		}
	} else if reply.Message != "" {
		text = reply.Message
	}
	for _, param := range slices.Sorted(maps.Keys(reply.Errors)) {
		text += fmt.Sprintf(" %s: %s", param, reply.Errors[param])
	}
	return oneLine(text)
}

func oneLine(text string) string {
	text = strings.Join(strings.Fields(text), " ")
	if len(text) > longestMessage {
		text = strings.ToValidUTF8(text[:longestMessage], "") + "..."
	}
	return text
}

// strangeReply is the failure for a 200 that Proxmox never gives. Where Proxmox has answered before, it is a proxy's
// fault and may pass.
func (c *Client) strangeReply(req request) *Error {
	e := &Error{Call: req.String(), Status: http.StatusOK, Kind: NotProxmox, inDoubt: !req.repeatable()}
	e.Message = "the reply is not Proxmox's JSON for this call: is a proxy answering in its place?"
	if c.endpoints.answered.Load() {
		e.Kind = Dropped
	}
	return e
}

// transportError reads a failure that brought no reply. unsent says that there never was a connection.
func transportError(req request, to *endpoint, err error, unsent bool) error {
	if source, ok := errors.AsType[sourceError](err); ok {
		return source
	}
	if errors.Is(err, errTooLarge) {
		return &Error{Call: req.String(), Kind: NotProxmox, Message: err.Error(), inDoubt: !req.repeatable()}
	}
	if wrapped, ok := errors.AsType[*url.Error](err); ok {
		err = wrapped.Err
	}
	e := &Error{Call: req.String(), Kind: Dropped, Message: fmt.Sprintf("no reply from %s: %v", to.url.Host, err)}
	if op, ok := errors.AsType[*net.OpError](err); ok && (op.Op == "dial" || op.Op == "proxyconnect") {
		e.Kind, e.Message = Unreachable, fmt.Sprintf("cannot connect to %s: %v", to.url.Host, op.Err)
	} else if unsent {
		e.Kind, e.Message = Unreachable, fmt.Sprintf("cannot connect to %s: %v", to.url.Host, err)
	}
	if bad, ok := errors.AsType[*tls.CertificateVerificationError](err); ok {
		e.Kind, e.Message = Untrusted, fmt.Sprintf("the certificate of %s is not trusted: %v", to.url.Host, bad.Err)
		e.Fingerprint = fingerprint(bad.UnverifiedCertificates[0])
	}
	if _, ok := errors.AsType[tls.RecordHeaderError](err); ok || errors.Is(err, http.ErrSchemeMismatch) {
		e.Kind, e.Message = NotProxmox, to.url.Host+" does not speak HTTPS"
	}
	e.inDoubt = e.Kind == Dropped && !req.repeatable()
	return e
}

// died reports whether an exit status means that the worker left no verdict.
func died(status string) bool {
	begins := func(prefix string) bool { return strings.HasPrefix(status, prefix) }
	// The file that cannot be opened is the task's log, unless it is a config.
	return !begins("unable to open file '/etc/pve/") && slices.ContainsFunc([]string{
		"unexpected status", "unable to read tail", "unable to open file", "unable to extract last line",
		"unable to get last line",
	}, begins)
}

func taskError(upid UPID, status string, log []string) *Error {
	e := &Error{Call: upid.describe(), Message: oneLine(status), Kind: kindOfText(status), Log: log}
	switch {
	case died(status):
		e.Kind, e.inDoubt = Flaky, true
	case strings.HasPrefix(status, "migration aborted"):
		// A migration gives its cause only in the log.
		e.Kind = kindOfText(strings.Join(log, "\n"))
	case e.Kind == Other && kindOfText(strings.Join(log, "\n")) == Full:
		// So do a copy and a download, whose status is an exit code.
		e.Kind = Full
	}
	return e
}
