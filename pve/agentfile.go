package pve

import (
	"context"
	"net/url"
	"unicode/utf8"

	"golang.org/x/text/encoding/charmap"
)

type fileReply struct {
	Content   *text  `json:"content"`
	Truncated number `json:"truncated"`
}

func (r fileReply) complete() bool { return r.Content != nil }

// GuestFile reads a text file through the agent, and reports whether that is all of it.
func (c *Client) GuestFile(ctx context.Context, vm VMRef, path string) (content string, whole bool, err error) {
	reply, err := get[fileReply](ctx, c, vm.path("agent", "file-read"), url.Values{"file": {path}})
	if err != nil {
		return "", false, err
	}
	content = string(*reply.Content)
	// Proxmox sends each byte as a character of its own.
	if raw, err := charmap.ISO8859_1.NewEncoder().String(content); err == nil && utf8.ValidString(raw) {
		content = raw
	}
	return content, reply.Truncated == 0, nil
}

// GuestFileMissing reports whether GuestFile failed because there is no such file.
func GuestFileMissing(err error) bool {
	return KindOf(err) == AgentRefused && Concerns(err, "No such file or directory")
}
