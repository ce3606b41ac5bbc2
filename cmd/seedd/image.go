package main

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/spf13/cobra"

	"seedd/internal/engine"
	"seedd/internal/manifest"
	"seedd/internal/manifest/catalogue"
)

func newImage() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "image",
		Short: "List, build and remove the templates that are made from images",
		Long: `up makes a template from an image when it first needs one. These commands manage such templates.
They work on the cluster itself, and not through a seedd server.`,
		Example: `  seedd image ls
  seedd image pull debian-13`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error { return cmd.Help() },
	}
	cmd.AddCommand(newImageLs(), newImagePull(), newImageRm())
	return cmd
}

func newImageLs() *cobra.Command {
	var s session
	cmd := &cobra.Command{
		Use:     "ls",
		Short:   "List the catalogue, and the templates that were made from images",
		Example: `  seedd image ls --json`,
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			return s.run(cmd, engine.Request{Command: engine.ListImages, Scope: engine.EveryStack()}, nil)
		},
	}
	s.register(cmd)
	tolerate(cmd, "parallel")
	return cmd
}

func newImagePull() *cobra.Command {
	var s session
	cmd := &cobra.Command{
		Use:   "pull IMAGE",
		Short: "Make a template of an image's newest build",
		Long: `Make a template of the newest build of a catalogue image, or of a URL or a file, unless it has one.
Without --node and --storage, it goes wherever the image has a template now.
New VMs are then cloned from it. Those that exist stay as they are.`,
		Example: `  seedd image pull debian-13
  seedd image pull ./disk.qcow2 --storage local-lvm --node pve1,pve2`,
		Args:              oneImage,
		ValidArgsFunction: cobra.FixedCompletions(catalogue.Names(), cobra.ShellCompDirectiveDefault),
	}
	usages := map[string]string{
		"node":    "a `NODE` that is to reach the template (repeatable)",
		"storage": "the `STORAGE` for the template's disk",
		"pool":    "the resource `POOL` for the template",
		"bridge":  "the template's `BRIDGE`, on a node without vmbr0",
	}
	given := map[string]*[]string{}
	for _, flag := range vmFlags() {
		usage := cmp.Or(usages[flag.name], flag.usage)
		if flag.isList && usages[flag.name] != "" {
			given[flag.key] = cmd.Flags().StringSlice(flag.name, nil, usage)
		} else if usages[flag.name] != "" || slices.Contains([]string{"image-checksum", "image-storage"}, flag.name) {
			value := []string{""}
			given[cmp.Or(flag.key, flag.name)] = &value
			cmd.Flags().StringVar(&value[0], flag.name, "", usage)
		}
	}
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		settings := map[string][]string{"name": {"image"}, "image": args}
		for key, values := range given {
			if len(*values) > 0 && (*values)[0] != "" {
				settings[key] = *values
			}
		}
		stack, err := manifest.Read(manifest.Single(settings),
			manifest.Options{File: manifest.Flags, Stack: "image", OpenImage: openImage})
		if err != nil {
			return s.run(cmd, engine.Request{}, err)
		}
		return s.run(cmd, engine.Request{Command: engine.PullImage, Scope: engine.Named(stack)}, nil)
	}
	s.register(cmd)
	tolerate(cmd, "parallel")
	return cmd
}

func newImageRm() *cobra.Command {
	s := session{empty: "That image has no template."}
	cmd := &cobra.Command{
		Use:   "rm IMAGE",
		Short: "Remove those templates of an image that no VM needs",
		Long: `Remove an image's templates, whole or not. One that has linked clones is refused; the others still go.
In place of the image, a VMID names one template.`,
		Example: `  seedd image rm debian-12
  seedd image rm 1482907 --yes`,
		Args:              oneImage,
		ValidArgsFunction: cobra.FixedCompletions(catalogue.Names(), cobra.ShellCompDirectiveNoFileComp),
		RunE: func(cmd *cobra.Command, args []string) error {
			req := engine.Request{Command: engine.RemoveImage, Scope: engine.EveryStack(), Image: args[0]}
			return s.run(cmd, req, nil)
		},
	}
	s.registerConsent(cmd)
	s.register(cmd)
	tolerate(cmd, "parallel")
	return cmd
}

func oneImage(_ *cobra.Command, args []string) error {
	if len(args) != 1 {
		return inputError(fmt.Sprintf("%d images were named", len(args)), "name one: seedd image ls lists them")
	}
	return nil
}
