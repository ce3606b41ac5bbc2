package pve

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"mime/multipart"
	"net/http"
	"strings"
)

// File is an ISO, or a disk image for import, to upload.
type File struct {
	Name   string // letters, digits, "_", "." and "-", ending in .iso or .img; for import, .qcow2, .raw or .vmdk
	Size   int64
	SHA256 string // in hex
	// Open returns the content from its start. It is called for every attempt.
	Open func() (io.ReadCloser, error)
}

// Upload sends a file and returns the task that copies it into place. The task runs on the contacted node,
// checks the SHA-256, and then overwrites any file of that name in place. If that copy fails, the name is gone.
//
// A file for another node than the contacted one travels on over SSH. If that is broken, Upload fails with InnerSSH,
// and for a minute takes other endpoints to that node. Once none is left it sends nothing, and the Status is zero.
func (c *Client) Upload(ctx context.Context, node, storage string, file File) (UPID, error) {
	if strings.ContainsFunc(file.Name, rewritten) {
		return "", fmt.Errorf("cannot upload %q: Proxmox would store it under another name", file.Name)
	}
	body := &uploadBody{file: file, avoid: c.brokenSSH.from(node)}
	req := request{method: http.MethodPost, path: apiPath("nodes", node, "storage", storage, "upload"), upload: body}
	if len(body.avoid) == c.endpoints.count {
		return "", &Error{Call: req.String(), Kind: InnerSSH, Message: c.brokenSSH.describe(node)}
	}
	var upid UPID
	to, err := c.callAnyEndpoint(ctx, req, into(&upid))
	switch kind := KindOf(err); {
	case err == nil:
		c.endpoints.identify(to, upid.Node())
	case kind == InnerSSH:
		c.brokenSSH.record(node, to)
		message := c.brokenSSH.describe(node)
		err = &Error{Call: req.String(), Status: http.StatusInternalServerError, Kind: InnerSSH, Message: message}
	case len(body.avoid) > 0 && (kind == Unreachable || kind == Untrusted):
		err = &Error{Call: req.String(), Kind: InnerSSH, Message: c.brokenSSH.describe(node)}
	}
	return upid, err
}

func rewritten(r rune) bool {
	return (r < 'a' || r > 'z') && (r < 'A' || r > 'Z') && (r < '0' || r > '9') && !strings.ContainsRune("_.-", r)
}

type uploadBody struct {
	file  File
	avoid []*endpoint
}

// request frames the file as Proxmox needs it, which matches the body by pattern. The parts have a fixed
// order. Everything before the content leaves in one write, or the rest of a header would be stored as data.
// Nothing follows the closing boundary, or a late CRLF would start the task twice.
func (u *uploadBody) request(ctx context.Context, target string, progressed func()) (*http.Request, error) {
	var head bytes.Buffer
	form := multipart.NewWriter(&head)
	err := errors.Join(
		form.WriteField("content", contentOf(u.file.Name)),
		form.WriteField("checksum-algorithm", "sha256"),
		form.WriteField("checksum", u.file.SHA256))
	if _, fileErr := form.CreateFormFile("filename", u.file.Name); err != nil || fileErr != nil {
		return nil, errors.Join(err, fileErr)
	}
	tail := "\r\n--" + form.Boundary() + "--"

	content, err := u.file.Open()
	if err != nil {
		return nil, err
	}
	file := &source{content, u.file.Size, progressed}
	body := struct {
		io.Reader
		io.Closer
	}{io.MultiReader(&head, file, strings.NewReader(tail)), file}
	req, err := http.NewRequestWithContext(ctx, http.MethodPost, target, body)
	if err != nil {
		return nil, errors.Join(err, content.Close())
	}
	req.ContentLength = int64(head.Len()+len(tail)) + u.file.Size
	req.Header.Set("Content-Type", form.FormDataContentType())
	return req, nil
}

// source reads exactly the file's size, and keeps its own failures apart from the network's.
type source struct {
	content    io.ReadCloser
	left       int64
	progressed func()
}

type sourceError struct{ error }

// survive turns a panic into an error: the caller's reader runs in net/http's goroutine, where nobody could catch one.
func survive(err *error) {
	if cause := recover(); cause != nil {
		*err = sourceError{fmt.Errorf("panic while the file was read: %v", cause)}
	}
}

func (s *source) Close() (err error) {
	defer survive(&err)
	return s.content.Close()
}

func (s *source) Read(p []byte) (n int, err error) {
	defer survive(&err)
	if s.left == 0 {
		return 0, io.EOF
	}
	n, err = s.content.Read(p[:min(int64(len(p)), s.left)])
	s.left -= int64(n)
	s.progressed()
	if err != nil && s.left > 0 {
		return n, sourceError{fmt.Errorf("the file ended %d bytes early: %w", s.left, err)}
	}
	return n, nil
}
