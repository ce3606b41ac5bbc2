package main

import (
	"fmt"
	"runtime"
	"runtime/debug"

	"github.com/spf13/cobra"
)

func newVersion() *cobra.Command {
	return &cobra.Command{
		Use:   "version",
		Short: "Print the version",
		Long: `Print the version, the Go release and the platform. The version is the Git tag that was built, or else
ends in the commit's time and hash; +dirty marks uncommitted changes. It is (devel) if Git could not be asked.`,
		Example: "  seedd version",
		Args:    cobra.NoArgs,
		Run:     func(cmd *cobra.Command, _ []string) { fmt.Fprintln(cmd.OutOrStdout(), cmd.Root().Version) },
	}
}

// addVersionFlag declares the flag itself, since cobra's own would take -v, which elsewhere means --verbose.
func addVersionFlag(root *cobra.Command) {
	root.Version = fmt.Sprintf("seedd %s %s %s/%s", version(), runtime.Version(), runtime.GOOS, runtime.GOARCH)
	root.SetVersionTemplate("{{.Version}}\n")
	root.Flags().Bool("version", false, "print the version")
}

// version is what the Go toolchain stamped from the repository: a tag, or a commit and whether the tree was clean.
func version() string {
	if info, ok := debug.ReadBuildInfo(); ok && info.Main.Version != "" {
		return info.Main.Version
	}
	return "(devel)"
}
