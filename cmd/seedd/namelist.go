package main

import (
	"strings"

	"github.com/spf13/cobra"
)

func registerOnly(cmd *cobra.Command, only *[]string) {
	registerList(cmd, only, "vm", "only the VM or group of this `NAME` (repeatable)")
}

// registerList adds a flag for a list. Unlike the library's, it keeps an empty value, which must not mean "all".
func registerList(cmd *cobra.Command, names *[]string, flag, usage string) {
	cmd.Flags().Var((*nameList)(names), flag, usage)
}

type nameList []string

func (l *nameList) Set(value string) error {
	*l = append(*l, strings.Split(value, ",")...)
	return nil
}

func (l *nameList) String() string { return strings.Join(*l, ",") }

func (*nameList) Type() string { return "strings" }
