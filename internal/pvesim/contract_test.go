package pvesim_test

import (
	"crypto/rand"
	"crypto/sha256"
	"crypto/tls"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"os"
	"slices"
	"strings"
	"testing"
	"time"
)

// contract checks, through the API alone, what seedd relies on. It makes one ISO and one VM, both named
// seedd-contract-RANDOM, and removes them.
type contract struct {
	*client
	name           string
	node, storage  string
	template, vmid int
	iso            []byte
}

func runContract(t *testing.T, getenv func(string) string) {
	k := &contract{
		client: connect(t, getenv), storage: getenv("SEEDD_LIVE_STORAGE"),
		name: "seedd-contract-" + strings.ToLower(rand.Text()[:8]),
		iso:  slices.Concat([]byte(rand.Text()), make([]byte, 128<<10)),
	}
	k.findTemplate(getenv("SEEDD_LIVE_TEMPLATE"))
	defer func() {
		k.t = t
		k.cleanUp()
	}()
	for _, step := range []struct {
		name string
		run  func()
	}{
		{"errors are in the status line", k.errors}, {"an upload is checked, stored and overwritten", k.uploads},
		{"stored bytes can be hashed", k.hashes}, {"one clone wins a VMID", k.clones},
		{"a config is written under its digest", k.configs},
		{"a disk only grows", k.resizes}, {"a running VM keeps changes pending", k.runs},
		{"removal is strict about VMs only", k.removals},
	} {
		if !t.Run(step.name, func(t *testing.T) { k.t = t; step.run() }) {
			return
		}
	}
}

func connect(t *testing.T, getenv func(string) string) *client {
	for _, name := range []string{"PROXMOX_VE_ENDPOINT", "SEEDD_LIVE_TEMPLATE", "SEEDD_LIVE_STORAGE"} {
		if getenv(name) == "" {
			t.Fatalf("set %s: see docs/testing.md", name)
		}
	}
	file := func(name string) string {
		if getenv(name) == "" {
			return ""
		}
		text, err := os.ReadFile(getenv(name))
		check(t, err)
		return strings.TrimSpace(string(text))
	}
	endpoint, _, _ := strings.Cut(getenv("PROXMOX_VE_ENDPOINT"), ",")
	endpoint = strings.TrimSuffix(strings.TrimSuffix(endpoint, "/"), "/api2/json")
	transport := trusting(t, []byte(file("PROXMOX_VE_CA_FILE")))
	transport.IdleConnTimeout = 3 * time.Second
	adjustTrust(transport.TLSClientConfig, getenv)

	token := getenv("PROXMOX_VE_API_TOKEN") + file("PROXMOX_VE_API_TOKEN_FILE")
	c := newClient(t, transport, endpoint, token)
	c.http.Timeout = time.Minute
	if token == "" {
		c.logIn(getenv("PROXMOX_VE_USERNAME"), getenv("PROXMOX_VE_PASSWORD"))
	}
	return c
}

func adjustTrust(config *tls.Config, getenv func(string) string) {
	if getenv("PROXMOX_VE_CA_FILE") == "" {
		config.RootCAs = nil
	}
	pinned := strings.ReplaceAll(getenv("PROXMOX_VE_FINGERPRINT"), ":", "")
	config.InsecureSkipVerify = pinned != "" || slices.Contains([]string{"1", "true"}, getenv("PROXMOX_VE_INSECURE"))
	config.VerifyConnection = func(state tls.ConnectionState) error {
		if pinned != "" && !strings.EqualFold(pinned, fmt.Sprintf("%x", sha256.Sum256(state.PeerCertificates[0].Raw))) {
			return errors.New("the certificate does not have the pinned fingerprint")
		}
		return nil
	}
}

