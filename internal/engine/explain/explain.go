// Package explain turns any failure into what users see: a stable code, the cause and the fix.
package explain

import (
	"context"
	"errors"
	"strings"

	"seedd/internal/report"
	"seedd/internal/report/diag"
	"seedd/pve"
	"seedd/upload"
)

const rerun = "run the same command again: it goes on from where this one stopped"

// Error explains err. It returns nil for nil.
func Error(err error) *report.Error {
	if err == nil {
		return nil
	}
	if known, ok := errors.AsType[*report.Error](err); ok {
		return known
	}
	if findings, ok := errors.AsType[diag.List](err); ok {
		return report.Invalid(findings)
	}
	e := &report.Error{Code: report.Internal, Message: plainly(err)}
	if failure, ok := errors.AsType[*pve.Error](err); ok {
		e.Code, e.Hint = ofProxmox(failure)
	}
	switch {
	case errors.Is(err, context.DeadlineExceeded):
		e.Code, e.Hint = report.Timeout, rerun+"; --timeout allows more time"
	case errors.Is(err, context.Canceled):
		e.Code, e.Hint = report.Interrupted, rerun
	case errors.Is(err, upload.ErrUnverified):
		e.Code = report.SeedUnverified
		e.Hint = "check the storage's health, and that nothing else rewrites or deletes its ISOs"
	}
	return e
}

// plainly puts the context package's two errors in words that fit a user's run.
func plainly(err error) string {
	return strings.NewReplacer(
		context.DeadlineExceeded.Error(), "the time limit was reached",
		context.Canceled.Error(), "interrupted",
	).Replace(err.Error())
}

func ofProxmox(e *pve.Error) (report.Code, string) {
	switch e.Kind {
	case pve.Unauthorized:
		return report.AuthFailed, "Proxmox refused the credentials: check PROXMOX_VE_API_TOKEN " +
			"(user@realm!name=secret) or the password, and that neither token nor user has expired"
	case pve.Untrusted:
		return report.UntrustedTLS, "set PROXMOX_VE_CA_FILE to a copy of the cluster's /etc/pve/pve-root-ca.pem; " +
			"or, if the node shows this fingerprint, set PROXMOX_VE_FINGERPRINT=" + e.Fingerprint
	case pve.Forbidden:
		if pve.Concerns(e, "for modifying tag") {
			return report.MissingPrivilege, "the datacenter's tag policy forbids this tag: " +
				"under Datacenter, Options, list it in User Tag Access, and not in Registered Tags; then " + rerun
		}
		return report.MissingPrivilege, "seedd doctor MANIFEST prints the pveum commands that grant what is missing"
	case pve.Unreachable, pve.Dropped:
		return report.ClusterUnreachable,
			"check PROXMOX_VE_ENDPOINT and the network; it takes several endpoints, separated by commas"
	case pve.NotProxmox:
		return report.ClusterUnreachable,
			"PROXMOX_VE_ENDPOINT must be a node's API, such as https://pve1.example.org:8006"
	case pve.NodeDown:
		return report.NodeUnreachable, "bring the node back, then " + rerun
	case pve.InnerSSH:
		return report.NodeUnreachable, "once SSH between the nodes works, " + rerun
	case pve.InnerTLS:
		return report.NodeUnreachable, "the fault is inside the cluster, where one node does not trust another's " +
			"certificate: run pvecm updatecerts there, and restart pveproxy"
	case pve.NoQuorum:
		return report.NoQuorum, "bring enough nodes back for a quorum, then " + rerun
	case pve.Full:
		return report.StorageFull, "free space on the storage (seedd gc removes unused seeds), then " + rerun
	case pve.NoAgent, pve.AgentRefused:
		return report.WaitFailed, "wait needs the agent option on the VM and qemu-guest-agent in the guest; " +
			"wait: cloud-init also needs cloud-init there, and guest-exec allowed"
	case pve.VMProtected:
		return report.Protected, "set protect: false for it in the manifest"
	case pve.Invalid:
		return report.ProxmoxFailed, "Proxmox refused this value: correct the manifest, then " + rerun
	}
	return report.ProxmoxFailed, "once the cause is gone, " + rerun
}
