package main

import (
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"fmt"
	"net"
	"net/http"
	"strings"
	"time"

	"seedd/internal/manifest/catalogue"
	"seedd/internal/pvesim"
)

const mirrorVariable = "SEEDD_IMAGE_MIRROR"

// sampleMirror stands in for the catalogue's publishers, beside a simulated cluster. Its images boot nothing.
type sampleMirror struct {
	http.Server
	url string
}

// serveSampleMirror also lets the cluster's nodes download from it, and from nowhere else.
func serveSampleMirror(cluster *pvesim.Cluster) (*sampleMirror, error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return nil, err
	}
	m := &sampleMirror{url: "http://" + listener.Addr().String()}
	m.Handler, m.ReadHeaderTimeout = m, time.Minute
	cluster.SetWeb(m)
	go func() { _ = m.Serve(listener) }() // It ends with Close.
	return m, nil
}

func (m *sampleMirror) RoundTrip(req *http.Request) (*http.Response, error) {
	if !strings.HasPrefix(req.URL.String(), m.url+"/") {
		return nil, errors.New("a simulated node reaches no other host")
	}
	return http.DefaultTransport.RoundTrip(req)
}

func (m *sampleMirror) ServeHTTP(w http.ResponseWriter, req *http.Request) {
	for _, entry := range catalogue.All() {
		// A qcow2's magic, and the size of its disk.
		image := make([]byte, 4096)
		copy(image, "QFI\xfb")
		binary.BigEndian.PutUint64(image[24:], 3<<30)
		copy(image[512:], entry.Name)
		switch entry = entry.At(m.url); m.url + req.URL.Path {
		case entry.URL:
			_, _ = w.Write(image) // The client may have gone.
			return
		case entry.SumsURL():
			fmt.Fprintf(w, "%x  %s\n", sha256.Sum256(image), entry.File())
			return
		}
	}
	http.NotFound(w, req)
}
