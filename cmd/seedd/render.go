package main

import (
	"bufio"
	"bytes"
	"fmt"
	"io"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/spf13/cobra"

	"seedd/internal/manifest"
)

// rendered is what render --json prints.
type rendered struct {
	Stack string         `json:"stack"`
	Files []renderedFile `json:"files"`
}

type renderedFile struct {
	VM     string `json:"vm"`
	Name   string `json:"name"`
	Text   string `json:"text,omitempty"`
	Base64 []byte `json:"base64,omitempty"` // in place of text that is not UTF-8

	content []byte
}

func seedFileNames() []string {
	return []string{"user-data", "meta-data", "network-config", "vendor-data"}
}

func newRender() *cobra.Command {
	var in input
	var only []string
	var file string
	var asJSON bool
	cmd := &cobra.Command{
		Use:   "render [MANIFEST...]",
		Short: "Print the files that each guest will get, offline",
		Long: `Render prints seed files as they go into the ISO, secrets and all. Each has a heading, unless
--file leaves only one: that one is printed byte for byte. Use --no-lint to see a file that has errors.`,
		Example: `  seedd render shop.yaml
  seedd render shop.yaml --vm web-1 --file user-data > user-data
  seedd render --name web --address 192.0.2.10/24 --gateway 192.0.2.1`,
		RunE: func(cmd *cobra.Command, args []string) error {
			stack, err := in.loadSome(cmd, args, only)
			if names := seedFileNames(); err == nil && file != "" && !slices.Contains(names, file) {
				err = inputError(fmt.Sprintf("a seed has no file called %q", file),
					"use one of "+strings.Join(names, ", "))
			}
			if err != nil {
				return alsoAsJSON(cmd, err, asJSON)
			}
			files := filesOf(stack, file)
			switch {
			case asJSON:
				return writeJSON(cmd, rendered{stack.Name, withText(files)})
			case file != "" && len(stack.VMs) == 1:
				_, err = cmd.OutOrStdout().Write(files[0].content)
				return err
			}
			return printFiles(cmd.OutOrStdout(), files)
		},
	}
	cmd.Flags().StringSliceVar(&only, "vm", nil, "only the VM or group of this `NAME` (repeatable)")
	cmd.Flags().StringVar(&file, "file", "", "only this `SEED-FILE`: "+strings.Join(seedFileNames(), ", "))
	cmd.Flags().BoolVar(&asJSON, "json", false, "print the files as JSON")
	in.register(cmd)
	return cmd
}

// filesOf returns each VM's file of this name, or without a name all that are not empty.
func filesOf(stack *manifest.Stack, only string) []renderedFile {
	files := []renderedFile{}
	for _, vm := range stack.VMs {
		contents := [][]byte{vm.Files.UserData, vm.Files.MetaData, vm.Files.NetworkConfig, vm.Files.VendorData}
		for i, name := range seedFileNames() {
			if name == only || (only == "" && len(contents[i]) > 0) {
				files = append(files, renderedFile{VM: vm.Name, Name: name, content: contents[i]})
			}
		}
	}
	return files
}

func withText(files []renderedFile) []renderedFile {
	for i, file := range files {
		if utf8.Valid(file.content) {
			files[i].Text = string(file.content)
		} else {
			files[i].Base64 = file.content
		}
	}
	return files
}

func printFiles(to io.Writer, files []renderedFile) error {
	out := bufio.NewWriter(to)
	for i, file := range files {
		if i > 0 {
			fmt.Fprintln(out)
		}
		fmt.Fprintf(out, "==> %s/%s <==\n", file.VM, file.Name)
		if utf8.Valid(file.content) {
			fmt.Fprintf(out, "%s\n", bytes.TrimSuffix(file.content, []byte("\n")))
		} else {
			fmt.Fprintf(out, "(%d bytes that are not text; --vm %s --file %s prints them)\n",
				len(file.content), file.VM, file.Name)
		}
	}
	return out.Flush()
}
