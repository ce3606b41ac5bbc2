package engine

import (
	"cmp"
	"context"
	"slices"
	"strconv"

	"seedd/internal/engine/access"
	"seedd/internal/engine/image"
	"seedd/internal/engine/plan"
	"seedd/internal/identity"
	"seedd/internal/report"
	"seedd/pve"
)

func (c *command) images() *image.Run {
	return &image.Run{
		Client: c.client, Web: c.Web, Gates: &c.imageGates, Cluster: c.cluster,
		Events: c.Events, BeyondStop: c.beyondStop,
	}
}

// applyWithImages makes the plan's templates, and touches its VMs only if all of those are ready.
func (c *command) applyWithImages(
	ctx context.Context, p *plan.Plan, apply func() report.Report,
) (report.Report, error) {
	built, err := c.images().Build(ctx, p.Builds)
	if built.Stack = p.Stack; err != nil || !built.OK() {
		return built, err
	}
	result := apply()
	if ctx.Err() == nil {
		built.Warnings = append(built.Warnings, c.images().Tidy(ctx)...)
	}
	result.Images, result.Warnings = built.Images, slices.Concat(built.Warnings, result.Warnings)
	return result, nil
}

// beginsTemplate reports whether a task is creating an image's template, which has no name or mark until it ends.
func beginsTemplate(upid pve.UPID) bool {
	vmid, _ := strconv.Atoi(upid.ID())
	return upid.Type() == pve.TaskCreate && identity.ImageRange().Has(vmid)
}

func (c *command) surveyImages(ctx context.Context) error {
	if err := c.surveySettled(ctx, beginsTemplate); err != nil {
		return err
	}
	return c.cluster.ReadImages(ctx, c.client)
}

func (c *command) listImages(ctx context.Context) (report.Report, error) {
	if err := c.surveyImages(ctx); err != nil {
		return report.Report{}, err
	}
	rows, err := c.images().List(ctx)
	return report.Report{VMs: []report.VM{}, Images: rows}, err
}

// pullImage makes a template of the newest build of the image that the scope's one VM names.
func (c *command) pullImage(ctx context.Context) (report.Report, error) {
	stack, _ := c.Scope.Manifest()
	stack = stack.WithPool(c.DefaultPool)
	if len(stack.VMs) != 1 || stack.VMs[0].Image == nil {
		return report.Report{}, report.Errorf(report.Internal, "%s was not told which image is meant", c.Command)
	}
	if err := c.surveyImages(ctx); err != nil {
		return report.Report{}, err
	}
	if err := c.cluster.ReadBridges(ctx, c.client); err != nil {
		return report.Report{}, err
	}
	p, err := plan.Pull(stack.VMs[0], c.cluster)
	if err == nil {
		err = cmp.Or(c.checkPool(ctx, &stack.VMs[0]), c.check(ctx, p))
	}
	if err != nil {
		return report.Report{}, err
	}
	return c.applyWithImages(ctx, p, func() report.Report { return report.Report{VMs: []report.VM{}} })
}

// removeImage destroys those templates of an image that no VM needs.
func (c *command) removeImage(ctx context.Context) (report.Report, error) {
	if err := c.surveyImages(ctx); err != nil {
		return report.Report{}, err
	}
	removal, err := c.images().PlanRemoval(ctx, c.Image)
	if err != nil {
		return report.Report{}, err
	}
	doomed := slices.DeleteFunc(slices.Clone(removal.Rows), func(row report.Image) bool { return row.Error != nil })
	var needs []access.Need
	for _, row := range doomed {
		needs = append(needs,
			access.Need{Paths: []string{access.VMPath(row.VMID)}, Privileges: []string{"VM.Allocate"}})
	}
	if err := c.require(ctx, needs); err != nil {
		return report.Report{}, err
	}
	switch {
	case len(doomed) == 0:
	case c.cluster.NoQuorum:
		return report.Report{}, plan.NoQuorum()
	case (!c.Consent.Remove || c.Consent.Limited) && (c.Ask == nil || !c.Ask(report.Report{Images: doomed})):
		return report.Report{}, report.Errorf(report.NotConfirmed,
			"nothing was changed: this would destroy templates of %s, which needs consent", doomed[0].Name).
			Fix("give --yes")
	}
	return c.images().Remove(ctx, removal), nil
}
