package pvesim

import (
	"maps"
	"net/http"
	"strings"
	"sync"
)

// route is one method of the API.
type route struct {
	method   string
	segments []string
	handle   func(*call) (any, error)
	// allow is the privilege check that comes before everything else. Without one, any login will do.
	allow func(*call) error
	// unprivileged calls are answered without one of the node's three workers.
	unprivileged bool
	// forks says that the call starts a task.
	forks    bool
	params   rules
	required []string
	requires map[string]string
	array    string // the one parameter that may be repeated
}

const (
	nodePath    = "/nodes/{node}"
	storagePath = nodePath + "/storage/{storage}"
	vmPath      = nodePath + "/qemu/{vmid}"
	taskPath    = nodePath + "/tasks/{upid}"
)

type routeTable []*route

var routeTables = map[Version]func() routeTable{
	V7: sync.OnceValue(func() routeTable { return buildRoutes(V7) }),
	V8: sync.OnceValue(func() routeTable { return buildRoutes(V8) }),
	V9: sync.OnceValue(func() routeTable { return buildRoutes(V9) }),
}

func buildRoutes(v Version) routeTable {
	var t routeTable
	t.addDiscovery()
	t.addTasks()
	t.addStorage(v)
	t.addConfig(v)
	t.addLifeCycle(v)
	t.addSnapshots()
	t.addAgent(v)
	t.addAccounts()
	return t
}

func (t *routeTable) add(method, path string, rt route) {
	rt.method, rt.segments = method, splitPath(path)
	own := rt.params
	rt.params = rules{}
	inPath := rules{
		"node": nodeName, "storage": storageID, "vmid": vmID, "upid": anyText, "volume": anyText, "snapname": configID,
	}
	for name, check := range inPath {
		if strings.Contains(path, "{"+name+"}") {
			rt.params[name] = check
		}
	}
	maps.Copy(rt.params, own)
	*t = append(*t, &rt)
}

func splitPath(path string) []string {
	return strings.FieldsFunc(path, func(r rune) bool { return r == '/' })
}

// find returns the route for an unescaped path, with the path's parameters, or nil.
func (t routeTable) find(method, path string) (*route, params) {
	segments := splitPath(path)
	for _, rt := range t {
		given := segments
		if last := len(rt.segments) - 1; rt.segments[last] == "{volume}" && len(given) > last {
			given = append(given[:last:last], strings.Join(given[last:], "/"))
		}
		if rt.method != method || !rt.fits(given) {
			continue
		}
		found := params{}
		for i, s := range rt.segments {
			if s[0] == '{' {
				found[s[1:len(s)-1]] = []string{given[i]}
			}
		}
		return rt, found
	}
	return nil, params{}
}

func (rt *route) fits(segments []string) bool {
	if len(segments) != len(rt.segments) {
		return false
	}
	for i, s := range rt.segments {
		if s[0] != '{' && s != segments[i] {
			return false
		}
	}
	return true
}

func (rt *route) endsIn(segment string) bool {
	return rt != nil && rt.segments[len(rt.segments)-1] == segment
}

func onVM(anyOf ...string) func(*call) error {
	return func(r *call) error { return r.need("/vms/"+r.params.get("vmid"), anyOf...) }
}

func onStorage(anyOf ...string) func(*call) error {
	return func(r *call) error { return r.need("/storage/"+r.params.get("storage"), anyOf...) }
}

const (
	get    = http.MethodGet
	post   = http.MethodPost
	put    = http.MethodPut
	remove = http.MethodDelete
)

