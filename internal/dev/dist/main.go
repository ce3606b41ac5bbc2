// Command dist turns built binaries into what is installed and released. The Makefile runs it.
//
//	dist share BINARY DIR                    write man pages, completions and notices into DIR
//	dist release NFPM SHARE DIR BINARY...    write archives, Debian packages and checksums into DIR
//
// Versions, platforms and dates come from the binaries, so that the same commit gives the same bytes.
package main

import (
	"bytes"
	"errors"
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
)

func main() {
	log.SetFlags(0)
	err := errors.New("usage: dist share BINARY DIR, or dist release NFPM SHARE DIR BINARY")
	switch args := os.Args[1:]; {
	case len(args) == 3 && args[0] == "share":
		err = writeShare(args[1], args[2])
	case len(args) > 4 && args[0] == "release":
		err = release{nfpm: args[1], share: args[2], dir: args[3]}.write(args[4:])
	}
	if err != nil {
		log.Fatal(err)
	}
}

// output runs a program with some more variables.
func output(env []string, program string, args ...string) (string, error) {
	var stderr bytes.Buffer
	cmd := exec.Command(program, args...)
	cmd.Env, cmd.Stderr = append(os.Environ(), env...), &stderr
	text, err := cmd.Output()
	if err != nil {
		return "", fmt.Errorf("%s %s: %w\n%s%s", program, strings.Join(args, " "), err, text, &stderr)
	}
	return string(text), nil
}

func writeFile(path string, content []byte) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return err
	}
	return os.WriteFile(path, content, 0o644)
}
