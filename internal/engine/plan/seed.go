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
	"seedd/internal/report"
	"seedd/pve"
)

// SeedStorage returns the named storage. Without a name it is the one called seeds, or the only shared one for ISOs, or the node's own.
func SeedStorage(node *observe.Node, name string) (pve.Storage, error) {
	const key = "seed_storage"
	if name != "" {
		return usable(node, key, name, "iso")
	}
	// An outage must not change the choice, since a seed stays where it was first put.
	var shared, sharedOffline, own []string
	for _, s := range node.Storages {
		switch {
		case !s.Active && !s.Offline || !s.Holds("iso"):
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
		return pve.Storage{}, shape.Conflictf(key, "name one in seed_storage", "several shared storages take ISOs: %s", strings.Join(shared, ", "))
	case len(candidates) == 0:
		return pve.Storage{}, shape.Conflictf(key, "give a storage the content type iso, and the token Datastore.Audit and Datastore.AllocateTemplate on it",
			"the token sees no storage for ISOs on %s", node.Name)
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

// place names the step's seed and picks its storage.
func (p *planner) place(step *Step) error {
	storage, err := p.seedStorage(step)
	if err != nil {
		return err
	}
	spec := step.Spec
	file, err := SeedFile(func() (seed.Image, error) { return seed.Build(p.Stack, spec.Name, spec.Files) })
	step.Place = &Placement{File: file, Storage: storage}
	step.Files, step.Seed = seed.Digest(spec.Files), pve.ISOVolume(storage.Name, file.Name)
	return err
}

// seedStorage is where the VM's seed is already, unless the VM is made anew or its node no longer has that storage.
func (p *planner) seedStorage(step *Step) (pve.Storage, error) {
	node := p.cluster.Node(step.Node)
	switch kept, _ := node.Storage(pve.StorageOf(step.Seed)); {
	case step.Action == report.Replace || !kept.Holds("iso"):
	case kept.Active:
		return kept, nil
	case kept.Offline && step.Have.Mark.State == identity.Ready:
		return kept, offline(node, kept.Name).Fix("it holds the VM's seed: bring it back, or disable it to have the seed placed elsewhere")
	}
	storage, err := SeedStorage(node, step.Spec.SeedStorage)
	if err == nil && !storage.Shared && step.Spec.SeedStorage == "" && len(p.cluster.Nodes) > 1 {
		p.warn("seeds go on each node's own storage, so these VMs cannot migrate: a shared storage for ISOs would allow it")
	}
	return storage, err
}