func (t *routeTable) addDiscovery() {
	t.add(get, "/version", route{handle: (*call).showVersion, unprivileged: true})
	t.add(get, nodePath+"/version", route{handle: (*call).showVersion, unprivileged: true})
	t.add(get, "/nodes", route{handle: (*call).listNodes, unprivileged: true})
	t.add(get, "/cluster/status", route{
		handle: (*call).clusterStatus, allow: func(r *call) error { return r.need("/", "Sys.Audit") },
	})
	t.add(get, "/cluster/resources", route{handle: (*call).listResources, unprivileged: true,
		params: rules{"type": oneOf("vm", "storage", "node", "sdn")}})
	t.add(get, "/cluster/ha/status/current", route{
		handle: (*call).haStatus, allow: func(r *call) error { return r.need("/", "Sys.Audit") }, unprivileged: true,
	})
	t.add(get, "/cluster/options", route{handle: (*call).showOptions, unprivileged: true})
	t.add(get, "/cluster/replication", route{handle: (*call).listReplication, unprivileged: true})
	t.add(get, "/cluster/nextid", route{handle: (*call).nextID, unprivileged: true, params: rules{"vmid": vmID}})
	t.add(get, nodePath+"/status", route{handle: (*call).nodeStatus,
		allow: func(r *call) error { return r.need("/nodes/"+r.params.get("node"), "Sys.Audit") }})
	t.add(get, nodePath+"/network", route{handle: (*call).listBridges, unprivileged: true,
		params: rules{"type": oneOf("bridge", "bond", "eth", "alias", "vlan", "any_bridge", "any_local_bridge")}})
	t.add(get, nodePath+"/qemu", route{handle: (*call).listVMs, params: rules{"full": boolean}})
	t.add(get, "/access/permissions", route{
		handle: (*call).showPermissions, unprivileged: true, params: rules{"path": anyText, "userid": anyText},
	})
	t.add(post, "/access/ticket", route{handle: (*call).login, required: []string{"username", "password"},
		params: rules{"username": maxLength(64), "password": anyText, "realm": maxLength(32), "otp": anyText,
			"new-format": boolean, "tfa-challenge": anyText}})
}

func (t *routeTable) addTasks() {
	t.add(get, nodePath+"/tasks", route{handle: (*call).listTasks, unprivileged: true, params: rules{
		"errors": boolean, "limit": atLeast(0), "start": atLeast(0), "since": atLeast(0), "until": atLeast(0),
		"vmid":   vmID,
		"source": oneOf("archive", "active", "all"), "typefilter": anyText, "userfilter": anyText,
		"statusfilter": listOf(oneOf("ok", "error", "warning", "unknown")),
	}})
	t.add(get, taskPath+"/status", route{handle: (*call).taskStatus})
	t.add(get, taskPath+"/log", route{handle: (*call).taskLog, params: rules{"start": atLeast(0), "limit": atLeast(0)}})
	t.add(remove, taskPath, route{handle: (*call).stopTask})
}

func (t *routeTable) addStorage(v Version) {
	mayRead := onStorage("Datastore.Audit", "Datastore.AllocateSpace")
	contentType := format("images|rootdir|vztmpl|iso|backup|snippets|import|none", "invalid content type '%s'")
	if v == V7 {
		contentType = format("images|rootdir|vztmpl|iso|backup|snippets|none", "invalid content type '%s'")
	}
	t.add(get, nodePath+"/storage", route{handle: (*call).listStorages,
		params: rules{"content": listOf(contentType), "enabled": boolean, "format": boolean, "storage": storageID,
			"target": nodeName}})
	t.add(get, storagePath+"/status", route{handle: (*call).storageStatus, allow: mayRead})
	t.add(get, storagePath+"/content", route{
		handle: (*call).listContent, allow: mayRead, params: rules{"content": contentType, "vmid": vmID},
	})
	t.add(post, storagePath+"/content", route{
		handle: (*call).allocate, allow: onStorage("Datastore.AllocateSpace"),
		required: []string{"filename", "size", "vmid"},
		params:   rules{"filename": anyText, "size": matching(`\d+[MG]?`), "vmid": vmID},
	})
	t.add(get, storagePath+"/content/{volume}", route{handle: (*call).volumeInfo})
	t.add(remove, storagePath+"/content/{volume}", route{
		handle: (*call).deleteVolume, forks: true, params: rules{"delay": between(1, 30)},
	})

	file := rules{
		"content": oneOf("iso", "vztmpl", "import"), "filename": maxLength(255), "checksum": anyText,
		"checksum-algorithm": oneOf("md5", "sha1", "sha224", "sha256", "sha384", "sha512"),
	}
	if v == V7 {
		file["content"] = oneOf("iso", "vztmpl")
	}
	paired := map[string]string{"checksum": "checksum-algorithm", "checksum-algorithm": "checksum"}
	t.add(post, storagePath+"/upload",
		route{handle: (*call).upload, allow: onStorage("Datastore.AllocateTemplate"), forks: true,
			params: file, required: []string{"content", "filename"}, requires: paired})
	file["url"], file["verify-certificates"] = matching("https?://.*"), boolean
	t.add(post, storagePath+"/download-url", route{handle: (*call).downloadURL, allow: (*call).mayDownload, forks: true,
		params: file, required: []string{"content", "filename", "url"}, requires: paired})
}

