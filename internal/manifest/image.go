package manifest

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"net/url"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"go.yaml.in/yaml/v4"

	"seedd/internal/manifest/catalogue"
)

const (
	// imagePrefix begins the Template of a VM that is made from an image. No template's name has a colon.
	imagePrefix      = "image:"
	defaultImageDisk = 20 << 30
)

var checksumFormat = format{"sha256:HEX or sha512:HEX", `^(?:sha256:[0-9A-Fa-f]{64}|sha512:[0-9A-Fa-f]{128})$`,
	"write the algorithm, a colon and what sha256sum or sha512sum prints"}

// Image is a disk image that a template is made from. It is in the catalogue unless it has a URL or a Path.
type Image struct {
	// Source stands for it in marks and reports: its name, its URL less any secret, or a digest of its file.
	Source   string
	Label    string // its name, or its file's
	URL      string
	Path     string
	Checksum string // ALGORITHM:HEX. A file's is its SHA-256. Empty means whatever the catalogue's publisher says
}

// imageSettings are an entry's keys about its image, until they are resolved.
type imageSettings struct {
	image, imageChecksum   string
	baseFrom, checksumFrom *yaml.Node // the maps that set template or image, and image_checksum
}

func imageKeys() []key[entry] {
	template := field("template", "The Proxmox template to clone, by name or VMID.",
		matching(templateFormat), func(e *entry) *string { return &e.Template })
	image := field("image", "In place of `template`: a catalogue name, a URL or a file.",
		anyText(), func(e *entry) *string { return &e.image })
	checksum := field("image_checksum", "`sha256:HEX` or `sha512:HEX`, of the image as it is served. A URL needs it.",
		matching(checksumFormat), func(e *entry) *string { return &e.imageChecksum })
	setChecksum := checksum.set
	checksum.set = func(e *entry, v value) {
		setChecksum(e, v)
		e.checksumFrom = v.parent
	}
	return []key[entry]{
		inPlaceOf(template, "image"), inPlaceOf(image, "template"), checksum,
		field("image_storage", "The storage that the image's file passes through. It must take `import`.",
			matching(storageFormat), func(e *entry) *string { return &e.ImageStorage }),
	}
}

// inPlaceOf lets template and image each replace an inherited other. An inherited checksum goes with its image.
func inPlaceOf(k key[entry], other string) key[entry] {
	set := k.set
	k.set = func(e *entry, v value) {
		switch {
		case v.isNull():
			if set(e, v); e.Template == "" && e.image == "" && e.baseFrom != v.parent {
				e.baseFrom = nil
			}
			return
		case e.baseFrom == v.parent:
			v.fail("keep one of them", "cannot go with %s", other)
		default:
			if e.image != "" && e.checksumFrom != v.parent {
				e.imageChecksum = ""
			}
			e.Template, e.image, e.baseFrom = "", "", v.parent
		}
		set(e, v)
	}
	return k
}

// resolveImage fills in what follows from the entry's image.
func (l *loader) resolveImage(e *entry) {
	if e.image == "" {
		for _, key := range []string{"image_checksum", "image_storage"} {
			if e.owns(key) {
				l.fail(e.At(key), key+" needs image", "remove it, or give image in place of template")
			}
		}
		if e.Template == "" && e.owns("image") {
			l.fail(e.At("image"), "image is empty", "give a name that seedd image ls shows, a URL or a file")
		}
		e.ImageStorage = ""
		return
	}
	e.Image = &Image{Source: e.image, Label: e.image, Checksum: strings.ToLower(e.imageChecksum)}
	switch _, listed := catalogue.Find(e.image); {
	case listed:
	case strings.Contains(e.image, "://"):
		l.resolveImageURL(e)
	case isImagePath(e.image):
		l.resolveImageFile(e)
	default:
		l.fail(e.At("image"), fmt.Sprintf("the catalogue has no image %.70q", e.image), l.didYouMean(e.image,
			catalogue.Names(), "seedd image ls lists it; a file's name needs a / or an extension such as .qcow2"))
	}
	if e.Template = imagePrefix + e.Image.Source; e.DiskBytes == 0 {
		e.DiskBytes, e.DiskByDefault = defaultImageDisk, true
	}
}

