package image

import (
	"compress/bzip2"
	"compress/gzip"
	"encoding/binary"
	"errors"
	"io"
	"strings"

	"github.com/klauspost/compress/zstd"
	"github.com/therootcompany/xz"
)

// startSize covers the last thing that is looked for, which is an ISO's mark.
const startSize = 64 << 10

// start is what a file's first bytes tell. The zero start is a file that nobody has seen.
type start struct {
	compression string // if set, the rest is not known
	format      string // qcow2, vmdk or raw, which is also the extension that Proxmox wants
	diskBytes   int64  // zero if not known
}

// identify goes by content alone. length is the whole file's, or zero. The error says what the file is instead.
func identify(first []byte, length int64) (start, error) {
	at := func(offset int, magic string) bool {
		return len(first) > offset && strings.HasPrefix(string(first[offset:]), magic)
	}
	for compression, magic := range map[string]string{
		"gz": "\x1f\x8b", "xz": "\xfd7zXZ\x00", "zst": "\x28\xb5\x2f\xfd", "bz2": "BZh",
	} {
		if at(0, magic) {
			return start{compression: compression}, nil
		}
	}
	const sector = 512
	switch {
	case at(1, "\x2a\x4d\x18") && first[0]&0xf0 == 0x50:
		// pzstd begins with a frame that is to be skipped.
		return start{compression: "zst"}, nil
	case len(first) < sector:
	case at(0, "QFI\xfb"):
		return start{format: "qcow2", diskBytes: int64(binary.BigEndian.Uint64(first[24:]))}, checkQcow2(first)
	case at(0, "KDMV"):
		return start{format: "vmdk", diskBytes: int64(binary.LittleEndian.Uint64(first[12:])) * sector}, nil
	case at(0, "vhdxfile"), at(0, "conectix"), at(64, "\x7f\x10\xda\xbe"):
		return start{}, errors.New("it is a VHD, VHDX or VDI file, which Proxmox does not import")
	case at(32769, "CD001"):
		return start{}, errors.New("it is an ISO, such as an installer's")
	case at(0, "PK\x03\x04"), at(257, "ustar"):
		return start{}, errors.New("it is an archive")
	case at(510, "\x55\xaa"):
		return start{format: "raw", diskBytes: length}, nil
	}
	return start{}, errors.New("it is neither qcow2 nor vmdk, and has no partition table")
}

func checkQcow2(header []byte) error {
	const externalData = 1 << 2
	field := func(offset int) uint64 { return binary.BigEndian.Uint64(header[offset:]) }
	switch version := header[7]; {
	case field(8) != 0, version >= 3 && field(72)&externalData != 0:
		return errors.New("its data is partly in another file")
	case binary.BigEndian.Uint32(header[32:]) != 0:
		return errors.New("it is encrypted")
	}
	return nil
}

// unpack returns the content of a file with that compression, or with none the file itself.
// Its memory is bounded by what the packers' highest ordinary levels need.
func unpack(compression string, packed io.Reader) (io.ReadCloser, error) {
	switch compression {
	case "gz":
		return gzip.NewReader(packed)
	case "bz2":
		return io.NopCloser(bzip2.NewReader(packed)), nil
	case "xz":
		content, err := xz.NewReader(packed, 64<<20)
		return io.NopCloser(content), err
	case "zst":
		content, err := zstd.NewReader(packed, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxWindow(128<<20))
		if err != nil {
			return nil, err
		}
		return content.IOReadCloser(), nil
	}
	return io.NopCloser(packed), nil
}
