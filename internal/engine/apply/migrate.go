package apply

import (
	"context"

	"seedd/internal/engine/observe"
	"seedd/internal/engine/shape"
	"seedd/internal/queueing/gate"
	"seedd/internal/report/event"
	"seedd/pve"
)

func (b *builder) mustMigrate(vm *observe.VM) bool {
	c := b.source
	return c != nil && c.Migrate && vm.Node == c.Template.Node && vm.Staging()
}

// migrate moves a fresh clone to its node, once it has nothing that would block the move.
func (b *builder) migrate(ctx context.Context, vm *observe.VM) error {
	b.enter(event.Migrate)
	for _, change := range []pve.Change{shape.Release(vm), shape.Detach(vm)} {
		if !change.Empty() {
			return b.configure(ctx, vm, change)
		}
	}
	move := b.whileStill(vm, func(ctx context.Context) (pve.UPID, error) {
		return b.client.Migrate(ctx, b.ref, b.node, b.source.MigrateStorage)
	})
	err := b.task(ctx, "migrate", []gate.Key{gate.Migrations(vm.Node)}, move)
	if err == nil {
		b.ref.Node = b.node
		return nil
	}
	// A racing run that wants it on another node makes this fail, and then that run's choice stands.
	if now, _ := b.look(ctx); now != nil && !b.mustMigrate(now) {
		b.known.cloned = false
		return nil
	}
	return err
}
