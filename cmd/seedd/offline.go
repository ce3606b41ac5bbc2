package main

import (
	"fmt"
	"slices"

	"github.com/spf13/cobra"

	"seedd/internal/manifest"
	"seedd/internal/report/diag"
)

// loadSome loads a stack offline, and keeps the named VMs and groups, or all if none is named.
func (in *input) loadSome(cmd *cobra.Command, args, only []string) (*manifest.Stack, error) {
	stack, err := in.load(cmd, args, true)
	if err != nil || len(only) == 0 {
		return stack, err
	}
	var known []string
	for _, vm := range stack.VMs {
		known = append(known, vm.Name, vm.Group)
	}
	for _, name := range only {
		if !slices.Contains(known, name) {
			hint := "seedd check --json lists the VMs"
			if closest := diag.Closest(name, known); closest != "" {
				hint = fmt.Sprintf("did you mean %q?", closest)
			}
			return nil, inputError(fmt.Sprintf("the manifest has no VM or group called %q", name), hint)
		}
	}
	stack.VMs = slices.DeleteFunc(stack.VMs, func(vm manifest.VM) bool {
		return !slices.Contains(only, vm.Name) && !slices.Contains(only, vm.Group)
	})
	return stack, nil
}
