package apply

import (
	"context"

	"seedd/internal/engine/observe"
	"seedd/internal/engine/shape"
	"seedd/internal/identity"
	"seedd/internal/queueing/gate"
	"seedd/internal/report/event"
	"seedd/pve"
)

func (b *builder) mustMigrate(vm *observe.VM) bool {
	c := b.step.Clone
	return c != nil && c.Migrate && vm.Node == c.Template.Node && vm.Mark.State == identity.New && vm.Staging() && !vm.Running
}

// migrate moves a fresh clone to its node, once it has nothing that would block the move.
func (b *builder) migrate(ctx context.Context, vm *observe.VM) error {
	b.enter(event.Migrate)
	for _, change := range []pve.Change{shape.Release(vm), shape.Detach(vm)} {
		if !change.Empty() {
			return b.configure(ctx, vm, change)
		}
	}
	err := b.task(ctx, []gate.Key{gate.Migrations(vm.Node)}, func(ctx context.Context) (pve.UPID, error) {
		if err := b.recheck(ctx); err != nil {
			return "", err
		}
		return b.client.Migrate(ctx, b.ref, b.step.Node, b.step.Clone.MigrateStorage)
	})
	if err == nil {
		b.ref.Node = b.step.Node
		return nil
	}
	// A racing run that wants it on another node makes this fail, and then that run's choice stands.
	if now, _ := b.look(ctx); now != nil && !b.mustMigrate(now) {
		b.cloned = false
		return nil
	}
	return err
}
