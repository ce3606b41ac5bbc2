package report

import (
	"fmt"
	"slices"

	"seedd/internal/report/diag"
)

// Error is a failure as users see it: a stable code, the cause and the fix.
type Error struct {
	Code     Code      `json:"code"`
	Message  string    `json:"message"`
	Hint     string    `json:"hint,omitempty"`
	Findings diag.List `json:"findings,omitempty"` // every fault of a wrong input

	// Key is the manifest key that cannot work on this cluster, until the planner makes a finding of it.
	Key string `json:"-"`
}

// Conflict returns the error of a manifest key that cannot work on this cluster.
func Conflict(key, format string, args ...any) *Error {
	return &Error{Code: InvalidInput, Message: fmt.Sprintf(format, args...), Key: key}
}

// Errorf returns an error without a hint.
func Errorf(code Code, format string, args ...any) *Error {
	return &Error{Code: code, Message: fmt.Sprintf(format, args...)}
}

// Fix sets the hint and returns e.
func (e *Error) Fix(format string, args ...any) *Error {
	e.Hint = fmt.Sprintf(format, args...)
	return e
}

func (e *Error) Error() string { return e.Message }

// Invalid wraps the faults of an input.
func Invalid(findings diag.List) *Error {
	e := &Error{Code: InvalidInput, Message: findings.Error(), Findings: findings}
	if len(findings) == 1 && findings[0].Position.String() == "" {
		e.Message, e.Hint = findings[0].Message, findings[0].Hint
	}
	return e
}

// Code names a kind of failure. Codes never change. Their comments are the rows of docs/troubleshooting.md.
type Code string

// Codes that, for a whole run, mean that the input is wrong and nothing was changed.
const (
	InvalidInput     Code = "invalid_input"         // a manifest, a flag or a variable is wrong
	AuthFailed       Code = "auth_failed"           // Proxmox refused the credentials
	UntrustedTLS     Code = "untrusted_certificate" // the certificate was not accepted
	MissingPrivilege Code = "missing_privilege"     // the token may not do this
	NotConfirmed     Code = "not_confirmed"         // a destroy had no consent
	OverLimit        Code = "over_limit"            // the request exceeds a limit of the service's token
)

// Codes of failures on the way.
const (
	ClusterUnreachable Code = "cluster_unreachable" // no endpoint answers as Proxmox
	NodeUnreachable    Code = "node_unreachable"    // a node that the VM needs, or may be on, does not answer
	StorageUnreachable Code = "storage_unreachable" // a storage that the VM needs is offline
	NoQuorum           Code = "no_quorum"           // the cluster takes no writes
	Timeout            Code = "timeout"             // time ran out; tasks go on in the cluster
	Interrupted        Code = "interrupted"         // a signal came, or the job was cancelled
	Drift              Code = "drifted"             // the seed or the template differs, and may not change
	Duplicate          Code = "duplicate_vm"        // two VMs have one stack and name
	MayExist           Code = "may_exist"           // a restored, edited or hidden VM may be the wanted one
	NewerMark          Code = "newer_mark"          // a later release of seedd marked the VM
	VMIDTaken          Code = "vmid_taken"          // another guest took the only allowed id
	StuckLock          Code = "stuck_lock"          // a killed task left a lock, or the VM is hibernated
	Protected          Code = "protected"           // the VM is protected
	VMLost             Code = "vm_lost"             // the VM vanished, was made anew, or is half destroyed
	RangeFull          Code = "range_full"          // no address of the range was left
	AddressTaken       Code = "address_taken"       // another VM or run took the VM's address
	DiskLost           Code = "disk_lost"           // a kept disk is no longer on its storage
	NotReady           Code = "not_ready"           // the VM is unfinished, so only `up` may start it
	SeedUnverified     Code = "seed_unverified"     // the stored seed never read back right
	StorageFull        Code = "storage_full"        // a storage has no space
	ConfigMismatch     Code = "config_mismatch"     // something keeps undoing seedd's writes
	WaitFailed         Code = "wait_failed"         // the guest stopped, or has no agent or cloud-init to ask
	CloudInitFailed    Code = "cloud_init_failed"   // the guest's cloud-init ended with errors
	DependencyFailed   Code = "dependency_failed"   // a VM that it follows, or rolls with, is not up
	ProxmoxFailed      Code = "proxmox_error"       // any other refusal or failed task, in Proxmox's words
	Internal           Code = "internal"            // anything else, such as an unreadable local file
)

func (c Code) isInput() bool {
	return slices.Contains([]Code{InvalidInput, AuthFailed, UntrustedTLS, MissingPrivilege, NotConfirmed, OverLimit}, c)
}
