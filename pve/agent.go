package pve

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"net/netip"
	"net/url"
	"strconv"
	"strings"
)

// Each of these calls occupies one of the node's three workers for up to 3 s while the agent does not answer.

// GuestAddress is an address as the guest reports it.
type GuestAddress struct {
	MAC  string // lower case
	Addr netip.Addr
}

type agentReply struct {
	Result json.RawMessage `json:"result"`
}

func (r agentReply) complete() bool {
	return bytes.HasPrefix(r.Result, []byte("[")) || bytes.HasPrefix(r.Result, []byte("{"))
}

// GuestAddresses asks the agent for the addresses of every interface.
func (c *Client) GuestAddresses(ctx context.Context, vm VMRef) ([]GuestAddress, error) {
	path := vm.path("agent", "network-get-interfaces")
	reply, err := get[agentReply](ctx, c, path, nil)
	if err != nil {
		return nil, err
	}
	var nics []struct {
		MAC       string `json:"hardware-address"`
		Addresses []struct {
			Address string `json:"ip-address"`
		} `json:"ip-addresses"`
	}
	// For this call, the agent's refusal comes in place of the list, with status 200.
	if json.Unmarshal(reply.Result, &nics) != nil {
		message := "the guest agent refused: " + oneLine(string(reply.Result))
		return nil, &Error{Call: "GET " + path, Kind: AgentRefused, Message: message}
	}
	var addresses []GuestAddress
	for _, nic := range nics {
		for _, entry := range nic.Addresses {
			if addr, err := netip.ParseAddr(entry.Address); err == nil {
				addresses = append(addresses, GuestAddress{MAC: strings.ToLower(nic.MAC), Addr: addr})
			}
		}
	}
	return addresses, nil
}

// Exec starts a program in the guest and returns its process id. The arguments must hold no
// spaces, because releases before 8.0 take the command as one string.
func (c *Client) Exec(ctx context.Context, vm VMRef, version Version, command ...string) (int, error) {
	if !version.AtLeast(8, 0) {
		command = []string{strings.Join(command, " ")}
	}
	var reply execReply
	req := request{method: http.MethodPost, path: vm.path("agent", "exec"), params: url.Values{"command": command}}
	err := c.call(ctx, req, into(&reply))
	if e, ok := errors.AsType[*Error](err); ok && e.Status == hopTimedOut && Concerns(e, "Broken pipe") {
		e.Kind, e.Message = AgentRefused, reasonLost
	}
	return int(reply.PID), err
}

// The agent's words for a program that it cannot start have curly quotes, which Proxmox fails to put in a status line.
const reasonLost = "the program seems to be missing in the guest, or forbidden: Proxmox drops the agent's reason"

// ExecReasonLost reports whether Exec failed as it does for a program that is missing, or that SELinux forbids.
// A node's daemon that ends just then looks the same.
func ExecReasonLost(err error) bool { return Concerns(err, reasonLost) }

// ExecNotStarted reports whether the agent tried to start the program, and could not.
func ExecNotStarted(err error) bool {
	return ExecReasonLost(err) || (KindOf(err) == AgentRefused && Concerns(err, "Failed to execute child process"))
}

// ExecForbidden reports whether Exec failed on the guest's own policy: its agent's filter, or SELinux.
func ExecForbidden(err error) bool {
	return KindOf(err) == AgentRefused && (Concerns(err, "has been disabled") || Concerns(err, "Permission denied"))
}

type execReply struct {
	PID number `json:"pid"`
}

func (r execReply) complete() bool { return r.PID > 0 }

// Process is the state of a program in the guest.
type Process struct {
	Exited    bool
	Signalled bool
	ExitCode  int
	Output    string
}

// ExecStatus reads a program's state. The agent forgets the program once it has reported its end.
func (c *Client) ExecStatus(ctx context.Context, vm VMRef, pid int) (Process, error) {
	reply, err := get[processReply](ctx, c, vm.path("agent", "exec-status"), url.Values{"pid": {strconv.Itoa(pid)}})
	if err != nil {
		return Process{}, err
	}
	return Process{
		Exited: *reply.Exited != 0, Signalled: reply.Signal != 0,
		ExitCode: int(reply.ExitCode), Output: string(reply.Output),
	}, nil
}

type processReply struct {
	Exited   *number `json:"exited"`
	ExitCode number  `json:"exitcode"`
	Signal   number  `json:"signal"`
	Output   text    `json:"out-data"`
}

func (r processReply) complete() bool { return r.Exited != nil }
