package manifest

import (
	"bytes"
	"fmt"
	"strings"
	"sync"

	"seedd/internal/manifest/lint"
	"seedd/internal/report/diag"
	"seedd/templates"
)

const tooLargeHint = "let the guest download bulky data"

// files reads each file that a manifest names once, so that every rendering of a stack sees the same bytes.
type files struct {
	opts Options

	mu    sync.Mutex
	known map[string][]byte
	size  int
}

func newFiles(opts Options) *files { return &files{opts: opts, known: map[string][]byte{}} }

// text is a source's content before any rendering.
type text struct {
	raw        []byte // repaired, if it can be
	isTemplate bool
}

// open returns a source's text, or reports why there is none.
func (f *files) open(s *source, report *findings) (text, bool) {
	raw, ok := s.given, !s.bad
	if s.path != "" {
		raw, ok = f.read(s, report)
	}
	if repaired, err := lint.Repair(s.file.kind(), raw); err == nil {
		return text{repaired, templates.IsTemplate(s.path, repaired)}, ok
	}
	return text{raw: raw}, ok
}

func (f *files) read(s *source, report *findings) ([]byte, bool) {
	if f.opts.ReadFile == nil && s.key == partsKeyName {
		report.fail(s.at, s.key+" cannot name a file here",
			`give the content as {text: "..."}, or let the seedd command inline it with --server`)
		return nil, false
	} else if f.opts.ReadFile == nil {
		report.fail(s.at, s.key+" is not allowed here", "give the content as "+strings.TrimSuffix(s.key, fileSuffix)+
			", or let the seedd command inline it with --server")
		return nil, false
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	if raw, known := f.known[s.path]; known || (f.size > maxRead && report.errors > 0) {
		return raw, known
	}
	raw, err := f.opts.ReadFile(s.path)
	err = diag.WithoutPath(err)
	switch f.size += len(raw); {
	case err != nil && f.opts.File == Flags:
		report.fail(s.at, fmt.Sprintf("cannot read %.300q: %v", s.path, err), "")
	case err != nil:
		report.fail(s.at, fmt.Sprintf("cannot read %.300q: %v", s.path, err),
			"a file's name is relative to the manifest")
	case len(raw) > MaxSeedSize:
		report.fail(s.at, fmt.Sprintf("%q is larger than %s", s.path, mebibytes(MaxSeedSize)), tooLargeHint)
	case f.size > maxRead:
		report.fail(s.at, "the manifest's files are larger than "+mebibytes(maxRead)+" in all", tooLargeHint)
	default:
		f.known[s.path] = raw
		return raw, true
	}
	return nil, false
}

func isBlank(text []byte) bool { return len(bytes.TrimSpace(text)) == 0 }
