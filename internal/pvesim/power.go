package pvesim

import (
	"slices"
	"strconv"
	"time"
)

// restartDelay lies between the end of a reboot's task and the task that starts the VM again.
const restartDelay = time.Second

func (r *call) startVM() (any, error) {
	if err := r.needQuorum(); err != nil {
		return nil, err
	}
	return r.power("qmstart", "hastart", func(p *proc) error { return p.startLocked(r.params) })
}

func (r *call) stopVM() (any, error) {
	var overruled []string
	for _, t := range r.node.active {
		if r.params.on("overrule-shutdown") && t.kind == "qmshutdown" && t.id == r.params.get("vmid") &&
			(r.owns(t.proc.who) || r.may("/nodes/"+r.node.Name, "Sys.Modify")) {
			t.proc.interrupt()
			overruled = append(overruled, t.upid)
		}
	}
	return r.power("qmstop", "hastop", func(p *proc) error {
		for _, upid := range overruled {
			p.logf("overruled qmshutdown tasks: %s", upid)
			if err := p.pause(time.Second, p.tasks[upid].done); err != nil {
				return err
			}
		}
		return p.stopLocked(r.params, func(*vm) error { return nil })
	})
}

func (r *call) resumeVM() (any, error) {
	v := r.vms[r.vmid()]
	if v != nil && v.config["lock"] == "suspended" {
		return r.startVM()
	} else if v == nil || v.boot == nil {
		return nil, die("VM %d not running", r.vmid())
	}
	return r.forkForVM("qmresume", func(p *proc) error {
		return p.changeVM(r.params, func(v *vm) error {
			if v.boot != nil && (v.boot.halt != "io-error" || !p.starved(v)) {
				v.boot.halt = ""
			}
			return nil
		}, "backup")
	})
}

// starved reports whether a disk's storage is offline, so that the guest's next write fails.
func (w *world) starved(v *vm) bool {
	return slices.ContainsFunc(w.ownDisks(v), func(disk *volume) bool { return disk.view.storage.Offline })
}

func (r *call) shutdownVM() (any, error) {
	if v := r.vms[r.vmid()]; v != nil && !r.params.on("forceStop") &&
		(v.qmpStatus() == "paused" || v.qmpStatus() == "prelaunch" || v.qmpStatus() == "suspended") {
		return nil, die("VM is paused - cannot shutdown")
	}
	return r.power("qmshutdown", "hastop", func(p *proc) error {
		return p.stopLocked(r.params, func(v *vm) error { return p.askToShutDown(v, r.params) })
	})
}

// rebootVM ends its task once the VM is off. The start is a later task, and root's.
func (r *call) rebootVM() (any, error) {
	v, err := r.locateVM(r.vmid())
	if err != nil {
		return nil, err
	} else if v.boot == nil {
		return nil, die("VM %d not running", v.id)
	}
	return r.forkForVM("qmreboot", func(p *proc) error {
		wasRunning := v.boot != nil
		err := p.stopLocked(r.params, func(v *vm) error { return p.askToShutDown(v, r.params) })
		if err == nil && wasRunning {
			daemon := p.newProc(p.node, rootUser)
			daemon.work(func() {
				if daemon.sleep(restartDelay) == nil {
					start := func(p *proc) error { return p.startLocked(r.params) }
					p.newTask(p.node, rootUser, "qmstart", strconv.Itoa(v.id)).run(nil, start)
				}
			})
		}
		return err
	})
}

// power forks the work, unless the VM is HA-managed: then the task only files a request, and the work comes later.
func (r *call) power(kind, haKind string, work func(*proc) error) (any, error) {
	v := r.vms[r.vmid()]
	if v == nil || !v.ha {
		return r.forkForVM(kind, work)
	}
	return r.forkForVM(haKind, func(p *proc) error {
		p.logf("Requesting HA %s for VM %d", haKind[len("ha"):], v.id)
		manager := p.newProc(v.node, rootUser)
		manager.work(func() {
			if manager.sleep(p.vary(p.latency.HA)) == nil && p.vms[v.id] == v && v.ha {
				p.newTask(v.node, rootUser, kind, strconv.Itoa(v.id)).run(nil, work)
			}
		})
		return nil
	})
}

