package pvesim_test

import (
	"bytes"
	"crypto/sha256"
	"crypto/tls"
	"crypto/x509"
	"encoding/json"
	"fmt"
	"io"
	"mime/multipart"
	"net/http"
	"net/url"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"seedd/internal/pvesim"
)

// client is as plain as a Proxmox client can be: it neither queues nor retries.
type client struct {
	t        testing.TB
	http     *http.Client
	endpoint string
	header   http.Header
	poll     time.Duration
}

// answer is a reply. If none came, its status is zero and its reason is the error.
type answer struct {
	status int
	reason string
	body   []byte
}

func newClient(t testing.TB, transport http.RoundTripper, endpoint, token string) *client {
	header := http.Header{"Authorization": {"PVEAPIToken=" + token}}
	return &client{
		t: t, http: &http.Client{Transport: transport}, endpoint: endpoint, header: header,
		poll: 100 * time.Millisecond,
	}
}

func start(t testing.TB, s pvesim.Scenario) *pvesim.Cluster {
	t.Helper()
	sim, err := pvesim.New(s)
	check(t, err)
	t.Cleanup(sim.Close)
	return sim
}

// simulate runs a test in virtual time.
func simulate(t *testing.T, s pvesim.Scenario, test func(*testing.T, *pvesim.Cluster, *client)) {
	t.Helper()
	synctest.Test(t, func(t *testing.T) {
		sim := start(t, s)
		test(t, sim, newClient(t, sim.Transport(), sim.Endpoint(), sim.Token()))
	})
}

func trusting(t *testing.T, ca []byte) *http.Transport {
	roots := x509.NewCertPool()
	roots.AppendCertsFromPEM(ca)
	transport := &http.Transport{TLSClientConfig: &tls.Config{RootCAs: roots}}
	t.Cleanup(transport.CloseIdleConnections)
	return transport
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func wantText(t testing.TB, what, got, part string) {
	t.Helper()
	if !strings.Contains(got, part) {
		t.Errorf("%s is %q, want %q in it", what, got, part)
	}
}

func wantEqual[T comparable](t testing.TB, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("%s is %v, want %v", what, got, want)
	}
}

func (c *client) as(token string) *client { return newClient(c.t, c.http.Transport, c.endpoint, token) }

func (c *client) send(method, path, contentType string, body []byte) answer {
	req, err := http.NewRequest(method, c.endpoint+"/api2/json"+path, bytes.NewReader(body))
	if err != nil {
		return answer{reason: err.Error()}
	}
	req.Header = c.header.Clone()
	if contentType != "" {
		req.Header.Set("Content-Type", contentType)
	}
	return c.do(req)
}

func (c *client) do(req *http.Request) answer {
	resp, err := c.http.Do(req)
	if err != nil {
		return answer{reason: err.Error()}
	}
	defer resp.Body.Close()
	body, err := io.ReadAll(resp.Body)
	if err != nil {
		return answer{reason: err.Error()}
	}
	_, reason, _ := strings.Cut(resp.Status, " ")
	return answer{resp.StatusCode, reason, body}
}

// call sends parameters given as key=value.
func (c *client) call(method, path string, params ...string) answer {
	form := url.Values{}
	for _, param := range params {
		key, value, _ := strings.Cut(param, "=")
		form.Add(key, value)
	}
	if method == http.MethodGet || method == http.MethodDelete {
		return c.send(method, path+"?"+form.Encode(), "", nil)
	}
	return c.send(method, path, "application/x-www-form-urlencoded", []byte(form.Encode()))
}

func (c *client) get(path string, params ...string) answer {
	return c.call(http.MethodGet, path, params...)
}

func (c *client) post(path string, params ...string) answer {
	return c.call(http.MethodPost, path, params...)
}

func (c *client) put(path string, params ...string) answer {
	return c.call(http.MethodPut, path, params...)
}

func (c *client) delete(path string, params ...string) answer {
	return c.call(http.MethodDelete, path, params...)
}

