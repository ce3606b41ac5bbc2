package manifest

import (
	"slices"
	"sync"
	"time"

	"seedd/internal/identity"
)

// key is one key of a map that decodes into T. The loader, its hints and the JSON Schema all come from these
// tables.
type key[T any] struct {
	name, doc  string
	schema     schema
	set        func(*T, value)
	templated  bool // templates see it
	identifies bool // it says which VMs are meant or what down must spare, so Options.NamesOnly reads it too
	orders     bool // it says when a VM is started and counts as up, so Order reads it too
}

// field makes a key that replaces one field. Null unsets it.
func field[T, F any](name, doc string, k kind[F], in func(*T) *F) key[T] {
	return key[T]{name: name, doc: doc, schema: k.schema, set: func(target *T, v value) {
		var got F
		if !v.isNull() {
			got = k.read(v)
		}
		*in(target) = got
	}}
}

func templated[T any](k key[T]) key[T] {
	k.templated = true
	return k
}

func identifying[T any](k key[T]) key[T] {
	k.identifies = true
	return k
}

func ordering[T any](k key[T]) key[T] {
	k.orders = true
	return k
}

func documentKeys() []key[layer] {
	later := func(s schema) kind[value] { return kind[value]{s, func(v value) value { return v }} }
	list := schema{Type: []string{"array"}, Items: &schema{Ref: vmRef, Required: []string{"name"}}}
	return []key[layer]{
		identifying(field("stack",
			"The owner of the VMs: a DNS label of at most 40 characters, unique on each LAN and shared storage.",
			later(matching(stackFormat).schema), func(d *layer) *value { return &d.stack })),
		identifying(field("extends", "Manifests that this one lies over, the lowest first: paths, or maps with `text`.",
			later(oneOrMany(pathOrContent("name", "text"))), func(d *layer) *value { return &d.extends })),
		templated(field("vars", "Values that templates read as `.Vars`.",
			varsKind(), func(d *layer) *vars { return &d.vars })),
		identifying(field("defaults",
			"Keys that every VM inherits. `config` and `vars` merge, `user_data_parts` join, others replace, "+
				"and `null` unsets.",
			later(schema{Ref: vmRef, Not: &schema{Required: []string{"name"}}}),
			func(d *layer) *value { return &d.defaults })),
		identifying(field("vms", "The VMs and groups of VMs.",
			later(list), func(d *layer) *value { return &d.list })),
	}
}

// vmKeys is built once, because that takes longer than reading a small manifest.
var vmKeys = sync.OnceValue(func() []key[entry] {
	return slices.Concat(placementKeys(), imageKeys(), hardwareKeys(), guestKeys(), lifeKeys())
})

func placementKeys() []key[entry] {
	return []key[entry]{
		identifying(field("name", "The VM's name and host name: a lower-case DNS label.",
			label(nameFormat, ValidName), func(e *entry) *string { return &e.Name })),
		identifying(templated(field("count",
			"Makes a group, `NAME-1` to `NAME-N`; 0 is allowed. `vmid` and static addresses count up.",
			optional(integer(0, maxVMs)), func(e *entry) **int { return &e.count }))),
		templated(membersKey()),
		field("nodes", "The nodes to spread a group over.",
			listOf(matching(nodeFormat)), func(e *entry) *[]string { return &e.Nodes }),
		identifying(field("vmid", "A fixed VMID. Default: derived from stack and name.",
			integer(firstVMID, lastVMID), func(e *entry) *int { return &e.VMID })),
		identifying(field("vmid_range", "The range to derive the VMID in. Default: 100000-999999.",
			vmidRange(), func(e *entry) *identity.Range { return &e.VMIDRange })),
		field("clone", "`linked` or `full`. Default: linked where that can work.",
			oneOf(Linked, Full), func(e *entry) *CloneMode { return &e.Clone }),
		field("storage", "The storage for a full clone's disks, or for an image's template.",
			matching(storageFormat), func(e *entry) *string { return &e.Storage }),
		field("pool", "The resource pool to join.",
			matching(poolFormat), func(e *entry) *string { return &e.Pool }),
		field("seed_storage",
			"The ISO storage for the seed. Default: one called `seeds`, the only shared one, or the node's own.",
			matching(storageFormat), func(e *entry) *string { return &e.SeedStorage }),
		field("seed_slot",
			"The seed's drive, such as `sata0`. Default: a free virtio SCSI slot, the cloud-init drive's, or IDE.",
			matching(slotFormat), func(e *entry) *string { return &e.SeedSlot }),
	}
}