func (c *client) logIn(user, password string) {
	c.t.Helper()
	reply := c.post("/access/ticket", "username="+user, "password="+password)
	login := data[struct{ Ticket, CSRFPreventionToken string }](reply)
	if login.Ticket == "" {
		c.t.Fatalf("login: %s", reply)
	}
	c.header = http.Header{}
	c.header.Set("Cookie", "PVEAuthCookie="+url.QueryEscape(login.Ticket))
	c.header.Set("CSRFPreventionToken", login.CSRFPreventionToken)
}

type resource struct {
	VMID                                 int
	Type, Node, Name, Status, Pool, Lock string
}

func (k *contract) findTemplate(nameOrID string) {
	reply := k.get("/cluster/resources", "type=vm")
	for _, vm := range data[[]resource](reply) {
		if vm.Name == nameOrID || fmt.Sprint(vm.VMID) == nameOrID {
			k.node, k.template = vm.Node, vm.VMID
			return
		}
	}
	k.t.Fatalf("the template %s is not in the cluster's list (%d %s)", nameOrID, reply.status, reply.reason)
}

func (k *contract) vm() string    { return vmPath(k.node, k.vmid) }
func (k *contract) file() string  { return k.name + ".iso" }
func (k *contract) volid() string { return k.storage + ":iso/" + k.file() }
func (k *contract) volume() string {
	return storagePath(k.node, k.storage) + "/content/" + url.PathEscape(k.volid())
}
func (k *contract) marking() string { return "<!-- " + k.name + " -->\n100% é" }

func (k *contract) cleanUp() {
	if k.vmid != 0 && k.config(k.vm())["description"] == k.marking() {
		k.succeed(k.put(k.vm()+"/config", "protection=0"))
		k.succeed(k.post(k.vm() + "/status/stop"))
		k.succeed(k.delete(k.vm(), "purge=1"))
	}
	if _, listed := k.isos(k.node, k.storage)[k.volid()]; listed {
		k.succeed(k.delete(k.volume()))
	}
}

func (k *contract) errors() {
	k.fail(k.get("/nosuch"), "501 Method 'GET /nosuch' not implemented")
	k.fail(k.get("/version", "bogus=1"), "400 Parameter verification failed.")
	k.fail(k.get("/nodes/"+k.node+"/storage", "enabled=true"), "type check ('boolean') failed")
	k.fail(k.get(k.volume()), "500 volume_size_info on '"+k.volid()+"' failed")
	k.fail(k.send(http.MethodDelete, k.volume(), "application/x-www-form-urlencoded", []byte("delay=1")),
		"501 Unexpected content")
	k.fail(k.get(taskPath("UPID:"+k.node+":00000001:00000001:00000001:imgcopy::root@pam:")+"/status"), "no such task")
	k.fail(k.get("/cluster/nextid", fmt.Sprint("vmid=", k.template)), "already exists")
}

func (k *contract) uploads() {
	k.fail(k.upload(k.node, k.storage, k.name+".txt", nil), "wrong file extension")
	k.succeed(k.upload(k.node, k.storage, k.file(), []byte("first")))
	k.succeed(k.upload(k.node, k.storage, k.file(), k.iso))
	contentType, body := uploadForm(k.file(), []byte("damaged"), sum(k.iso))
	k.fail(k.send(http.MethodPost, storagePath(k.node, k.storage)+"/upload", contentType, body), "checksum mismatch")
	wantEqual(k.t, "the listed size", k.isos(k.node, k.storage)[k.volid()], len(k.iso))
}

func (k *contract) hashes() {
	intact := k.hashCheck(k.node, k.storage, k.file(), k.iso)
	if intact.status == http.StatusForbidden {
		k.t.Skip("the token lacks Sys.AccessNetwork")
	}
	k.succeed(intact)
	k.fail(k.hashCheck(k.node, k.storage, k.file(), nil), "checksum mismatch: got '"+sum(k.iso)+"'")
	k.fail(k.hashCheck(k.node, k.storage, k.name+"-absent.iso", k.iso), "download failed")
}