func sum(data []byte) string { return fmt.Sprintf("%x", sha256.Sum256(data)) }

// uploadForm leaves out the CR LF after the closing boundary, which can make Proxmox dispatch an upload twice.
func uploadForm(name string, data []byte, checksum string) (contentType string, body []byte) {
	var buffer bytes.Buffer
	form := multipart.NewWriter(&buffer)
	_ = form.WriteField("content", "iso")
	_ = form.WriteField("checksum-algorithm", "sha256")
	_ = form.WriteField("checksum", checksum)
	file, _ := form.CreateFormFile("filename", name)
	_, _ = file.Write(data)
	form.Close()
	return form.FormDataContentType(), bytes.TrimSuffix(buffer.Bytes(), []byte("\r\n"))
}

func storagePath(node, storage string) string { return "/nodes/" + node + "/storage/" + storage }

func vmPath(node string, id int) string { return fmt.Sprintf("/nodes/%s/qemu/%d", node, id) }

func (c *client) upload(node, storage, name string, data []byte) answer {
	contentType, body := uploadForm(name, data, sum(data))
	return c.send(http.MethodPost, storagePath(node, storage)+"/upload", contentType, body)
}

func (c *client) hashCheck(node, storage, name string, data []byte) answer {
	return c.post(storagePath(node, storage)+"/download-url",
		"content=iso", "filename="+name, "url=http://", "checksum-algorithm=sha256", "checksum="+sum(data))
}

func (c *client) clone(template, id int, params ...string) answer {
	return c.post(vmPath("pve1", template)+"/clone", append(params, fmt.Sprint("newid=", id))...)
}

func (a answer) String() string { return fmt.Sprintf("%d %s %s", a.status, a.reason, a.body) }

// data returns a reply's data, or the zero value if it has another shape.
func data[T any](a answer) T {
	var envelope struct{ Data T }
	_ = json.Unmarshal(a.body, &envelope)
	return envelope.Data
}

type taskStatus struct{ UPID, Status, ExitStatus, Node, Type, ID string }

func taskPath(upid string) string {
	return "/nodes/" + strings.Split(upid, ":")[1] + "/tasks/" + url.PathEscape(upid)
}

// finish returns the exit status of the task that a call started, OK for a call without one, or the refusal.
func (c *client) finish(a answer) string {
	upid := data[string](a)
	switch {
	case a.status != http.StatusOK:
		return a.String()
	case upid == "":
		return "OK"
	}
	for deadline := time.Now().Add(time.Hour); time.Now().Before(deadline); time.Sleep(c.poll) {
		polled := c.get(taskPath(upid) + "/status")
		if polled.status != http.StatusOK {
			return polled.String()
		}
		if task := data[taskStatus](polled); task.Status == "stopped" {
			return task.ExitStatus
		}
	}
	return "still running"
}

func (c *client) succeed(a answer) {
	c.t.Helper()
	if exit := c.finish(a); exit != "OK" {
		c.t.Fatalf("want OK, got %s", exit)
	}
}

func (c *client) fail(a answer, part string) {
	c.t.Helper()
	wantText(c.t, "the outcome", c.finish(a), part)
}

func (c *client) log(a answer) string {
	var text string
	for _, line := range data[[]struct{ T string }](c.get(taskPath(data[string](a))+"/log", "limit=0")) {
		text += line.T + "\n"
	}
	return text
}

// isos returns the sizes in a listing, by volume id.
func (c *client) isos(node, storage string) map[string]int {
	sizes := map[string]int{}
	for _, v := range data[[]struct {
		VolID string
		Size  int
	}](c.get(storagePath(node, storage)+"/content", "content=iso")) {
		sizes[v.VolID] = v.Size
	}
	return sizes
}

func (c *client) config(path string, params ...string) map[string]string {
	config := map[string]string{}
	for key, value := range data[map[string]any](c.get(path+"/config", params...)) {
		config[key] = fmt.Sprint(value)
	}
	return config
}
