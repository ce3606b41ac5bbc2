package setup

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"seedd/internal/engine/access"
	"seedd/internal/report"
	"seedd/pve"
)

// Script returns the lines that do a run's work in a root shell on a node. It asks no cluster, so what the wish leaves
// open is taken to be as Proxmox's installer sets it up. The wish must be valid.
func (w Wish) Script() ([]string, error) {
	g, err := w.assume()
	if err != nil {
		return nil, err
	}
	lines := []string{"# As root on any node of Proxmox VE 8 or later. An error that something exists is harmless."}
	newest, older := pve.Version{Major: 9}, pve.Version{Major: 8}
	for _, role := range g.roles() {
		privileges := without(role.privileges(newest), []string{agentPrivilege(newest)})
		lines = append(lines, fmt.Sprintf("pveum role add %s --privs %s", role, strings.Join(privileges, ",")))
	}
	const extend = "pveum role modify " + string(vmRole) + " --append 1 --privs "
	lines = append(lines,
		extend+agentPrivilege(newest)+" || "+extend+agentPrivilege(older),
		"pveum pool add "+w.Pool,
		"pveum user add "+w.User,
		"# This prints the token's secret, once.",
		fmt.Sprintf("pveum user token add %s %s --privsep 1", w.User, w.TokenName))
	for _, grant := range g.grants {
		lines = append(lines, "# To "+grant.role.allows()+":", fmt.Sprintf(
			"pveum acl modify %s --roles %s --users %s --tokens '%s'", grant.path, grant.role, w.User, w.tokenID()))
	}
	if !w.NoImport {
		lines = append(lines,
			"# Unless storage "+g.importOn+" has the content type import, add it to the present list:",
			"#   pvesm set "+g.importOn+" --content PRESENT,import")
	}
	return lines, nil
}

func (w Wish) assume() (g goal, err error) {
	g.add(vmRole, "/pool/"+w.Pool)
	for _, template := range w.Templates {
		vmid, err := strconv.Atoi(template)
		if err != nil {
			return g, report.Errorf(report.InvalidInput, "--print asks no cluster, so it cannot find %q", template).
				Fix("give the template's VMID")
		}
		g.add(templateRole, access.VMPath(vmid))
	}
	orElse := func(names []string, usual string) []string {
		return slices.Concat(names, []string{usual})[:max(1, len(names))]
	}
	for _, name := range orElse(w.Storages, "local-lvm") {
		g.add(diskRole, access.StoragePath(name))
	}
	seeds := cmp.Or(w.SeedStorage, "local")
	g.importOn = cmp.Or(w.ImageStorage, seeds)
	g.add(fileRole, access.StoragePath(seeds))
	g.add(fileRole, access.StoragePath(g.importOn))
	for _, bridge := range orElse(w.Bridges, "vmbr0") {
		g.add(networkRole, bridgePath(bridge))
	}
	return g, nil
}
