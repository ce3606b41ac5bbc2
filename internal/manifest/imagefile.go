package manifest

import (
	"crypto/sha256"
	"crypto/sha512"
	"fmt"
	"io"
	"path/filepath"
	"strings"

	"seedd/internal/report/diag"
)

// FileSourcePrefix begins the Source of an image that is a file.
const FileSourcePrefix = "file-"

const noImageFiles = "put it on a web server, and give its URL with image_checksum; or run seedd without a server"

// resolveImageFile names a file by its content, so that it may move but not change unnoticed.
func (l *loader) resolveImageFile(e *entry) {
	image := e.Image
	image.Path, image.Label = resolve(e.At("image").File, e.image), filepath.Base(e.image)
	if l.OpenImage == nil {
		l.fail(e.At("image"), "image cannot name a file here", noImageFiles)
		return
	}
	asked := image.Checksum
	sums, err := l.hashImage(image.Path, strings.HasPrefix(asked, "sha512:"))
	err = diag.WithoutPath(err)
	switch {
	case err != nil:
		hint := "a file's name is relative to the manifest"
		if l.File == Flags {
			hint = ""
		}
		l.fail(e.At("image"), fmt.Sprintf("cannot read the image %.300q: %v", image.Path, err), hint)
	case l.Offline:
	case asked != "" && asked != sums.given:
		l.fail(e.At("image_checksum"),
			fmt.Sprintf("%q has the checksum %s, not image_checksum's", image.Path, sums.given),
			"get the file again, or correct image_checksum")
	default:
		image.Checksum, image.Source = sums.sha256, FileSourcePrefix+strings.TrimPrefix(sums.sha256, "sha256:")[:16]
	}
}

type imageFile struct {
	path   string
	sha512 bool
}

// imageSums are a file's SHA-256, and its checksum by the algorithm that the manifest gives.
type imageSums struct{ sha256, given string }

// hashImage reads a file once for all entries. Offline, it only sees that the file is there.
func (l *loader) hashImage(path string, withSHA512 bool) (imageSums, error) {
	if sums, known := l.imageSums[imageFile{path, withSHA512}]; known {
		return sums, nil
	}
	file, err := l.OpenImage(path)
	if err != nil {
		return imageSums{}, err
	}
	defer file.Close()
	if l.Offline {
		return imageSums{}, nil
	}
	short, long := sha256.New(), sha512.New()
	to := io.Writer(short)
	if withSHA512 {
		to = io.MultiWriter(short, long)
	}
	if _, err := io.Copy(to, file); err != nil {
		return imageSums{}, err
	}
	sums := imageSums{sha256: fmt.Sprintf("sha256:%x", short.Sum(nil))}
	if sums.given = sums.sha256; withSHA512 {
		sums.given = fmt.Sprintf("sha512:%x", long.Sum(nil))
	}
	l.imageSums[imageFile{path, withSHA512}] = sums
	return sums, nil
}