func hardwareKeys() []key[entry] {
	const maxCores = 8192
	return []key[entry]{
		field("cores", "CPU cores per socket.",
			integer(1, maxCores), func(e *entry) *int { return &e.Cores }),
		field("memory", "Memory, such as 8G. A bare number is MiB.",
			memorySize(), func(e *entry) *int { return &e.MemoryMiB }),
		field("disk", "The boot disk's size, such as 100G. It only grows. Default with `image`: at least 20G.",
			diskSize(), func(e *entry) *int64 { return &e.DiskBytes }),
		identifying(field("disks", "Up to 24 data disks.",
			diskList(), func(e *entry) *[]Disk { return &e.Disks })),
		field("tags", "Tags to add to the template's. `seedd`, `seedd-*` and the claims of addresses are reserved.",
			listOf(tag()), func(e *entry) *[]string { return &e.Tags }),
		field("description", "The VM's notes in Proxmox.",
			description(), func(e *entry) *string { return &e.Description }),
		warnOfLostNICKeys(templated(field("nics",
			"Entry i patches the device `net<i>`, and feeds the generated network-config.",
			nicList(), func(e *entry) *[]NIC { return &e.NICs }))),
		{
			name: "config", doc: "Other Proxmox options, such as `{cpu: host, onboot: true}`.",
			schema: configSchema(), set: setConfig,
		},
	}
}

func guestKeys() []key[entry] {
	return append(sourceKeys(), partsKey(),
		field("user", "Renames the image's default user, who keeps its groups and sudo rule.",
			matching(userFormat), func(e *entry) *string { return &e.User }),
		field("ssh_keys", "Public keys for that user: a list, or the text of an `authorized_keys` file.",
			sshKeys(), func(e *entry) *[]string { return &e.SSHKeys }),
		field("domain", "The guest's FQDN is `NAME.DOMAIN`.",
			matching(guestDomainFormat), func(e *entry) *string { return &e.Domain }),
		field("instance_id",
			"A fixed id, so that a new seed is no first boot. Default: the name and a digest of the other files.",
			matching(instanceFormat), func(e *entry) *string { return &e.instanceID }),
		templated(key[entry]{
			name: "vars", doc: "Vars that win over the top-level ones.", schema: varsKind().schema, set: setVars,
		}),
	)
}

func lifeKeys() []key[entry] {
	return []key[entry]{
		ordering(field("start", "Whether to start the VM. Default: true.",
			optional(boolean()), func(e *entry) **bool { return &e.start })),
		ordering(field("wait",
			"When a started VM counts as up: `none` (the default), `agent`, `address` or `cloud-init`.",
			oneOf(WaitNone, WaitAgent, WaitAddress, WaitCloudInit), func(e *entry) *Wait { return &e.Wait })),
		ordering(field("wait_command",
			"A program and its arguments, run in the guest after `wait` until it exits with 0.",
			commandLine(), func(e *entry) *[]string { return &e.WaitCommand })),
		ordering(field("after", "Entries of `vms` that must have passed their `wait` first.",
			listOf(label(nameFormat, ValidName)), func(e *entry) *[]string { return &e.After })),
		field("on_change",
			"When a finished VM's seed files or template differ: `refuse` (the default), `reseed` or `replace`.",
			oneOf(Refuse, Reseed, Replace), func(e *entry) *OnChange { return &e.OnChange }),
		field("ttl", "How long after its creation the VM expires, such as 90m or 7d.",
			lifetime(), func(e *entry) *time.Duration { return &e.TTL }),
		identifying(field("protect", "Proxmox's protection flag. Only an explicit `false` lifts it.",
			optional(boolean()), func(e *entry) **bool { return &e.Protect })),
	}
}

func find[T any](keys []key[T], name string) *key[T] {
	if i := slices.IndexFunc(keys, func(k key[T]) bool { return k.name == name }); i >= 0 {
		return &keys[i]
	}
	return nil
}

func names[T any](keys []key[T]) []string {
	list := make([]string, len(keys))
	for i, k := range keys {
		list[i] = k.name
	}
	return list
}
