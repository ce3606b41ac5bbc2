package pvesim

import (
	"fmt"
	"path"
)

// Replicate gives a VM a replication job, and copies its disks to that node. The copies outlive the VM.
func (c *Cluster) Replicate(id int, node string) error {
	return c.controlVM(id, func(p *proc, v *vm) error {
		target, err := p.clusterNode(node)
		if err != nil {
			return err
		}
		for _, disk := range p.ownDisks(v) {
			if disk.view.storage.Type != "zfspool" {
				return fmt.Errorf("%s is not on ZFS", disk.id())
			}
			replica := *disk
			replica.view = disk.view.storage.views[target]
			replica.view.disks[path.Base(disk.name)] = &replica
		}
		v.replicas = append(v.replicas, node)
		return nil
	})
}

func (r *call) listReplication() (any, error) {
	type job struct {
		ID     string `json:"id"`
		Type   string `json:"type"`
		Guest  int    `json:"guest"`
		Number int    `json:"jobnum"`
		Target string `json:"target"`
	}
	jobs := []job{}
	for _, v := range r.sortedVMs() {
		for i, target := range v.replicas {
			if r.may(vmACLPath(v.id), "VM.Audit") {
				jobs = append(jobs, job{fmt.Sprintf("%d-%d", v.id, i), "local", v.id, i, target})
			}
		}
	}
	return jobs, nil
}
