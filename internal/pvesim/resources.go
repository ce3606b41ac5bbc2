package pvesim

import (
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"
)

const (
	reportInterval = 10 * time.Second
	reportLife     = 5 * time.Minute
)

// statusReports are what the nodes' status daemons last said, by VMID. The cluster-wide list shows these, so it
// lags, and a reused VMID shows its predecessor for a while.
type statusReports struct {
	last time.Time
	byID map[int]statusReport
}

type statusReport struct {
	*facts
	status string
	uptime int
	at     time.Time
}

func (w *world) catchUpReports() {
	if since := time.Since(w.reports.last); since >= reportInterval {
		w.reportStatus(w.reports.last.Add(since.Truncate(reportInterval)))
	}
}

func (w *world) reportStatus(at time.Time) {
	if w.reports.byID == nil {
		w.reports.byID = make(map[int]statusReport, len(w.vms))
	}
	w.reports.last = at
	for id, v := range w.vms {
		if !v.node.Down {
			w.reports.byID[id] = statusReport{v.summary(), v.qmpStatus(), v.uptime(), at}
		}
	}
	maps.DeleteFunc(w.reports.byID, func(_ int, r statusReport) bool { return at.Sub(r.at) > reportLife })
}

func (v *vm) uptime() int {
	if v.boot == nil {
		return 0
	}
	return int(time.Since(v.boot.began).Seconds())
}

// vmLoad is the part that every view of a VM shares.
type vmLoad struct {
	Name    string `json:"name"`
	CPU     int    `json:"cpu"`
	Mem     Size   `json:"mem"`
	MemHost *int   `json:"memhost,omitempty"`
	MaxMem  Size   `json:"maxmem"`
	Disk    Size   `json:"disk"`
	MaxDisk Size   `json:"maxdisk"`
	NetIn   int    `json:"netin"`
	NetOut  int    `json:"netout"`
	Uptime  int    `json:"uptime"`
}

func (w *world) vmLoad(f *facts, uptime int) vmLoad {
	load := vmLoad{Name: f.name, MaxMem: f.maxMem, MaxDisk: f.maxDisk, Uptime: uptime}
	if w.version >= V9 {
		load.MemHost = new(0)
	}
	return load
}

type vmResource struct {
	ID      string `json:"id"`
	Type    string `json:"type"`
	VMID    int    `json:"vmid"`
	Node    string `json:"node"`
	Status  string `json:"status"`
	Lock    string `json:"lock,omitempty"`
	Tags    string `json:"tags,omitempty"`
	Pool    string `json:"pool,omitempty"`
	HAState string `json:"hastate,omitempty"`
	*reportedPart
}

type reportedPart struct {
	vmLoad
	Template  int `json:"template"`
	MaxCPU    int `json:"maxcpu"`
	DiskRead  int `json:"diskread"`
	DiskWrite int `json:"diskwrite"`
}

func (v *vm) haState() string {
	switch {
	case !v.ha:
		return ""
	case v.boot != nil:
		return "started"
	}
	return "stopped"
}

func (r *call) listResources() (any, error) {
	rows := []any{}
	kind := r.params.get("type")
	if kind == "" {
		rows = r.appendPools(rows)
	}
	if kind == "" || kind == "vm" {
		rows = r.appendVMs(rows)
	}
	for _, n := range r.nodes {
		if kind == "" || kind == "node" {
			row := r.nodeRow(n)
			row.CgroupMode = 2
			rows = append(rows, row)
		}
	}
	if kind == "" || kind == "storage" {
		rows = r.appendStorages(rows)
	}
	if kind == "" || kind == "sdn" {
		rows = r.appendZones(rows)
	}
	return rows, nil
}

func (r *call) appendPools(rows []any) []any {
	type row struct {
		ID   string `json:"id"`
		Type string `json:"type"`
		Pool string `json:"pool"`
	}
	for _, name := range slices.Sorted(maps.Keys(r.pools)) {
		if r.may("/pool/"+name, "Pool.Audit") {
			rows = append(rows, row{"/pool/" + name, "pool", name})
		}
	}
	return rows
}

func (r *call) appendVMs(rows []any) []any {
	for _, v := range r.sortedVMs() {
		if !r.may(vmACLPath(v.id), "VM.Audit") {
			continue
		}
		row := vmResource{
			Type: "qemu", VMID: v.id, Node: v.node.Name, Status: "unknown", Lock: v.config["lock"],
			Tags: v.config["tags"], HAState: v.haState(),
		}
		if v.container {
			row.Type = "lxc"
		}
		row.ID = row.Type + "/" + strconv.Itoa(v.id)
		if v.pool != "" && r.may("/pool/"+v.pool, "Pool.Audit") {
			row.Pool = v.pool
		}
		if report, ok := r.reports.byID[v.id]; ok {
			row.Status = report.status
			row.reportedPart = &reportedPart{
				vmLoad: r.vmLoad(report.facts, report.uptime), Template: flag(report.template), MaxCPU: report.cpus,
			}
		}
		rows = append(rows, row)
	}
	return rows
}