func (p *proc) startLocked(given params) error {
	return p.changeVM(given, p.coldStart, "suspended")
}

func (p *proc) coldStart(v *vm) error {
	switch {
	case v.summary().template:
		return die("you can't start a vm if it's a template")
	case v.boot != nil:
		return die("VM %d already running", v.id)
	}
	half := p.vary(p.latency.Start) / 2
	p.applyPending(v)
	if err := p.sleep(half); err != nil {
		return err
	}
	if err := p.checkDevices(v); err != nil {
		return err
	}
	if v.config["bios"] == "ovmf" && v.config["efidisk0"] == "" {
		p.warnf("no efidisk configured! Using temporary efivars disk.")
	}
	delete(v.config, "lock") // a hibernated VM resumes
	p.powerOn(v)
	return p.sleep(half)
}

func (p *proc) checkDevices(v *vm) error {
	for _, d := range v.config.drives() {
		if !d.hasVolume() {
			continue
		}
		sv, err := p.activate(d.storage(), p.node)
		if err != nil {
			return err
		}
		if sv.find(d.volumeName()) == nil && !d.isCloudInit() {
			return die("volume '%s' does not exist", d.file)
		}
	}
	for key, value := range v.config {
		if family(key) != "net" {
			continue
		}
		if bridge := parseNIC(value)["bridge"]; bridge != "" &&
			!slices.Contains(slices.Concat(p.node.Bridges, p.scenario.VNets), bridge) {
			p.logf("bridge '%s' does not exist", bridge)
			return die("start failed: QEMU exited with code 1")
		}
	}
	return nil
}

func (p *proc) powerOn(v *vm) {
	v.boot = &boot{Guest: p.guestFor(v), began: time.Now(), pid: p.nextPID()}
	v.boot.seed = p.seedOf(v, v.boot.Guest)
	if v.disabledOn != nil {
		v.boot.seed, v.boot.disabled, v.boot.CloudInit.Takes = v.disabledOn, true, 0
	}
	p.recordVM(VMStarted, v)
}

func (p *proc) powerOff(v *vm) {
	if b := v.boot; b != nil && b.CloudInit.Disables && !time.Now().Before(b.cloudInitEnds()) {
		v.disabledOn = b.seed
	}
	v.boot = nil
	p.recordVM(VMStopped, v)
}

// stopLocked holds the VM's lock while it waits for prepare.
func (p *proc) stopLocked(given params, prepare func(*vm) error) error {
	id := given.number("vmid", 0)
	return p.withVMLock(id, func() error {
		v, err := p.locateVM(id)
		if err != nil || v.boot == nil {
			return err
		}
		if _, err := p.writableVM(given); err != nil {
			return err
		}
		if err := prepare(v); err != nil {
			return err
		}
		if err := p.sleep(p.vary(p.latency.Stop)); err != nil {
			return err
		}
		p.powerOff(v)
		p.applyPending(v)
		return nil
	})
}

func (p *proc) askToShutDown(v *vm, given params) error {
	guest := v.boot
	if v.config.hasAgent() && !guest.agentAnswers() {
		protocol := "qmp"
		if p.version >= V9 {
			protocol = "qga"
		}
		if err := p.sleep(agentTimeout); err != nil {
			return err
		}
		p.logf("QEMU Guest Agent is not running - VM %d %s command 'guest-ping' failed - got timeout", v.id, protocol)
	}
	if !guest.IgnoresShutdown && guest.halt == "" {
		return nil
	}
	if err := p.sleep(time.Duration(given.number("timeout", 60)) * time.Second); err != nil {
		return err
	}
	if !given.on("forceStop") {
		return die("VM quit/powerdown failed - got timeout")
	}
	p.logf("VM still running - terminating now with SIGTERM")
	return nil
}
