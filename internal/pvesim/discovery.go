package pvesim

import (
	"crypto/sha256"
	"fmt"
	"strconv"
	"strings"
	"time"
)

const nodeCPUs = 32

type versionRow struct {
	Release Version `json:"release"`
	Version string  `json:"version"`
	RepoID  string  `json:"repoid"`
}

func (v Version) row() versionRow {
	return map[Version]versionRow{
		V7: {V7, "7.4-20", "0000000000000000"}, V8: {V8, "8.4.21", "2606ac850d46da29"},
		V9: {V9, "9.2.11", "14a22df35955d97d"},
	}[v]
}

func (r *call) showVersion() (any, error) { return r.version.row(), nil }

type nodeRow struct {
	ID          string `json:"id"`
	Type        string `json:"type"`
	Node        string `json:"node"`
	Status      string `json:"status"`
	Level       string `json:"level"`
	Fingerprint string `json:"ssl_fingerprint,omitempty"`
	CgroupMode  int    `json:"cgroup-mode,omitempty"`
	*nodeSize
	*nodeLoad
}

type nodeSize struct {
	MaxCPU  int  `json:"maxcpu"`
	MaxMem  Size `json:"maxmem"`
	MaxDisk Size `json:"maxdisk"`
}

type nodeLoad struct {
	CPU    float64 `json:"cpu"`
	Mem    Size    `json:"mem"`
	Disk   Size    `json:"disk"`
	Uptime int     `json:"uptime"`
}

func (w *world) load(n *node) *nodeLoad {
	load := &nodeLoad{CPU: 0.01, Mem: gib, Disk: 4 * gib}
	load.Uptime = 1000 + int(time.Since(w.born).Seconds())
	for _, v := range w.vms {
		if v.node == n && v.boot != nil {
			load.Mem = min(load.Mem+v.summary().maxMem, n.Memory)
		}
	}
	return load
}

func (r *call) nodeRow(n *node) nodeRow {
	row := nodeRow{ID: "node/" + n.Name, Type: "node", Node: n.Name, Status: "online"}
	auditor := r.may("/nodes/"+n.Name, "Sys.Audit")
	if auditor && n.reported() {
		row.nodeSize = &nodeSize{MaxCPU: nodeCPUs, MaxMem: n.Memory, MaxDisk: 100 * gib}
	}
	if !r.node.seesOnline(n) {
		row.Status = "offline"
	} else if auditor {
		row.nodeLoad = r.load(n)
	}
	return row
}

func (r *call) listNodes() (any, error) {
	var rows []nodeRow
	for _, n := range r.nodes {
		row := r.nodeRow(n)
		row.Fingerprint = fingerprint(n.certificate)
		rows = append(rows, row)
	}
	return rows, nil
}

func fingerprint(certificate []byte) string {
	sum := sha256.Sum256(certificate)
	return strings.ReplaceAll(fmt.Sprintf("% X", sum[:]), " ", ":")
}

func (r *call) nodeStatus() (any, error) {
	type memory struct {
		Total Size `json:"total"`
		Used  Size `json:"used"`
		Free  Size `json:"free"`
	}
	load, version := r.load(r.node), r.version.row()
	return struct {
		CPU        float64 `json:"cpu"`
		Uptime     int     `json:"uptime"`
		Memory     memory  `json:"memory"`
		PVEVersion string  `json:"pveversion"`
	}{load.CPU, load.Uptime, memory{r.node.Memory, load.Mem, r.node.Memory - load.Mem},
		"pve-manager/" + version.Version + "/" + version.RepoID}, nil
}

func (r *call) clusterStatus() (any, error) {
	type clusterRow struct {
		ID      string `json:"id"`
		Type    string `json:"type"`
		Name    string `json:"name"`
		Nodes   int    `json:"nodes"`
		Quorate int    `json:"quorate"`
		Version int    `json:"version"`
	}
	type memberRow struct {
		ID     string `json:"id"`
		Type   string `json:"type"`
		Name   string `json:"name"`
		NodeID int    `json:"nodeid"`
		IP     string `json:"ip"`
		Level  string `json:"level"`
		Local  int    `json:"local"`
		Online int    `json:"online"`
	}
	var rows []any
	clustered := len(r.nodes) > 1
	if clustered {
		rows = append(rows, clusterRow{"cluster", "cluster", "simulated", len(r.nodes), flag(r.seesMajority()), 1})
	}
	for _, n := range r.nodes {
		rows = append(rows, memberRow{
			"node/" + n.Name, "node", n.Name, n.number * flag(clustered), n.address(), "",
			flag(n == r.entry), flag(r.node.seesOnline(n)),
		})
	}
	return rows, nil
}

// haStatus has only the row on quorum.
func (r *call) haStatus() (any, error) {
	type row struct {
		ID      string `json:"id"`
		Type    string `json:"type"`
		Node    string `json:"node"`
		Quorate int    `json:"quorate"`
	}
	return []row{{"quorum", "quorum", r.node.Name, flag(r.quorate())}}, nil
}

// nextID reserves nothing.
func (r *call) nextID() (any, error) {
	id := r.params.number("vmid", 100)
	if r.params.has("vmid") && r.vms[id] != nil {
		return nil, badParam("vmid", "VM %d already exists", id)
	}
	for r.vms[id] != nil {
		id++
	}
	return strconv.Itoa(id), nil
}

func (r *call) listBridges() (any, error) {
	type row struct {
		Iface     string `json:"iface"`
		Type      string `json:"type"`
		Active    int    `json:"active"`
		Autostart int    `json:"autostart"`
	}
	rows := []row{}
	kind := r.params.get("type")
	for _, bridge := range r.node.Bridges {
		visible := r.version == V7 || r.may("/sdn/zones/localnetwork/"+bridge, "SDN.Audit", "SDN.Use")
		if visible && (kind == "" || strings.HasSuffix(kind, "bridge")) {
			rows = append(rows, row{bridge, "bridge", 1, 1})
		}
	}
	for _, vnet := range r.scenario.VNets {
		if kind == "any_bridge" && r.may(r.networkPath(vnet), "SDN.Audit", "SDN.Use") {
			rows = append(rows, row{vnet, "vnet", 1, 0})
		}
	}
	return rows, nil
}
