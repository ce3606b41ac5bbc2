package main

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"seedd/internal/service/atomicfile"
)

const savedFile = "connection.json"

// saved is the connection that setup stored. It never holds a password.
type saved struct {
	Endpoint    string `json:"endpoint"`
	Token       string `json:"token"`
	Fingerprint string `json:"fingerprint,omitempty"`
	CAFile      string `json:"ca_file,omitempty"`
	Pool        string `json:"pool,omitempty"`
}

// configPath returns the path of one of seedd's files in the user's config directory.
func configPath(names ...string) (string, error) {
	dir, err := os.UserConfigDir()
	if err != nil {
		return "", inputError("there is no config directory: "+err.Error(), "set HOME or XDG_CONFIG_HOME")
	}
	return filepath.Join(dir, "seedd", filepath.Join(names...)), nil
}

func makeDirOf(path string) error { return unwritable(path, os.MkdirAll(filepath.Dir(path), 0o700)) }

// writePrivate replaces a file at once, and lets only its owner read it.
func writePrivate(path string, content []byte) error {
	if err := makeDirOf(path); err != nil {
		return err
	}
	return unwritable(path, atomicfile.Write(path, content, 0o600))
}

// readSaved returns the zero value if nothing was saved.
func readSaved() (s saved, err error) {
	path, err := configPath(savedFile)
	if err != nil {
		return s, nil
	}
	text, err := os.ReadFile(path)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return s, nil
	case err != nil:
		return s, unreadable("the saved connection", path, err)
	case json.Unmarshal(text, &s) != nil || s.Endpoint == "" || s.Token == "":
		// The decoder's error could quote the token.
		return saved{}, inputError(fmt.Sprintf("the saved connection %q is damaged", path), "run seedd setup again")
	}
	return s, nil
}

func (s saved) write(path string) error {
	text, err := json.MarshalIndent(s, "", "  ")
	if err != nil {
		return err
	}
	return writePrivate(path, append(text, '\n'))
}

func anySet(names ...string) bool {
	return slices.ContainsFunc(names, func(name string) bool { return strings.TrimSpace(os.Getenv(name)) != "" })
}

func endpointIsSet() bool { return anySet("PROXMOX_VE_ENDPOINT", "PM_API_URL") }

// environment returns the variables, with the saved connection below them. An endpoint among the variables puts all
// of that aside, so that the saved token never goes to another cluster.
func environment() (getenv func(string) string, err error) {
	if endpointIsSet() {
		return os.Getenv, nil
	}
	s, err := readSaved()
	below := map[string]string{"PROXMOX_VE_ENDPOINT": s.Endpoint}
	if !anySet("PROXMOX_VE_API_TOKEN", "PROXMOX_VE_API_TOKEN_FILE", "PROXMOX_VE_USERNAME") {
		maps.Copy(below, map[string]string{"PROXMOX_VE_API_TOKEN": s.Token, poolVariable: s.Pool})
	}
	if !anySet("PROXMOX_VE_FINGERPRINT", "PROXMOX_VE_CA_FILE", "PROXMOX_VE_INSECURE") {
		maps.Copy(below, map[string]string{"PROXMOX_VE_FINGERPRINT": s.Fingerprint, "PROXMOX_VE_CA_FILE": s.CAFile})
	}
	return func(name string) string { return cmp.Or(os.Getenv(name), below[name]) }, err
}
