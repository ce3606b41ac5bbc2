package pvesim

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"
	"time"
)

// Statuses that a node makes up when it cannot forward a call.
const (
	statusHopRefused = 595
	statusHopFailed  = 596
)

// apiError is a failure in Proxmox's words.
type apiError struct {
	status  int
	message string
	fields  map[string]string
}

// Error returns the text as a task's exit status shows it.
func (e *apiError) Error() string {
	if e.status == http.StatusInternalServerError {
		return e.message
	}
	text := fmt.Sprintf("%d %s", e.status, e.message)
	for _, key := range slices.Sorted(maps.Keys(e.fields)) {
		text += " " + key + ": " + strings.TrimSpace(e.fields[key])
	}
	return text
}

func die(format string, args ...any) error {
	return &apiError{status: http.StatusInternalServerError, message: fmt.Sprintf(format, args...)}
}

func badParams(fields map[string]string) error {
	if len(fields) == 0 {
		return nil
	}
	return &apiError{status: http.StatusBadRequest, message: "Parameter verification failed.", fields: fields}
}

func badParam(key, format string, args ...any) error {
	return badParams(map[string]string{key: fmt.Sprintf(format, args...)})
}

func forbidden(detail string) error {
	if detail != "" {
		detail = " (" + detail + ")"
	}
	return &apiError{status: http.StatusForbidden, message: "Permission check failed" + detail}
}

// firstError is for checks that are harmless to run even when an earlier one fails.
func firstError(errs ...error) error {
	for _, err := range errs {
		if err != nil {
			return err
		}
	}
	return nil
}

// reply is what goes on the wire. The zero reply closes the connection without a word.
type reply struct {
	status int
	reason string
	body   []byte
	isJSON bool
	close  bool
	delay  time.Duration // before it is sent
}

// page is a list with the length that it had before it was cut.
type page struct {
	data  any
	total int
}

// outcome is what a handler returned.
type outcome struct {
	data any
	err  error
}

// errUnsendable stands for a text with curly quotes, such as the agent's for a missing program. The daemon fails to
// write it into a status line, and its connection idles out.
var errUnsendable = errors.New("wide character")

func (o outcome) reply(version Version) reply {
	if errors.Is(o.err, errUnsendable) {
		return reply{status: statusHopFailed, reason: "Broken pipe", close: true, delay: idleTimeout}
	}
	var body struct {
		Data    any               `json:"data"`
		Total   int               `json:"total,omitempty"`
		Message string            `json:"message,omitempty"`
		Errors  map[string]string `json:"errors,omitempty"`
	}
	r := reply{status: http.StatusOK, reason: "OK", isJSON: true}
	if list, ok := o.data.(page); ok {
		body.Data, body.Total = list.data, list.total
	} else if o.err == nil {
		body.Data = o.data
	}
	if o.err != nil {
		e := &apiError{status: http.StatusInternalServerError, message: o.err.Error()}
		errors.As(o.err, &e)
		r.status, r.close, body.Errors = e.status, true, e.fields
		r.reason, _, _ = strings.Cut(e.message, "\n")
		if version >= V8 {
			body.Message = e.message + "\n"
		}
		if e.status == http.StatusNotImplemented {
			body.Message = strings.TrimSuffix(body.Message, "\n")
		}
	}
	var err error
	if r.body, err = json.Marshal(body); err != nil {
		return bareReply(http.StatusInternalServerError, err.Error())
	}
	return r
}

func bareReply(status int, reason string) reply {
	return reply{status: status, reason: reason, close: true}
}

// plainReply is a refusal by the HTTP layer, which knows no JSON.
func plainReply(version Version, status int, message string) reply {
	reason, _, _ := strings.Cut(message, "\n")
	if strings.Contains(reason, "\r") {
		return bareReply(http.StatusBadRequest, "Bad Request")
	}
	r := bareReply(status, reason)
	if version >= V8 {
		r.body = []byte(message)
	}
	return r
}

func (r reply) header() http.Header {
	h := http.Header{
		"Server": {"pve-api-daemon/3.0"}, "Content-Length": {fmt.Sprint(len(r.body))}, "Connection": {"Keep-Alive"},
	}
	if r.close {
		h.Set("Connection", "close")
	}
	if r.isJSON {
		h.Set("Content-Type", "application/json;charset=UTF-8")
	}
	return h
}

// flag is a boolean as Proxmox writes it.
func flag(b bool) int {
	if b {
		return 1
	}
	return 0
}
