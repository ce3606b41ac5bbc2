package main

import (
	"os"
	"path/filepath"
)

// writeShare lays out what belongs under PREFIX/share. The binary must be one that runs here.
func writeShare(path, dir string) error {
	b, err := readBinary(path)
	if err != nil {
		return err
	}
	files, err := manPages(b)
	if err != nil {
		return err
	}
	for shell, name := range map[string]string{
		"bash": "bash-completion/completions/seedd",
		"fish": "fish/vendor_completions.d/seedd.fish",
		"zsh":  "zsh/site-functions/_seedd",
	} {
		if files[name], err = output(nil, b.path, "completion", shell); err != nil {
			return err
		}
	}
	licence, err := os.ReadFile("LICENSE")
	if err != nil {
		return err
	}
	files["doc/seedd/LICENSE"] = string(licence)
	if files["doc/seedd/THIRD-PARTY-NOTICES"], err = notices(); err != nil {
		return err
	}
	for name, text := range files {
		if err := writeFile(filepath.Join(dir, name), []byte(text)); err != nil {
			return err
		}
	}
	return nil
}
