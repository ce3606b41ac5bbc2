package pve

import (
	"context"
	"fmt"
	"net/http"
	"net/url"
	"strings"
)

// request is one API call.
type request struct {
	method string
	path   string // escaped, below /api2/json
	params url.Values
	upload *uploadBody
	// anonymous marks the login itself, which changes nothing and so may be repeated.
	anonymous bool
	// question marks a write that Proxmox must refuse, and that is sent for the refusal's text.
	question bool
}

func (r request) String() string { return r.method + " " + r.path }

func (r request) repeatable() bool { return r.method == http.MethodGet || r.anonymous || r.question }

// node returns the node that the request is for, or "" if any will do.
func (r request) node() string {
	rest, ok := strings.CutPrefix(r.path, "/nodes/")
	if !ok {
		return ""
	}
	node, _, _ := strings.Cut(rest, "/")
	return node
}

// apiPath joins segments, each escaped so that it stays one segment.
func apiPath(segments ...any) string {
	var b strings.Builder
	for _, s := range segments {
		b.WriteString("/" + url.PathEscape(fmt.Sprint(s)))
	}
	return b.String()
}

// encode builds the HTTP request. An upload calls progressed whenever bytes leave.
func (r request) encode(ctx context.Context, to *endpoint, progressed func()) (*http.Request, error) {
	target := to.url.String() + r.path
	if r.upload != nil {
		return r.upload.request(ctx, target, progressed)
	}
	// Proxmox refuses a body on GET and DELETE.
	if r.method == http.MethodGet || r.method == http.MethodDelete {
		if len(r.params) > 0 {
			target += "?" + r.params.Encode()
		}
		return http.NewRequestWithContext(ctx, r.method, target, nil)
	}
	wire, err := http.NewRequestWithContext(ctx, r.method, target, strings.NewReader(r.params.Encode()))
	if err == nil {
		wire.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	}
	return wire, err
}

func nonEmpty(params map[string]string) url.Values {
	values := url.Values{}
	for key, value := range params {
		if value != "" {
			values.Set(key, value)
		}
	}
	return values
}

func flag(on bool) string {
	if on {
		return "1"
	}
	return "0"
}
