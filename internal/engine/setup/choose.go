package setup

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"seedd/internal/engine/access"
	"seedd/internal/engine/observe"
	"seedd/internal/report"
	"seedd/pve"
)

// site is a cluster as its administrator sees it.
type site struct {
	*observe.Cluster
	pve.Accounts
}

func look(ctx context.Context, admin *pve.Client) (s site, err error) {
	// This comes first and alone, so that a wrong password is tried once.
	if s.Accounts, err = admin.Accounts(ctx); err == nil {
		s.Cluster, err = observe.Survey(ctx, admin)
	}
	return s, err
}

// grant is a role on a path.
type grant struct {
	path string
	role role
}

// goal is what the cluster must have, beside the user, the pool and the token.
type goal struct {
	grants   []grant
	importOn string // the storage that must take images, if any
	warnings []string
}

func (g *goal) add(role role, path string) {
	if found := (grant{path, role}); !slices.Contains(g.grants, found) {
		g.grants = append(g.grants, found)
	}
}

func (g *goal) warn(format string, args ...any) {
	g.warnings = append(g.warnings, fmt.Sprintf(format, args...))
}

func (r *Run) choose(ctx context.Context, admin *pve.Client, s site) (g goal, err error) {
	if s.NoQuorum {
		return g, report.Errorf(report.NoQuorum, "the cluster has no quorum, so it takes no changes").
			Fix("bring enough nodes back")
	}
	if user, exists := s.Users[r.User]; exists && !user.Usable {
		return g, report.Errorf(report.InvalidInput, "user %s is disabled or has expired", r.User).
			Fix("enable it, or name another with --user")
	}
	g.add(vmRole, "/pool/"+r.Pool)
	// What an earlier run granted is mended, and no default is added beside it.
	for _, rule := range s.Rules {
		ours := rule.Who == r.User || rule.Who == r.tokenID()
		if role := role(rule.Role); ours && role != vmRole && role.privileges(s.Version) != nil {
			g.add(role, rule.Path)
		}
	}
	err = cmp.Or(r.chooseTemplates(ctx, admin, s, &g), r.chooseStorages(s, &g), r.chooseBridges(ctx, admin, s, &g))
	for _, role := range g.roles() {
		beyond := without(s.Roles[string(role)], role.privileges(s.Version))
		if len(beyond) > 0 {
			g.warn("role %s also has %s, which seedd does not need", role, strings.Join(beyond, ", "))
		}
	}
	return g, err
}

func (g *goal) roles() (roles []role) {
	for _, grant := range g.grants {
		if !slices.Contains(roles, grant.role) {
			roles = append(roles, grant.role)
		}
	}
	return roles
}

// chooseTemplates also grants what a clone takes over from its template: the storage and the bridge.
func (r *Run) chooseTemplates(ctx context.Context, admin *pve.Client, s site, g *goal) error {
	for _, name := range r.Templates {
		found := s.TemplatesNamed(name)
		if len(found) == 0 || !found[0].Template {
			return report.Errorf(report.InvalidInput, "the cluster has no template %q",
				name).Fix("qm list shows a node's")
		}
		for _, template := range found {
			config, err := admin.Config(ctx, template.VMRef)
			if err != nil {
				return err
			}
			g.add(templateRole, access.VMPath(template.VMID))
			for _, drive := range config.Current.Drives() {
				if drive.Owned() {
					g.add(diskRole, access.StoragePath(pve.StorageOf(drive.Volume)))
				}
			}
			bridge := pve.ParseProperties(config.Current["net0"]).Get("bridge")
			if strings.HasPrefix(bridge, "vmbr") && s.Version.AtLeast(8, 0) {
				g.add(networkRole, bridgePath(bridge))
			}
		}
	}
	return nil
}

