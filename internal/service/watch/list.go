package watch

import (
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"seedd/internal/service/jobs"
)

// source is a file that may be a drop-in. For a folder of bare NoCloud files, it is the first of them.
type source struct {
	path string // relative to the directory
	name string
	kind jobs.Kind
}

func manifestExtensions() []string { return []string{".yaml", ".yml", ".json"} }

func noCloudFiles() []string {
	return []string{"user-data", "meta-data", "network-config", "vendor-data"}
}

// list returns the sources in name order, and the folders in which one could appear.
func (d *directory) list() (sources []source, folders map[string]bool, err error) {
	entries, err := os.ReadDir(d.path)
	folders = map[string]bool{}
	for _, entry := range entries {
		file, extension := entry.Name(), filepath.Ext(entry.Name())
		name := strings.TrimSuffix(file, extension)
		switch {
		case temporary(file) || strings.HasSuffix(file, statusSuffix) || slices.Contains(d.varFiles, file):
		case d.isFolder(entry):
			folders[file] = true
			sources = append(sources, d.inFolder(file)...)
		case slices.Contains(manifestExtensions(), extension) && !temporary(name):
			sources = append(sources, source{path: file, name: name, kind: jobs.Up})
		}
	}
	return sources, folders, err
}

func (d *directory) isFolder(entry fs.DirEntry) bool {
	if entry.Type() != fs.ModeSymlink {
		return entry.IsDir()
	}
	info := d.stat(entry.Name())
	return info != nil && info.IsDir()
}

func (d *directory) inFolder(folder string) (sources []source) {
	for _, extension := range manifestExtensions() {
		if path := filepath.Join(folder, "seedd"+extension); d.stat(path) != nil {
			sources = append(sources, source{path: path, name: folder, kind: jobs.Up})
		}
	}
	for _, file := range noCloudFiles() {
		if path := filepath.Join(folder, file); len(sources) == 0 && d.stat(path) != nil {
			sources = append(sources, source{path: path, name: folder, kind: jobs.Push})
		}
	}
	return sources
}

// temporary knows the names that editors, rsync and browsers give to files and folders that are not yet, or no
// longer, the real one.
func temporary(name string) bool {
	return name == "" || strings.ContainsAny(name[:1], ".#~") || strings.HasSuffix(name, "~") ||
		slices.Contains([]string{".tmp", ".temp", ".part", ".partial", ".bak", ".old", ".new", ".orig"},
			filepath.Ext(name))
}
