package access

import (
	"slices"

	"seedd/internal/engine/plan"
	"seedd/internal/manifest"
	"seedd/pve"
)

// Option is something that seedd does better with a grant, and gets by without.
type Option struct {
	Name  string
	Buys  string
	Needs []Need
	// Otherwise, if it is not empty, buys the same.
	Otherwise []Need
}

// Options returns what more the VMs that the plan creates could be given, on a cluster with these nodes.
func Options(p *plan.Plan, version pve.Version, nodes []string) []Option {
	deletion := Option{Name: "seed deletion",
		Buys: "down, gc and a reseed delete unused seeds, which otherwise stay. " +
			"It also allows deleting anything else on that storage, so give seeds one of their own"}
	agent := Option{Name: "agent", Buys: "wait: agent and wait: address work, and report DHCP addresses"}
	exec := Option{
		Name: "cloud-init status", Buys: "wait: cloud-init works. It also allows running any command in these guests",
	}
	pools := Option{Name: "pool check", Buys: "a pool that does not exist is noticed before the first write"}
	data := Option{Name: "freeing kept disks",
		Buys: "down --delete-data works. It also allows deleting any other disk on that storage"}
	for _, step := range p.Steps {
		creation := step.Creation()
		if creation == nil {
			continue
		}
		paths := newVMPaths(creation)
		deletion.add([]string{StoragePath(creation.Place.Storage.Name)}, "Datastore.Allocate")
		for _, disk := range creation.Disks {
			if disk.Keep {
				data.add([]string{StoragePath(disk.On.Name)}, "Datastore.Allocate")
			}
		}
		agent.add(paths, agentPrivileges(version, manifest.WaitAddress)...)
		if version.AtLeast(9, 0) {
			exec.add(paths, agentPrivileges(version, manifest.WaitCloudInit)...)
		}
		if step.Spec.Pool != "" {
			pools.add(paths[:1], "Pool.Audit")
		}
	}
	if !version.AtLeast(9, 0) {
		agent.Buys += "; so does wait: cloud-init. It also allows running any command in these guests"
	}

	everyVM := Option{Name: "view of every VM", Buys: "gc can prove that no VM names an old seed, and so may delete it"}
	everyVM.add([]string{allVMs}, "VM.Audit")
	audit := Option{Name: "cluster status", Buys: "quorum is judged by votes and not by counting nodes, " +
		"VMs go to the nodes with most free memory, and a stale lock is told from another user's task at once"}
	audit.add([]string{"/"}, "Sys.Audit")
	audit.addOnNodes(nodes, "Sys.Audit")

	options := []Option{hashReadBack(version, nodes), deletion, data, agent, exec, everyVM, audit, pools}
	return slices.DeleteFunc(options, func(o Option) bool { return len(o.Needs) == 0 })
}

func hashReadBack(version pve.Version, nodes []string) Option {
	o := Option{Name: "hash read-back", Buys: "stored seeds are verified by SHA-256, and not only by size. "}
	o.add([]string{"/"}, "Sys.Audit")
	o.add([]string{"/"}, "Sys.Modify")
	if !version.AtLeast(8, 2) {
		o.Buys += "Before 8.2 this takes Sys.Modify, which also allows changing the datacenter's settings"
		return o
	}
	o.Buys += "Nodes also fetch images themselves. It allows making a node download from any URL"
	o.Needs, o.Otherwise = nil, o.Needs
	o.addOnNodes(nodes, "Sys.AccessNetwork")
	return o
}

func (o *Option) add(paths []string, anyOf ...string) {
	o.Needs = append(o.Needs, Need{Paths: paths, Privileges: anyOf})
}

func (o *Option) addOnNodes(nodes []string, privilege string) {
	for _, node := range nodes {
		o.add([]string{allNodes, allNodes + "/" + node}, privilege)
	}
}
