package pvesim

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"
)

// readParams adds the query's and the body's parameters to the path's, or refuses the request.
func (r *call) readParams(req *http.Request) (reply, bool) {
	given := decodeForm(req.URL.RawQuery)
	mediaType, _, _ := strings.Cut(req.Header.Get("Content-Type"), ";")
	limit := int64(512 << 10)
	if r.version == V7 {
		limit = 64 << 10
	}
	switch {
	case req.ContentLength == 0:
	case r.method == get || r.method == remove:
		return plainReply(r.version, http.StatusNotImplemented,
			fmt.Sprintf("Unexpected content for method '%s'", r.method)), true
	case r.route.endsIn("upload"):
		if refusal, refused := r.readUpload(req, given); refused {
			return refusal, true
		}
	case req.ContentLength > limit:
		return plainReply(r.version, http.StatusNotImplemented, "for data too large"), true
	case mediaType != "" && mediaType != "application/x-www-form-urlencoded" && mediaType != "application/json":
		return plainReply(r.version, http.StatusVariantAlsoNegotiates,
			"upload 'Content-Type '"+mediaType+"' not implemented"), true
	default:
		body := make([]byte, req.ContentLength)
		if _, err := io.ReadFull(req.Body, body); err != nil {
			return reply{}, true
		}
		fromBody, err := decodeBody(mediaType, body)
		if err != nil {
			return plainReply(r.version, http.StatusInternalServerError, "malformed JSON string\n"), true
		}
		for key, values := range fromBody {
			given[key] = values
		}
	}
	for key, values := range given {
		if r.params.has(key) && r.params.get(key) != values[0] {
			err := badParam(key, "duplicate parameter (already defined in URI) with conflicting values!")
			return outcome{err: err}.reply(r.version), true
		}
		r.params[key] = values
	}
	return reply{}, false
}

// decodeForm differs from net/url as Proxmox does: a semicolon separates too, and a second = ends the value.
func decodeForm(text string) params {
	found := params{}
	for pair := range strings.FieldsFuncSeq(text, func(r rune) bool { return r == '&' || r == ';' }) {
		key, value, _ := strings.Cut(pair, "=")
		value, _, _ = strings.Cut(value, "=")
		key = unescape(key)
		found[key] = append(found[key], unescape(value))
	}
	return found
}

func unescape(text string) string {
	if plain, err := url.QueryUnescape(text); err == nil {
		return plain
	}
	return text
}

func decodeBody(mediaType string, body []byte) (params, error) {
	if mediaType != "application/json" {
		return decodeForm(string(body)), nil
	}
	var object map[string]any
	decoder := json.NewDecoder(bytes.NewReader(body))
	decoder.UseNumber()
	if err := decoder.Decode(&object); err != nil {
		return nil, err
	}
	found := params{}
	for key, value := range object {
		items, isArray := value.([]any)
		if !isArray {
			items = []any{value}
		}
		for _, item := range items {
			if b, ok := item.(bool); ok {
				item = flag(b)
			}
			if item != nil {
				found[key] = append(found[key], fmt.Sprint(item))
			}
		}
	}
	return found, nil
}
