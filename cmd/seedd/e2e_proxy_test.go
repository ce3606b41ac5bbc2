package main_test

import (
	"crypto/sha256"
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"strings"
	"testing"
)

// tunnel starts a CONNECT proxy that wants a password, and leads from one name to one address.
func tunnel(t *testing.T, name, address string) (proxyURL string) {
	proxy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		r.Header.Set("Authorization", r.Header.Get("Proxy-Authorization"))
		if _, password, _ := r.BasicAuth(); r.Method != http.MethodConnect || r.Host != name ||
			password != "proxy-secret" {
			w.WriteHeader(http.StatusProxyAuthRequired)
			return
		}
		far, err := new(net.Dialer).DialContext(r.Context(), "tcp", address)
		if err != nil {
			w.WriteHeader(http.StatusBadGateway)
			return
		}
		defer far.Close()
		near, _, err := http.NewResponseController(w).Hijack()
		if err != nil {
			t.Error(err)
			return
		}
		defer near.Close()
		fmt.Fprint(near, "HTTP/1.1 200 OK\r\n\r\n")
		// Either side ends a tunnel by closing it.
		go func() { _, _ = io.Copy(far, near); far.Close() }()
		_, _ = io.Copy(near, far)
	}))
	t.Cleanup(proxy.Close)
	return "http://me:proxy-secret@" + proxy.Listener.Addr().String()
}

func TestAClusterThatOnlyAProxyKnowsGetsItsVM(t *testing.T) {
	s := newSite(t, instant())
	// Go never uses a proxy for a loopback address, hence the made-up name.
	const name = "pve.seedd.test:8006"
	proxy := tunnel(t, name, strings.TrimPrefix(s.Endpoint(), "https://"))
	d := s.with("PROXMOX_VE_ENDPOINT=https://"+name, "PROXMOX_VE_CA_FILE=", "HTTPS_PROXY="+proxy)
	d.write("web.yaml", oneVM)

	d.contains(d.with("PROXMOX_VE_FINGERPRINT="+strings.Repeat("00", sha256.Size)).run(2, "up", "web.yaml").stderr,
		s.Fingerprint())
	if requests := s.Requests(); len(requests) > 0 {
		t.Errorf("despite the wrong fingerprint, the cluster got %v", requests)
	}
	d = d.with("PROXMOX_VE_FINGERPRINT=" + s.Fingerprint())
	for _, command := range []string{"doctor", "up"} {
		if out := d.run(0, command, "web.yaml", "--verbose"); strings.Contains(out.stdout+out.stderr, "proxy-secret") {
			t.Errorf("the proxy's password is in %v", out)
		}
	}
	s.api.converged("web")
}

func TestEveryRequestCarriesTheHeadersThatAGatewayWants(t *testing.T) {
	s := newSite(t, instant())
	cluster, err := url.Parse(s.Endpoint())
	s.must(err)
	roots := x509.NewCertPool()
	roots.AppendCertsFromPEM(s.CA())
	forward := httputil.NewSingleHostReverseProxy(cluster)
	forward.Transport = &http.Transport{TLSClientConfig: &tls.Config{RootCAs: roots}, DisableKeepAlives: true}
	gateway := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("X-Gate-Id") != "seedd" || r.Header.Get("X-Gate-Key") != "a: b, c" {
			t.Errorf("%s %s came with %v", r.Method, r.URL.Path, r.Header)
		}
		forward.ServeHTTP(w, r)
	}))
	defer gateway.Close()

	d := s.with("PROXMOX_VE_ENDPOINT="+gateway.URL,
		fmt.Sprintf("PROXMOX_VE_FINGERPRINT=%x", sha256.Sum256(gateway.Certificate().Raw)),
		"PROXMOX_VE_HEADERS=X-Gate-Id: seedd\nX-Gate-Key: a: b, c")
	d.write("web.yaml", oneVM)
	d.run(0, "up", "web.yaml")
	s.api.converged("web")
	d.with("PROXMOX_VE_API_TOKEN=", "PROXMOX_VE_USERNAME=seedd@pve", "PROXMOX_VE_PASSWORD=simulated-password").run(0,
		"down", "web.yaml", "--yes")
	s.api.converged()
}
