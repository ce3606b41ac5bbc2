package main

import (
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"
)

// addOwnKeys gives a VM from an image the user's public keys, if nothing else would let anybody log in.
func addOwnKeys(cmd *cobra.Command, settings map[string][]string) error {
	if settings["image"] == nil || settings["ssh_keys"] != nil || settings["user_data_file"] != nil {
		return nil
	}
	// A folder that cannot be read has no keys to give.
	var entries []os.DirEntry
	home, err := os.UserHomeDir()
	if err == nil {
		entries, _ = os.ReadDir(filepath.Join(home, ".ssh"))
	}
	var files, shown []string
	for _, entry := range entries {
		if name := entry.Name(); strings.HasSuffix(name, ".pub") && !strings.HasSuffix(name, "-cert.pub") {
			files, shown = append(files, filepath.Join(home, ".ssh", name)), append(shown, "~/.ssh/"+name)
		}
	}
	if len(files) == 0 {
		return inputError("nobody could log in to this VM: it is given no key, and ~/.ssh has no public one",
			"make one with: ssh-keygen -t ed25519; or give --ssh-key or --user-data")
	}
	cmd.PrintErrf("Using your public keys: %s. To choose others, give --ssh-key.\n", strings.Join(shown, ", "))
	settings["ssh_keys"] = files
	return readKeyFiles(files)
}
