// Command testreport runs go test, and ends its output with what was skipped and why.
//
//	testreport [-logs] -- ARGUMENTS-OF-GO-TEST
package main

import (
	"cmp"
	"flag"
	"fmt"
	"os"
	"os/exec"
)

func main() {
	logs := flag.Bool("logs", false, "show what passing tests log, too")
	flag.Parse()
	if err := run(*logs, flag.Args()); err != nil {
		fmt.Fprintln(os.Stderr, "go test:", err)
		os.Exit(1)
	}
}

func run(logs bool, args []string) error {
	cmd := exec.Command("go", append([]string{"test", "-json"}, args...)...)
	cmd.Stderr = os.Stderr
	events, err := cmd.StdoutPipe()
	if err != nil {
		return err
	}
	if err := cmd.Start(); err != nil {
		return err
	}
	return cmp.Or(report(os.Stdout, events, logs), cmd.Wait())
}
