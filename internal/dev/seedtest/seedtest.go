// Package seedtest reads seed images back for tests, with a reader that shares no layout code with the writer.
package seedtest

import (
	"bytes"
	"fmt"
	"io"
	"path"

	"github.com/kdomanski/iso9660"
)

// Read returns the files of an ISO image by path. A cut or damaged image is an error.
func Read(iso []byte) (files map[string][]byte, err error) {
	// The library panics on an image that ends inside a directory.
	defer func() {
		if cause := recover(); cause != nil {
			files, err = nil, fmt.Errorf("damaged image: %v", cause)
		}
	}()
	image, err := iso9660.OpenImage(bytes.NewReader(iso))
	if err != nil {
		return nil, fmt.Errorf("not an ISO image: %w", err)
	}
	root, err := image.RootDir()
	if err != nil {
		return nil, fmt.Errorf("no root directory: %w", err)
	}
	files = map[string][]byte{}
	if err := collect(files, "", root); err != nil {
		return nil, err
	}
	return files, nil
}

func collect(files map[string][]byte, name string, entry *iso9660.File) error {
	if !entry.IsDir() {
		files[name] = make([]byte, entry.Size())
		if _, err := io.ReadFull(entry.Reader(), files[name]); err != nil {
			return fmt.Errorf("%s is cut short: %w", name, err)
		}
		return nil
	}
	// The library reads all of a directory's sectors into one buffer, and so mixes up their Rock Ridge names.
	if entry.Size() > 2048 {
		return fmt.Errorf("directory %q has too many files for this reader", name)
	}
	children, err := entry.GetChildren()
	if err != nil {
		return err
	}
	for _, child := range children {
		if err := collect(files, path.Join(name, child.Name()), child); err != nil {
			return err
		}
	}
	return nil
}
