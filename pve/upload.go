package pve

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
)

// File is an ISO to upload.
type File struct {
	Name   string // letters, digits, "_", "." and "-", ending in .iso or .img
	Size   int64
	SHA256 string // in hex
	// Open returns the content from its start. It is called for every attempt.
	Open func() (io.ReadCloser, error)
}

// Upload sends a file and returns the task that copies it into place. The task runs on the contacted node,
// checks the SHA-256, and then overwrites any file of that name in place. If that copy fails, the name is gone.
func (c *Client) Upload(ctx context.Context, node, storage string, file File) (UPID, error) {
	if strings.ContainsFunc(file.Name, rewritten) {
		return "", fmt.Errorf("cannot upload %q: Proxmox would store it under another name", file.Name)
	}
	var upid UPID
	err := c.call(ctx, request{
		method: http.MethodPost,
		path:   apiPath("nodes", node, "storage", storage, "upload"),
		upload: &uploadBody{node: node, file: file},
	}, &upid)
	return upid, err
}

func rewritten(r rune) bool {
	return (r < 'a' || r > 'z') && (r < 'A' || r > 'Z') && (r < '0' || r > '9') && !strings.ContainsRune("_.-", r)
}

type uploadBody struct {
	node string
	file File
}

// request writes the multipart body by hand, because Proxmox matches it by pattern. The parts have a fixed
// order. Everything before the content leaves in one write, or the rest of a header would be stored as data.
// Nothing follows the closing boundary, or a late CRLF would start the task twice.
func (u *uploadBody) request(ctx context.Context, target string, progressed func()) (*http.Request, error) {
	// A file cannot contain its own hash.
	boundary := fmt.Sprintf("seedd%.60s", u.file.SHA256)
	var head strings.Builder
	for _, field := range [][2]string{{"content", "iso"}, {"checksum-algorithm", "sha256"}, {"checksum", u.file.SHA256}} {
		fmt.Fprintf(&head, "--%s\r\nContent-Disposition: form-data; name=%q\r\n\r\n%s\r\n", boundary, field[0], field[1])
	}
	fmt.Fprintf(&head, "--%s\r\nContent-Disposition: form-data; name=\"filename\"; filename=%q\r\n", boundary, u.file.Name)
	head.WriteString("Content-Type: application/octet-stream\r\n\r\n")
	tail := "\r\n--" + boundary + "--"

	content, err := u.file.Open()
	if err != nil {
		return nil, err
	}
	body := struct {
		io.Reader
		io.Closer
	}{io.MultiReader(strings.NewReader(head.String()), &source{content, u.file.Size, progressed}, strings.NewReader(tail)), content}
	req, err := http.NewRequestWithContext(ctx, http.MethodPost, target, body)
	if err != nil {
		return nil, errors.Join(err, content.Close())
	}
	req.ContentLength = int64(head.Len()+len(tail)) + u.file.Size
	req.Header.Set("Content-Type", "multipart/form-data; boundary="+boundary)
	return req, nil
}

// source reads exactly the file's size, and keeps its own failures apart from the network's.
type source struct {
	content    io.Reader
	left       int64
	progressed func()
}

type sourceError struct{ error }

func (s *source) Read(p []byte) (int, error) {
	if s.left == 0 {
		return 0, io.EOF
	}
	n, err := s.content.Read(p[:min(int64(len(p)), s.left)])
	s.left -= int64(n)
	s.progressed()
	if err != nil && s.left > 0 {
		return n, sourceError{fmt.Errorf("the file ended %d bytes early: %w", s.left, err)}
	}
	return n, nil
}
