package pvesim_test

import (
	"bufio"
	"bytes"
	"cmp"
	"crypto/tls"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"time"
)

type recordedRequest struct {
	Method, Path string
	Headers      map[string]string
	Form         map[string]any
	JSON         json.RawMessage
	Multipart    []struct {
		Name, Value, SHA256 string
		Filename            *string
		Headers             []string `json:"part_headers"`
		Size                int
	}
	SplitAt     []int `json:"body_split_at"`
	NoFinalCRLF bool  `json:"body_ends_without_crlf"`
	ClosedAfter int   `json:"closed_after_body_bytes"`
}

func (q recordedRequest) endsWithLateNewline() bool {
	return !q.NoFinalCRLF && slices.ContainsFunc(q.SplitAt, func(at int) bool {
		return q.Headers["Content-Length"] == fmt.Sprint(at+1) || q.Headers["Content-Length"] == fmt.Sprint(at+2)
	})
}

var (
	boundaryText = regexp.MustCompile(`boundary="?([^";]+)`)
	sinceText    = regexp.MustCompile(`since=\d+`)
)

// standIn makes up content for a file that was recorded by size and hash.
func (r *replayer) standIn(hash string, size int) []byte {
	content := make([]byte, size)
	copy(content, hash)
	if image := r.images[hash]; image != nil {
		content = image
	}
	r.ids[hash], r.ids[strings.ToUpper(hash)] = sum(content), strings.ToUpper(sum(content))
	return content
}

func (r *replayer) translate(text string) string {
	for was, is := range r.ids {
		text = strings.ReplaceAll(text, was, is)
		if strings.Contains(text, "%3A") {
			text = strings.ReplaceAll(text, url.QueryEscape(was), url.QueryEscape(is))
		}
	}
	return text
}

func (r *replayer) recordedBody(q recordedRequest) []byte {
	if q.Multipart == nil {
		form := url.Values{}
		for key, value := range q.Form {
			form.Set(key, r.translate(fmt.Sprint(value)))
		}
		return append([]byte(form.Encode()), q.JSON...)
	}
	boundary := "unnamed"
	if match := boundaryText.FindStringSubmatch(q.Headers["Content-Type"]); match != nil {
		boundary = match[1]
	}
	var parts [][]byte
	for _, part := range slices.Backward(q.Multipart) {
		head, content := fmt.Sprintf("Content-Disposition: form-data; name=%q", part.Name), []byte(nil)
		if part.Filename != nil {
			head += fmt.Sprintf("; filename=%q\r\nContent-Type: application/octet-stream", *part.Filename)
			content = r.standIn(part.SHA256, part.Size)
			r.lastUpload = strings.Split(q.Path, "/")[6] + ":iso/" + *part.Filename
		} else {
			content = []byte(r.translate(part.Value))
		}
		parts = append(parts, fmt.Appendf(nil, "--%s\r\n%s\r\n\r\n%s\r\n", boundary,
			cmp.Or(strings.Join(part.Headers, "\r\n"), head), content))
	}
	slices.Reverse(parts)
	body := append(slices.Concat(parts...), "--"+boundary+"--"...)
	if !q.NoFinalCRLF {
		body = append(body, "\r\n"...)
	}
	return body
}

func (r *replayer) recordedHead(e exchange, length int) []byte {
	secret := replaySecret
	if strings.HasPrefix(e.Name, "bad-token") {
		secret = "wrong"
	}
	q := e.Request
	head := fmt.Sprintf("%s %s HTTP/1.1\r\nHost: pve1\r\n", q.Method,
		sinceText.ReplaceAllString(r.translate(q.Path), "since=0"))
	for key, value := range q.Headers {
		if key != "Host" && key != "Content-Length" {
			head += key + ": " + strings.Replace(r.translate(value), "<secret>", secret, 1) + "\r\n"
		}
	}
	if e.Name == "alpn" { // Its headers were not recorded.
		head += "Authorization: " + r.header.Get("Authorization") + "\r\n"
	}
	if q.Headers["Transfer-Encoding"] == "" {
		head += fmt.Sprintf("Content-Length: %d\r\n", length)
	}
	return []byte(head + "\r\n")
}

// sendRecorded writes the request itself, over TLS, so that its bytes and pauses are the recorded ones.
func (r *replayer) sendRecorded(e exchange) answer {
	body := r.recordedBody(e.Request)
	head := r.recordedHead(e, len(body))
	raw, err := r.sim.DialContext(r.t.Context(), "tcp", cmp.Or(e.Contacted, "pve1")+":8006")
	check(r.t, err)
	// The peer is in memory, and skipping the check of its chain halves the cost of a thousand handshakes.
	conn := tls.Client(raw, &tls.Config{
		InsecureSkipVerify: true, CurvePreferences: []tls.CurveID{tls.CurveP256}, DynamicRecordSizingDisabled: true,
	})
	written := make(chan struct{})
	go func() {
		defer close(written)
		writeInPieces(conn, head, body, e.Request)
	}()
	defer func() {
		raw.Close()
		<-written
	}()
	resp, err := http.ReadResponse(bufio.NewReader(conn), nil)
	if err != nil {
		return answer{}
	}
	defer resp.Body.Close()
	var received bytes.Buffer
	_, err = io.Copy(&received, resp.Body)
	check(r.t, err)
	_, reason, _ := strings.Cut(resp.Status, " ")
	return answer{resp.StatusCode, reason, received.Bytes()}
}

// writeInPieces ignores errors, since a server that refuses a request stops reading it.
func writeInPieces(conn net.Conn, head, body []byte, q recordedRequest) {
	_, _ = conn.Write(head)
	if q.ClosedAfter > 0 {
		_, _ = conn.Write(body[:q.ClosedAfter])
		conn.Close()
		return
	}
	from := 0
	for _, to := range q.SplitAt {
		_, _ = conn.Write(body[from:to])
		time.Sleep(5 * time.Millisecond)
		from = to
	}
	_, _ = conn.Write(body[from:])
}
