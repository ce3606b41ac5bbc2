package main

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

// module is one that the binary holds code from.
type module struct{ path, version, dir string }

// notices gathers the licence texts of every module that is linked in on any system.
func notices() (string, error) {
	modules, err := linkedModules()
	if err != nil {
		return "", err
	}
	all := "seedd contains the following software, unchanged. Each part stays under its own terms.\n" +
		"It also contains Go's runtime and standard library, whose licence is the one given for golang.org/x/sys.\n"
	byPath := func(a, b module) int { return strings.Compare(a.path, b.path) }
	for _, m := range slices.SortedFunc(maps.Keys(modules), byPath) {
		text, err := m.notice(slices.Sorted(maps.Keys(modules[m])))
		if err != nil {
			return "", err
		}
		all += text
	}
	return all, nil
}

// linkedModules returns each module with the folders of its linked packages, and those above them.
func linkedModules() (map[module]map[string]bool, error) {
	const format = "{{if and .Module (not .Module.Main)}}" +
		"{{.Module.Path}}\t{{.Module.Version}}\t{{.Module.Dir}}\t{{.Dir}}{{end}}"
	modules := map[module]map[string]bool{}
	for _, system := range []string{"linux", "darwin", "windows"} {
		env := []string{"GOOS=" + system, "GOARCH=amd64", "CGO_ENABLED=0"}
		listed, err := output(env, "go", "list", "-deps", "-f", format, "./cmd/seedd")
		if err != nil {
			return nil, err
		}
		for line := range strings.SplitSeq(strings.TrimSpace(listed), "\n") {
			fields := strings.Split(line, "\t")
			m := module{fields[0], fields[1], fields[2]}
			if modules[m] == nil {
				modules[m] = map[string]bool{}
			}
			for dir := fields[3]; len(dir) >= len(m.dir); dir = filepath.Dir(dir) {
				modules[m][dir] = true
			}
		}
	}
	return modules, nil
}

// notice quotes the licence files in some of the module's folders. A module without one must not be shipped.
func (m module) notice(folders []string) (string, error) {
	legal := regexp.MustCompile(`(?i)^((un)?licen[cs]e|copying|copyright|notice|patents)([-_][\w-]+)?(\.md|\.txt)?$`)
	var texts string
	for _, folder := range folders {
		entries, err := os.ReadDir(folder)
		if err != nil {
			return "", err
		}
		for _, entry := range entries {
			if entry.IsDir() || !legal.MatchString(entry.Name()) {
				continue
			}
			path := filepath.Join(folder, entry.Name())
			text, err := os.ReadFile(path)
			if err != nil {
				return "", err
			}
			texts += fmt.Sprintf("\n--- %s\n\n%s\n",
				filepath.ToSlash(path[len(m.dir)+1:]), strings.TrimRight(string(text), "\n"))
		}
	}
	if texts == "" {
		return "", fmt.Errorf("%s has no licence file", m.path)
	}
	heading := fmt.Sprintf("\n%s\n%s %s\n", strings.Repeat("=", 80), m.path, m.version)
	if strings.Contains(texts, "Mozilla Public License") {
		heading += fmt.Sprintf("Its source code is at https://%s, and this command fetches it:\n"+
			"  go mod download %s@%s\n",
			repository(m.path), m.path, m.version)
	}
	return heading + texts, nil
}

// repository drops the folder from the path of a module that is nested in a host's OWNER/NAME.
func repository(path string) string {
	parts := strings.Split(path, "/")
	return strings.Join(parts[:min(3, len(parts))], "/")
}
