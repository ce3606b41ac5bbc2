// Package isogen packs files into an ISO 9660 image, in memory and reproducibly.
//
// Every image has path tables, Joliet names and Rock Ridge names, so that Linux, Windows, FreeBSD and Talos all
// see the same files.
package isogen

import (
	"fmt"

	"github.com/kdomanski/iso9660"
)

// NoCloudLabel is the volume label under which cloud-init and its peers look for a seed.
const NoCloudLabel = "cidata"

const (
	sectorSize = 2048
	// The system area takes sixteen sectors; the primary, Joliet and closing descriptors follow.
	primarySector = 16
	jolietSector  = 17
	closingSector = 18
	// Talos passes over an image under 64 KiB, and libarchive over one under 48 KiB.
	minSectors = 128 << 10 / sectorSize
)

// Build returns an image of files, whose keys are slash-separated paths. The same arguments give the same bytes on
// every machine and at any time.
//
// A label has 1 to 16 ASCII letters, digits, '_' or '-'. A file or directory name has 1 to 30 of these or '.', does
// not end in '.', and differs from its neighbours by more than case. A path has at most 8 names. Anything else is an
// error, because some reader would show it under another name.
func Build(label string, files map[string][]byte) ([]byte, error) {
	if err := checkLabel(label); err != nil {
		return nil, fmt.Errorf("isogen: label %q %w", label, err)
	}
	root, leaves, err := newTree(files)
	if err != nil {
		return nil, fmt.Errorf("isogen: %w", err)
	}

	// libarchive reads front to back, so the tables and directories come before all content.
	next := allocator(closingSector + 1)
	views := []*view{newView(root, primary), newView(root, joliet)}
	for _, v := range views {
		v.place(&next)
	}
	for _, file := range leaves {
		file.extent = next.take(len(file.content))
	}
	sectors := max(int(next), minSectors)

	image := make([]byte, sectors*sectorSize)
	for _, v := range views {
		if err := v.write(image, label); err != nil {
			return nil, fmt.Errorf("isogen: %w", err)
		}
	}
	writeDescriptorHeader(image[closingSector*sectorSize:], closingDescriptor)
	for _, file := range leaves {
		copy(file.extent.in(image), file.content)
	}
	return image, nil
}

// extent is a run of bytes that starts on a sector.
type extent struct{ sector, size int }

func (e extent) in(image []byte) []byte {
	return image[e.sector*sectorSize:][:e.size]
}

// allocator is the first sector that is still free.
type allocator int

func (a *allocator) take(size int) extent {
	e := extent{sector: int(*a), size: size}
	*a += allocator(wholeSectors(size) / sectorSize)
	return e
}

func wholeSectors(size int) int {
	return (size + sectorSize - 1) / sectorSize * sectorSize
}

// bothEndian is a 32-bit number as ISO 9660 stores most of them: once in each byte order.
func bothEndian(n int) []byte {
	b := make([]byte, 8)
	iso9660.WriteInt32LSBMSB(b, int32(n))
	return b
}
