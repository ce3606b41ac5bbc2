// Package seed turns a VM's seed files into an image with a content-hashed name.
package seed

import (
	"crypto/sha256"
	"encoding/binary"
	"encoding/hex"

	"seedd/isogen"
	"seedd/templates"
)

// Image is a seed, ready to store.
type Image struct {
	Name   string // the file name on the storage
	SHA256 string // of Bytes, in hex
	Bytes  []byte
}

// Build makes the seed of a VM that seedd manages, named seedd_STACK_NAME_HASH.iso.
func Build(stack, name string, files templates.Files) (Image, error) {
	return build(Name{Stack: stack, VM: name}, files)
}

// BuildPushed makes the same image for another tool to attach, named seedd-push_STACK_NAME_HASH.iso.
func BuildPushed(stack, name string, files templates.Files) (Image, error) {
	return build(Name{Pushed: true, Stack: stack, VM: name}, files)
}

func build(name Name, files templates.Files) (Image, error) {
	if err := name.checkOwner(); err != nil {
		return Image{}, err
	}
	// Afterburn fails without a vendor-data, and an empty one harms nobody.
	content := map[string][]byte{
		"user-data": files.UserData, "meta-data": files.MetaData, "vendor-data": files.VendorData,
	}
	// Talos takes a missing network-config as "use the defaults", but an empty one as an error.
	if len(files.NetworkConfig) > 0 {
		content["network-config"] = files.NetworkConfig
	}
	iso, err := isogen.Build(isogen.NoCloudLabel, content)
	if err != nil {
		return Image{}, err
	}
	raw := sha256.Sum256(iso)
	sum := hex.EncodeToString(raw[:])
	name.Hash = sum[:hashDigits]
	return Image{Name: name.fileName(), SHA256: sum, Bytes: iso}, nil
}

// Digest identifies a seed's content, whatever image it is packed into. An empty file equals a missing one.
func Digest(files templates.Files) string {
	hash := sha256.New()
	for _, file := range [][]byte{files.UserData, files.MetaData, files.NetworkConfig, files.VendorData} {
		// The length keeps text that moves from one file to the next from going unnoticed.
		hash.Write(binary.BigEndian.AppendUint64(nil, uint64(len(file))))
		hash.Write(file)
	}
	return hex.EncodeToString(hash.Sum(nil))[:hashDigits]
}
