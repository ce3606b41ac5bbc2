package watch

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"

	"seedd/internal/manifest"
	"seedd/internal/service/atomicfile"
)

// markerFile tells a directory whose status files were deleted from a new one that never had them.
const markerFile = ".seedd-watch"

var (
	errOutside    = errors.New("it is outside the watched directory")
	errNotRegular = errors.New("it is not an ordinary file")
)

// directory reads and writes inside the watched directory, whatever stands at its path just now.
type directory struct {
	path   string
	marker string // of the directory that the last pass saw; empty if it cannot be written
	// varFiles are the operator's. Only they can be outside, and then have absolute names.
	varFiles []string
}

func newDirectory(path string, varFiles []string) (*directory, error) {
	path, err := filepath.Abs(path)
	if err == nil {
		_, err = os.ReadDir(path)
	}
	if err != nil {
		return nil, fmt.Errorf("cannot watch the directory: %w", err)
	}
	d := &directory{path: path}
	for _, file := range varFiles {
		if file, err = filepath.Abs(file); err != nil {
			return nil, err
		}
		if inside, err := filepath.Rel(path, file); err == nil && filepath.IsLocal(inside) {
			file = inside
		}
		d.varFiles = append(d.varFiles, file)
	}
	return d, nil
}

func (d *directory) readMarker() error {
	marker, err := d.read(markerFile)
	if errors.Is(err, fs.ErrNotExist) {
		marker = []byte(rand.Text() + "\n")
		if err = d.write(markerFile, marker); err != nil {
			marker = nil
		}
	}
	d.marker = string(marker)
	return err
}

// open follows symbolic links as long as they end inside the directory.
func (d *directory) open(name string) (*os.File, error) {
	if filepath.IsAbs(name) {
		return os.OpenFile(name, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	}
	root, err := filepath.EvalSymlinks(d.path)
	if err != nil {
		return nil, err
	}
	target, err := filepath.EvalSymlinks(filepath.Join(root, name))
	if err != nil {
		return nil, err
	}
	if name, err = filepath.Rel(root, target); err != nil || !filepath.IsLocal(name) {
		return nil, errOutside
	}
	// The links may be swapped meanwhile, which the Root guards against. A pipe must not block the watcher.
	confined, err := os.OpenRoot(root)
	if err != nil {
		return nil, err
	}
	defer confined.Close()
	return confined.OpenFile(name, os.O_RDONLY|syscall.O_NONBLOCK, 0)
}

// read stops a byte after the largest size that any file may have.
func (d *directory) read(name string) ([]byte, error) {
	file, err := d.open(name)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	if info, err := file.Stat(); err != nil || !info.Mode().IsRegular() {
		return nil, errNotRegular
	}
	return io.ReadAll(io.LimitReader(file, manifest.MaxSeedSize+1))
}

func (d *directory) write(name string, content []byte) error {
	if err := atomicfile.Write(filepath.Join(d.path, name), content, 0o644); err != nil {
		// The whole error names a temporary file, and so would never be the same twice.
		return fmt.Errorf("cannot write %s: %w", name, errors.Unwrap(err))
	}
	return nil
}

// stat returns nil for a file that cannot be seen.
func (d *directory) stat(name string) fs.FileInfo {
	if !filepath.IsAbs(name) {
		name = filepath.Join(d.path, name)
	}
	info, _ := os.Stat(name)
	return info
}

func (d *directory) lacks(name string) bool {
	_, err := os.Lstat(filepath.Join(d.path, name))
	return errors.Is(err, fs.ErrNotExist)
}

// beingWritten reports whether a process is known to have the file open for writing.
func (d *directory) beingWritten(name string) bool {
	file, err := d.open(name)
	if err != nil {
		return false
	}
	defer file.Close()
	return hasWriter(file)
}

func same(a, b fs.FileInfo) bool {
	if a == nil || b == nil {
		return a == b
	}
	return os.SameFile(a, b) && a.Size() == b.Size() && a.ModTime().Equal(b.ModTime()) && a.Mode() == b.Mode()
}
