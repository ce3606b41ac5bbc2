package main

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"seedd/internal/engine"
	"seedd/internal/identity/seed"
	"seedd/internal/report"
	"seedd/pve"
)

func newPush() *cobra.Command {
	var s session
	var in input
	var path string
	var terraform bool
	cmd := &cobra.Command{
		Use:   "push [MANIFEST...]",
		Short: "Place seeds, or any ISO, for another tool to attach",
		Long: `Build the seeds, place and verify them, and print their volume ids. No VM is touched.
They go to the nodes that --node or the manifest names, or else to all.`,
		Example: `  seedd push web.yaml
  seedd push --name web --user-data web.yaml --node pve2 --terraform
  seedd push --file debian-12.iso --storage local`,
		RunE: func(cmd *cobra.Command, args []string) (err error) {
			if s.table = printVolumes; terraform {
				s.table = printForTerraform
			}
			req := in.takeDestination(cmd)
			if cmd.Flags().Changed("file") {
				req.File, err = pushedImage(cmd, args, &in, path, s.quiet)
			} else {
				req.Scope, err = pushedSeeds(cmd, args, &in)
			}
			return s.run(cmd, req, err)
		},
	}
	cmd.Flags().StringVar(&path, "file", "", "place this .iso or .img `FILE`, under a name that holds its hash")
	cmd.Flags().BoolVar(&terraform, "terraform", false,
		"print a JSON object of names and volume ids, for Terraform's external data source")
	s.register(cmd)
	in.register(cmd)
	// These are only checked, like the same keys in a manifest.
	for _, name := range strings.Fields("template vmid pool cores memory disk tag wait on-change ttl") {
		cmd.Flags().Lookup(name).Hidden = true
	}
	cmd.Flags().Lookup("node").Usage = "the `NODE`s that need it (default: the manifest's, or all)"
	cmd.Flags().Lookup("storage").Usage = "the ISO `STORAGE` to place it on; the same as --seed-storage"
	cmd.MarkFlagsMutuallyExclusive("json", "terraform")
	return cmd
}

func pushedSeeds(cmd *cobra.Command, args []string, in *input) (engine.Scope, error) {
	stack, err := in.load(cmd, args, true)
	if err != nil {
		return engine.Scope{}, err
	}
	return engine.Named(stack), nil
}

func pushedImage(cmd *cobra.Command, args []string, in *input, path string, quiet bool) (*engine.File, error) {
	if len(args) > 0 || in.vmFlagInUse() != "" {
		return nil, inputError("--file places an image as it is",
			"leave out the manifest, and the flags that describe a VM")
	}
	warnIdle(cmd, "push --file", append(renderFlags(), "stack", "parallel")...)
	const takesAWhile = 256 << 20
	if info, err := os.Stat(path); err == nil && info.Size() >= takesAWhile && !quiet {
		cmd.PrintErrf("Reading %q for its hash.\n", path)
	}
	file, err := hashImage(path)
	return &engine.File{File: file, Label: filepath.Base(path)}, err
}

// takeDestination claims the flags that say where, so that they also work beside a manifest.
func (in *input) takeDestination(cmd *cobra.Command) engine.Request {
	req := engine.Request{Command: engine.Push, Nodes: *in.oneVM["node"]}
	for _, storage := range append(*in.oneVM["storage"], *in.oneVM["seed-storage"]...) {
		req.Storage = storage
	}
	if cmd.Flags().Changed("seed-storage") {
		warnIdle(cmd, "push --seed-storage", "storage")
	}
	*in.oneVM["node"], *in.oneVM["storage"], *in.oneVM["seed-storage"] = nil, nil, nil
	return req
}

// hashImage reads the file once for its name, and again for each upload, so it is never in memory.
func hashImage(path string) (pve.File, error) {
	if ext := strings.ToLower(filepath.Ext(path)); ext != ".iso" && ext != ".img" {
		return pve.File{}, inputError(fmt.Sprintf("%q is neither an .iso nor an .img", path),
			"Proxmox stores no other files with ISOs")
	}
	open := func() (io.ReadCloser, error) { return os.Open(path) }
	content, err := open()
	if err != nil {
		return pve.File{}, unreadable("the image", path, err)
	}
	defer content.Close()
	hash := sha256.New()
	size, err := io.Copy(hash, content)
	if err == nil && size == 0 {
		return pve.File{}, inputError(fmt.Sprintf("%q is empty", path), "Proxmox cannot attach an empty image")
	}
	sum := hex.EncodeToString(hash.Sum(nil))
	return pve.File{
		Name: seed.PushedFileName(filepath.Base(path), sum), Size: size, SHA256: sum, Open: open,
	}, unreadable("the image", path, err)
}

func printVolumes(out io.Writer, result report.Report) {
	for _, file := range result.Files {
		if file.Error == nil {
			fmt.Fprintln(out, file.VolID)
		}
	}
}

func printForTerraform(out io.Writer, result report.Report) {
	if !result.OK() {
		return
	}
	volumes := map[string]string{}
	for _, file := range result.Files {
		volumes[file.Name] = file.VolID
	}
	// A map of strings always encodes, and a closed pipe has no reader left to tell.
	_ = json.NewEncoder(out).Encode(volumes)
}
