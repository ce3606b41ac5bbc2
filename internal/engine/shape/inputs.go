package shape

import (
	"crypto/sha256"
	"fmt"
	"strings"

	"seedd/internal/manifest"
)

// input is a seed file, or something that seed files are made of.
type input struct {
	name   string
	isFile bool
	value  string
}

// inputDigits is few, since a digest only has to say what changed: the mark's files says whether anything did.
const inputDigits = 4

// inputs is in a stored order: add only at its end. Vars are left out, since a digest would help to guess a secret.
func inputs(spec *manifest.VM) []input {
	var nics []string
	for _, n := range spec.NICs {
		nics = append(nics, fmt.Sprint(n.MAC, n.MTU, n.DHCP, n.Addresses, n.Gateway, n.Gateway6, n.DNS, n.Search))
	}
	return []input{
		{"user-data", true, string(spec.Files.UserData)},
		{"network-config", true, string(spec.Files.NetworkConfig)},
		{"vendor-data", true, string(spec.Files.VendorData)},
		{"meta-data", true, string(spec.Files.MetaData)},
		{"the text that the manifest gives", false, spec.SourceDigest},
		{"user", false, spec.User},
		{"ssh_keys", false, strings.Join(spec.SSHKeys, "\n")},
		{"domain", false, spec.Domain},
		{"nics", false, strings.Join(nics, "\n")},
		{"the groups or the count that it reads", false, spec.GroupsDigest},
	}
}

func (in input) digest() string {
	return fmt.Sprintf("%x", sha256.Sum256([]byte(in.value)))[:inputDigits]
}

func digestInputs(spec *manifest.VM) string {
	var digests strings.Builder
	for _, in := range inputs(spec) {
		digests.WriteString(in.digest())
	}
	return digests.String()
}

// ChangedInputs compares the spec with the digests in a mark, which the first release did not write.
func ChangedInputs(spec *manifest.VM, marked string) (files, causes []string) {
	for i, in := range inputs(spec) {
		switch end := (i + 1) * inputDigits; {
		case end > len(marked) || marked[end-inputDigits:end] == in.digest():
		case in.isFile:
			files = append(files, in.name)
		default:
			causes = append(causes, in.name)
		}
	}
	return files, causes
}
