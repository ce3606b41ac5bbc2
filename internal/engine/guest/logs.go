package guest

import (
	"context"
	"fmt"

	"seedd/internal/engine/explain"
	"seedd/internal/queueing/retry"
	"seedd/internal/report"
	"seedd/pve"
)

// OutputFile has what cloud-init and the user's scripts printed.
const OutputFile = "/var/log/cloud-init-output.log"

// Logs is what a guest says of cloud-init. The text is the guest's own, and may hold anything.
type Logs struct {
	Stack    string   `json:"stack"`
	Name     string   `json:"name"`
	Status   string   `json:"status"`
	Output   string   `json:"output"`
	Warnings []string `json:"warnings,omitempty"`
}

// Logs does not wait for cloud-init to end. It fails only if the guest gives neither part.
func (g *Guest) Logs(ctx context.Context) (Logs, error) {
	logs := Logs{Stack: g.Row.Stack, Name: g.Row.Name}
	if !g.vm.HasAgent() {
		return logs, g.whyNoAgent(&pve.Error{Kind: pve.NoAgent})
	}
	status, statusErr := g.cloudInitStatus(ctx)
	if statusErr != nil && pve.KindOf(statusErr) != pve.AgentRefused && pve.KindOf(statusErr) != pve.Forbidden {
		return logs, g.whyNoAgent(statusErr)
	}
	output, whole, outputErr := g.client.GuestFile(ctx, g.vm.VMRef, OutputFile)
	switch logs.Status, logs.Output = status, output; {
	case statusErr != nil && outputErr != nil:
		return logs, g.whyNoAgent(statusErr)
	case statusErr != nil:
		logs.Warnings = append(logs.Warnings, "cloud-init's status cannot be read: "+statusErr.Error())
	case outputErr != nil:
		logs.Warnings = append(logs.Warnings, OutputFile+" cannot be read: "+outputErr.Error())
	case !whole:
		logs.Warnings = append(logs.Warnings, "Proxmox passed on only the beginning of "+OutputFile)
	}
	return logs, nil
}

func (g *Guest) cloudInitStatus(ctx context.Context) (string, error) {
	version, err := g.client.Version(ctx)
	if err != nil {
		return "", err
	}
	pid, err := g.client.Exec(ctx, g.vm.VMRef, version, "cloud-init", "status", "--long")
	if err != nil {
		return "", err
	}
	var process pve.Process
	err = retry.Until(ctx, func() (bool, error) {
		process, err = g.client.ExecStatus(ctx, g.vm.VMRef, pid)
		return process.Exited, err
	})
	return process.Output, err
}

func (g *Guest) whyNoAgent(err error) error {
	name := g.Row.Name
	bySSH := fmt.Sprintf("seedd ssh %s.%s -- sudo cat %s", name, g.Row.Stack, OutputFile)
	failure := explain.Error(err)
	switch pve.KindOf(err) {
	case pve.VMStopped:
		return stopped(name)
	case pve.NoAgent:
		return report.Errorf(report.WaitFailed, "%s has no guest agent: its agent option is off", name).
			Fix("turn it on with config: {agent: 1}, and restart the VM; or run %s", bySSH)
	case pve.AgentDown:
		return report.Errorf(report.WaitFailed, "the guest agent of %s does not answer", name).
			Fix("the guest may still be booting, or lack qemu-guest-agent; try again, or run %s", bySSH)
	case pve.AgentRefused:
		return report.Errorf(report.WaitFailed, "the guest agent of %s refuses: %s", name, failure.Message).
			Fix("RHEL, AlmaLinux and Rocky let it neither run programs nor read files; run %s", bySSH)
	case pve.Forbidden:
		return failure.Fix("grant VM.GuestAgent.Unrestricted (before Proxmox VE 9, VM.Monitor); or run %s", bySSH)
	}
	return failure
}