func (r *call) appendStorages(rows []any) []any {
	type row struct {
		ID         string `json:"id"`
		Type       string `json:"type"`
		Storage    string `json:"storage"`
		Node       string `json:"node"`
		Status     string `json:"status"`
		PluginType string `json:"plugintype"`
		Content    string `json:"content"`
		Shared     int    `json:"shared"`
		Disk       Size   `json:"disk"`
		MaxDisk    Size   `json:"maxdisk"`
	}
	for _, s := range r.storages {
		for _, n := range r.nodes {
			if s.Disabled || !s.isOn(n) || !r.may("/storage/"+s.Name, "Datastore.Audit") {
				continue
			}
			status := "available"
			if s.Offline || !n.reported() {
				status = "unknown"
			}
			rows = append(rows, row{"storage/" + n.Name + "/" + s.Name, "storage", s.Name, n.Name, status, s.Type,
				strings.Join(s.Content, ","), flag(s.Shared), s.views[n].used, s.Capacity})
		}
	}
	return rows
}

func (r *call) appendZones(rows []any) []any {
	type row struct {
		ID          string `json:"id"`
		Type        string `json:"type"`
		Node        string `json:"node"`
		Status      string `json:"status"`
		SDN         string `json:"sdn,omitempty"`
		Network     string `json:"network,omitempty"`
		NetworkType string `json:"network-type,omitempty"`
	}
	const zone = "localnetwork"
	for _, n := range r.nodes {
		switch {
		case r.version == V7 || !r.may("/sdn/zones/"+zone, "SDN.Audit"):
		case r.version == V8:
			rows = append(rows, row{
				ID: "sdn/" + n.Name + "/" + zone, Type: "sdn", Node: n.Name, Status: "ok", SDN: zone,
			})
		default:
			rows = append(rows, row{
				ID: "network/" + n.Name + "/zone/" + zone, Type: "network", Node: n.Name, Status: "ok", Network: zone,
				NetworkType: "zone",
			})
		}
	}
	return rows
}

// liveRow is a VM as its own node sees it now.
type liveRow struct {
	vmLoad
	VMID      int    `json:"vmid"`
	Status    string `json:"status"`
	QMPStatus string `json:"qmpstatus,omitempty"`
	CPUs      int    `json:"cpus"`
	Template  int    `json:"template,omitempty"`
	Lock      string `json:"lock,omitempty"`
	Tags      string `json:"tags,omitempty"`
	PID       int    `json:"pid,omitempty"`
	*pressure
}

// pressure is always zero, as is every other counter of a simulated guest.
type pressure struct {
	CPUFull    int `json:"pressurecpufull"`
	CPUSome    int `json:"pressurecpusome"`
	IOFull     int `json:"pressureiofull"`
	IOSome     int `json:"pressureiosome"`
	MemoryFull int `json:"pressurememoryfull"`
	MemorySome int `json:"pressurememorysome"`
}

func (w *world) liveRow(v *vm) liveRow {
	f := v.summary()
	row := liveRow{vmLoad: w.vmLoad(f, v.uptime()), VMID: v.id, Status: v.status(), CPUs: f.cpus,
		Template: flag(f.template),
		Lock:     v.config["lock"], Tags: v.config["tags"]}
	if v.boot != nil {
		row.PID = v.boot.pid
	}
	if v.boot != nil && w.version >= V9 {
		row.pressure = &pressure{}
	}
	return row
}

func (r *call) listVMs() (any, error) {
	rows := []liveRow{}
	for _, v := range r.sortedVMs() {
		if v.node == r.node && !v.container && r.may(vmACLPath(v.id), "VM.Audit") {
			row := r.liveRow(v)
			if r.params.on("full") {
				row.QMPStatus = v.qmpStatus()
			}
			rows = append(rows, row)
		}
	}
	return rows, nil
}

func (r *call) vmStatus() (any, error) {
	v, err := r.localVM(r.vmid())
	if err != nil {
		return nil, err
	}
	type ha struct {
		Managed int    `json:"managed"`
		State   string `json:"state,omitempty"`
	}
	return struct {
		liveRow
		QMPStatus string `json:"qmpstatus"`
		Agent     int    `json:"agent,omitempty"`
		HA        ha     `json:"ha"`
	}{r.liveRow(v), v.qmpStatus(), flag(v.config.hasAgent()), ha{flag(v.ha), v.haState()}}, nil
}
