package isogen

import (
	"strings"

	"github.com/kdomanski/iso9660"
)

// The types of volume descriptor.
const (
	primaryDescriptor       = 1
	supplementaryDescriptor = 2
	closingDescriptor       = 255
)

func (v *view) writeDescriptor(image []byte, label string) error {
	date := iso9660.VolumeDescriptorTimestampFromTime(fixedDate())
	body, err := iso9660.PrimaryVolumeDescriptorBody{
		VolumeIdentifier:              label,
		VolumeSpaceSize:               int32(len(image) / sectorSize),
		VolumeSetSize:                 1,
		VolumeSequenceNumber:          1,
		LogicalBlockSize:              sectorSize,
		PathTableSize:                 int32(v.littleTable.size),
		TypeLPathTableLoc:             int32(v.littleTable.sector),
		TypeMPathTableLoc:             int32(v.bigTable.sector),
		RootDirectoryEntry:            v.record(v.directories[0].node, selfID),
		VolumeCreationDateAndTime:     date,
		VolumeModificationDateAndTime: date,
		FileStructureVersion:          1,
	}.MarshalBinary()
	if err != nil {
		return err
	}
	sector, kind := primarySector, byte(primaryDescriptor)
	if v.flavour == joliet {
		sector, kind = jolietSector, supplementaryDescriptor
		makeJoliet(body, label)
	}
	writeDescriptorHeader(body, kind)
	copy(image[sector*sectorSize:], body)
	return nil
}

func writeDescriptorHeader(descriptor []byte, kind byte) {
	descriptor[0] = kind
	copy(descriptor[1:], "CD001\x01")
}

// makeJoliet rewrites a descriptor's text in UCS-2. The padding must be spaces: Talos prefers this label to the
// primary one, and trims nothing else from it.
func makeJoliet(descriptor []byte, label string) {
	text := func(start, end int, value string) {
		field := descriptor[start:end]
		clear(field)
		copy(field, ucs2(value+strings.Repeat(" ", len(field)/2-len(value))))
	}
	text(8, 40, "") // system
	text(40, 72, label)
	copy(descriptor[88:], "%/E") // UCS-2 level 3
	text(190, 702, "")           // volume set, publisher, preparer, application
	text(702, 739, "")           // copyright file
	text(739, 776, "")           // abstract file
	text(776, 813, "")           // bibliography file
}
