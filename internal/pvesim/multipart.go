package pvesim

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
)

// formScanner takes an upload apart as Proxmox does: by searching whatever has arrived so far, not by parsing MIME.
// So the order of the parts matters, and so does the place where a read ends.
type formScanner struct {
	boundary []byte // with its two leading hyphens
	version  Version
	fields   params
	buffer   []byte
	file     *blobWriter // set once the file's part has begun
	complete bool
}

const disposition = "Content-Disposition: "

// readUpload spools the request's file and adds its fields to given, or refuses the request.
func (r *call) readUpload(req *http.Request, given params) (reply, bool) {
	contentType := req.Header.Get("Content-Type")
	_, boundary, found := strings.Cut(contentType, "boundary=")
	if !found || !strings.HasPrefix(contentType, "multipart/form-data") {
		return reply{}, true
	}
	boundary, _, _ = strings.Cut(boundary, ";")
	scanner := formScanner{boundary: []byte("--" + strings.TrimSpace(boundary)), version: r.version, fields: given}

	lateReads, left := 0, req.ContentLength
	chunk := make([]byte, min(left, 32<<10))
	for left > 0 {
		n, err := req.Body.Read(chunk[:min(left, int64(len(chunk)))])
		if left -= int64(n); err != nil && (left > 0 || !errors.Is(err, io.EOF)) {
			return reply{}, true
		}
		if scanner.complete {
			lateReads += flag(n > 0)
		} else if complaint := scanner.feed(chunk[:n]); complaint != "" {
			return r.uploadRefusal(complaint), true
		}
	}
	if !scanner.complete {
		return r.uploadRefusal(scanner.died("upload failed", 1317, 1370)), true
	}
	r.spool = &spool{blob: scanner.file.finish(), dispatchedTwice: lateReads > 0}
	return reply{}, false
}

func (r *call) uploadRefusal(complaint string) reply {
	if r.version == V7 {
		return plainReply(r.version, http.StatusNotImplemented, complaint)
	}
	return plainReply(r.version, http.StatusInternalServerError, complaint)
}

// died adds the place in Proxmox's source that these messages carry.
func (s *formScanner) died(message string, lineBefore9, line int) string {
	if s.version < V9 {
		line = lineBefore9
	}
	return fmt.Sprintf("%s at /usr/share/perl5/PVE/APIServer/AnyEvent.pm line %d.\n", message, line)
}

// feed takes one read's bytes, and returns a complaint or "".
func (s *formScanner) feed(data []byte) string {
	s.buffer = append(s.buffer, data...)
	if s.file == nil {
		if complaint := s.scanHead(); complaint != "" || s.file == nil {
			return complaint
		}
	}
	closing := append(bytes.Clone(s.boundary), "--"...)
	if end := bytes.Index(s.buffer, closing); end >= 0 {
		content := s.buffer[:end]
		if rest, cut := bytes.CutSuffix(content, []byte("\n")); cut {
			content = bytes.TrimSuffix(rest, []byte("\r"))
		}
		s.file.write(content)
		s.complete = true
	} else if safe := len(s.buffer) - len(closing) - len("\r\n"); safe > 0 {
		s.file.write(s.buffer[:safe])
		s.buffer = append(s.buffer[:0], s.buffer[safe:]...)
	}
	return ""
}

func (s *formScanner) scanHead() string {
	start, _ := s.findDelimiter(s.buffer)
	if start < 0 {
		return ""
	}
	s.buffer = s.buffer[start:]
	for _, name := range []string{"content", "checksum-algorithm", "checksum"} {
		if complaint := s.scanField(name); complaint != "" {
			return complaint
		}
	}
	return s.scanFileHeader()
}

// findDelimiter returns where the first boundary line starts and ends, or -1.
func (s *formScanner) findDelimiter(data []byte) (start, end int) {
	for from := 0; ; from = end {
		i := bytes.Index(data[from:], s.boundary)
		if i < 0 {
			return -1, -1
		}
		start, end = from+i, from+i+len(s.boundary)
		for _, newline := range []string{"\r\n", "\n"} {
			if bytes.HasPrefix(data[end:], []byte(newline)) {
				return start, end + len(newline)
			}
		}
	}
}

// scanField takes the named field once the part after it has begun. The search runs across parts, so a field that
// is not the next one drags everything before it into its disposition.
func (s *formScanner) scanField(name string) string {
	_, rest, _ := bytes.Cut(s.buffer, []byte(disposition))
	kind, rest, found := bytes.Cut(rest, []byte(`; name="`+name+`"`))
	next, _ := s.findDelimiter(rest)
	if !found || next < 0 {
		return ""
	}
	if string(kind) != "form-data" {
		return wrongDisposition(kind)
	}
	s.fields[name] = []string{string(bytes.TrimSpace(afterBlankLine(rest[:next])))}
	s.buffer = rest[next:]
	return ""
}

func (s *formScanner) scanFileHeader() string {
	_, end := s.findDelimiter(s.buffer)
	rest, isFirst := bytes.CutPrefix(s.buffer[end:], []byte(disposition))
	kind, rest, _ := bytes.Cut(rest, []byte(`; name="`))
	field, rest, _ := bytes.Cut(rest, []byte(`"; filename="`))
	name, rest, closed := bytes.Cut(rest, []byte(`"`))
	switch {
	case !isFirst || !closed || len(name) == 0:
		return ""
	case string(kind) != "form-data":
		return wrongDisposition(kind)
	case string(field) != "filename":
		return s.died(fmt.Sprintf("wrong field name '%s' for file upload, expected 'filename'", field), 1281, 1325)
	}
	s.fields["filename"] = []string{string(bytes.TrimSpace(name))}
	// If the blank line has not arrived yet, the rest of the part's header becomes file data.
	s.buffer = afterBlankLine(rest)
	s.file = newBlobWriter(s.fields.get("checksum-algorithm"))
	return ""
}

func wrongDisposition(kind []byte) string {
	return fmt.Sprintf("wrong Content-Disposition '%s' in multipart, expected 'form-data'\n", kind)
}

// afterBlankLine returns what follows the first empty line, or everything if there is none.
func afterBlankLine(data []byte) []byte {
	for rest, more := data, true; more; {
		_, rest, more = bytes.Cut(rest, []byte("\n"))
		if after, blank := bytes.CutPrefix(bytes.TrimPrefix(rest, []byte("\r")), []byte("\n")); blank {
			return after
		}
	}
	return data
}
