package main

import (
	"crypto/sha256"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strings"
)

type release struct {
	nfpm  string // the program
	share string // what writeShare made
	dir   string // where the release goes
}

func (r release) write(binaries []string) error {
	shared, err := readTree(r.share)
	if err != nil {
		return err
	}
	for _, path := range binaries {
		b, err := readBinary(path)
		if err == nil {
			err = r.writeArchive(b, shared)
		}
		if err == nil && b.os == "linux" {
			err = r.writeDeb(b, shared)
		}
		if err != nil {
			return err
		}
	}
	return r.writeChecksums()
}

// readTree returns a folder's files in the order of their names.
func readTree(dir string) (members []member, err error) {
	tree := os.DirFS(dir)
	err = fs.WalkDir(tree, ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		content, err := fs.ReadFile(tree, name)
		members = append(members, member{name, 0o644, content})
		return err
	})
	return members, err
}

// writeArchive lays the files out as under a PREFIX. Windows gets only the program and the licences, side by side.
func (r release) writeArchive(b binary, shared []member) error {
	program, err := os.ReadFile(b.path)
	if err != nil {
		return err
	}
	top := fmt.Sprintf("seedd_%s_%s_%s", b.version, b.os, b.arch)
	pack, extension, members := packTar, ".tar.gz", []member{{top + "/bin/seedd", 0o755, program}}
	if b.os == "windows" {
		pack, extension, members[0].name = packZip, ".zip", top+"/seedd.exe"
	}
	for _, m := range shared {
		switch {
		case b.os != "windows":
			members = append(members, member{top + "/share/" + m.name, m.mode, m.content})
		case strings.HasPrefix(m.name, "doc/"):
			members = append(members, member{top + "/" + path.Base(m.name) + ".txt", m.mode, m.content})
		}
	}
	packed, err := pack(members, b.committed)
	if err != nil {
		return err
	}
	return writeFile(filepath.Join(r.dir, top+extension), packed)
}

func (r release) writeDeb(b binary, shared []member) error {
	stage, err := os.MkdirTemp("", "seedd-deb-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(stage)
	for _, m := range shared {
		if strings.HasPrefix(m.name, "man/") {
			m.name += ".gz"
			if m.content, err = compress(m.content); err != nil {
				return err
			}
		}
		if err := writeFile(filepath.Join(stage, m.name), m.content); err != nil {
			return err
		}
	}
	env := []string{
		"BINARY=" + b.path, "SHARE=" + stage, "ARCH=" + b.arch, "VERSION=" + b.debianVersion(),
		fmt.Sprint("SOURCE_DATE_EPOCH=", b.committed.Unix()),
	}
	target := filepath.Join(r.dir, fmt.Sprintf("seedd_%s_%s.deb", b.version, b.arch))
	_, err = output(env, r.nfpm, "package", "--config", "internal/dev/dist/debian/nfpm.yaml", "--target", target)
	return err
}

func (r release) writeChecksums() error {
	files, err := readTree(r.dir)
	if err != nil {
		return err
	}
	var sums []byte
	for _, file := range files {
		sums = fmt.Appendf(sums, "%x  %s\n", sha256.Sum256(file.content), file.name)
	}
	return writeFile(filepath.Join(r.dir, "SHA256SUMS"), sums)
}
