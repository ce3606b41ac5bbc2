package apply

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"strings"

	"seedd/internal/identity"
	"seedd/internal/report"
	"seedd/pve"
)

const otherSlot = "try another seed_slot, and check that the image allows the NoCloud data source"

// cloudInit is how a run of cloud-init went.
type cloudInit struct {
	source     string // such as DataSourceNoCloud; empty if it named none
	disabled   bool
	byFile     bool // /etc/cloud/cloud-init.disabled disables it, which may be what its user-data asked for
	failed     bool
	degraded   bool
	complaints []string
}

// readStatus reads "cloud-init status --long".
func readStatus(process pve.Process) cloudInit {
	const withWarnings = 2
	c := cloudInit{
		disabled: strings.Contains(process.Output, "status: disabled"),
		degraded: process.ExitCode == withWarnings, failed: process.ExitCode != 0 && process.ExitCode != withWarnings,
	}
	// Before 23.4 the detail is on the next line, and is all that is said of an error.
	_, detail, _ := strings.Cut(process.Output, "detail:")
	detail = firstLine(detail)
	if strings.HasPrefix(detail, "DataSource") {
		c.source, _, _ = strings.Cut(detail, " ")
	}
	c.byFile = c.disabled && (c.source != "" || strings.Contains(process.Output, "disabled-by-marker-file") ||
		strings.Contains(detail, "cloud-init.disabled"))
	for line := range strings.Lines(process.Output) {
		if item, ok := strings.CutPrefix(strings.TrimSpace(line), "- "); ok {
			c.complaints = append(c.complaints, item)
		}
	}
	if len(c.complaints) == 0 {
		c.complaints = []string{detail}
	}
	return c
}

// firstLine leaves out the rest, which can quote the user-data.
func firstLine(text string) string {
	first, _, _ := strings.Cut(strings.TrimSpace(text), "\n")
	return strings.TrimSpace(first)
}

func (g *watcher) askCloudInit(ctx context.Context) (done bool, err error) {
	if g.disabled != nil {
		return g.askLastRun(ctx)
	}
	process, err := g.runInGuest(ctx, "cloud-init", "status", "--wait", "--long")
	if err != nil {
		return false, err
	}
	g.advanceTo("cloud-init", "the agent answers, but cloud-init has not finished")
	// A signal means that the guest is rebooting, as user-data may ask.
	if !process.Exited || process.Signalled {
		return false, nil
	}
	status := readStatus(process)
	if status.byFile && !status.failed {
		g.disabled = &status
		return g.askLastRun(ctx)
	}
	return true, g.judge(status)
}

// cloudInitForbidden finds the reason that Proxmox lost. If cloud-init is missing, it returns the failure.
func (g *watcher) cloudInitForbidden(ctx context.Context, failure error) (bool, error) {
	// Once or twice, it may have been the node.
	if g.unstarted++; g.unstarted < 3 {
		return false, nil
	}
	switch _, _, err := g.client.GuestFile(ctx, g.ref, "/usr/bin/cloud-init"); {
	case pve.GuestFileMissing(err):
		return false, failure
	case err == nil, pve.KindOf(err) == pve.AgentRefused:
		return true, nil
	default:
		return false, err
	}
}

// askLastRun reads what cloud-init left on the disk. Once the file exists, its status no longer waits for the end, and
// after a reboot it says nothing of the run that wrote the file.
func (g *watcher) askLastRun(ctx context.Context) (done bool, err error) {
	process, err := g.runInGuest(ctx, "cat", "/var/lib/cloud/data/instance-id", "/var/lib/cloud/data/result.json")
	if err != nil || !process.Exited || process.Signalled {
		return false, err
	}
	run, inThisBoot := *g.disabled, g.disabled.source != ""
	if process.ExitCode != 0 && inThisBoot {
		g.reached = "/etc/cloud/cloud-init.disabled was written before cloud-init finished, " +
			"which skips the stages that had not begun"
		return false, nil
	}
	id, text, _ := strings.Cut(process.Output, "\n")
	var result struct {
		V1 struct {
			Datasource string
			Errors     []string
		}
	}
	if json.Unmarshal([]byte(text), &result) == nil && (inThisBoot || g.isOwnRun(id)) {
		run.source, _, _ = strings.Cut(result.V1.Datasource, " ")
		if run.failed = len(result.V1.Errors) > 0; run.failed {
			run.complaints = result.V1.Errors
		}
	}
	run.disabled = run.source == "" && !run.failed
	return true, g.judge(run)
}

// isOwnRun tells, by its instance id, a run on this VM's seed from one that the template had.
func (g *watcher) isOwnRun(id string) bool {
	metaData := g.spec.Files.MetaData
	switch {
	case g.mark.Adopted:
		return true
	case metaData == nil:
		// start and restart render no seed, so the last wait's verdict stands.
		return g.mark.Wait == identity.WaitPassed
	case g.spec.FirstFiles != nil:
		first, _ := g.spec.FirstFiles()
		metaData = bytes.Join([][]byte{metaData, first.MetaData}, nil)
	}
	if !bytes.Contains(metaData, []byte("instance-id")) {
		return id == "nocloud"
	}
	return id != "" && bytes.Contains(metaData, []byte(id))
}

func (g *watcher) judge(c cloudInit) error {
	const longest = 400
	for i, complaint := range c.complaints {
		c.complaints[i] = firstLine(complaint)
	}
	complaints := fmt.Sprintf("%.*s", longest, strings.Join(c.complaints, "; "))
	switch {
	case c.failed:
		return report.Errorf(report.CloudInitFailed, "cloud-init failed: %s", complaints).
			Fix("read /var/log/cloud-init-output.log in the guest")
	case c.disabled && c.byFile:
		return report.Errorf(report.CloudInitFailed,
			"cloud-init did not run on this seed: /etc/cloud/cloud-init.disabled disables it").
			Fix("remove that file from the template, or from the guest before a reseed")
	case c.disabled:
		return report.Errorf(report.CloudInitFailed,
			"cloud-init did not run: it is disabled, as it is when it finds no seed").Fix(otherSlot)
	case g.mark.Adopted: // it keeps whatever data source it came with
	case c.source != "" && !strings.HasPrefix(c.source, "DataSourceNoCloud"):
		return report.Errorf(report.CloudInitFailed,
			"cloud-init did not read the seed: it ran on %.60s", c.source).Fix(otherSlot)
	case c.source == "":
		g.warn("cloud-init finished, but did not say whether it read the seed")
	}
	if c.degraded {
		g.warn("cloud-init finished with warnings: " + complaints)
	}
	return nil
}