func (k *contract) clones() {
	_, err := fmt.Sscan(data[string](k.get("/cluster/nextid")), &k.vmid)
	check(k.t, err)
	params := []string{fmt.Sprint("newid=", k.vmid), "name=" + k.name, "description=" + k.marking()}
	clone := k.post(vmPath(k.node, k.template)+"/clone", params...)
	if strings.Contains(clone.reason, "Linked clone feature is not supported") {
		params = append(params, "full=1")
		clone = k.post(vmPath(k.node, k.template)+"/clone", params...)
	}
	k.succeed(clone)
	wantText(k.t, "the UPID", data[string](clone), fmt.Sprintf(":qmclone:%d:", k.template))
	k.fail(k.post(vmPath(k.node, k.template)+"/clone", params...), "config file already exists")
	wantEqual(k.t, "the description", k.config(k.vm())["description"], k.marking())
}

func (k *contract) configs() {
	digest := "digest=" + k.config(k.vm())["digest"]
	k.succeed(k.put(k.vm()+"/config", digest, "onboot=0", "protection=0", "tags=seedd-contract-b;seedd-contract-a"))
	k.fail(k.put(k.vm()+"/config", digest, "cores=1"), "checksum mismatch (file change by other user?)")
	k.fail(k.put(k.vm()+"/config", "scsi29="+k.storage+":iso/"+k.name+"-absent.iso,media=cdrom"), "does not exist")
	k.succeed(k.post(k.vm()+"/config", "sata5="+k.volid()+",media=cdrom"))
	config := k.config(k.vm(), "current=1")
	wantEqual(k.t, "the tags", config["tags"], "seedd-contract-a;seedd-contract-b")
	wantText(k.t, "the drive", config["sata5"], k.volid()+",media=cdrom,size=")
	if strings.HasPrefix(config["boot"], "order=") {
		wantText(k.t, "the boot order", config["boot"], ";sata5")
	}
}

func (k *contract) resizes() {
	config := k.config(k.vm())
	for _, slot := range []string{"scsi0", "virtio0", "sata0", "ide0"} {
		if config[slot] != "" && !strings.Contains(config[slot], "media=cdrom") {
			k.succeed(k.put(k.vm()+"/resize", "disk="+slot, "size=+1G"))
			k.fail(k.put(k.vm()+"/resize", "disk="+slot, "size=1M"), "shrinking disks is not supported")
			return
		}
	}
	k.t.Skip("the template has no disk on a first slot")
}

func (k *contract) runs() {
	if exit := k.finish(k.post(k.vm() + "/status/start")); exit != "OK" && !strings.HasPrefix(exit, "WARNINGS") {
		k.t.Fatalf("start: %s", exit)
	}
	wantEqual(k.t, "the status", data[resource](k.get(k.vm()+"/status/current")).Status, "running")
	k.fail(k.post(k.vm()+"/status/start"), "already running")
	k.fail(k.delete(k.vm()), "is running - destroy failed")
	k.succeed(k.put(k.vm()+"/config", "sata4=none,media=cdrom"))
	wantEqual(k.t, "the new drive, pending included", k.config(k.vm())["sata4"], "none,media=cdrom")
	wantEqual(k.t, "the new drive, as it is now", k.config(k.vm(), "current=1")["sata4"], "")
	k.succeed(k.post(k.vm() + "/status/stop"))
	k.succeed(k.post(k.vm() + "/status/stop"))
}

func (k *contract) removals() {
	k.succeed(k.delete(k.volume()))
	k.succeed(k.delete(k.volume()))
	k.fail(k.post(k.vm()+"/status/start"), "volume '"+k.volid()+"' does not exist")
	k.succeed(k.put(k.vm()+"/config", "protection=1"))
	k.fail(k.delete(k.vm()), "protection mode enabled")
	k.cleanUp()
	k.fail(k.get(k.vm()+"/config"), "does not exist")
}
