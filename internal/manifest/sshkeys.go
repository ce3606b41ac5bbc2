package manifest

import (
	"slices"
	"strings"

	"seedd/internal/manifest/lint"
)

// sshKeys reads a list of public keys, or the text of an authorized_keys file.
func sshKeys() kind[[]string] {
	return kind[[]string]{oneOrMany(schema{Type: []string{"string"}}), func(v value) (keys []string) {
		for _, item := range v.items(maxItems) {
			for line := range strings.Lines(keyText(item)) {
				key := strings.TrimSpace(line)
				if key == "" || key[0] == '#' || slices.Contains(keys, key) {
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

// keyText refuses a private key, and warns of an empty text, as an empty key file gives.
func keyText(item value) string {
	text, ok := item.text()
	if strings.Contains(text, "PRIVATE KEY") {
		item.fail("give the public key, from the file that ends in .pub", "holds a private key")
		return ""
	}
	if ok && strings.TrimSpace(text) == "" && !item.l.NoLint {
		item.l.warn(item.at(), "this text for ssh_keys holds no key", "check the file that it came from, or remove it")
	}
	return text
}
