package watch

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"seedd/internal/engine"
	"seedd/internal/manifest"
	"seedd/internal/manifest/textfile"
	"seedd/internal/queueing/parallel"
	"seedd/internal/report/diag"
	"seedd/internal/service/jobs"
	"seedd/internal/service/runner"
)

const maxLoadTime = 30 * time.Second

// dropIn is a source as it was read at one moment.
type dropIn struct {
	source
	readAt time.Time
	seen   map[string]fs.FileInfo // every file that it depends on; nil for a missing one
	denied []string               // those that are there, but could not be read

	userData bool // it is a seed's file, and no manifest
	order    runner.Order
	digest   string
	stack    string
	job      jobs.Request
	faults   diag.List
}

// load reads a source at once, though it may be half written: only that shows which other files have to settle.
func (d *directory) load(ctx context.Context, from source) *dropIn {
	in := &dropIn{source: from, readAt: time.Now(), seen: map[string]fs.FileInfo{}}
	in.order = runner.Order{File: from.path, Files: map[string][]byte{}}
	var err error
	if from.kind == jobs.Push {
		in.order.Manifest, err = d.describeFolder(in)
	} else {
		in.order.Manifest, err = d.readFor(in, from.path)
	}
	if in.userData = isUserData(in.order.Manifest); err == nil && !in.userData {
		err = parallel.Safely(func() error { return d.check(ctx, in) })
	}
	if err != nil && !errors.As(err, &in.faults) {
		in.faults = diag.List{in.fault("cannot use it: "+diag.WithoutPath(err).Error(), "")}
	}
	in.digest = digest(in.order)
	return in
}

func (d *directory) check(ctx context.Context, in *dropIn) error {
	for _, name := range d.varFiles {
		text, err := d.depend(in, name)
		if err != nil {
			return fmt.Errorf("the var file %s: %w", filepath.Base(name), diag.WithoutPath(err))
		}
		in.order.VarFiles = append(in.order.VarFiles, manifest.VarFile{Name: filepath.Base(name), Text: text})
	}
	ctx, cancel := context.WithTimeout(ctx, maxLoadTime)
	defer cancel()
	req, err := in.order.Request(ctx, engine.Command(in.kind), manifest.Options{
		DefaultStack: in.name,
		ReadFile: func(path string) ([]byte, error) {
			content, err := d.readFor(in, path)
			in.order.Files[path] = content
			return content, err
		},
	})
	in.stack, in.job = req.Scope.Stack(), in.order.Job(req)
	return err
}

// readFor reads a file and notes that the drop-in depends on it.
func (d *directory) readFor(in *dropIn, path string) ([]byte, error) {
	name := path
	if filepath.IsAbs(path) {
		name, _ = filepath.Rel(d.path, path)
	}
	switch {
	case !filepath.IsLocal(name):
		return nil, errOutside
	case strings.HasSuffix(name, statusSuffix):
		return nil, errors.New("it is a status file") // each run would change it, and so ask for another
	}
	return d.depend(in, name)
}

func (d *directory) depend(in *dropIn, name string) ([]byte, error) {
	in.seen[name] = d.stat(name)
	content, err := d.read(name)
	if _, bySystem := errors.AsType[*fs.PathError](err); bySystem && in.seen[name] != nil {
		in.denied = append(in.denied, name)
	}
	return content, err
}

// describeFolder returns the manifest that a folder of bare NoCloud files stands for.
func (d *directory) describeFolder(in *dropIn) ([]byte, error) {
	text := fmt.Appendf(nil, "vms:\n  - name: %q\n", in.name)
	for _, file := range noCloudFiles() {
		path := filepath.Join(in.name, file)
		if in.seen[path] = d.stat(path); in.seen[path] != nil {
			text = fmt.Appendf(text, "    %s_file: %s\n", strings.ReplaceAll(file, "-", "_"), file)
		}
	}
	if !manifest.ValidStack(in.name) {
		return nil, errors.New("the folder's name becomes a stack's, " +
			"which takes 1 to 40 lower-case letters, digits and inner hyphens")
	}
	return text, nil
}

func isUserData(content []byte) bool {
	text, _ := textfile.Decode(content)
	text = bytes.TrimSpace(text)
	return bytes.HasPrefix(text, []byte("#cloud-config")) || bytes.HasPrefix(text, []byte("## template:"))
}

// digest is a stored format: if it changed, an upgrade would apply every drop-in again.
func digest(o runner.Order) string {
	hash := sha256.New()
	fmt.Fprintf(hash, "%d:%s", len(o.Manifest), o.Manifest)
	for _, path := range slices.Sorted(maps.Keys(o.Files)) {
		fmt.Fprintf(hash, "%d:%s", len(o.Files[path]), o.Files[path])
	}
	for _, file := range o.VarFiles {
		fmt.Fprintf(hash, "vars %d:%s", len(file.Text), file.Text)
	}
	return hex.EncodeToString(hash.Sum(nil))
}

func (in *dropIn) fault(message, hint string) diag.Finding {
	return diag.Finding{Position: diag.Position{File: in.path}, Severity: diag.Error, Message: message, Hint: hint}
}

func (d *directory) changed(in *dropIn, touched map[string]bool) bool {
	for name, before := range in.seen {
		if touched[name] || !same(before, d.stat(name)) {
			return true
		}
	}
	// A new owner, or the end of a file server's hiccup, shows in nothing else.
	return slices.ContainsFunc(in.denied, func(name string) bool {
		_, err := d.read(name)
		return err == nil
	})
}

func (in *dropIn) origin() string { return jobs.FromWatch + strings.ToValidUTF8(in.name, "?") }
