package main

import (
	"bufio"
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"runtime/debug"
	"strings"

	"github.com/spf13/cobra"
	"golang.org/x/sync/errgroup"

	"seedd/internal/identity/seed"
	"seedd/internal/manifest"
	"seedd/internal/service/atomicfile"
)

// built is what build --json prints.
type built struct {
	Stack string      `json:"stack"`
	Seeds []builtSeed `json:"seeds"`
}

type builtSeed struct {
	VM     string `json:"vm"`
	Path   string `json:"path"`
	SHA256 string `json:"sha256"`
	Size   int    `json:"size"`
}

func newBuild() *cobra.Command {
	var in input
	var only []string
	var output string
	var asJSON bool
	cmd := &cobra.Command{
		Use:   "build [MANIFEST...]",
		Short: "Write the seed ISOs, offline",
		Long: `Build writes one ISO for each VM, with the bytes and the name that up would store, and prints
their paths. Seeds hold secrets, so only their owner may read the files.`,
		Example: `  seedd build shop.yaml -o seeds
  seedd build shop.yaml --vm db -o db.iso
  seedd build --name web --user-data web.yaml -o seed.iso`,
		RunE: func(cmd *cobra.Command, args []string) error {
			// Each image is garbage once it is written, and collecting after every few takes a quarter of the time.
			debug.SetGCPercent(1000)
			debug.SetMemoryLimit(200 << 20)
			stack, err := in.loadSome(cmd, args, only)
			if err == nil {
				err = cmp.Or(stack.CheckAddressesKnown(), checkOutput(output, len(stack.VMs), asJSON))
			}
			if err != nil {
				return alsoAsJSON(cmd, err, asJSON)
			}
			if output == "-" {
				return pipeSeed(cmd, stack)
			}
			return storeSeeds(cmd, stack, output, asJSON)
		},
	}
	cmd.Flags().StringVarP(&output, "output", "o", ".",
		"the `DIR` to write to; for one VM, also FILE.iso or - for standard output")
	cmd.Flags().StringSliceVar(&only, "vm", nil, "only the VM or group of this `NAME` (repeatable)")
	cmd.Flags().BoolVar(&asJSON, "json", false, "print the paths, hashes and sizes as JSON")
	in.register(cmd)
	return cmd
}

func namesOneFile(output string) bool {
	extension := strings.ToLower(filepath.Ext(output))
	return output == "-" || extension == ".iso" || extension == ".img"
}

func checkOutput(output string, vms int, asJSON bool) error {
	switch {
	case namesOneFile(output) && vms != 1:
		return inputError(fmt.Sprintf("-o %s takes one seed, but there are %d VMs", output, vms),
			"name a directory, or choose one VM with --vm")
	case output == "-" && asJSON:
		return inputError("-o - and --json both need standard output", "write the seed to a file")
	case output == "-" && isTerminal(os.Stdout):
		return inputError("an ISO cannot be shown on a terminal", "redirect standard output, or use -o FILE.iso")
	}
	return nil
}

func pipeSeed(cmd *cobra.Command, stack *manifest.Stack) error {
	image, err := seed.Build(stack.Name, stack.VMs[0].Name, stack.VMs[0].Files)
	if err == nil {
		_, err = cmd.OutOrStdout().Write(image.Bytes)
	}
	return err
}

func storeSeeds(cmd *cobra.Command, stack *manifest.Stack, output string, asJSON bool) error {
	seeds, err := writeSeeds(cmd.Context(), stack, output)
	if err != nil {
		return err
	}
	if asJSON {
		return writeJSON(cmd, built{stack.Name, seeds})
	}
	out := bufio.NewWriter(cmd.OutOrStdout())
	for _, each := range seeds {
		fmt.Fprintln(out, each.Path)
	}
	return out.Flush()
}

func writeSeeds(ctx context.Context, stack *manifest.Stack, output string) ([]builtSeed, error) {
	dir, name := filepath.Clean(output), ""
	if namesOneFile(output) {
		dir, name = filepath.Dir(output), filepath.Base(output)
	}
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return nil, unwritable(output, err)
	}
	seeds := make([]builtSeed, len(stack.VMs))
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(runtime.GOMAXPROCS(0))
	for i, vm := range stack.VMs {
		group.Go(func() error {
			if err := ctx.Err(); err != nil {
				return err
			}
			image, err := seed.Build(stack.Name, vm.Name, vm.Files)
			if err != nil {
				return err
			}
			seeds[i] = builtSeed{vm.Name, filepath.Join(dir, cmp.Or(name, image.Name)), image.SHA256, len(image.Bytes)}
			return unwritable(seeds[i].Path, atomicfile.Write(seeds[i].Path, image.Bytes, 0o600))
		})
	}
	return seeds, group.Wait()
}
