package identity

import (
	"crypto/sha256"
	"encoding/binary"
	"fmt"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"
)

const (
	imageOpening = "<!-- seedd-image "
	// ImagePrefix begins the name of every template that is made from an image.
	ImagePrefix = "seedd-image-"
	// ImageFilePrefix begins the name of every image's file on a storage.
	ImageFilePrefix = "seedd-image_"
)

// ImageRange is where the templates of images get their ids, apart from those of VMs.
func ImageRange() Range { return Range{1_000_000, 1_999_999} }

// ImageKey is what two templates share if either can stand for the other.
type ImageKey struct {
	Source   string // a catalogue name, a URL, or a file's digest
	Checksum string // ALGORITHM:HEX
	Place    string // the storage of its disk, as NODE/STORAGE unless that is shared
}

// Home is the id at which every run first tries to create the template, so that racing runs meet there.
func (k ImageKey) Home() int {
	sum := sha256.Sum256([]byte(k.Source + "\n" + k.Checksum + "\n" + k.Place))
	return ImageRange().First + int(binary.BigEndian.Uint64(sum[:])%uint64(ImageRange().Size()))
}

// FilePrefix begins the names of the files on the way to this template. With a key that ends after its source or its
// place, it begins those of all that fit.
func (k ImageKey) FilePrefix() string {
	prefix := ImageFilePrefix
	for _, part := range []string{k.Source, k.Place, k.Checksum} {
		if part == "" {
			break
		}
		prefix += fmt.Sprintf("%.5x_", sha256.Sum256([]byte(part)))
	}
	return prefix
}

// ImageTemplateName makes a name that Proxmox takes out of an image's label.
func ImageTemplateName(label string) string {
	const longest = 40
	words := strings.FieldsFunc(strings.ToLower(label[:min(len(label), longest)]), func(r rune) bool {
		return (r < 'a' || r > 'z') && (r < '0' || r > '9')
	})
	if len(words) == 0 {
		return ImagePrefix + "file"
	}
	return ImagePrefix + strings.Join(words, "-")
}

// ImageMark is the first line of the description of a template that is made from an image.
type ImageMark struct {
	ImageKey
	Label    string
	VMID     int
	State    State // only Ready allows a clone
	Created  time.Time
	Instance string
}

// ParseImageMark splits a description into its image mark and the text below. Without one, all of it is the rest.
func ParseImageMark(description string) (m ImageMark, rest string, ok bool) {
	line, rest, _ := strings.Cut(description, "\n")
	body, opens := strings.CutPrefix(strings.TrimSpace(line), imageOpening)
	fields := map[string]string{}
	for text := range strings.FieldsSeq(body) {
		key, value, _ := strings.Cut(text, "=")
		fields[key], _ = url.PathUnescape(value)
	}
	m = ImageMark{
		ImageKey: ImageKey{fields["source"], fields["checksum"], fields["place"]},
		Label:    fields["label"], State: State(fields["state"]), Instance: fields["instance"],
	}
	m.VMID, _ = strconv.Atoi(fields["vmid"])
	m.Created, _ = time.Parse(time.RFC3339, fields["created"])
	if !opens || fields["v"] != version || slices.Contains([]string{m.Source, m.Checksum, m.Place, m.Instance}, "") {
		return ImageMark{}, description, false
	}
	return m, rest, true
}

func (m ImageMark) String() string {
	line := imageOpening + "v=" + version
	for _, f := range []field{
		{"state", string(m.State)}, {"vmid", strconv.Itoa(m.VMID)}, {"source", m.Source}, {"label", m.Label},
		{"checksum", m.Checksum}, {"place", m.Place}, {"created", m.Created.UTC().Format(time.RFC3339)},
		{"instance", m.Instance},
	} {
		line += " " + f.key + "=" + escape(f.value)
	}
	return line + closing
}

// ReadyImage returns the description of a finished template, given the one that it was built under. All else in that
// stays, the fields of a later release included.
func ReadyImage(description string) string {
	return strings.Replace(description, " state="+string(New)+" ", " state="+string(Ready)+" ", 1)
}
