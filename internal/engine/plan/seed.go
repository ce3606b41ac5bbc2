package plan

import (
	"bytes"
	"io"
	"slices"
	"strings"

	"seedd/internal/engine/observe"
	"seedd/internal/engine/shape"
	"seedd/internal/identity"
	"seedd/internal/identity/seed"
	"seedd/internal/manifest"
	"seedd/internal/report"
	"seedd/pve"
)

// SeedStorage returns the named storage. Without a name it is the one called seeds, or the only shared one for ISOs,
// or the node's own.
func SeedStorage(node *observe.Node, name string) (pve.Storage, *report.Error) {
	const key = "seed_storage"
	if name != "" {
		return usable(node, key, name, "iso")
	}
	// An outage must not change the choice, since a seed stays where it was first put.
	var shared, sharedOffline, own []string
	for _, s := range node.Storages {
		switch {
		case (!s.Active && !s.Offline) || !s.Holds("iso"):
		case s.Name == "seeds":
			return usable(node, key, s.Name, "iso")
		case s.Shared && s.Offline:
			sharedOffline = append(sharedOffline, s.Name)
		case s.Shared:
			shared = append(shared, s.Name)
		case s.Name == "local":
			own = append([]string{s.Name}, own...)
		default:
			own = append(own, s.Name)
		}
	}
	candidates := slices.Concat(shared, sharedOffline, own)
	switch {
	case len(shared) > 1:
		return pve.Storage{}, report.Conflict(key, "several shared storages take ISOs: %s", strings.Join(shared, ", ")).
			Fix("name one in seed_storage")
	case len(candidates) == 0:
		return pve.Storage{}, report.Conflict(key, "the token sees no storage for ISOs on %s", node.Name).Fix(
			"give a storage the content type iso, and the token Datastore.Audit and Datastore.AllocateTemplate on it")
	}
	return usable(node, key, candidates[0], "iso")
}

// SeedFile describes the image that build makes. The bytes are built again for each upload,
// which takes less than a millisecond and keeps a fleet's images out of memory.
func SeedFile(build func() (seed.Image, error)) (pve.File, error) {
	image, err := build()
	return pve.File{
		Name: image.Name, Size: int64(len(image.Bytes)), SHA256: image.SHA256,
		Open: func() (io.ReadCloser, error) {
			image, err := build()
			return io.NopCloser(bytes.NewReader(image.Bytes)), err
		},
	}, err
}

// place names the target's seed, and picks its storage on the node. vm is the VM if that stays, and else nil.
func (p *planner) place(target *Target, node string, vm *observe.VM) error {
	spec := target.Spec
	storage, refusal := p.seedStorage(spec, p.cluster.Node(node), vm)
	if refusal != nil {
		return refusal
	}
	stack := p.Stack
	seeded, _ := asSeeded(spec, vm)
	files := seeded.Files
	if vm == nil {
		p.warnOfGuest(spec)
	}
	file, err := SeedFile(func() (seed.Image, error) { return seed.Build(stack, spec.Name, files) })
	target.Place = &Placement{File: file, Storage: storage}
	target.Files, target.Seed = seed.Digest(files), pve.ISOVolume(storage.Name, file.Name)
	return err
}

// asSeeded returns the spec with the files for a VM's seed, and whether its mark names them. A VM that the first
// release made keeps that release's files, since corrected ones would make it a new instance to its guest.
func asSeeded(spec *manifest.VM, vm *observe.VM) (seeded *manifest.VM, marked bool) {
	if vm == nil || vm.Mark.Files == seed.Digest(spec.Files) {
		return spec, vm != nil
	}
	// Today's seed without a user is the first release's with one. A mark that knows its inputs tells them apart.
	files, causes := shape.ChangedInputs(spec, vm.Mark.Inputs)
	if spec.FirstFiles != nil && (len(files) == 0 || len(causes) == 0) {
		if files, err := spec.FirstFiles(); err == nil && vm.Mark.Files == seed.Digest(files) {
			first := *spec
			first.Files = files
			return &first, true
		}
	}
	return spec, false
}

// neverGiven warns of keys that the first release dropped beside the user's own user-data.
func neverGiven(spec *manifest.VM, vm *observe.VM) (warnings []string) {
	seeded, _ := asSeeded(spec, vm)
	holds := func(spec *manifest.VM, text string) bool {
		return bytes.Contains(spec.Files.UserData, []byte(text)) || bytes.Contains(spec.Files.MetaData, []byte(text))
	}
	lost := func(text string) bool { return seeded != spec && !holds(seeded, text) && holds(spec, text) }
	if lost(spec.User) || slices.ContainsFunc(spec.SSHKeys, lost) {
		warnings = append(warnings, "it keeps the seed that an earlier seedd made, which left user and ssh_keys out "+
			"beside your own user-data: only a new VM gets them")
	}
	return warnings
}

func seedMoves(spec *manifest.VM, vm *observe.VM) bool {
	return spec.SeedStorage != "" && !vm.Mark.Adopted && spec.SeedStorage != pve.StorageOf(vm.Mark.Seed)
}

// seedStorage is where the VM's seed is already, unless the spec names another storage or its node has lost that one.
func (p *planner) seedStorage(spec *manifest.VM, node *observe.Node, vm *observe.VM) (pve.Storage, *report.Error) {
	if vm != nil && !seedMoves(spec, vm) {
		switch kept, _ := node.Storage(pve.StorageOf(vm.Mark.Seed)); {
		case !kept.Holds("iso"):
		case kept.Active:
			return kept, nil
		case kept.Offline && vm.Mark.State == identity.Ready:
			return kept, offline(node, kept.Name).
				Fix("it holds the VM's seed: bring it back, or disable it to have the seed placed elsewhere")
		}
	}
	storage, err := SeedStorage(node, spec.SeedStorage)
	if err == nil && !storage.Shared && spec.SeedStorage == "" && len(p.cluster.Nodes) > 1 {
		p.warn("seeds go on each node's own storage, so these VMs cannot migrate: " +
			"a shared storage for ISOs would allow it")
	}
	return storage, err
}
