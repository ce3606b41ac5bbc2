package pvesim

import (
	"bytes"
	"crypto/md5"
	"crypto/sha1"
	"crypto/sha256"
	"crypto/sha512"
	"encoding/hex"
	"hash"
)

// maxKept is the size above which a file is only hashed.
const maxKept = 4 * mib

// blob is a file's content. It never changes.
type blob struct {
	size Size
	// head is the content without its trailing zeros, which are most of a small ISO. It is nil if not kept.
	head []byte
	// sums has SHA-256, and the algorithm that the upload named.
	sums map[string]string
	// header is the first bytes, which are kept of any file.
	header [32]byte
}

func newHash(algorithm string) hash.Hash {
	switch algorithm {
	case "md5":
		return md5.New()
	case "sha1":
		return sha1.New()
	case "sha224":
		return sha256.New224()
	case "sha384":
		return sha512.New384()
	case "sha512":
		return sha512.New()
	}
	return sha256.New()
}

type blobWriter struct {
	size   Size
	data   []byte
	header [32]byte
	hashes map[string]hash.Hash
}

func newBlobWriter(algorithm string) *blobWriter {
	w := &blobWriter{data: []byte{}, hashes: map[string]hash.Hash{"sha256": sha256.New()}}
	if algorithm != "" {
		w.hashes[algorithm] = newHash(algorithm)
	}
	return w
}

func (w *blobWriter) write(data []byte) {
	for _, h := range w.hashes {
		h.Write(data)
	}
	before := int(w.size)
	copy(w.header[min(before, len(w.header)):], data)
	w.size += Size(len(data))
	if w.size > maxKept {
		w.data = nil
	} else if bytes.Count(data, []byte{0}) < len(data) {
		w.data = append(w.data, make([]byte, before-len(w.data))...)
		w.data = append(w.data, bytes.TrimRight(data, "\x00")...)
	}
}

func (w *blobWriter) Write(data []byte) (int, error) {
	w.write(data)
	return len(data), nil
}

func (w *blobWriter) finish() *blob {
	b := &blob{size: w.size, head: w.data, header: w.header, sums: map[string]string{}}
	for algorithm, h := range w.hashes {
		b.sums[algorithm] = hex.EncodeToString(h.Sum(nil))
	}
	return b
}

func newBlob(data []byte) *blob {
	w := newBlobWriter("")
	w.write(data)
	return w.finish()
}

func (b *blob) bytes() []byte {
	if b == nil || b.head == nil {
		return nil
	}
	data := make([]byte, b.size)
	copy(data, b.head)
	return data
}

func (b *blob) sha256() string {
	if b == nil {
		return ""
	}
	return b.sums["sha256"]
}

func (b *blob) sum(algorithm string) (string, error) {
	if sum, ok := b.sums[algorithm]; ok {
		return sum, nil
	}
	if b.head == nil {
		return "", die("the simulator did not keep this file, and has no %s of it", algorithm)
	}
	h := newHash(algorithm)
	h.Write(b.bytes())
	return hex.EncodeToString(h.Sum(nil)), nil
}

// flipped returns the content with one bit changed. For a file that was not kept, only the hash changes.
func (b *blob) flipped() *blob {
	data := b.bytes()
	if len(data) == 0 {
		return &blob{size: b.size, header: b.header, sums: newBlob([]byte(b.sha256())).sums}
	}
	data[len(data)/2] ^= 1
	return newBlob(data)
}
