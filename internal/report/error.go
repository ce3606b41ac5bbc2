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

// Code names a kind of failure. Codes never change: docs/troubleshooting.md lists them.
type Code string

// Codes that, for a whole run, mean that the input is wrong and nothing was changed.
const (
	InvalidInput     Code = "invalid_input"
	AuthFailed       Code = "auth_failed"
	UntrustedTLS     Code = "untrusted_certificate"
	MissingPrivilege Code = "missing_privilege"
	NotConfirmed     Code = "not_confirmed"
	OverLimit        Code = "over_limit"
)

// Codes of failures on the way.
const (
	ClusterUnreachable Code = "cluster_unreachable"
	NodeUnreachable    Code = "node_unreachable"
	StorageUnreachable Code = "storage_unreachable"
	NoQuorum           Code = "no_quorum"
	Timeout            Code = "timeout"
	Interrupted        Code = "interrupted"
	Drift              Code = "drifted"
	Duplicate          Code = "duplicate_vm"
	MayExist           Code = "may_exist"
	NewerMark          Code = "newer_mark"
	VMIDTaken          Code = "vmid_taken"
	StuckLock          Code = "stuck_lock"
	Protected          Code = "protected"
	VMLost             Code = "vm_lost"
	RangeFull          Code = "range_full"
	AddressTaken       Code = "address_taken"
	DiskLost           Code = "disk_lost"
	NotReady           Code = "not_ready"
	SeedUnverified     Code = "seed_unverified"
	StorageFull        Code = "storage_full"
	ConfigMismatch     Code = "config_mismatch"
	WaitFailed         Code = "wait_failed"
	CloudInitFailed    Code = "cloud_init_failed"
	DependencyFailed   Code = "dependency_failed"
	ProxmoxFailed      Code = "proxmox_error"
	Internal           Code = "internal"
)

func (c Code) isInput() bool {
	return slices.Contains([]Code{InvalidInput, AuthFailed, UntrustedTLS, MissingPrivilege, NotConfirmed, OverLimit}, c)
}
