package isogen

import (
	"cmp"
	"encoding/binary"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/kdomanski/iso9660"
	"golang.org/x/text/encoding/unicode"
)

// flavour is one of the two ways in which an image lists its files.
type flavour int

const (
	primary flavour = iota // upper-case names, with the exact ones in Rock Ridge entries
	joliet                 // exact names in UCS-2, for Windows
)

// The identifiers of a directory's records for itself and for its parent.
const (
	selfID   = "\x00"
	parentID = "\x01"
)

// identifier is the name under which n is recorded. Primary names keep their hyphens, against the letter of the
// standard: a reader that knows neither extension must still find user-data.
func (f flavour) identifier(n *node) string {
	switch {
	case n.name == "":
		return selfID
	case f == joliet:
		return ucs2(n.name)
	case n.isDir():
		return strings.ToUpper(n.name)
	case strings.Contains(n.name, "."):
		return strings.ToUpper(n.name) + ";1"
	}
	return strings.ToUpper(n.name) + ".;1"
}

// compare orders the records of a directory: by name, then by extension.
func (f flavour) compare(a, b *node) int {
	if f == joliet {
		return strings.Compare(a.name, b.name)
	}
	aName, aExt, _ := strings.Cut(strings.ToUpper(a.name), ".")
	bName, bExt, _ := strings.Cut(strings.ToUpper(b.name), ".")
	return cmp.Or(strings.Compare(aName, bName), strings.Compare(aExt, bExt))
}

func ucs2(ascii string) string {
	// ASCII always encodes.
	wide, _ := unicode.UTF16(unicode.BigEndian, unicode.IgnoreBOM).NewEncoder().String(ascii)
	return wide
}

// view is the tree in one flavour: its directories and path tables. The views share the files' content.
type view struct {
	flavour
	directories []*directory // level by level, as the path table lists them
	extents     map[*node]extent
	littleTable extent
	bigTable    extent
}

type directory struct {
	*node
	parent  int // index in view.directories
	entries []*node
}

func newView(root *node, f flavour) *view {
	v := &view{flavour: f, directories: []*directory{{node: root}}, extents: map[*node]extent{}}
	for i := 0; i < len(v.directories); i++ {
		dir := v.directories[i]
		dir.entries = slices.SortedFunc(maps.Values(dir.children), f.compare)
		for _, entry := range dir.entries {
			if entry.isDir() {
				v.directories = append(v.directories, &directory{node: entry, parent: i})
			}
		}
	}
	return v
}

// place takes the view's sectors. No size depends on a location, so it can measure before anything is placed.
func (v *view) place(next *allocator) {
	tableSize := len(v.pathTable(binary.LittleEndian))
	v.littleTable, v.bigTable = next.take(tableSize), next.take(tableSize)
	for _, dir := range v.directories {
		end := 0
		for _, record := range v.records(dir) {
			_, end = fit(end, record)
		}
		v.extents[dir.node] = next.take(wholeSectors(end))
	}
}

func (v *view) write(image []byte, label string) error {
	copy(v.littleTable.in(image), v.pathTable(binary.LittleEndian))
	copy(v.bigTable.in(image), v.pathTable(binary.BigEndian))
	for _, dir := range v.directories {
		area := v.extents[dir.node].in(image)
		var start, end int
		for _, record := range v.records(dir) {
			raw, err := record.MarshalBinary()
			if err != nil {
				return err
			}
			start, end = fit(end, record)
			copy(area[start:end], raw)
		}
	}
	return v.writeDescriptor(image, label)
}

// fit says where a record goes in a directory that is full up to offset. A record never crosses a sector's end.
func fit(offset int, record *iso9660.DirectoryEntry) (start, end int) {
	const fixedPart = 33
	size := (fixedPart+len(record.Identifier)+1)&^1 + len(record.SystemUse)
	if offset%sectorSize+size > sectorSize {
		offset = wholeSectors(offset)
	}
	return offset, offset + size
}

func (v *view) records(dir *directory) []*iso9660.DirectoryEntry {
	records := make([]*iso9660.DirectoryEntry, 0, 2+len(dir.entries))
	add := func(n *node, id string) {
		record := v.record(n, id)
		if v.flavour == primary {
			record.SystemUse = rockRidge(n, id)
		}
		records = append(records, record)
	}
	add(dir.node, selfID)
	add(v.directories[dir.parent].node, parentID)
	for _, entry := range dir.entries {
		add(entry, v.identifier(entry))
	}
	return records
}

func (v *view) record(n *node, id string) *iso9660.DirectoryEntry {
	const directoryFlag = 2
	where, flags := n.extent, byte(0)
	if n.isDir() {
		where, flags = v.extents[n], directoryFlag
	}
	return &iso9660.DirectoryEntry{
		ExtentLocation:       int32(where.sector),
		ExtentLength:         uint32(where.size),
		RecordingDateTime:    iso9660.RecordingTimestamp(fixedDate()),
		FileFlags:            flags,
		VolumeSequenceNumber: 1,
		Identifier:           id,
	}
}

// fixedDate stands wherever the format wants a time.
func fixedDate() time.Time {
	return time.Date(2000, time.January, 1, 0, 0, 0, 0, time.UTC)
}

// pathTable lists the directories. Windows looks them up here, and libarchive lists nothing without it.
func (v *view) pathTable(order binary.AppendByteOrder) []byte {
	var table []byte
	for _, dir := range v.directories {
		id := v.identifier(dir.node)
		table = append(table, byte(len(id)), 0)
		table = order.AppendUint32(table, uint32(v.extents[dir.node].sector))
		table = order.AppendUint16(table, uint16(dir.parent+1))
		table = evenLength(append(table, id...))
	}
	return table
}

func evenLength(b []byte) []byte {
	if len(b)%2 != 0 {
		return append(b, 0)
	}
	return b
}