func (r *Run) chooseStorages(s site, g *goal) error {
	holds := func(content string) func(pve.Storage) bool {
		return func(storage pve.Storage) bool { return storage.Holds(content) }
	}
	disks := r.Storages
	if len(disks) == 0 {
		disks = []string{""}
	}
	for _, name := range disks {
		if _, err := s.pick(g, diskRole, name, "VM disks", holds("images")); err != nil {
			return err
		}
	}
	if _, err := s.pick(g, fileRole, r.SeedStorage, "ISOs", holds("iso")); err != nil {
		return err
	}

	const noImages = "up --image will not work, but up --template will"
	switch {
	case !s.Version.AtLeast(8, 4) && r.ImageStorage != "":
		return report.Errorf(report.InvalidInput, "Proxmox VE %s cannot import disk images", s.Version).
			Fix("upgrade to 8.4 or later, or leave --image-storage out")
	case !s.Version.AtLeast(8, 4):
		g.warn("Proxmox VE %s cannot import disk images, so %s", s.Version, noImages)
		return nil
	}
	name, err := s.pick(g, fileRole, r.ImageStorage, "images to import", holds("import"))
	if err != nil && !r.NoImport {
		name, err = s.pick(g, fileRole, r.ImageStorage, "files", func(storage pve.Storage) bool {
			return slices.Contains([]string{"dir", "nfs", "cifs", "cephfs", "btrfs"}, storage.Type)
		})
	}
	if err != nil && r.ImageStorage == "" {
		g.warn("no storage has the content type import, so %s", noImages)
		return nil
	}
	g.importOn = name
	return err
}

// pick grants the role on the named storage, or else on the best that fits: one that has the role, one called seeds,
// a shared one, one on most nodes.
func (s site) pick(g *goal, role role, name, purpose string, fits func(pve.Storage) bool) (string, error) {
	var names []string
	rank := map[string]int{}
	for _, node := range s.Online() {
		for _, storage := range node.Storages {
			if !storage.Active || !fits(storage) {
				continue
			}
			if rank[storage.Name]++; rank[storage.Name] > 1 {
				continue
			}
			names = append(names, storage.Name)
			granted := slices.Contains(g.grants, grant{access.StoragePath(storage.Name), role})
			for i, prefer := range []bool{storage.Shared, storage.Name == "seeds" && role == fileRole, granted} {
				if prefer {
					rank[storage.Name] += 1000 << i
				}
			}
		}
	}
	slices.SortFunc(names, func(a, b string) int { return cmp.Or(rank[b]-rank[a], cmp.Compare(a, b)) })
	switch {
	case len(names) == 0:
		return "", report.Errorf(report.InvalidInput, "no storage takes %s", purpose).
			Fix("add one, or that content type, under Datacenter, Storage")
	case name != "" && !slices.Contains(names, name):
		return "", report.Errorf(report.InvalidInput, "no storage called %q takes %s", name, purpose).
			Fix("choose among %s", strings.Join(names, ", "))
	}
	name = cmp.Or(name, names[0])
	g.add(role, access.StoragePath(name))
	return name, nil
}

func (r *Run) chooseBridges(ctx context.Context, admin *pve.Client, s site, g *goal) error {
	var known []string
	for _, node := range s.Online() {
		bridges, err := admin.Bridges(ctx, node.Name)
		if err != nil {
			return err
		}
		known = append(known, without(bridges, known)...)
	}
	slices.Sort(known)
	wanted := r.Bridges
	if len(wanted) == 0 && !slices.Contains(g.roles(), networkRole) {
		i := slices.IndexFunc(known, func(name string) bool { return strings.HasPrefix(name, "vmbr") })
		if i < 0 {
			return report.Errorf(report.InvalidInput, "no node has a bridge called vmbrN").Fix("name one with --bridge")
		}
		wanted = known[i : i+1]
	}
	for _, bridge := range wanted {
		if name := bridge[strings.Index(bridge, "/")+1:]; !slices.Contains(known, name) {
			return report.Errorf(report.InvalidInput, "no node has a bridge called %q", name).
				Fix("choose among %s", strings.Join(known, ", "))
		}
		if s.Version.AtLeast(8, 0) { // before, every bridge is open to all
			g.add(networkRole, bridgePath(bridge))
		}
	}
	return nil
}

func bridgePath(bridge string) string {
	if strings.Contains(bridge, "/") {
		return "/sdn/zones/" + bridge
	}
	return access.BridgePath(bridge)
}

// without returns the items that are not among the others.
func without(items, others []string) []string {
	return slices.DeleteFunc(slices.Clone(items), func(item string) bool { return slices.Contains(others, item) })
}
