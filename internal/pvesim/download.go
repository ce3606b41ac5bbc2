package pvesim

import (
	"cmp"
	"io"
	"net/http"
	"strings"
)

// SetWeb gives the nodes something to download from. Until then, every host is unknown to them.
func (c *Cluster) SetWeb(web http.RoundTripper) {
	c.w.enter()
	defer c.w.leave()
	c.w.web = web
}

func (r *call) mayDownload() error {
	if err := onStorage("Datastore.AllocateTemplate")(r); err != nil {
		return err
	}
	if r.version == V7 {
		return firstError(r.need("/", "Sys.Audit"), r.need("/", "Sys.Modify"))
	}
	if r.may("/nodes/"+r.params.get("node"), "Sys.AccessNetwork") ||
		(r.may("/", "Sys.Audit") && r.may("/", "Sys.Modify")) {
		return nil
	}
	return forbidden("")
}

// download is one download-url task.
type download struct {
	params          params
	view            *storageView
	url, name, path string
}

// downloadURL fetches a file, or only hashes it if it exists.
func (r *call) downloadURL() (any, error) {
	sv, name, err := r.fileTarget(r.node)
	if err != nil {
		return nil, err
	}
	d := download{r.params, sv, r.params.get("url"), name, sv.storage.path(contentOf(name) + "/" + name)}
	return r.fork("download", name, d.run)
}

func (d download) run(p *proc) error {
	half := p.vary(p.latency.HashCheck) / 2
	p.logf("downloading %s to %s", d.url, d.path)
	if err := p.sleep(half); err != nil {
		return err
	}
	v := d.view.lookUp(p.node, contentOf(d.name)+"/"+d.name)
	if err := p.sleep(half); err != nil {
		return err
	}
	_, rest, _ := strings.Cut(d.url, "://")
	switch {
	case v == nil && rest == "":
		return die("download failed: %s: Invalid host name.", d.url)
	case v == nil:
		return d.store(p)
	case !d.params.has("checksum"):
		return die("refusing to override existing file '%s'", d.path)
	}
	p.logf("calculating checksum of existing file...")
	if err := v.content.check(d.params.get("checksum-algorithm"), d.params.get("checksum"), ", aborting"); err != nil {
		return err
	}
	p.logMore("OK, got correct file already, no need to download")
	p.recordVolume(FileHashed, v)
	return nil
}

// store gives the file its name only once it is whole and checked.
func (d download) store(p *proc) error {
	content, err := d.fetch(p)
	if err = cmp.Or(p.sleep(p.vary(p.latency.Upload)), err); err != nil {
		return err
	}
	partial := d.path + ".tmp_dwnl.1"
	if p.suffers(DiskFull) || d.view.used+content.size > d.view.storage.Capacity {
		p.logf("Cannot write to '%s' (No space left on device).", partial)
		return die("download failed: exit code 3")
	}
	if d.params.has("checksum") {
		p.logf("calculating checksum...")
		if err := content.check(d.params.get("checksum-algorithm"), d.params.get("checksum"), ""); err != nil {
			return err
		}
		p.logMore("OK, checksum verified")
	}
	if err := p.checkImage(content, d.name, partial); err != nil {
		return die("failed to verify file: %v", err)
	}
	v := d.view.openFile(d.name)
	v.write(content)
	p.recordVolume(FileWritten, v)
	p.logf("download of '%s' to '%s' finished", d.url, d.path)
	return nil
}

// fetch fails with the exit codes of wget.
func (d download) fetch(p *proc) (*blob, error) {
	noNetwork, web := die("download failed: exit code 4"), p.web
	if web == nil {
		return nil, noNetwork
	}
	p.leave()
	defer p.enter()
	resp, err := (&http.Client{Transport: web}).Get(d.url)
	if err != nil {
		return nil, noNetwork
	}
	defer resp.Body.Close()
	if resp.StatusCode != http.StatusOK {
		return nil, die("download failed: exit code 8")
	}
	content := newBlobWriter(d.params.get("checksum-algorithm"))
	if _, err := io.Copy(content, resp.Body); err != nil {
		return nil, noNetwork
	}
	return content.finish(), nil
}
