package seed

import (
	"fmt"
	"strings"
)

const (
	ownedPrefix  = "seedd"
	pushedPrefix = "seedd-push"
	hashDigits   = 16
	// maxStem keeps a pushed file's name well inside Proxmox's 255 characters.
	maxStem = 100

	labelCharacters = "abcdefghijklmnopqrstuvwxyz0123456789-"
	stemCharacters  = labelCharacters + "ABCDEFGHIJKLMNOPQRSTUVWXYZ."
)

// Name is what a stored file's name says about it.
type Name struct {
	Pushed bool   // placed by push, for another tool to attach
	Stack  string // empty, like VM, for a file that was pushed as it was
	VM     string
	Hash   string // the first 16 hex digits of the file's SHA-256
}

func (n Name) fileName() string {
	prefix := ownedPrefix
	if n.Pushed {
		prefix = pushedPrefix
	}
	return prefix + "_" + n.Stack + "_" + n.VM + "_" + n.Hash + ".iso"
}

// checkOwner refuses what would make a name ambiguous, or make Proxmox rewrite it.
func (n Name) checkOwner() error {
	for _, label := range []string{n.Stack, n.VM} {
		if !consistsOf(label, labelCharacters) || len(label) > 63 {
			return fmt.Errorf("%q cannot be part of a seed's name: use 1 to 63 lower-case letters, digits and hyphens",
				label)
		}
	}
	return nil
}

// PushedFileName names any image seedd-push_STEM_HASH.iso, or .img if that is what original ends in. STEM is
// original's base name, with hyphens for whatever Proxmox would rewrite or ParseName would split at.
// sha256 is the file's whole hash in hex.
func PushedFileName(original, sha256 string) string {
	stem, extension := original[strings.LastIndexAny(original, `/\`)+1:], ".iso"
	if dot := strings.LastIndexByte(stem, '.'); dot >= 0 {
		if given := strings.ToLower(stem[dot:]); given == ".iso" || given == ".img" {
			stem, extension = stem[:dot], given
		}
	}
	// Splitting at dots too leaves no "..", which reads as a way out of the directory.
	var parts []string
	for part := range strings.SplitSeq(stem, ".") {
		words := strings.FieldsFunc(part, func(r rune) bool { return !strings.ContainsRune(stemCharacters, r) })
		if len(words) > 0 {
			parts = append(parts, strings.Join(words, "-"))
		}
	}
	stem = strings.Join(parts, ".")
	if stem == "" {
		stem = "image"
	}
	return pushedPrefix + "_" + stem[:min(len(stem), maxStem)] + "_" + strings.ToLower(sha256[:hashDigits]) + extension
}

// ParseName reads a file name that this package made, and reports false for any other. It takes no volume id.
func ParseName(fileName string) (Name, bool) {
	fields := strings.Split(fileName, "_")
	hash, extension, _ := strings.Cut(fields[len(fields)-1], ".")
	if len(hash) != hashDigits || !consistsOf(hash, "0123456789abcdef") {
		return Name{}, false
	}
	name := Name{Pushed: fields[0] == pushedPrefix, Hash: hash}
	var ours bool
	switch len(fields) {
	case 3:
		ours = name.Pushed && consistsOf(fields[1], stemCharacters) && (extension == "iso" || extension == "img")
	case 4:
		name.Stack, name.VM = fields[1], fields[2]
		ours = name.checkOwner() == nil && name.fileName() == fileName
	}
	if !ours {
		return Name{}, false
	}
	return name, true
}

func consistsOf(text, characters string) bool {
	return text != "" && strings.Trim(text, characters) == ""
}
