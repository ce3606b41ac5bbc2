package main

import (
	"debug/buildinfo"
	"strings"
	"time"
)

// binary is a built seedd, as it describes itself.
type binary struct {
	path, os, arch string
	version        string    // without the v
	committed      time.Time // the date of every file in a release
}

func readBinary(path string) (binary, error) {
	info, err := buildinfo.ReadFile(path)
	if err != nil {
		return binary{}, err
	}
	// These stand when the source was not in a Git clone. A zip file can hold no earlier date.
	b := binary{path: path, version: "0.0.0-devel", committed: time.Date(1980, 1, 1, 0, 0, 0, 0, time.UTC)}
	if version, stamped := strings.CutPrefix(info.Main.Version, "v"); stamped {
		b.version = version
	}
	for _, setting := range info.Settings {
		switch setting.Key {
		case "GOOS":
			b.os = setting.Value
		case "GOARCH":
			b.arch = setting.Value
		case "vcs.time":
			b.committed, err = time.Parse(time.RFC3339, setting.Value)
		}
	}
	return b, err
}

// debianVersion sorts as the Go version does: to dpkg, only a tilde comes before the release that it leads to.
func (b binary) debianVersion() string {
	return strings.ReplaceAll(strings.Replace(b.version, "-", "~", 1), "-", ".")
}