func (t *routeTable) addConfig(v Version) {
	t.add(get, vmPath+"/config", route{handle: (*call).showConfig, allow: onVM("VM.Audit"), unprivileged: true,
		params: rules{"current": boolean, "snapshot": configID}})
	t.add(get, vmPath+"/pending", route{handle: (*call).showPending, allow: onVM("VM.Audit"), unprivileged: true})

	mayWrite := onVM("VM.Config.Disk", "VM.Config.CDROM", "VM.Config.CPU", "VM.Config.Memory", "VM.Config.Network",
		"VM.Config.HWType", "VM.Config.Options", "VM.Config.Cloudinit")
	write := rules{
		"delete": listOf(configID), "revert": listOf(configID), "digest": maxLength(40), "force": boolean,
		"skiplock": boolean,
	}
	maps.Copy(write, optionRules(v))
	forced := map[string]string{"force": "delete"}
	t.add(put, vmPath+"/config", route{handle: (*call).putConfig, allow: mayWrite, params: write, requires: forced})
	write["background_delay"] = between(1, 30)
	t.add(post, vmPath+"/config", route{
		handle: (*call).postConfig, allow: mayWrite, forks: true, params: write, requires: forced,
	})
	t.add(put, vmPath+"/resize",
		route{handle: (*call).resize, allow: onVM("VM.Config.Disk"), forks: v >= V8, required: []string{"disk", "size"},
			params: rules{"disk": oneOf(driveSlots()...), "size": matching(`\+?\d+(\.\d+)?[KMGT]?`),
				"digest": maxLength(40), "skiplock": boolean}})
}

func optionRules(v Version) rules {
	all := rules{}
	for key, o := range vmOptions() {
		if o.since <= v {
			all[key] = o.check
		}
	}
	return all
}

