package isogen

import (
	"slices"

	"github.com/kdomanski/iso9660"
)

const (
	fileMode      = 0o100444
	directoryMode = 0o040555
)

// rockRidge returns the system use field of n's record with the identifier id: its mode and its exact name.
// Names are short enough that no record needs a continuation area.
func rockRidge(n *node, id string) []byte {
	const hasMode, hasName = 0x01, 0x08
	mode, links := fileMode, 1
	if n.isDir() {
		mode, links = directoryMode, 2+n.subdirs
	}
	owner := bothEndian(0)
	attributes := systemUse("PX", slices.Concat(bothEndian(mode), bothEndian(links), owner, owner))

	if id != selfID && id != parentID {
		name := systemUse("NM", append([]byte{0}, n.name...))
		return evenLength(slices.Concat(systemUse("RR", []byte{hasMode | hasName}), name, attributes))
	}
	field := slices.Concat(systemUse("RR", []byte{hasMode}), attributes)
	if n.name == "" && id == selfID {
		// The root's first record announces the extension for the whole image.
		const name = iso9660.RockRidgeIdentifier
		extension := append([]byte{byte(len(name)), 0, 0, iso9660.RockRidgeVersion}, name...)
		field = slices.Concat(systemUse("SP", []byte{0xbe, 0xef, 0}), field, systemUse("ER", extension))
	}
	return evenLength(field)
}

func systemUse(signature string, data []byte) []byte {
	const headerSize, version = 4, 1
	return append([]byte{signature[0], signature[1], byte(headerSize + len(data)), version}, data...)
}
