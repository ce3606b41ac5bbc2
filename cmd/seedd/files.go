package main

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"

	"seedd/internal/manifest"
	"seedd/internal/report/diag"
)

// fileReader reads each file once, since a pipe cannot be read again. The name - is standard input.
func fileReader(cmd *cobra.Command) func(string) ([]byte, error) {
	files := map[string][]byte{}
	return func(name string) (content []byte, err error) {
		if content, known := files[name]; known {
			return content, nil
		}
		if name == "-" {
			content, err = io.ReadAll(io.LimitReader(cmd.InOrStdin(), manifest.MaxSeedSize+1))
		} else {
			content, err = readLimited(name)
		}
		if err == nil {
			files[name] = content
		}
		return content, err
	}
}

// readLimited reads just enough of a file for the loader to see that it is too large.
func readLimited(name string) ([]byte, error) {
	file, err := os.Open(name)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return io.ReadAll(io.LimitReader(file, manifest.MaxSeedSize+1))
}

func unreadable(what, name string, err error) error {
	if err == nil {
		return nil
	}
	return inputError(fmt.Sprintf("cannot read %s %q: %v", what, name, diag.WithoutPath(err)), "")
}

// unreadableManifest guesses what was meant by an argument that is no file.
func unreadableManifest(name string, err error) error {
	var hint string
	switch info, statErr := os.Stat(name); {
	case statErr == nil && info.IsDir():
		hint = "name the manifest in it, such as " + filepath.Join(name, "seedd.yaml")
	case statErr != nil && manifest.ValidStack(name):
		hint = "the argument is a manifest's path; a stack is named with --stack, and one VM with --name"
	}
	return inputError(fmt.Sprintf("cannot read the manifest %q: %v", name, diag.WithoutPath(err)), hint)
}

func unwritable(name string, err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("cannot write %s: %w", name, diag.WithoutPath(err))
}

// openImage takes only a plain file, since an image is read more than once.
func openImage(name string) (io.ReadCloser, error) {
	if info, err := os.Stat(name); err == nil && !info.Mode().IsRegular() {
		return nil, &fs.PathError{Op: "open", Path: name, Err: errors.New("it is not a plain file")}
	}
	return os.Open(name)
}
