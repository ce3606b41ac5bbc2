// Package atomicfile replaces a file so that no reader ever sees a part of it.
package atomicfile

import (
	"io/fs"
	"os"
	"path/filepath"
)

// Write puts content at path by renaming a hidden neighbour. A symbolic link at path is replaced, not followed.
func Write(path string, content []byte, mode fs.FileMode) error {
	file, err := os.CreateTemp(filepath.Dir(path), ".seedd-*.tmp")
	if err != nil {
		return err
	}
	if err = fill(file, content, mode); err == nil {
		err = os.Rename(file.Name(), path)
	}
	if err != nil {
		_ = os.Remove(file.Name())
	}
	return err
}

func fill(file *os.File, content []byte, mode fs.FileMode) error {
	defer file.Close()
	if err := file.Chmod(mode); err != nil {
		return err
	}
	if _, err := file.Write(content); err != nil {
		return err
	}
	return file.Close()
}
