// Package imagetest stands in for the publishers of cloud images.
package imagetest

import (
	"bytes"
	"crypto/sha256"
	"crypto/sha512"
	"encoding/binary"
	"fmt"
	"net/http"
	"net/http/httptest"
	"path"
	"strings"
	"sync"
	"time"

	"seedd/internal/manifest/catalogue"
)

// Qcow2 returns a file with the header of a qcow2 for a disk of that size. The text tells it from others.
func Qcow2(text string, diskBytes uint64) []byte {
	image := make([]byte, 128<<10)
	copy(image, "QFI\xfb\x00\x00\x00\x03")
	binary.BigEndian.PutUint64(image[24:], diskBytes)
	copy(image[512:], text)
	return image
}

// Raw returns a disk that has a partition table's signature, and zeros.
func Raw(size int) []byte {
	image := make([]byte, size)
	copy(image[510:], "\x55\xaa")
	return image
}

// SHA256 returns the content's checksum in hex.
func SHA256(content []byte) string { return fmt.Sprintf("%x", sha256.Sum256(content)) }

// Web serves files for any host: as a mirror does over HTTP, and as the hosts themselves through RoundTrip.
type Web struct {
	mu    sync.Mutex
	files map[string][]byte // by /HOST/PATH
	asked []string
}

// Put publishes a file at a URL.
func (w *Web) Put(url string, content []byte) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.files == nil {
		w.files = map[string][]byte{}
	}
	_, rest, _ := strings.Cut(url, ":/")
	w.files[rest] = content
}

// Publish puts a catalogue image in place, with a checksum file in its publisher's format.
func (w *Web) Publish(name string, image []byte) {
	entry, _ := catalogue.Find(name)
	file, sum, other := entry.File(), SHA256(image), SHA256(nil)
	var list string
	switch publisher, _, _ := strings.Cut(name, "-"); publisher {
	case "debian":
		list = fmt.Sprintf("%x  %s.json\n%x  %[2]s\n", sha512.Sum512(nil), file, sha512.Sum512(image))
	case "ubuntu":
		list = fmt.Sprintf("%s *old-%s\n%s *%[2]s\n", other, file, sum)
	case "almalinux":
		list = fmt.Sprintf("%s  AlmaLinux-OpenNebula-latest.x86_64.qcow2\n%s  %s\n%[2]s  %[3]s\n", other, sum, file)
	case "rocky":
		list = fmt.Sprintf("# %s: %d bytes\nSHA256 (%[1]s) = %[3]s\n", file, len(image), sum)
	case "fedora":
		list = fmt.Sprintf("-----BEGIN PGP SIGNED MESSAGE-----\nHash: SHA256\n\nSHA256 (Fedora-UKI.qcow2) = %s\n"+
			"SHA256 (%s) = %s\n-----BEGIN PGP SIGNATURE-----\n\nAAAA\n-----END PGP SIGNATURE-----\n", other, file, sum)
	case "arch":
		list = sum + "  Arch-Linux-x86_64-cloudimg-20260801.1.qcow2\n"
	}
	w.Put(entry.URL, image)
	w.Put(entry.SumsURL(), []byte(list))
}

// Asked returns the name of each file that was asked for since the last call, with " (part)" after a range of it.
func (w *Web) Asked() []string {
	w.mu.Lock()
	defer w.mu.Unlock()
	asked := w.asked
	w.asked = nil
	return asked
}

func (w *Web) ServeHTTP(reply http.ResponseWriter, req *http.Request) {
	w.mu.Lock()
	content, found := w.files[req.URL.Path]
	name := path.Base(req.URL.Path)
	if req.Header.Get("Range") != "" {
		name += " (part)"
	}
	w.asked = append(w.asked, name)
	w.mu.Unlock()
	if !found {
		http.NotFound(reply, req)
		return
	}
	http.ServeContent(reply, req, "", time.Time{}, bytes.NewReader(content))
}

// RoundTrip answers in memory, so that no request leaves the process.
func (w *Web) RoundTrip(req *http.Request) (*http.Response, error) {
	req = req.Clone(req.Context())
	req.URL.Path = "/" + req.URL.Host + req.URL.Path
	reply := httptest.NewRecorder()
	w.ServeHTTP(reply, req)
	return reply.Result(), nil
}
