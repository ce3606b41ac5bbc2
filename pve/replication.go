package pve

import "context"

type replicationRow struct {
	Guest  number `json:"guest"`
	Target string `json:"target"`
}

func (r replicationRow) complete() bool { return r.Guest > 0 && r.Target != "" }

// ReplicaNodes returns the nodes to which a VM's disks are replicated. A destroy leaves the copies there.
func (c *Client) ReplicaNodes(ctx context.Context, vmid int) (nodes []string, err error) {
	jobs, err := getShared[list[replicationRow]](ctx, c, "/cluster/replication", nil)
	for _, job := range jobs {
		if int(job.Guest) == vmid {
			nodes = append(nodes, job.Target)
		}
	}
	return nodes, err
}
