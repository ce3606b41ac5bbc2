package pvesim

import (
	"slices"
	"strings"
	"time"
)

// spool is an upload's temporary file on the node that took the request.
type spool struct {
	*blob
	node *node
	path string
	gone bool
	// dispatchedTwice is set when bytes came after the read that held the closing boundary.
	dispatchedTwice bool
}

// storedName rewrites a file name as Proxmox silently does.
func storedName(content, given string) (string, error) {
	name := strings.Map(func(r rune) rune {
		if r == '.' || r == '-' || ('0' <= r && r <= '9') || ('a' <= r && r <= 'z') || ('A' <= r && r <= 'Z') {
			return r
		}
		return '_'
	}, given[strings.LastIndexAny(given, `/\`)+1:])
	switch {
	case content == "import" && !isImportFile(name):
		return "", badParam("filename", "invalid filename or wrong extension")
	case content != "import" && !isISOFile(name):
		return "", badParam("filename", "wrong file extension")
	}
	return name, nil
}

// fileTarget returns where an upload or a download would put its file.
func (r *call) fileTarget(n *node) (*storageView, string, error) {
	s, err := r.enabledStorage(r.params.get("storage"), n)
	if err != nil {
		return nil, "", err
	}
	content := r.params.get("content")
	name, nameErr := storedName(content, r.params.get("filename"))
	switch {
	case !s.files:
		return nil, "", die("can't upload to storage type '%s'", s.Type)
	case !s.holds(content):
		return nil, "", die("storage '%s' does not support '%s' content", s.Name, content)
	case content != "iso" && content != "import":
		return nil, "", die("the simulator stores only iso and import content")
	case nameErr != nil:
		return nil, "", nameErr
	}
	if n != r.node {
		if err := r.prepareBySSH(s, n); err != nil {
			return nil, "", err
		}
	}
	sv, err := r.activate(s.Name, n)
	return sv, name, err
}

// prepareBySSH activates another node's storage and makes the directory there, while the call holds its worker.
func (r *call) prepareBySSH(s *storage, n *node) error {
	complaint, err := r.connectBySSH(n)
	switch {
	case err != nil:
		return err
	case complaint != "":
		return die("can't activate storage '%s' on node '%s': command '/usr/bin/ssh %s %s -- "+
			"/usr/sbin/pvesm status --storage %[1]s' failed: exit code 255\n",
			s.Name, n.Name, n.sshOptions("'"), n.address())
	}
	return r.sleep(r.vary(r.latency.SSH))
}

// upload is not forwarded: its task runs on the node that took the request, whichever node the path names.
func (r *call) upload() (any, error) {
	if r.spool == nil {
		return nil, die("missing temporary file name")
	}
	r.spool.path = "/var/tmp/pveupload-" + r.randomHex()
	if r.spool.gone {
		return nil, die("temporary file '%s' does not exist", r.spool.path)
	}
	// Only the task removes the file, so a refusal leaves it.
	r.spool.node = r.node
	r.spools = append(slices.DeleteFunc(r.spools, func(s *spool) bool { return s.gone }), r.spool)
	target, err := r.addressedNode()
	if err != nil {
		return nil, err
	}
	sv, name, err := r.fileTarget(target)
	if err != nil {
		return nil, err
	}
	job := fileImport{spool: r.spool, params: r.params, target: target, view: sv, name: name}
	upid, err := r.fork("imgcopy", "", job.run)
	if r.spool.dispatchedTwice {
		r.newTask(r.node, r.who, "imgcopy", "").run(nil, job.run)
	}
	return upid, err
}

type fileImport struct {
	spool  *spool
	params params
	target *node
	view   *storageView
	name   string
}

func (j fileImport) run(p *proc) error {
	tenth := p.vary(p.latency.Upload) / 10
	p.logf("starting file import from: %s", j.spool.path)
	err := j.verify(p, tenth)
	if err == nil {
		if err = j.copy(p, tenth); err != nil {
			// The target goes even if it was a good file before, or is another task's work.
			if v := j.view.isos[j.name]; v != nil {
				p.unlink(v)
			}
			err = die("import failed: %v", err)
		}
	}
	j.spool.gone = true
	if err == nil {
		p.logf("finished file import successfully")
	}
	return err
}

func (j fileImport) verify(p *proc, tenth time.Duration) error {
	if err := p.sleep(2 * tenth); err != nil {
		return err
	}
	if expected := j.params.get("checksum"); j.params.has("checksum") {
		p.logf("calculating checksum...")
		if j.spool.gone {
			return die("unable to open '%s': No such file or directory", j.spool.path)
		}
		if err := j.spool.check(j.params.get("checksum-algorithm"), expected, ""); err != nil {
			return err
		}
		p.logMore("OK, checksum verified")
	}
	if err := p.sleep(6 * tenth); err != nil {
		return err
	}
	if j.spool.gone && p.version >= V8 {
		return die("qemu-img: Could not open '%s': Could not open '%[1]s': No such file or directory", j.spool.path)
	}
	if err := p.checkImage(j.spool.blob, j.name, j.spool.path); err != nil {
		return err
	}
	return p.sleep(tenth)
}

func (b *blob) check(algorithm, expected, suffix string) error {
	got, err := b.sum(algorithm)
	if err == nil && !strings.EqualFold(got, expected) {
		err = die("checksum mismatch: got '%s' != expect '%s'%s", got, expected, suffix)
	}
	return err
}

// copy writes straight onto the final name, under no lock. If the name is deleted meanwhile, it still succeeds.
func (j fileImport) copy(p *proc, d time.Duration) error {
	path := j.view.storage.path(contentOf(j.name) + "/" + j.name)
	p.logf("target node: %s", j.target.Name)
	p.logf("target file: %s", path)
	p.logf("file size is: %d", int64(j.spool.size))
	if j.target == p.node {
		p.logf("command: cp -- %s %s", j.spool.path, path)
	} else {
		p.logf("command: /usr/bin/scp %s -p -- %s [%s]:%s", j.target.sshOptions(""), j.spool.path, j.target.address(),
			path)
	}
	switch {
	case j.spool.gone:
		return die("cp: cannot stat '%s': No such file or directory", j.spool.path)
	case j.view.noISODir:
		return die("cp: cannot create regular file '%s': No such file or directory", path)
	}
	v := j.view.openFile(j.name)
	delete(j.view.missed, miss{j.target, v.name})
	if err := p.sleep(d); err != nil {
		return err
	}
	if p.suffers(DiskFull) || j.view.used-v.size+j.spool.size > j.view.storage.Capacity {
		return die("cp: error writing '%s': No space left on device", path)
	}
	content := j.spool.blob
	if p.suffers(FlipBit) {
		content = content.flipped()
	}
	if v.write(content); v.linked() {
		p.recordVolume(FileWritten, v)
	}
	return nil
}