func (t *routeTable) addLifeCycle(v Version) {
	create := optionRules(v)
	create["vmid"], create["archive"], create["pool"] = vmID, maxLength(255), poolID
	t.add(post, nodePath+"/qemu",
		route{handle: (*call).create, forks: true, required: []string{"vmid"}, params: create})
	t.add(post, vmPath+"/template", route{handle: (*call).makeTemplate, allow: onVM("VM.Allocate"), forks: true,
		params: rules{"disk": oneOf(driveSlots()...)}})
	t.add(post, vmPath+"/clone",
		route{handle: (*call).clone, allow: (*call).mayClone, forks: true, required: []string{"newid"}, params: rules{
			"newid": vmID, "name": dnsName, "description": anyText, "pool": poolID, "target": nodeName, "full": boolean,
			"storage": storageID, "format": oneOf("raw", "qcow2", "vmdk"), "snapname": configID, "bwlimit": atLeast(0),
		}})
	t.add(post, vmPath+"/migrate", route{handle: (*call).migrate, allow: onVM("VM.Migrate"), forks: true,
		required: []string{"target"}, params: rules{
			"target": nodeName, "targetstorage": anyText, "online": boolean, "with-local-disks": boolean,
			"bwlimit": atLeast(0),
		}})
	t.add(remove, vmPath, route{handle: (*call).destroy, allow: onVM("VM.Allocate"), forks: true,
		params: rules{"purge": boolean, "destroy-unreferenced-disks": boolean, "skiplock": boolean}})
	t.add(get, vmPath+"/status/current", route{handle: (*call).vmStatus, allow: onVM("VM.Audit")})

	power := func(action string, handle func(*call) (any, error), own rules) {
		own["timeout"], own["skiplock"] = atLeast(0), boolean
		t.add(post, vmPath+"/status/"+action, route{
			handle: handle, allow: onVM("VM.PowerMgmt"), forks: true, params: own,
		})
	}
	stop := rules{"keepActive": boolean}
	if v >= V8 {
		stop["overrule-shutdown"] = boolean
	}
	power("start", (*call).startVM, rules{})
	power("stop", (*call).stopVM, stop)
	power("shutdown", (*call).shutdownVM, rules{"keepActive": boolean, "forceStop": boolean})
	t.add(post, vmPath+"/status/resume", route{handle: (*call).resumeVM, allow: onVM("VM.PowerMgmt"), forks: true})
	t.add(post, vmPath+"/status/reboot", route{handle: (*call).rebootVM, allow: onVM("VM.PowerMgmt"), forks: true,
		params: rules{"timeout": atLeast(0)}})
}

func (t *routeTable) addSnapshots() {
	const one = vmPath + "/snapshot/{snapname}"
	t.add(get, vmPath+"/snapshot", route{handle: (*call).listSnapshots, allow: onVM("VM.Audit")})
	t.add(post, vmPath+"/snapshot", route{handle: (*call).createSnapshot, allow: onVM("VM.Snapshot"), forks: true,
		params:   rules{"snapname": configID, "description": anyText, "vmstate": boolean},
		required: []string{"snapname"}})
	t.add(get, one+"/config", route{
		handle: (*call).showSnapshot, allow: onVM("VM.Snapshot", "VM.Snapshot.Rollback", "VM.Audit"),
		unprivileged: true,
	})
	t.add(post, one+"/rollback",
		route{handle: (*call).rollbackSnapshot, allow: onVM("VM.Snapshot", "VM.Snapshot.Rollback"), forks: true,
			params: rules{"start": boolean}})
	t.add(remove, one, route{
		handle: (*call).deleteSnapshot, allow: onVM("VM.Snapshot"), forks: true, params: rules{"force": boolean},
	})
}

func (t *routeTable) addAgent(v Version) {
	may := func(anyOf ...string) func(*call) error {
		if v < V9 {
			return onVM("VM.Monitor")
		}
		return onVM(append(anyOf, "VM.GuestAgent.Unrestricted")...)
	}
	const agent = vmPath + "/agent/"
	t.add(post, agent+"ping", route{handle: viaAgent((*call).agentPing), allow: may("VM.GuestAgent.Audit")})
	t.add(get, agent+"network-get-interfaces", route{
		handle: viaAgent((*call).agentInterfaces), allow: may("VM.GuestAgent.Audit"),
	})
	t.add(get, agent+"get-host-name", route{handle: viaAgent((*call).agentHostname), allow: may("VM.GuestAgent.Audit")})
	t.add(get, agent+"exec-status", route{handle: viaAgent((*call).agentExecStatus), allow: may(),
		params: rules{"pid": atLeast(0)}, required: []string{"pid"}})
	t.add(get, agent+"file-read", route{handle: viaAgent((*call).agentFileRead), allow: may("VM.GuestAgent.FileRead"),
		params: rules{"file": anyText}, required: []string{"file"}})
	// 7.4 has no array parameters, but joins a repeated key into a list, which comes to the same.
	t.add(post, agent+"exec", route{handle: viaAgent((*call).agentExec), allow: may(),
		params:   rules{"command": anyText, "input-data": maxLength(65536)},
		required: []string{"command"}, array: "command"})
}
