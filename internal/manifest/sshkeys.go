package manifest

import (
	"slices"
	"strings"

	"seedd/internal/manifest/lint"
	"seedd/internal/manifest/textfile"
)

// sshKeys reads a list of public keys, or the text of an authorized_keys file.
func sshKeys() kind[[]string] {
	return kind[[]string]{oneOrMany(schema{Type: []string{"string"}}), func(v value) (keys []string) {
		for _, item := range v.items(maxItems) {
			for _, key := range keyLines(item) {
				if slices.Contains(keys, key) {
					continue
				}
				if err := lint.SSHKey(key); err != nil && !v.l.NoLint {
					cause, fix, _ := strings.Cut(err.Error(), "; ")
					v.l.fail(item.at(), "ssh_keys: "+cause, fix)
					break
				}
				if keys = append(keys, key); len(keys) > maxItems {
					v.fail("shorten the list", "has more than %d keys", maxItems)
					return nil
				}
			}
		}
		return keys
	}}
}

// keyLines returns the lines that are no comments. It refuses a private key, and warns of a text without any.
func keyLines(item value) (keys []string) {
	text, ok := item.text()
	if strings.Contains(text, "PRIVATE KEY") {
		item.fail("give the public key, from the file that ends in .pub", "holds a private key")
		return nil
	}
	for line := range strings.Lines(string(textfile.UnixLines([]byte(text)))) {
		if key := strings.TrimSpace(line); key != "" && key[0] != '#' {
			keys = append(keys, key)
		}
	}
	if ok && len(keys) == 0 && !item.l.NoLint {
		item.l.warn(item.at(), "this text for ssh_keys holds no key", "check the file that it came from, or remove it")
	}
	return keys
}