func isImagePath(text string) bool {
	extensions := []string{".qcow2", ".img", ".raw", ".vmdk", ".xz", ".gz", ".zst", ".bz2"}
	return strings.ContainsAny(text, "/"+string(filepath.Separator)) ||
		slices.Contains(extensions, strings.ToLower(path.Ext(text)))
}

// resolveImageURL never quotes the URL, whose query may be a secret.
func (l *loader) resolveImageURL(e *entry) {
	const longest, longestShown = 4096, 400
	u, err := url.Parse(e.image)
	plain, query, _ := strings.Cut(e.image, "?")
	odd := func(r rune) bool { return r <= ' ' || r > '~' || r == '\\' || r == '#' }
	switch at := e.At("image"); {
	case err != nil || (u.Scheme != "https" && u.Scheme != "http") || u.Hostname() == "" ||
		strings.ContainsFunc(e.image, odd) || !strings.HasPrefix(e.image, "http"):
		l.fail(at, "image is not an HTTPS or HTTP URL",
			"write it like https://example.org/disk.qcow2, with %20 for a space")
	case len(e.image) > longest || len(plain) > longestShown:
		l.fail(at, "image is too long for a URL", "download the file, and name that")
	case u.User != nil:
		l.fail(at, "image holds credentials", "use a signed URL, or download the file and name that")
	case strings.Contains(u.Path, "/..") || strings.Contains(u.Path, `\`):
		l.fail(at, "image has .. in its path", "write the URL without it")
	case e.imageChecksum == "" && !e.owns("image_checksum"):
		l.fail(at, "an image from a URL needs image_checksum", "add image_checksum: sha256:HEX, or --image-checksum")
	default:
		e.Image.URL, e.Image.Source = e.image, plain
		e.Image.Label = cmp.Or(strings.Trim(path.Base(u.Path), "/."), u.Host)
		if query != "" {
			e.Image.Source += fmt.Sprintf("?%.6x", sha256.Sum256([]byte(query)))
		}
	}
}

// AllowedBy reports whether one of the patterns matches the image's name or URL. Nil allows the catalogue.
// A * stands for any text, but in a URL's host only for text of the host. No pattern allows a file.
func (i *Image) AllowedBy(patterns []string) bool {
	if i.Path != "" || patterns == nil {
		return i.Path == "" && i.URL == ""
	}
	return slices.ContainsFunc(patterns, func(pattern string) bool {
		if i.URL == "" {
			return matches(pattern, i.Source)
		}
		wanted, got := strings.SplitN(pattern, "/", 4), strings.SplitN(i.URL, "/", 4)
		return len(wanted) == 4 && slices.EqualFunc(wanted, got, matches) && !strings.Contains(got[2], "?")
	})
}

// ValidImagePattern reports whether AllowedBy can match anything with the pattern.
func ValidImagePattern(pattern string) bool {
	if scheme, rest, isURL := strings.Cut(pattern, "://"); isURL {
		return (scheme == "https" || scheme == "http") && strings.Index(rest, "/") > 0
	}
	return pattern != "" && !strings.Contains(pattern, "/")
}

// matches lets a * cross slashes, which path.Match does not.
func matches(pattern, text string) bool {
	literal := strings.NewReplacer("/", "\x00", "?", `\?`, "[", `\[`, `\`, `\\`)
	matched, _ := path.Match(literal.Replace(pattern), strings.ReplaceAll(text, "/", "\x00"))
	return matched
}

// ImageUser returns the default user of the catalogue image that a mark's template names, or "".
func ImageUser(template string) string {
	name, isImage := strings.CutPrefix(template, imagePrefix)
	if entry, listed := catalogue.Find(name); isImage && listed {
		return entry.User
	}
	return ""
}
